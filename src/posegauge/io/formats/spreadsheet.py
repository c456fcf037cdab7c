"""DeepLabCut's CSV as it is written, and as a spreadsheet saves it again."""

from __future__ import annotations

import re
from itertools import takewhile
from typing import NamedTuple

from posegauge._utils.text import quoted
from posegauge.io.formats import frame_rows
from posegauge.io.formats.pandas_store import Frame
from posegauge.io.source import Source
from posegauge.io.tables import BLANKS, Rows, numbers_in, read_table
from posegauge.model.file_names import without_extension
from posegauge.model.problems import Problem

_HEADERS = ("scorer", "individuals", "bodyparts", "coords")
_AXES = ("x", "y", "z", "likelihood", "visible")
HEADER = re.compile(r"(?i)\bbodyparts[\"' ]*[,;\t|]")
_HEADER_END = re.compile(rb'(?im)^"?coords\b[^\r\n]*\r?\n')
_LONGEST_HEADER = 2**22


class _Table(NamedTuple):
    """The header, understood, and the rows under it as text, with their line numbers."""

    separator: str
    width: int
    # The positions of the columns with numbers, and their header cells.
    used: list[int]
    columns: list[tuple[str, ...]]
    has_sets: bool
    data: Rows


def read_frame(source: Source) -> Frame:
    if (frame := _video_frame(source)) is not None:
        return frame
    text = source.text()
    table = _table(text, source)
    data, used = table.data, table.used
    _check_widths(data, table.width, used[0], source)
    warnings = _cut_short(table, text.endswith(("\n", "\r")), source)
    last = used[-1] + 1
    return Frame(
        ["/".join(filter(None, row[: used[0]])) for _, row in data],
        table.columns,
        numbers_in(data, used, source),
        ["".join(row[last:][:1]).lower() for _, row in data] if table.has_sets else None,
        warnings,
    )


def _video_frame(source: Source) -> Frame | None:
    """A video's predictions, which may have millions of rows, if they hold only numbers."""
    if source.size < frame_rows.SHORTEST:
        return None
    start = bytes(source.read(0, _LONGEST_HEADER))
    if not (found := _HEADER_END.search(start)):
        return None
    header = Source(source.path.stem, start[: found.end()]).text()
    if not HEADER.search(header):
        return None
    table = _table(header, source)
    if table.used != list(range(1, table.width)):
        return None
    offset = max(source.size - _LONGEST_HEADER, found.end())
    if not (ending := bytes(source.read(offset, _LONGEST_HEADER))).endswith(b"\n"):
        # Refused here, as the general reader would need minutes to come to the same end.
        lines = ending.decode(errors="replace").splitlines()[offset > found.end() :][-20:]
        _cut_short(_table(header + "\n".join(lines), source), False, source)
    rows = frame_rows.scan(source, found.end(), len(table.used), table.separator.encode())
    return None if rows is None else Frame(rows[0], table.columns, rows[1])


def _table(text: str, source: Source) -> _Table:
    if not text.strip():
        raise source.refusal("file-truncated", "the file is empty. Write or copy it again.")
    if not HEADER.search(text):
        raise source.refusal(
            "structure-invalid",
            "no 'bodyparts' header row. A DeepLabCut or Lightning Pose CSV begins with the rows "
            "scorer, bodyparts and coords. A plain table needs columns such as nose_x and nose_y, "
            "and a table of angles a column 'time' or 'frame'.",
        )
    separator, rows, ends_line = read_table(source, HEADER.pattern, text)
    rows = [(line, row) for line, row in rows if not row[0].startswith("#")]
    # A note under the table is no row of it. Without its line break it may be a row's beginning.
    while rows and ends_line and _is_note(rows[-1][1]):
        rows.pop()
    headers = _headers(rows, source)
    coords = [cell.lower() for cell in headers.get("coords", [])]
    used = [column for column, cell in enumerate(coords) if cell in _AXES]
    if not used or "bodyparts" not in headers:
        raise source.refusal("structure-invalid", "no 'coords' header row with x and y.")
    start = next(i for i, (_, row) in enumerate(rows) if _first(row) == "coords")
    levels = [_filled(headers[name], len(coords)) for name in _HEADERS[1:] if name in headers]
    return _Table(
        separator,
        len(coords),
        used,
        [("", *(level[column] for level in levels)) for column in used],
        any(cell.lower() == "set" for row in headers.values() for cell in row[used[-1] + 1 :][:1]),
        [(line, row) for line, row in rows[start:] if _first(row) not in _HEADERS],
    )


def _headers(rows: Rows, source: Source) -> dict[str, list[str]]:
    """Tables that were pasted under each other repeat their header, and must agree in it."""
    headers: dict[str, list[str]] = {}
    for line, row in rows:
        if (name := _first(row)) not in _HEADERS:
            continue
        if headers.setdefault(name, row) != row and name != "scorer":
            raise source.refusal(
                "structure-invalid",
                f"line {line} is a second '{name}' row, with other columns than the first. Give "
                "all rows the same columns, or save each table as a file of its own.",
            )
    return headers


def _is_note(row: list[str]) -> bool:
    return len(row) == 1 and not row[0].isdigit() and without_extension(row[0]) == row[0]


def _first(row: list[str]) -> str:
    return next(cell for cell in row if cell).lower()


def _filled(header: list[str], width: int) -> list[str]:
    """Merged header cells are saved once, with blanks behind them."""
    cells = header + [""] * (width - len(header))
    for column in range(1, len(cells)):
        cells[column] = cells[column] or cells[column - 1]
    return cells


def _check_widths(data: Rows, width: int, first: int, source: Source) -> None:
    for line, row in data:
        length = len(row) - len(list(takewhile(lambda cell: not cell, reversed(row))))
        if length > width or not any(row[:first]):
            raise source.refusal(
                "structure-invalid",
                f"line {line} has no image name, or more cells ({length}) than the header "
                f"({width}). With decimal commas, save the file with semicolons between cells.",
            )


def _cut_short(table: _Table, ends_line: bool, source: Source) -> tuple[Problem, ...]:
    """A file that was not written to its end, told from one saved without trailing blanks."""
    if not table.data:
        return ()
    *others, last = (row for _, row in table.data)
    end = table.used[-1]
    name = quoted("/".join(filter(None, last[: table.used[0]])))
    cause = f"its last row, {name}, ends too early: the file is truncated"
    remedy = "Write or copy it again, or remove that row."
    short, trimmed = len(last) <= end, any(len(row) <= end for row in others)
    if short:
        cut = not ends_line and not trimmed
    else:
        above = [row[end] for row in others if len(row) > end and row[end].lower() not in BLANKS]
        # The last number has lost its decimals, or everything.
        bare = len(above) > 1 and all(map(_has_decimals, above)) and not _has_decimals(last[end])
        cut = bare and not ends_line and len(last) == end + 1 and _has_decimals(last[end - 1])
    if cut:
        raise source.refusal("file-truncated", f"{cause}. {remedy}")
    if short and not (trimmed and ends_line):
        message = (
            f"{source.name}: its last row, {name}, has {len(last)} of {table.width} cells, so the "
            f"file may be truncated. The other cells count as empty. {remedy}"
        )
        return (Problem("row-short", message),)
    return ()


def _has_decimals(cell: str) -> bool:
    return bool(re.search(r"[.,]\d|\de", cell))
