"""How well a model places its points, by a measure that deleting some can never improve.

Even a capped error can gain by a deletion: without its one wild point a prediction may come near
enough to be paired, and a 3D pose fits better. A verdict asks this measure before it trusts a lead.
"""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, lengths, run_offsets
from posegauge.analyses.distances._pairing import fill_least_squares
from posegauge.analyses.distances.points import Measured
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.engine.chance import Placing
from posegauge.engine.pairs import Pairs
from posegauge.model.poses import are_found

_POINTS_AT_ONCE = 2**15


def find_placing(dataset: Dataset, measured: Measured, cap: float) -> Placing:
    """Give for each image the number of predicted points, and the summed capped error."""
    images = len(dataset.images)
    if measured.spatial:
        parts = [_in_shape(pairs, images, cap) for pairs in measured.spatial.pairs]
    else:
        parts = [_to_the_nearest(category, images, cap) for category in dataset.categories]
    return Placing(*np.sum(parts, axis=0))


def _to_the_nearest(category: JoinedCategory, images: int, cap: float) -> tuple[Floats, Floats]:
    """Measure each 2D label against the nearest point of its keypoint in any prediction."""
    truths = category.truths.take(np.argsort(category.truths.images, kind="stable"))
    poses, offsets = category.poses, run_offsets(np.bincount(truths.images, minlength=images))
    found, least = are_found(poses.pool), np.where(truths.labelled, cap**2, 0.0)
    starts, stops = offsets[poses.images], offsets[poses.images + 1]
    flags, labels = found.view(np.uint8), truths.positions()
    fill_least_squares(poses.pool, poses.slots, flags, starts, stops, labels, least)
    points = np.bincount(poses.images, found.sum(axis=1)[poses.slots], images)
    errors = np.bincount(truths.images, np.sqrt(least).sum(axis=1), images)
    return points.astype(np.float64), errors.astype(np.float64)


def _in_shape(pairs: Pairs, images: int, cap: float) -> tuple[Floats, Floats]:
    """Measure the distance from each 3D keypoint to the next, which no choice of axes changes."""
    count, keypoints = pairs.truths.points.shape[:2]
    totals, step = np.zeros((2, count)), max(_POINTS_AT_ONCE // max(keypoints, 1), 1)
    for rows in (slice(start, start + step) for start in range(0, count, step)):
        estimate, reference = pairs.predicted_positions(rows), pairs.truths.positions(rows)
        found, labelled = (lengths(side - np.roll(side, 1, 1)) for side in (estimate, reference))
        errors = np.where(np.isnan(labelled), 0, np.fmin(np.abs(found - labelled), cap))
        totals[:, rows] = np.isfinite(estimate[..., 0]).sum(axis=1), errors.sum(axis=1)
    points, errors = (np.bincount(pairs.truths.images, own, images) for own in totals)
    return points.astype(np.float64), errors.astype(np.float64)
