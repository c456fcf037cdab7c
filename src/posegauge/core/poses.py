"""The instances of one category, ready for scoring: one keypoint count, images as indices."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posegauge.core.arrays import Flags, Floats, Ints, Value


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

    def take(self, chosen: Any) -> Truths:
        return Truths(**{name: column[chosen] for name, column in vars(self).items()})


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

    def take(self, chosen: Any) -> Poses:
        columns = {name: column[chosen] for name, column in vars(self).items() if name != "pool"}
        return Poses(**columns, pool=self.pool)

    def with_points(self, points: Floats) -> Poses:
        return replace(self, slots=np.arange(len(self)), pool=points)
