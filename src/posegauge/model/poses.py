"""The instances of one category, ready for scoring: one keypoint count, images as indices."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Value, rows_at


@dataclass(frozen=True, eq=False, repr=False)
class Truths(Value):
    """``points`` is (N, K, 3), zero where unlabelled; ``rows`` are positions in the source."""

    rows: Ints
    images: Ints
    points: Floats
    areas: Floats
    boxes: Floats
    crowd: Flags
    ignored: Flags

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def labelled(self) -> Flags:
        return self.points[:, :, 2] > 0

    def labelled_xy(self, chosen: Any = slice(None)) -> Floats:
        """(N, K, 2), NaN where unlabelled."""
        points = self.points[chosen]
        return np.where(points[..., 2:] > 0, points[..., :2], np.nan)

    def take(self, chosen: Any) -> Truths:
        return Truths(**{name: rows_at(column, chosen) for name, column in vars(self).items()})


@dataclass(frozen=True, eq=False, repr=False)
class Poses(Value):
    """Predictions. Their points stay where they were read, at ``pool[slots]``, (N, K, 2 or 3).

    Copying them at every selection would cost more than scoring them.
    """

    rows: Ints
    images: Ints
    scores: Floats
    areas: Floats
    slots: Ints
    pool: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def xy(self, chosen: Any = slice(None)) -> Floats:
        return np.asarray(self.pool[:, :, :2][self.slots[chosen]])

    def found_xy(self, chosen: Any = slice(None)) -> Floats:
        """As ``xy``, which AP uses, but NaN for every spelling of a point that was not found."""
        points = self.pool[self.slots[chosen]]
        return np.where(are_found(points)[..., None], points[..., :2], np.nan)

    def confidences(self, chosen: Any = slice(None)) -> Floats:
        """(N, K); NaN where the model gives none."""
        return np.asarray(self.pool[:, :, 2][self.slots[chosen]])

    def take(self, chosen: Any) -> Poses:
        columns = {name: column[chosen] for name, column in vars(self).items() if name != "pool"}
        return Poses(**columns, pool=self.pool)

    def with_points(self, points: Floats) -> Poses:
        return replace(self, slots=np.arange(len(self)), pool=points)


def are_found(points: Floats) -> Flags:
    """Of (..., 2 or 3) predicted points. Tools write the others as null, 0,0 or -1,-1,0."""
    x, y = points[..., 0], points[..., 1]
    placeholder = (x == 0) & (y == 0)
    if points.shape[-1] > 2:
        placeholder |= (x == y) & (x < 0) & (points[..., 2] <= 0)
    return np.asarray(~(np.isnan(x) | np.isnan(y) | placeholder))
