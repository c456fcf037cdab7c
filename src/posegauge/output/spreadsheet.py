"""CSV in which users' text stays text."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence

from posegauge._utils.arrays import Row
from posegauge._utils.text import printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Write CSV, with None as an empty cell. Excel needs it encoded as "utf-8-sig"."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in (header, *rows))
    return text.getvalue()


def _inert(cell: object) -> object:
    """Quote text that starts like a formula, which a spreadsheet would run."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def render_csv(rows: Sequence[Row], columns: Sequence[str] = ()) -> str:
    """Write rows under all the keys that they have, or under these ``columns``."""
    header = list(columns or dict.fromkeys(key for row in rows for key in row))
    return csv_text(header, ([row.get(key) for key in header] for row in rows))
