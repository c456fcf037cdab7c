"""The compiled reader of COCO records.

It takes only what it fully understands. Otherwise it returns None and leaves the file to the
general reader, which owns every error message.
"""

from __future__ import annotations

import os
import re
import threading
from contextlib import closing
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from posegauge.core.arrays import Floats, Ints
from posegauge.core.progress import track
from posegauge.core.ragged import Ragged
from posegauge.core.threads import in_threads
from posegauge.formats._scanner import Scanner
from posegauge.formats.source import Source
from posegauge.formats.table import Layout, Table

Columns = dict[str, tuple[Ints, Floats]]

# Small enough for a piece and its numbers to stay in the processor's cache.
PIECE_BYTES = 2**20
_WINDOW_BYTES = 2**16
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_LIST_START = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*\[")
_LIST_END = re.compile(rb"\][ \t\r\n]*")
_BETWEEN_RECORDS = re.compile(rb"\}[ \t\r\n]*(,)[ \t\r\n]*\{")
_ANNOTATIONS = re.compile(rb'"annotations"[ \t\r\n]*:[ \t\r\n]*\[')


def scan_list(
    source: Source, layout: Layout, threads: int, piece_bytes: int = PIECE_BYTES
) -> Table | None:
    """Read a file that is one list of records, in pieces on several threads."""
    if not (opening := _LIST_START.match(source.read(0, _WINDOW_BYTES))):
        return None
    ends = [opening.end() - 1, source.size]
    commas = _guessed_commas(source, piece_bytes)
    table = _scan_pieces(source, layout, threads, [ends[0], *commas, ends[1]])
    if table is None and commas:
        # A guess may have fallen inside a record.
        return _scan_pieces(source, layout, 1, ends)
    return table


def scan_document(content: bytes, layout: Layout) -> tuple[dict[str, Any], Table] | None:
    """Read the records under "annotations", and give the rest of the document as it is."""
    if not (opening := _ANNOTATIONS.search(content)):
        return None
    scanned = _scanner(layout).scan(content, opening.end())
    if scanned is None or content[scanned[0] : scanned[0] + 1] != b"]":
        return None
    stop, length, columns = scanned
    # The stand-in shows whether the list that was found really is the document's own.
    stand_in = os.urandom(8).hex()
    rest = b'%b"%b"%b' % (content[: opening.end() - 1], stand_in.encode(), content[stop + 1 :])
    try:
        document = msgspec.json.decode(rest.removeprefix(_BYTE_ORDER_MARK))
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
    if not isinstance(document, dict) or document.pop("annotations", None) != stand_in:
        return None
    table = _table(length, columns, layout)
    return None if table is None else (document, table)


def _scanner(layout: Layout) -> Scanner:
    return Scanner(layout.ids + layout.numbers, layout.noted)


def _guessed_commas(source: Source, piece_bytes: int) -> list[int]:
    """Commas that seem to part two records. A piece that ends just there proves the guess."""
    commas = set()
    for start in range(piece_bytes, source.size, piece_bytes):
        if found := _BETWEEN_RECORDS.search(source.read(start, _WINDOW_BYTES)):
            commas.add(start + found.start(1))
    return sorted(commas)


def _scan_pieces(source: Source, layout: Layout, threads: int, marks: list[int]) -> Table | None:
    local = threading.local()

    def scan(piece: tuple[int, int]) -> tuple[int, Columns] | None:
        if not hasattr(local, "scanner"):
            local.scanner = _scanner(layout)
        text = source.read(piece[0] + 1, piece[1] - piece[0] - 1)
        if (scanned := local.scanner.scan(text, 0)) is None:
            return None
        stop, length, columns = scanned
        ended = _LIST_END.fullmatch(text, stop) if piece[1] == marks[-1] else stop == len(text)
        return (length, columns) if ended else None

    pieces, total = list(pairwise(marks)), 0
    growing: dict[str, _Growing] = {}
    with closing(in_threads(scan, pieces, threads)) as scans:
        for piece, scanned in zip(pieces, track(scans, "Reading", len(pieces)), strict=True):
            if scanned is None:
                return None
            for field, (counts, values) in scanned[1].items():
                growing.setdefault(field, _Growing()).add(
                    total, counts, values, piece[1] / marks[-1]
                )
            total += scanned[0]
    return _table(total, {field: column.done(total) for field, column in growing.items()}, layout)


class _Growing:
    """A column that takes each piece as it arrives, so that no number is held twice."""

    def __init__(self) -> None:
        self._counts: list[tuple[int, Ints]] = []
        self._values = np.empty(0)
        self._size = 0

    def add(self, first_row: int, counts: Ints, values: Floats, share_read: float) -> None:
        size = self._size + len(values)
        if size > len(self._values):
            # Memory that is never written to costs nothing.
            roomy = np.empty(int(size / share_read * 1.25))
            roomy[: self._size] = self._values[: self._size]
            self._values = roomy
        self._values[self._size : size] = values
        self._size = size
        self._counts.append((first_row, counts))

    def done(self, length: int) -> tuple[Ints, Floats]:
        counts = np.zeros(length, np.int64)
        for first_row, piece in self._counts:
            counts[first_row : first_row + len(piece)] = piece
        return counts, self._values[: self._size]


def _table(length: int, columns: Columns, layout: Layout) -> Table | None:
    filled = {field: Ragged(*column) for field, column in columns.items() if len(column[1])}
    # File names are text, and a mask matters where the first record has no box.
    boxed = "bbox" in filled and filled["bbox"].counts[0] > 0
    if "file_name" in columns or ("segmentation" in columns and not boxed):
        return None
    ids = {}
    for field in layout.ids:
        if column := filled.pop(field, None):
            values = column.values
            exact = (np.abs(values) < 2**53) & (values == np.rint(values))
            if not ((column.counts == 1).all() and exact.all()):
                return None
            ids[field] = values.astype(np.int64)
    return Table(length, ids, filled)
