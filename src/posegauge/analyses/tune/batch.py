"""One category's predictions on their way through the steps. It needs NumPy alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Flags, Floats, Ints, ranges, run_starts
from posegauge.model.poses import are_found

# A point is x + iy, and NaN where there is none.
Points = NDArray[np.complex128]

_POINTS_AT_ONCE = 2**19
# Poses whose boxes are further apart, in sizes of the larger, are no neighbours.
NEIGHBOURHOOD = 0.2


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """A row per prediction, by image and then by descending score.

    ``rows`` are their places in what they were made from, and ``guessed`` marks filled points.
    """

    rows: Ints
    images: Ints
    scores: Floats
    points: Points
    confidences: Floats
    guessed: Flags

    @staticmethod
    def of(keypoints: Floats, scores: Floats, images: Ints) -> Batch:
        """Make one from (N, K, 3) points. A point without a confidence gets 1."""
        order = np.lexsort((-scores, images))
        keypoints = keypoints[order]
        found, stated = are_found(keypoints), keypoints[..., 2]
        points = np.where(found, as_points(keypoints), np.nan)
        confidences = np.where(np.isfinite(stated), stated, 1.0)
        return Batch(order, images[order], scores[order], points, confidences, np.zeros_like(found))

    @staticmethod
    def joined(parts: Sequence[Batch]) -> Batch:
        """Put batches of different images together."""
        whole = Batch(*map(np.concatenate, zip(*(part._columns() for part in parts), strict=True)))
        return whole.take(np.argsort(whole.images, kind="stable"))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Any) -> Batch:
        return Batch(*(column[chosen] for column in self._columns()))

    def with_scores(self, scores: Floats) -> Batch:
        return replace(self, scores=scores).take(np.lexsort((-scores, self.images)))

    def written_over(self, keypoints: Floats) -> Floats:
        """Give (N, K, 3) points. One that is still absent stays as it is in these originals."""
        written = keypoints[self.rows]
        confidences = np.where(np.isnan(written[..., 2]) & ~self.guessed, np.nan, self.confidences)
        confidences[self.guessed] = 0
        own = np.stack([self.points.real, self.points.imag, confidences], axis=-1)
        return np.where(self.present[..., None], own, written)

    @cached_property
    def present(self) -> Flags:
        return ~np.isnan(self.points)

    @cached_property
    def found(self) -> Flags:
        """The points that the model gave."""
        return self.present & ~self.guessed

    @cached_property
    def corners(self) -> tuple[Points, Points]:
        return corners(self.points)

    @cached_property
    def sizes(self) -> Floats:
        """The longer side of the box around each pose's points."""
        return longer_sides(*self.corners)

    def neighbours(self) -> Iterator[tuple[Ints, Ints]]:
        """List the pairs of poses that lie near each other, piece by piece; the better is first."""
        (low, high), everyone = self.corners, np.arange(len(self))
        later = np.searchsorted(self.images, self.images, side="right") - everyone - 1
        starts = run_starts(np.cumsum(later) * self.points.shape[1] // _POINTS_AT_ONCE)
        for start, stop in pairwise([*starts.tolist(), len(self)]):
            own, counts = everyone[start:stop], later[start:stop]
            a, b = own.repeat(counts), ranges(own + 1, counts)
            ahead, behind = low[a] - high[b], low[b] - high[a]
            gaps = np.maximum(longer_sides(0, ahead), longer_sides(0, behind))
            near = gaps <= NEIGHBOURHOOD * np.maximum(self.sizes[a], self.sizes[b])
            yield a[near], b[near]

    def overlaps(self, sigmas: Floats) -> tuple[Ints, Ints, Floats]:
        """Give each pair of neighbours with its OKS, over the points that the worse one has."""
        sides = self.corners[1] - self.corners[0]
        areas, counts = sides.real * sides.imag + 1, np.maximum(self.present.sum(axis=1), 1)
        pieces = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        for a, b in self.neighbours():
            squares = squared(self.points[a] - self.points[b])
            exponents = squares / (4 * sigmas**2 * (areas[a] + areas[b])[:, None])
            # An absent point is NaN, which fmin makes as far as any.
            pieces.append((a, b, np.exp(-np.fmin(exponents, 50)).sum(axis=1) / counts[b]))
        better, worse, oks = map(np.concatenate, zip(*pieces, strict=True))
        return better, worse, oks

    def _columns(self) -> tuple[Any, ...]:
        return self.rows, self.images, self.scores, self.points, self.confidences, self.guessed


def as_points(xy: Floats) -> Points:
    return np.ascontiguousarray(xy[..., :2]).view(np.complex128)[..., 0]


def as_xy(points: Points) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)


def squared(points: Points) -> Floats:
    return points.real**2 + points.imag**2


def corners(points: Points) -> tuple[Points, Points]:
    """Give the top left and the bottom right of each pose; 0 for one without points."""
    x, y, empty = points.real, points.imag, np.isnan(points).all(axis=1)
    # NumPy's NaN leaves the y of an absent point at 0.
    y = np.where(np.isnan(x), np.nan, y)
    low, high = (end.reduce(x, axis=1) + 1j * end.reduce(y, axis=1) for end in (np.fmin, np.fmax))
    low[empty] = high[empty] = 0
    return low, high


def longer_sides(low: Any, high: Points) -> Floats:
    sides = high - low
    return np.asarray(np.maximum(sides.real, sides.imag))
