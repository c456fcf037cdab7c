"""The instances of one category, ready for scoring: one keypoint count, images as indices."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Value, rows_at


@dataclass(frozen=True, eq=False, repr=False)
class Truths(Value):
    """Labelled instances. ``rows`` lead back to the ground truth.

    Read their points through ``positions`` and ``visibility``. ``points`` is the layout that the
    scanner writes and the kernels read: (N, K, 3) x, y and the flag, zero where unlabelled.
    """

    rows: Ints
    images: Ints
    points: Floats
    areas: Floats
    boxes: Floats
    crowd: Flags
    ignored: Flags
    # (N, K) z, of 3D points only.
    depths: Floats | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def visibility(self) -> Floats:
        """(N, K): 0 for unlabelled, 1 for hidden and 2 for visible."""
        return self.points[:, :, 2]

    @property
    def labelled(self) -> Flags:
        return self.visibility > 0

    def positions(self, chosen: Any = slice(None)) -> Floats:
        """Give (N, K, D) points in 2 or 3 dimensions, NaN where unlabelled."""
        points = self.points[chosen]
        if self.depths is None:
            return np.where(points[..., 2:] > 0, points[..., :2], np.nan)
        positions: Floats = points.copy()
        positions[..., 2] = self.depths[chosen]
        positions[~(points[..., 2] > 0)] = np.nan
        return positions

    def take(self, chosen: Any) -> Truths:
        columns = {name: rows_at(c, chosen) for name, c in vars(self).items() if c is not None}
        return Truths(**columns)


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
    # The z of the pool's points, if they are 3D.
    depths: Floats | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def xy(self, chosen: Any = slice(None)) -> Floats:
        """Give (N, K, 2) points as they were written, which is what COCO's AP scores."""
        return np.asarray(self.pool[:, :, :2][self.slots[chosen]])

    def positions(self, chosen: Any = slice(None)) -> Floats:
        """Give (N, K, D) points, NaN for every spelling of one that was not found."""
        points: Floats = self.pool[self.slots[chosen]]
        if self.depths is not None:
            # In 3D the origin is a place like any other: the root often lies there.
            points = points.copy()
            points[..., 2] = self.depths[self.slots[chosen]]
            return points
        return np.where(are_found(points)[..., None], points[..., :2], np.nan)

    def confidences(self, chosen: Any = slice(None)) -> Floats:
        """Give (N, K) confidences, NaN where the model gives none."""
        return np.asarray(self.pool[:, :, 2][self.slots[chosen]])

    def take(self, chosen: Any) -> Poses:
        pooled = ("pool", "depths")
        columns = {
            name: column[chosen] for name, column in vars(self).items() if name not in pooled
        }
        return replace(self, **columns)

    def with_points(self, points: Floats) -> Poses:
        return replace(self, slots=np.arange(len(self)), pool=points)


def are_found(points: Floats) -> Flags:
    """Flag the predicted points that were found. Tools write the others as null, 0,0 or -1,-1,0."""
    x, y = points[..., 0], points[..., 1]
    placeholder = (x == 0) & (y == 0)
    if points.shape[-1] > 2:
        placeholder |= (x == y) & (x < 0) & (points[..., 2] <= 0)
    return np.asarray(~(np.isnan(x) | np.isnan(y) | placeholder))
