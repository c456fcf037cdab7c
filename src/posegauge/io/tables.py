"""Text tables as programs write them, and as spreadsheets save them again."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.text import quoted
from posegauge.io.source import Source

_SAMPLED_LINES = 20
_QUOTED = re.compile(r'"[^"]*"')
# Excel writes its #N/A in the user's language.
_NOT_AVAILABLE = ("#n/a", "#nv", "#n/d", "#n/b", "#i/t", "#н/д")
BLANKS = {"", "nan", "na", "n/a", "null", "none", "-", *_NOT_AVAILABLE}


_TOTALS = re.compile(r"(?i)(totals?|sum|mean|average):?")
_DIGIT_GROUPS = re.compile(r"[\s'’]")


Rows = list[tuple[int, list[str]]]


class TextTable(NamedTuple):
    """The rows that are not empty, each with its line number, and the cells without padding."""

    separator: str
    rows: Rows
    # A file that was cut short seldom ends with a line break.
    ends_line: bool


def read_table(
    source: Source, header: str | None = None, text: str | None = None, separator: str | None = None
) -> TextTable:
    """Split a file, or some ``text`` of it, into cells.

    ``header`` is a pattern for a word of the header row, which then decides the separator, unless
    that is given.
    """
    text = source.text() if text is None else text
    separator = separator or find_separator(text, header)
    return TextTable(separator, _rows(text, separator, source), text.endswith(("\n", "\r")))


def find_separator(text: str, header: str | None = None) -> str:
    """Choose among comma, semicolon, tab and bar. Commas may be decimal marks, and count half."""
    lines = [line for line in text[: 2**16].splitlines() if line.strip()]
    headers = [line for line in lines if header and re.search(header, line)]
    sample = _QUOTED.sub("", "".join((headers or lines)[:_SAMPLED_LINES]))
    other = max("\t;|", key=sample.count)
    return other if 2 * sample.count(other) >= max(sample.count(","), 1) else ","


def _rows(text: str, separator: str, source: Source) -> Rows:
    lines = io.StringIO(text.replace("\t", " ") if separator == " " else text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise source.refusal("structure-invalid", f"line {reader.line_num}: {error}.") from None
    return [(line, row) for line, row in rows if any(row)]


def is_total(cell: str) -> bool:
    """Tell the first cell of a row of sums or means, as people add one under a table."""
    return bool(_TOTALS.fullmatch(cell))


def cell_number(cell: str) -> float:
    """Read one number with either decimal mark; NaN for what is none."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def refuse_repeats(names: Iterable[object], what: str, source: Source) -> None:
    """Refuse a file in which a column, an image or a frame occurs more than once."""
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise source.refusal(
                "id-conflict", f"the {what} {quoted(name)} occurs {count} times. Keep one of them."
            )


def numbers_in(data: Rows, used: list[int], source: Source) -> Floats:
    """Read these columns of all rows as numbers, with NaN for a blank cell."""
    cells = [row[column] if column < len(row) else "" for _, row in data for column in used]

    def refuse(position: int, cause: str) -> Exception:
        line = data[position // len(used)][0]
        return source.refusal("number-invalid", f"line {line}: {quoted(cells[position])} {cause}")

    # The last mark in a number is its decimal mark, unless it only groups thousands.
    marks = {
        ("," if cell.rfind(",") > cell.rfind(".") else "."): position
        for position, cell in enumerate(cells)
        if "," in cell or "." in cell
    }
    if len(marks) == 2:
        raise refuse(
            marks[","],
            f"has a comma, but {quoted(cells[marks['.']])} a decimal point. Save all numbers with "
            "one decimal mark and without thousands separators.",
        )
    grouping = "." if "," in marks else ","
    values = np.empty(len(cells))
    for position, cell in enumerate(cells):
        spelled = cell.replace(grouping, "").replace(",", ".").replace("−", "-")
        try:
            values[position] = float(spelled)
        except ValueError:
            try:
                blank = cell.lower() in BLANKS
                values[position] = np.nan if blank else float(_DIGIT_GROUPS.sub("", spelled))
            except ValueError:
                raise refuse(position, "is not a number. Correct it, or empty the cell.") from None
    return values.reshape(len(data), len(used))
