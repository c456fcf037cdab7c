"""Sizes, centres and running medians of poses whose points are complex numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Ints
from posegauge.analyses.screen.recording import Amounts, CategoryPoses, FramePoints

_SAMPLE = 5000
_AT_ONCE = 200_000


def sampled_rows(count: int, most: int = _SAMPLE) -> Ints:
    """Ascending places, the same every time. Even steps could fall in with a gait."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def pieces(count: int, width: int) -> list[slice]:
    """Slices of rows with ``width`` values each, small enough to stay in the cache."""
    step = max(_AT_ONCE // width, 500)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def as_pairs(points: FramePoints) -> Amounts:
    """(N, 2K) x and y."""
    return np.ascontiguousarray(points).view(np.float32)


def as_points(pairs: Amounts) -> FramePoints:
    return np.ascontiguousarray(pairs).view(np.complex64)


def mean_found(values: Any) -> Any:
    """The mean along the last axis, without NaN; NaN if that leaves nothing."""
    found = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(found, values, 0).sum(axis=-1) / found.sum(axis=-1, dtype=np.float32)


def median_found(values: Amounts) -> Amounts:
    """The median of each column, without NaN; NaN if that leaves nothing."""
    ordered, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    return np.asarray(ordered[counts // 2, np.arange(len(counts))])


def middle(points: FramePoints) -> FramePoints:
    """(N, 1) the median of each pose's x and y, which one stray point does not move."""
    count = points.shape[1]
    x, y = (
        np.sort(axis, axis=1)[:, [(count - 1) // 2, count // 2]].mean(axis=1, keepdims=True)
        for axis in (points.real, points.imag)
    )
    return as_points(np.hstack([x, y]))


def direction(vectors: FramePoints) -> FramePoints:
    """Scale vectors to length 1. One of length 0 points to the right."""
    lengths = np.abs(vectors)
    return np.divide(vectors, lengths, out=np.ones_like(vectors), where=lengths > 0)


def body_size(instances: CategoryPoses) -> float:
    """The median diagonal of the box around a pose: the unit of every length here."""
    chosen = sampled_rows(len(instances))
    points = instances.points(chosen)
    width, height = (
        np.nanmax(axis, axis=1) - np.nanmin(axis, axis=1) for axis in (points.real, points.imag)
    )
    diagonals = np.hypot(width, height)
    if (diagonals > 0).any():
        return float(np.median(diagonals[diagonals > 0]))
    # A single keypoint has no extent, so the stretch that it roams stands in.
    centres = mean_found(points)
    return float(np.percentile(np.abs(centres - centres.mean()), 80)) or 1.0


def running_median(values: Amounts, starts: Flags, window: int) -> Amounts:
    """Smooth each column of (N, C) values, within the runs that begin at ``starts``."""
    from scipy.ndimage import median_filter

    reach, firsts = window // 2, np.flatnonzero(starts)
    lengths = np.diff(firsts, append=len(values))
    # Each run is continued at both ends by the median of its last three values, so that neither
    # steady movement nor one wrong frame bends it. All columns are filtered as one long row.
    run = np.repeat(np.arange(len(firsts)), lengths + 2 * reach)
    offset = np.arange(len(run)) - firsts[run] - reach * (2 * run + 1)
    inward = np.minimum(np.arange(3)[:, None], lengths - 1)
    ends = np.median(values[np.hstack([firsts + inward, firsts + lengths - 1 - inward])], axis=0)
    before, behind = offset < 0, offset >= lengths[run]
    rows = np.where(before | behind, len(values) + run + behind * len(firsts), firsts[run] + offset)
    padded = np.ascontiguousarray(np.vstack([values, ends])[rows].T)
    medians: Amounts = median_filter(padded.ravel(), window).reshape(padded.shape)
    return medians.T[~(before | behind)]
