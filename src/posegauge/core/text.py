"""Plain text for terminals, in which names from users' files stay harmless text."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence

_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTION_OVERRIDES = {chr(code) for code in (*range(0x202A, 0x202F), *range(0x2066, 0x206A))}
_NOT_CHARACTERS = {"\ufffe", "\uffff"}


def printable(text: object) -> str:
    """Text with its control characters spelled out, so that it cannot steer a terminal."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in _UNSAFE_CATEGORIES
        or character in _DIRECTION_OVERRIDES
        or character in _NOT_CHARACTERS
        else character
        for character in str(text)
    )


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def quoted(value: object) -> str:
    """A value from a file, fit for a one-line message."""
    return shorten(repr(value), 80)


def listed(values: Iterable[object], most: int = 5) -> str:
    items = [quoted(value) for value in values]
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float | None, spec: str = ".4f") -> str:
    if value is None or value != value:
        return "n/a"
    # A loss that rounds to zero should not read as "-0.0".
    return format(value if format(abs(value), spec).strip("+0.%") else 0.0, spec)


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def table(header: Sequence[object], rows: Iterable[Sequence[object]], *, left: int = 1) -> str:
    """Aligned columns; the first ``left`` are flush left and the others flush right."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, column: int) -> str:
        space = " " * (widths[column] - _width(cell))
        return cell + space if column < left else space + cell

    return "\n".join(
        "  ".join(padded(cell, column) for column, cell in enumerate(row)).rstrip() for row in cells
    )
