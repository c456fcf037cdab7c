"""Blocks as Markdown. Users' text stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from posegauge._utils.text import printable
from posegauge.output.blocks import Abreast, Block, Lines, Marked, Table, Text, Tiles, laid_out

_MARKS = {"best": "**{}**", "tied": "*{}*"}


def render_markdown(blocks: Iterable[Block]) -> str:
    """Write the blocks as Markdown, without charts and drawings."""
    return "\n\n".join(filter(None, map(_markdown, laid_out(blocks))))


def _markdown(block: Block) -> str:
    match block:
        case Text(text):
            return _paragraph(text)
        case Lines(_, [line]):
            return _paragraph(line)
        case Lines(_, lines):
            return "\n".join(f"- {_paragraph(line)}" for line in lines)
        case Tiles(values):
            return _table(Table(list(values), [list(values.values())], left=0))
        case Table():
            parts = (_paragraph(block.title), _table(block), _paragraph(block.note))
            return "\n\n".join(filter(None, parts))
        case Abreast(items):
            return "\n\n".join(_markdown(item) for item in items if isinstance(item, Table))
    return ""


def _table(table: Table) -> str:
    cells = [list(map(_cell, row)) for row in (table.header, *table.rows)]
    widths = [max(4, *map(len, column)) for column in zip(*cells, strict=True)]
    left = [table.is_left(column) for column in range(len(widths))]
    columns = list(zip(widths, left, strict=True))
    rule = [
        ":" + "-" * (width - 1) if on_left else "-" * (width - 1) + ":"
        for width, on_left in columns
    ]

    def line(row: Sequence[str]) -> str:
        padded = (
            cell.ljust(width) if on_left else cell.rjust(width)
            for cell, (width, on_left) in zip(row, columns, strict=True)
        )
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, (cells[0], rule, *cells[1:])))


def _cell(cell: str | Marked) -> str:
    if isinstance(cell, Marked):
        return _MARKS[cell.mark].format(_escaped(cell.text)) + _escaped(cell.rest)
    return _escaped(cell)


def _paragraph(text: str) -> str:
    """Escape a paragraph, and a first sign that would make it a heading or a list."""
    return re.sub(r"^[#+-]", r"\\\g<0>", _escaped(text))


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
