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

Texts = dict[int, list[str]]


def scan(
    source: Source, start: int, width: int, separator: bytes, texts: Texts | None = None
) -> tuple[Ints, Floats] | None:
    """Read the frame numbers, and the ``width`` numbers behind each, from the byte ``start`` on.

    The cells of the columns in ``texts`` are no numbers, and are added to its lists.
    """
    if source.size < SHORTEST:
        return None
    numbers, values = np.empty(0, np.int64), np.empty((0, width))
    done, marks = 0, set[str]()
    for block in track(_lines(source, start), "Reading", -((start - source.size) // _BLOCK)):
        if not block.strip():
            continue
        marks |= {mark for mark in ",." if mark.encode() in block} - {separator.decode()}
        rows = _rows(block, width + 1, separator, min(marks, default="."), texts or {})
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


def _rows(block: bytes, width: int, separator: bytes, decimal: str, texts: Texts) -> Floats | None:
    import pandas

    kinds: dict[int, Any] = {at: str if at in texts else float for at in range(width + len(texts))}
    numbers = [at for at in kinds if at not in texts]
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
            na_values={at: ["", "nan", "NaN"] for at in numbers},
        )
    except ValueError:
        return None
    # pandas fills up a row that is too short.
    whole = block.count(separator) == len(table) * (len(kinds) - 1)
    if table.shape[1] != len(kinds) or not whole:
        return None
    for at, cells in texts.items():
        cells += map(str.strip, table[at].tolist())
    return np.asarray((table[numbers] if texts else table).to_numpy(np.float64))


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
