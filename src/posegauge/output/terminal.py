"""Blocks as text for a terminal."""

from __future__ import annotations

import textwrap
import unicodedata
from collections.abc import Iterable

from posegauge._utils.text import printable
from posegauge.output.blocks import Abreast, Block, Lines, Table, Text, Tiles, laid_out

WIDTH = 100
_NARROWEST_PROSE = 40


def render_text(blocks: Iterable[Block], *, verbose: bool = False) -> str:
    """Write the blocks as text, without charts, and without the details unless ``verbose``."""
    return "\n\n".join(filter(None, map(_text, laid_out(blocks, details=verbose))))


def _text(block: Block) -> str:
    match block:
        case Text(text):
            return _wrapped(text)
        case Lines("warnings", lines):
            # A line each, however long, so that they can be searched for.
            return "\n".join(map(printable, lines))
        case Lines(_, lines):
            return "\n".join(_wrapped(line, "  ") for line in lines)
        case Tiles(values):
            return _table(Table(list(values), [list(values.values())], left=0))
        case Table():
            parts = (_wrapped(block.title), _table(block), _wrapped(block.note))
            return "\n".join(filter(None, parts))
        case Abreast(items):
            return "\n\n".join(_text(item) for item in items if isinstance(item, Table))
    return ""


def _table(table: Table) -> str:
    cells = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    sentences = [row.pop() for row in cells] if table.prose else []
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, column: int) -> str:
        space = " " * (widths[column] - _width(cell))
        return cell + space if column < table.left else space + cell

    lines = ["  ".join(padded(cell, column) for column, cell in enumerate(row)) for row in cells]
    margin = sum(widths) + 2 * len(widths)
    for place, sentence in enumerate(sentences):
        pieces = _lines(sentence, max(WIDTH - margin, _NARROWEST_PROSE))
        lines[place] += "  " + f"\n{' ' * margin}".join(pieces)
    return "\n".join(line.rstrip() for line in lines)


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def _wrapped(text: str, indent: str = "") -> str:
    return "\n".join(_lines(printable(text), WIDTH, indent))


def _lines(text: str, width: int, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
