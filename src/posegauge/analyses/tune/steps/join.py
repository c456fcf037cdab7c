"""Joining the pieces of an instance that the model gave as several."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from posegauge._utils.arrays import Row
from posegauge.analyses.tune.batch import NEIGHBOURHOOD, Batch, squared
from posegauge.analyses.tune.examples import Examples
from posegauge.analyses.tune.steps.step import Step
from posegauge.analyses.tune.stored import Entry
from posegauge.model.skeleton import Skeleton

_REACHES = (0.05, 0.1, 0.2)
# Two poses that both have more than this share of the keypoints are two instances.
_MOST_SHARED = 0.2


@dataclass(frozen=True, eq=False)
class Join(Step):
    """A piece joins a larger one if their nearest points are within ``reach`` of its size."""

    reach: float

    name = "join"
    nothing = "No instance is clearly split into pieces."
    advice = "Look at the grouping of keypoints, such as its threshold for a limb."

    @classmethod
    def fit(cls, batch: Batch, examples: Examples) -> Join | None:
        if not (pieces := _pieces(batch)):
            return None
        figures = [examples.figure(cls(reach)._joined(batch, pieces)) for reach in _REACHES]
        best = int(np.argmax(figures))
        return (
            cls(_REACHES[best]) if examples.gains(examples.figure(batch), figures[best]) else None
        )

    def apply(self, batch: Batch) -> Batch:
        return self._joined(batch, _pieces(batch))

    def describe(self, batch: Batch) -> str:
        joined = len(batch) - len(self.apply(batch))
        return f"{joined:,} of {len(batch):,} poses are pieces of another, and join it."

    def to_dict(self) -> Row:
        return {"reach": self.reach}

    @classmethod
    def read(cls, entry: Entry, skeleton: Skeleton) -> Join:
        return cls(entry["reach"].number(0, NEIGHBOURHOOD))

    def _joined(self, batch: Batch, pieces: list[tuple[float, int, int]]) -> Batch:
        if not pieces:
            return batch
        points, confidences = batch.points.copy(), batch.confidences.copy()
        present, kept = batch.present.copy(), np.ones(len(batch), bool)
        most = _MOST_SHARED * present.shape[1]
        for gap, larger, smaller in pieces:
            if gap > self.reach:
                break
            if (
                kept[larger]
                and kept[smaller]
                and (present[larger] & present[smaller]).sum() <= most
            ):
                new = present[smaller] & ~present[larger]
                for column in (points, confidences, present):
                    column[larger, new] = column[smaller, new]
                kept[smaller] = False
        return replace(batch, points=points, confidences=confidences).take(kept)


def _pieces(batch: Batch) -> list[tuple[float, int, int]]:
    """List the gap, the larger and the smaller of each pair that may be one, the nearest first."""
    present = batch.present
    pieces: list[tuple[float, int, int]] = []
    counts = present.sum(axis=1)
    for a, b in () if present.all() else batch.neighbours():
        apart = (present[a] & present[b]).sum(axis=1) <= _MOST_SHARED * present.shape[1]
        a, b = a[apart], b[apart]
        a, b = np.where(counts[a] >= counts[b], (a, b), (b, a))
        squares, smaller = np.full(len(a), np.inf), batch.points[b]
        for points in batch.points[a].T if len(a) else ():
            squares = np.fmin(squares, np.fmin.reduce(squared(smaller - points[:, None]), axis=1))
        gaps = np.sqrt(squares) / batch.sizes[a].clip(1e-9)
        near = gaps <= NEIGHBOURHOOD
        pieces += zip(gaps[near].tolist(), a[near].tolist(), b[near].tolist(), strict=True)
    return sorted(pieces)
