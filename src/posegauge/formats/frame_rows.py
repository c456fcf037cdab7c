"""The rows of a long CSV file that holds only numbers, read at the speed of the JSON scanner.

Like the scanner it explains nothing: whatever is unusual is left to the general reader.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.progress import track
from posegauge.formats._scanner import Scanner
from posegauge.formats.fast_lane import PIECE_BYTES
from posegauge.formats.source import Source

_BLOCK = 2**22


def scan(
    source: Source, start: int, width: int, separator: bytes, names: list[bytes] | None = None
) -> tuple[Ints, Floats] | None:
    """The frame numbers, and the ``width`` numbers behind each, from the byte ``start`` on.

    With ``names``, each row begins with one, which is added to that list.
    """
    name = re.compile(rb'(?m)^([^"\n%b]*)%b' % ((re.escape(separator),) * 2))
    numbers, values = np.empty(0, np.int64), np.empty((0, width))
    done, marks = 0, set[bytes]()
    blocks = track(_lines(source, start), "Reading", -((start - source.size) // _BLOCK))
    for block in blocks:
        if names is not None:
            pieces = name.split(block)
            names += pieces[1::2]
            block = b"".join(pieces[::2])
        if separator != b",":
            marks |= {mark for mark in (b",", b".") if mark in block}
            block = block.translate(bytes.maketrans(b"," + separator, b".,"))
        if not (block := block.replace(b"\r", b"").strip(b"\n")):
            continue
        rows = _rows(block, width + 1)
        if rows is None:
            rows = _rows(_blanks_spelled(block), width + 1)
        if rows is None or len(marks) > 1 or not are_frame_numbers(rows[:, 0]):
            return None
        if done + len(rows) > len(numbers):
            # Growing in place spares a pass over the file to count its lines.
            room = (done + len(rows)) * 9 // 8
            numbers.resize(room, refcheck=False)
            values.resize((room, width), refcheck=False)
        numbers[done : done + len(rows)] = rows[:, 0]
        values[done : done + len(rows)] = rows[:, 1:]
        done += len(rows)
    return numbers[:done], values[:done]


def _lines(source: Source, start: int) -> Iterator[bytes]:
    """Blocks of whole lines."""
    rest, buffer = b"", bytearray(_BLOCK)
    for offset in range(start, source.size, _BLOCK):
        block = rest + source.read(offset, _BLOCK, buffer)
        end = block.rfind(b"\n") + 1
        rest = block[end:]
        yield block[:end] + (rest + b"\n" if rest and offset + _BLOCK >= source.size else b"")


def _blanks_spelled(block: bytes) -> bytes:
    # Twice, since a run of commas overlaps itself.
    block = block.replace(b",,", b",NaN,").replace(b",,", b",NaN,").replace(b",\n", b",NaN\n")
    return block.replace(b"nan", b"NaN") + (b"NaN" if block.endswith(b",") else b"")


def _rows(block: bytes, width: int) -> Floats | None:
    if b"}" in block or b"[" in block:
        return None
    text = b'{"row":[%b]}]' % block.replace(b"\n", b']},{"row":[')
    scanner = Scanner([], ["row"], [], text, 0, len(text), PIECE_BYTES)
    scanner.work(-1, scanner.pieces)
    if (found := scanner.result()) is None:
        return None
    stretches, values = found[2]["row"]
    return values.reshape(-1, width) if np.all(stretches[:, 0] == width) else None


def are_frame_numbers(column: Floats) -> bool:
    return bool(((column >= 0) & (column < 2**53) & (column == np.floor(column))).all())
