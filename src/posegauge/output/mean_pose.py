"""The shape in which a skeleton is drawn."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, ratio
from posegauge.model.skeleton import IndexPairs, Skeleton

_MOST_POSES, _ROUNDS = 1000, 8


def mean_pose(points: Floats) -> Floats:
    """(K, 2) from (N, K, 3) labels; NaN for a keypoint that is never labelled.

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
    """The skeleton's own, or else the shortest lines that make one figure of the mean pose."""
    known = np.flatnonzero(~np.isnan(pose).any(axis=1))
    if skeleton.limbs or not len(known):
        return skeleton.limbs
    limbs, points = [], pose[known]
    free = np.ones(len(known), bool)
    nearest, distances = np.zeros(len(known), int), np.full(len(known), np.inf)
    last = 0
    for _ in range(len(known) - 1):
        free[last] = False
        to_last = np.hypot(*(points - points[last]).T)
        nearest[to_last < distances] = last
        distances = np.minimum(distances, to_last)
        last = int(np.where(free, distances, np.inf).argmin())
        limbs.append((int(known[nearest[last]]), int(known[last])))
    return tuple(limbs)
