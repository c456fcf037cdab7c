"""The compiled reader of COCO records.

It takes only what it fully understands. Otherwise it returns None and leaves the file to the
general reader, which owns every error message.
"""

from __future__ import annotations

import os
import re
import threading
from collections import defaultdict
from typing import Any

import msgspec
import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.progress import track
from posegauge._utils.ragged import Ragged
from posegauge._utils.threads import in_threads
from posegauge.formats._scanner import Scanner
from posegauge.formats.coco_columns import Layout, RecordColumns
from posegauge.formats.source import Source

# By field: how many values each record has, or all have, and the values.
Columns = dict[str, tuple[Ints | int, Floats]]

# Small enough for a piece and its numbers to stay in the processor's cache.
PIECE_BYTES = 2**20
_WINDOW_BYTES = 2**16
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_LIST_START = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*\[")
_BETWEEN_RECORDS = re.compile(rb"\}[ \t\r\n]*(,)[ \t\r\n]*\{")
_ANNOTATIONS = re.compile(rb'"annotations"[ \t\r\n]*:[ \t\r\n]*\[')


def scan_list(
    source: Source, layout: Layout, threads: int, piece_bytes: int = PIECE_BYTES
) -> RecordColumns | None:
    """Read a file that is one list of records."""
    opening = _LIST_START.match(source.read(0, _WINDOW_BYTES))
    scanned = opening and _scan(source, layout, threads, opening.end() - 1, piece_bytes)
    if not scanned or bytes(source.read(scanned[1], source.size - scanned[1])).strip(b" \t\r\n"):
        return None
    return scanned[0]


def scan_document(
    source: Source, layout: Layout, threads: int, piece_bytes: int = PIECE_BYTES
) -> tuple[dict[str, Any], RecordColumns] | None:
    """Read the records under "annotations", and give the rest of the document as it is."""
    start = _annotations_start(source)
    if start is None or not (scanned := _scan(source, layout, threads, start, piece_bytes)):
        return None
    table, stop = scanned
    # The stand-in shows whether the list that was found really is the document's own.
    stand_in = os.urandom(8).hex()
    before, after = source.read(0, start), source.read(stop, source.size - stop)
    rest = b"".join([before, b'"%b"' % stand_in.encode(), after])
    try:
        document = msgspec.json.decode(rest.removeprefix(_BYTE_ORDER_MARK))
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
    if not isinstance(document, dict) or document.pop("annotations", None) != stand_in:
        return None
    return document, table


def _annotations_start(source: Source) -> int | None:
    buffer = bytearray(4 * _WINDOW_BYTES)
    for start in range(0, source.size, len(buffer) - _WINDOW_BYTES):
        if found := _ANNOTATIONS.search(source.read(start, len(buffer), buffer)):
            return start + found.end() - 1
    return None


def _scan(
    source: Source, layout: Layout, threads: int, bracket: int, piece_bytes: int
) -> tuple[RecordColumns, int] | None:
    """The list that opens at ``bracket``, and the position behind its end."""
    # Commas that seem to part two records. A piece that ends just there proves the guess.
    commas, window = set(), bytearray(_WINDOW_BYTES // 4)
    for start in range(bracket + piece_bytes, source.size, piece_bytes):
        if found := _BETWEEN_RECORDS.search(source.read(start, len(window), window)):
            commas.add(start + found.start(1))
    whole = _Pieces(source, layout, [bracket, *sorted(commas), source.size]).read(threads)
    if not whole.stop and commas:
        # A guess may have fallen inside a record.
        whole = _Pieces(source, layout, [bracket, source.size]).read(1)
    table = _table(whole.length, whole.columns(), layout) if whole.stop else None
    return None if table is None else (table, whole.stop)


class _Pieces:
    """Threads scan the pieces between the marks at once, and take turns to find room for theirs."""

    def __init__(self, source: Source, layout: Layout, marks: list[int]) -> None:
        self._source, self._layout, self._marks = source, layout, marks
        self._local, self._growing = threading.local(), defaultdict[str, _Growing](_Growing)
        # Each piece opens the next one's lock. Unlike an Event, a lock is safe from Ctrl-C.
        self._turns = [threading.Lock() for _ in marks]
        for turn in self._turns[1:]:
            turn.acquire()
        self._ended = False
        # `stop` is the position behind the list's end, once that has been reached without fault.
        self.length = self.stop = 0

    def read(self, threads: int) -> _Pieces:
        pieces = range(len(self._marks) - 1)
        for _ in track(in_threads(self._take, pieces, threads), "Reading", len(pieces)):
            pass
        return self

    def columns(self) -> dict[str, Ragged]:
        return {field: column.done(self.length) for field, column in self._growing.items()}

    def _take(self, piece: int) -> None:
        copies: list[tuple[Floats, Floats]] = []
        goes_on = False
        try:
            scanned = None if self._ended else self._scanned(piece)
            with self._turns[piece]:
                if scanned is not None and not self._ended:
                    self.stop, length, columns = scanned
                    copies, goes_on = self._reserved(piece, length, columns), not self.stop
        finally:
            with self._turns[piece]:
                self._ended |= not goes_on
            self._turns[piece + 1].release()
        for place, values in copies:
            place[:] = values

    def _scanned(self, piece: int) -> tuple[int, int, Columns] | None:
        """None unless the piece ends with a whole record, or with the list."""
        local = self._local
        if not hasattr(local, "scanner"):
            local.scanner = Scanner(self._layout.ids + self._layout.numbers, self._layout.noted)
            local.buffer = bytearray(PIECE_BYTES + _WINDOW_BYTES)
        start = self._marks[piece] + 1
        text = self._source.read(start, self._marks[piece + 1] - start, local.buffer)
        if (scanned := local.scanner.scan(text, 0)) is None:
            return None
        stop, length, columns = scanned
        if stop == len(text):
            return 0, length, columns
        return (start + stop + 1, length, columns) if text[stop] == ord("]") else None

    def _reserved(self, piece: int, length: int, columns: Columns) -> list[tuple[Floats, Floats]]:
        share_read = (self._marks[piece + 1] - self._marks[0]) / (self._marks[-1] - self._marks[0])
        rows = slice(self.length, self.length + length)
        copies = [
            (self._growing[field].reserve(rows, counts, len(values), share_read), values)
            for field, (counts, values) in columns.items()
        ]
        self.length += length
        return copies


class _Growing:
    """A column with room for what is yet to come, so that no number is held twice."""

    def __init__(self) -> None:
        self._counts: list[tuple[slice, Ints | int]] = []
        self._filled: list[Floats] = []
        self._block, self._used, self._total = np.empty(0), 0, 0

    def reserve(self, rows: slice, counts: Ints | int, size: int, share_read: float) -> Floats:
        self._counts.append((rows, counts))
        self._total += size
        if self._used + size > len(self._block):
            self._filled += [self._block[: self._used]] * bool(self._used)
            # Memory that is never written to costs nothing.
            self._block, self._used = np.empty(int(self._total / share_read * 1.25)), 0
        self._used += size
        return self._block[self._used - size : self._used]

    def done(self, length: int) -> Ragged:
        values, first = self._block[: self._used], self._counts[0][1]
        values = np.concatenate([*self._filled, values]) if self._filled else values
        alike = all(
            isinstance(piece_counts, int) and piece_counts == first
            for _, piece_counts in self._counts
        )
        if alike and first * length == self._total:
            return Ragged(np.broadcast_to(np.int64(first), length), values)
        counts = np.zeros(length, np.int64)
        for rows, piece_counts in self._counts:
            counts[rows] = piece_counts
        return Ragged(counts, values)


def _table(length: int, columns: dict[str, Ragged], layout: Layout) -> RecordColumns | None:
    filled = {field: column for field, column in columns.items() if len(column.values)}
    # File names are text, and a mask matters where the first record has no box.
    boxed = "bbox" in filled and filled["bbox"].counts[0] > 0
    if "file_name" in columns or ("segmentation" in columns and not boxed):
        return None
    ids = {}
    for field in layout.ids:
        if column := filled.pop(field, None):
            values = column.values
            low, high = values.min(), values.max()
            if not ((column.counts == 1).all() and -(2**53) < low <= high < 2**53):
                return None
            values = values[:1] if low == high else values
            whole = values.astype(np.int64)
            if (whole != values).any():
                return None
            ids[field] = np.broadcast_to(whole, length)
    return RecordColumns(length, ids, filled)
