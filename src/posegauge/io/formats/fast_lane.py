"""The compiled reader of COCO records.

It takes only what it fully understands. Otherwise it returns None and leaves the file to the
general reader, which owns every error message.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Ints, objects
from posegauge._utils.progress import track
from posegauge._utils.ragged import Ragged
from posegauge._utils.threads import in_turns
from posegauge.io.formats._scanner import SPELLED, Scanner
from posegauge.io.formats.coco_columns import Layout, RecordColumns, stated
from posegauge.io.source import Source
from posegauge.model.ids import as_ids
from posegauge.model.images import ScannedImages

# Small enough for a piece and its numbers to stay in the processor's cache.
PIECE_BYTES = 2**18
# A thread returns to Python this often, for progress and Ctrl-C.
_PIECES_AT_ONCE = 128
_WINDOW_BYTES = 2**14
_IMAGES = Layout(ids=(), numbers=(), texts=("id", "file_name", "width", "height"))
_LIST_START = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*\[[ \t\r\n]*\{")
_LINES_START = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*\{")
_MEMBER = re.compile(rb'"(annotations|images)"[ \t\r\n]*:[ \t\r\n]*(\[)[ \t\r\n]*\{')


class _Member(NamedTuple):
    """A list under a key: the positions of its bracket and of its first record."""

    key: str
    bracket: int
    start: int


def scan_list(
    source: Source, layout: Layout, threads: int, piece_bytes: int = PIECE_BYTES
) -> RecordColumns | None:
    """Read a file that is one list of records, or has one on each line and is named so."""
    opening = (_LINES_START if source.in_lines else _LIST_START).match(
        source.read(0, _WINDOW_BYTES)
    )
    scanned = opening and _scan(
        source, layout, threads, opening.end() - 1, piece_bytes, source.in_lines
    )
    if not scanned or bytes(source.read(scanned[1], source.size - scanned[1])).strip(b" \t\r\n"):
        return None
    return scanned[0]


def scan_document(
    source: Source, layout: Layout, threads: int, piece_bytes: int = PIECE_BYTES
) -> tuple[dict[str, Any], RecordColumns] | None:
    """Read the records under "annotations", and give the rest of the document.

    Its "images" are ``ScannedImages`` if each has an id.
    """
    # What is scanned is cut out. A stand-in shows whether it really was the document's own.
    stand_in, rest, position = os.urandom(8).hex(), list[Any](), 0
    found: dict[str, Any] = {}
    wanted = {"annotations", "images"}
    while wanted and (member := _next_member(source, position, wanted)):
        wanted.remove(member.key)
        scanned = (
            _scan_images(source, member, piece_bytes)
            if member.key == "images"
            else _scan(source, layout, threads, member.start, piece_bytes)
        )
        if scanned:
            rest += [source.read(position, member.bracket - position), f'"{stand_in}"'.encode()]
            found[member.key], position = scanned
    if "annotations" not in found:
        return None
    try:
        document = json.loads(b"".join([*rest, source.read(position, source.size - position)]))
    except (ValueError, RecursionError):
        return None
    if not isinstance(document, dict) or any(document.get(key) != stand_in for key in found):
        return None
    document |= found
    return document, document.pop("annotations")


def _next_member(source: Source, position: int, keys: set[str]) -> _Member | None:
    size = _WINDOW_BYTES
    while position < source.size:
        for found in _MEMBER.finditer(source.read(position, size + _WINDOW_BYTES)):
            if (key := found[1].decode()) in keys:
                return _Member(key, position + found.start(2), position + found.end() - 1)
        position, size = position + size, min(4 * size, 4 * PIECE_BYTES)
    return None


def _scan_images(
    source: Source, member: _Member, piece_bytes: int
) -> tuple[ScannedImages, int] | None:
    if not (scanned := _scan(source, _IMAGES, 1, member.start, piece_bytes)):
        return None
    table, stop = scanned
    absent = np.broadcast_to(np.array(None), table.length)
    columns = {field: table.texts.get(field, absent) for field in _IMAGES.texts}
    ids = as_ids(columns["id"])
    if ids.dtype == object and None in ids.tolist():
        return None
    text = bytes(source.read(member.bracket, stop - member.bracket))
    return ScannedImages(text, ids, columns), stop


def _scan(
    source: Source, layout: Layout, threads: int, start: int, piece_bytes: int, lines: bool = False
) -> tuple[RecordColumns, int] | None:
    """The records from ``start`` on, and the position behind their list."""
    content = None if source.in_pieces else source.content
    labels = layout.ids + layout.texts
    scanner = Scanner(
        labels, layout.numbers, layout.noted, content, start, source.size, piece_bytes, lines
    )

    def work() -> None:
        if content is not None:
            return scanner.work(-1, _PIECES_AT_ONCE)
        with source.open() as file:
            return scanner.work(file.fileno(), _PIECES_AT_ONCE)

    # A thread that comes late still finds a turn, and takes what pieces are left.
    threads = min(threads, scanner.pieces // 4 + 1)
    turns = scanner.pieces // _PIECES_AT_ONCE + threads
    for _ in track(in_turns(work, turns, threads), "Reading", turns):
        pass
    if (scanned := scanner.result()) is None:
        return None
    stop, length, columns = scanned
    table = _table(length, columns, layout)
    return None if table is None else (table, stop)


def _table(
    length: int, columns: dict[str, tuple[Ints, Any]], layout: Layout
) -> RecordColumns | None:
    numbers = {
        field: Ragged(_spread(stretches[:, 0], stretches), values)
        for field, (stretches, values) in columns.items()
        if field in layout.numbers and len(values)
    }
    # A mask matters where the first record has no box.
    if "segmentation" in columns and not ("bbox" in numbers and numbers["bbox"].counts[0] > 0):
        return None

    def labels(fields: tuple[str, ...], reading: Callable[[Any], Any]) -> dict[str, NDArray[Any]]:
        read = {field: reading(_labels(*columns[field])) for field in fields if field in columns}
        return {field: _spread(own, columns[field][0]) for field, own in stated(read).items()}

    return RecordColumns(
        length, labels(layout.ids, as_ids), numbers, labels(layout.texts, np.asarray)
    )


def _labels(stretches: Ints, spellings: bytes) -> NDArray[Any]:
    """Each stretch's value, as ``json.loads`` gives it."""
    whole = stretches[:, 0]
    if whole.min() >= 0:
        return whole
    spelled = objects(json.loads(b"[%b]" % spellings[1:]))
    if len(spelled) == len(whole):
        return spelled
    values = np.full(len(whole), None)
    values[whole >= 0] = whole[whole >= 0]
    values[whole == SPELLED] = spelled
    return values


def _spread(values: NDArray[Any], stretches: Ints) -> NDArray[Any]:
    """From a value for each stretch, one for each record."""
    if len(values) == 1:
        return np.broadcast_to(values, stretches[0, 1])
    return values.repeat(stretches[:, 1])
