"""The shape in which a skeleton is drawn."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, lengths, ratio
from posegauge.model.skeleton import IndexPairs, Skeleton

_MOST_POSES, _ROUNDS = 1000, 8


def mean_pose(points: Floats) -> Floats:
    """Average (N, K, 3) labels into (K, 2) points; NaN for a keypoint that is never labelled.

    Poses are first turned, mirrored and scaled onto each other: the plain mean of people seen
    from both sides, or of mice heading anywhere, is a heap.
    """
    counts = (points[:, :, 2] > 0).sum(axis=1)
    points = points[np.argsort(-counts, kind="stable")[:_MOST_POSES]]
    labelled, poses = points[:, :, 2] > 0, points[:, :, 0] + 1j * points[:, :, 1]
    if not labelled.any():
        return np.full((points.shape[1], 2), np.nan)
    mean = np.where(labelled[0], poses[0], np.nan)
    for _ in range(_ROUNDS):
        shared = labelled & ~np.isnan(mean)
        count = np.maximum(shared.sum(axis=1, keepdims=True), 1)
        centre = np.where(shared, mean, 0).sum(axis=1, keepdims=True) / count
        target = np.where(shared, mean - centre, 0)
        centred = poses - (poses * shared).sum(axis=1, keepdims=True) / count
        straight, mirrored = (
            (target * side.conj()).sum(axis=1) for side in (centred, centred.conj())
        )
        flipped = np.abs(mirrored) > np.abs(straight)
        turns = np.exp(1j * np.angle(np.where(flipped, mirrored, straight)))
        scales = np.sqrt(
            ratio((np.abs(target) ** 2).sum(axis=1), (np.abs(centred * shared) ** 2).sum(axis=1))
        )
        aligned = (
            np.where(flipped[:, None], centred.conj(), centred) * (turns * scales)[:, None] + centre
        )
        used = labelled & (scales > 0)[:, None]
        if not used.any():
            break
        with np.errstate(invalid="ignore"):
            mean = np.where(used, aligned, 0).sum(axis=0) / used.sum(axis=0)
    # Back to how most poses stand in their images.
    usual = flipped.mean() > 0.5
    mean = mean * np.exp(-1j * np.angle(turns[flipped == usual].sum()))
    mean = mean.conj() if usual else mean
    return np.where(np.isnan(mean)[:, None], np.nan, np.stack([mean.real, mean.imag], axis=1))


def guess_limbs(skeleton: Skeleton, pose: Floats) -> IndexPairs:
    """Give the skeleton's limbs, or else the shortest lines that make one figure of the pose."""
    return skeleton.limbs or cheapest_limbs(lengths(pose[:, None] - pose))


def cheapest_limbs(costs: Floats) -> IndexPairs:
    """Join the keypoints into one figure at the least sum of (K, K) costs; NaN joins none."""
    costs = np.where(np.isnan(costs), np.inf, costs)
    limbs, free = list[tuple[int, int]](), np.ones(len(costs), bool)
    nearest, offers = np.zeros(len(costs), int), np.full(len(costs), np.inf)
    last = int(np.isfinite(costs).sum(axis=0).argmax())
    while True:
        free[last] = False
        nearest[costs[last] < offers] = last
        offers = np.where(free, np.minimum(offers, costs[last]), np.inf)
        if np.isinf(offers[last := int(offers.argmin())]):
            return tuple(limbs)
        limbs.append((int(nearest[last]), last))
