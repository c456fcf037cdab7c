"""A column in which each record holds any number of floats."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints, Value, on_host, run_offsets

# What is no number at all reads as infinity. The checks refuse it wherever scoring would use it,
# and so need not know which reader it came through.
UNREADABLE = math.inf
_WORDS = {"": math.nan, "null": math.nan, "none": math.nan, "true": 1.0, "false": 0.0}


@dataclass(frozen=True, eq=False, repr=False)
class Ragged(Value):
    """``counts[i]`` values per record, end to end; a count of 0 means that the field is absent."""

    counts: Ints
    values: Floats

    @staticmethod
    def absent(length: int) -> Ragged:
        return Ragged(np.broadcast_to(np.int64(0), length), np.empty(0))

    @staticmethod
    def of_block(block: Floats) -> Ragged:
        """One record per row of an array."""
        return Ragged(np.full(len(block), math.prod(block.shape[1:])), block.reshape(-1))

    @staticmethod
    def of_cells(cells: Sequence[Any]) -> Ragged:
        """One record per cell: None, a number in any spelling, or a flat or nested list."""
        if not any(cell is None for cell in cells):
            try:
                return Ragged.of_block(_with_third_value(np.array(cells, np.float64), 3))
            except (ValueError, TypeError, OverflowError, RuntimeError):
                pass
        filled = [_numbers(cell) for cell in cells]
        counts = np.array([len(values) for values in filled], np.int64)
        return Ragged(counts, np.concatenate([np.empty(0), *filled]))

    @cached_property
    def _offsets(self) -> Ints:
        return run_offsets(self.counts)

    @cached_property
    def _common_width(self) -> int | None:
        return int(self.counts[0]) if (self.counts == self.counts[0]).all() else None

    def block(self, rows: Ints, width: int) -> Floats:
        """The first ``width`` values of the given ascending rows, which hold at least as many."""
        if len(rows) == len(self.counts) and len(self.values) == len(rows) * width:
            return self.values.reshape(len(rows), width)
        if not len(rows):
            return np.empty((0, width))
        if self._common_width == width:
            return self.values.reshape(len(self.counts), width)[rows]
        windows = np.lib.stride_tricks.sliding_window_view(self.values, width)
        return windows[self._offsets[rows]]

    def boxes(self) -> Floats:
        """(records, 4); some tools put a score behind the four numbers."""
        return self._fixed(4, np.flatnonzero(self.counts >= 4))

    def scalars(self) -> Floats:
        single = self.counts == 1
        return self.values if single.all() else self._fixed(1, np.flatnonzero(single))[:, 0]

    def _fixed(self, width: int, rows: Ints) -> Floats:
        """Give so many values per record: NaN where absent, and unreadable for another length."""
        if len(rows) == len(self.counts):
            return self.block(rows, width)
        if not len(self.values):
            return np.broadcast_to(np.nan, (len(self.counts), width))
        fixed = np.where(self.counts == 0, np.nan, UNREADABLE).repeat(width).reshape(-1, width)
        fixed[rows] = self.block(rows, width)
        return fixed


def as_number(value: Any) -> float:
    if value is None:
        return math.nan
    if isinstance(value, str) and (word := value.strip().lower()) in _WORDS:
        return _WORDS[word]
    try:
        return float(value)
    except (ValueError, TypeError, OverflowError):
        return UNREADABLE


def _with_third_value(points: Floats, dimensions: int) -> Floats:
    """Nested (x, y) points get an empty third value, so that their count stays evident."""
    if points.ndim != dimensions or points.shape[-1] != 2:
        return points
    return np.concatenate([points, np.full_like(points[..., :1], np.nan)], axis=-1)


def _numbers(cell: Any) -> Floats:
    if cell is None:
        return np.empty(0)
    cell = on_host(cell)
    try:
        return _with_third_value(np.array(cell, np.float64), 2).reshape(-1)
    except (ValueError, TypeError, OverflowError):
        items = list(cell) if isinstance(cell, list | tuple | np.ndarray) else [cell]
    if all(item is None or isinstance(item, list | tuple) for item in items):
        points = [list(item or ()) for item in items]
        items = [value for point in points for value in point + [None] * (3 - len(point))]
    return np.array([as_number(item) for item in items], np.float64)
