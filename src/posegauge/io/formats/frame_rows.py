"""The rows of a long CSV file that holds only numbers, read by pandas.

Like the scanner it explains nothing: whatever is unusual is left to the general reader.
"""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.progress import track
from posegauge.io.source import Source

_BLOCK = 2**22
# The general reader is done with a shorter file before pandas is imported.
SHORTEST = 2**18


def scan(
    source: Source, start: int, width: int, separator: bytes, names: list[str] | None = None
) -> tuple[Ints, Floats] | None:
    """Read the frame numbers, and the ``width`` numbers behind each, from the byte ``start`` on.

    With ``names``, each row begins with one, which is added to that list.
    """
    if source.size < SHORTEST:
        return None
    numbers, values = np.empty(0, np.int64), np.empty((0, width))
    done, marks = 0, set[str]()
    for block in track(_lines(source, start), "Reading", -((start - source.size) // _BLOCK)):
        if not block.strip():
            continue
        marks |= {mark for mark in ",." if mark.encode() in block} - {separator.decode()}
        rows = _rows(block, width + 1, separator, min(marks, default="."), names)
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


def _rows(
    block: bytes, width: int, separator: bytes, decimal: str, names: list[str] | None
) -> Floats | None:
    import pandas

    first = int(names is not None)
    kinds: dict[int, Any] = {at: str if at < first else float for at in range(first + width)}
    # Before 3.1, pandas may be wrong in the last digit unless it is asked not to be.
    exact = tuple(map(int, pandas.__version__.split(".")[:2])) >= (3, 1)
    try:
        table = pandas.read_csv(
            io.BytesIO(block),
            sep=separator.decode(),
            decimal=decimal,
            header=None,
            **({} if exact else {"float_precision": "round_trip"}),
            dtype=kinds,
            keep_default_na=False,
            na_values={at: ["", "nan", "NaN"] for at in range(first, first + width)},
        )
    except ValueError:
        return None
    # pandas fills up a row that is too short.
    whole = block.count(separator) == len(table) * (first + width - 1)
    if table.shape[1] != first + width or not whole:
        return None
    if names is not None:
        names += map(str.strip, table[0].tolist())
    return np.asarray(table.iloc[:, first:].to_numpy(np.float64))


def _lines(source: Source, start: int) -> Iterator[bytes]:
    """Blocks of whole lines."""
    rest, buffer = b"", bytearray(_BLOCK)
    for offset in range(start, source.size, _BLOCK):
        block = rest + source.read(offset, _BLOCK, buffer)
        end = block.rfind(b"\n") + 1
        rest = block[end:]
        yield block[:end] + (rest + b"\n" if rest and offset + _BLOCK >= source.size else b"")


def are_frame_numbers(column: Floats) -> bool:
    return bool(((column >= 0) & (column < 2**53) & (column == np.floor(column))).all())
