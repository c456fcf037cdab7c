"""DeepLabCut's CSV as it is written, and as a spreadsheet saves it again."""

from __future__ import annotations

import csv
import io
import re
from itertools import takewhile

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.text import quoted
from posegauge.formats.pandas_store import Frame
from posegauge.formats.source import Source

_HEADERS = ("scorer", "individuals", "bodyparts", "coords")
_SEPARATOR = re.compile(r"(?i)\bbodyparts[\"' ]*([,;\t|])")
_BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_DIGIT_GROUPS = re.compile(r"[\s'’]")


def read_frame(source: Source) -> Frame:
    text = source.text()
    if not (separator := _SEPARATOR.search(text)):
        raise source.refusal(
            "structure-invalid",
            "no 'bodyparts' header row. A DeepLabCut or Lightning Pose CSV begins with the rows "
            "scorer, bodyparts and coords.",
        )
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=separator[1], skipinitialspace=True
    )
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise source.refusal("structure-invalid", f"line {reader.line_num}: {error}.") from None
    rows = [(line, row) for line, row in rows if any(row) and not row[0].startswith("#")]
    headers = {_first(row): row for _, row in rows if _first(row) in _HEADERS}
    coords = [cell.lower() for cell in headers.get("coords", [])]
    used = [
        column for column, cell in enumerate(coords) if cell in ("x", "y", "likelihood", "visible")
    ]
    if not used or "bodyparts" not in headers:
        raise source.refusal("structure-invalid", "no 'coords' header row with x and y.")
    start = next(i for i, (_, row) in enumerate(rows) if _first(row) == "coords")
    data = [(line, row) for line, row in rows[start:] if _first(row) not in _HEADERS]
    levels = [_filled(headers[name], len(coords)) for name in _HEADERS[1:] if name in headers]
    _check_widths(data, len(coords), used[0], source)
    return Frame(
        ["/".join(filter(None, row[: used[0]])) for _, row in data],
        [("", *(level[column] for level in levels)) for column in used],
        _numbers(data, used, source),
        _sets(headers, data, used[-1] + 1),
    )


def _sets(
    headers: dict[str, list[str]], data: list[tuple[int, list[str]]], column: int
) -> list[str] | None:
    if not any(cell.lower() == "set" for row in headers.values() for cell in row[column:][:1]):
        return None
    return ["".join(row[column:][:1]).lower() for _, row in data]


def _first(row: list[str]) -> str:
    return next(cell for cell in row if cell).lower()


def _filled(header: list[str], width: int) -> list[str]:
    """Merged header cells are saved once, with blanks behind them."""
    cells = header + [""] * (width - len(header))
    for column in range(1, len(cells)):
        cells[column] = cells[column] or cells[column - 1]
    return cells


def _check_widths(
    data: list[tuple[int, list[str]]], width: int, first: int, source: Source
) -> None:
    for line, row in data:
        length = len(row) - len(list(takewhile(lambda cell: not cell, reversed(row))))
        if length > width or not any(row[:first]):
            raise source.refusal(
                "structure-invalid",
                f"line {line} has no image name, or more cells ({length}) than the header "
                f"({width}). With decimal commas, save the file with semicolons between cells.",
            )


def _numbers(data: list[tuple[int, list[str]]], used: list[int], source: Source) -> Floats:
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
                blank = cell.lower() in _BLANKS
                values[position] = np.nan if blank else float(_DIGIT_GROUPS.sub("", spelled))
            except ValueError:
                raise refuse(position, "is not a number. Correct it, or empty the cell.") from None
    return values.reshape(len(data), len(used))
