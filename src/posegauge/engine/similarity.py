"""Keypoint similarity, and the extent of a pose."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Value
from posegauge._utils.threads import in_slices
from posegauge.engine._similarity import fill_distances, fill_extents, fill_similarities
from posegauge.model.poses import Poses, Truths


def similarities(shifts: Floats, sigmas: Floats, areas: Floats) -> Floats:
    """(N, K) similarity for (N, K, 2) displacements, K sigmas and N areas; 0 for NaN."""
    if shifts.shape != (len(areas), len(sigmas), 2):
        raise ValueError(f"{shifts.shape} displacements for {len(areas)} areas")
    result = np.empty(shifts.shape[:2])
    fill_similarities(shifts, sigmas, areas, result)
    return result


def pair_distances(poses: Poses, predictions: Ints, truths: Truths, partners: Ints) -> Floats:
    """(pair, K) pixels; NaN where the truth is unlabelled or the prediction is NaN."""
    result = np.empty((len(partners), truths.points.shape[1]))
    fill_distances(poses.pool, poses.slots[predictions], truths.points, partners, result)
    return result


@dataclass(frozen=True, eq=False, repr=False)
class Extents(Value):
    """Per pose (left, top, right, bottom), NaN without points, its number of points, its area."""

    bounds: Floats
    counts: Ints
    areas: Floats

    def take(self, chosen: Flags) -> Extents:
        return Extents(self.bounds[chosen], self.counts[chosen], self.areas[chosen])

    @property
    def boxes(self) -> Floats:
        return np.hstack([self.bounds[:, :2], self.bounds[:, 2:] - self.bounds[:, :2]])


def extents(points: Floats, *, labelled_only: bool = False, threads: int = 1) -> Extents:
    """The extents of (N, K, 2 or 3) points, leaving out those that are NaN."""
    bounds, counts = np.empty((len(points), 4)), np.empty(len(points), np.int64)
    areas = np.empty(len(points))

    def fill(a: int, b: int) -> None:
        fill_extents(points[a:b], labelled_only, bounds[a:b], counts[a:b], areas[a:b])

    if threads == 1:
        fill(0, len(points))
    else:
        in_slices(fill, np.broadcast_to(points.shape[1] // 4, len(points)), threads)
    return Extents(bounds, counts, areas)
