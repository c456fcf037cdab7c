"""A stronger baseline than the usual checks: a pose's novelty times its roughness."""

import numpy as np
from scipy.ndimage import median_filter
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from benchmarks.usual_checks import filled


def _followed(xy):
    """The animals with exchanges undone, and the frames to blame for those."""
    xy, changes = xy.copy(), []
    for frame in range(1, len(xy)):
        costs = np.linalg.norm(xy[frame - 1, :, None] - xy[frame], axis=-1).mean(axis=-1)
        order = linear_sum_assignment(costs)[1]
        if (np.diff(order) < 0).any():
            xy[frame:] = xy[frame:, order]
            changes.append(frame)
    exchanged = np.zeros(len(xy), bool)
    while changes:
        first = changes.pop(0)
        undone = changes and changes[0] - first <= 10
        exchanged[first : changes.pop(0) if undone else first + 1] = True
    return xy, exchanged


def _novelty(xy):
    """The mean distance to the 5 nearest poses that are over 15 frames away."""
    centres = median_filter(xy.mean(axis=1, keepdims=True), (31, 1, 1), mode="nearest")
    poses, time = (xy - centres).reshape(len(xy), -1), np.arange(len(xy))
    poses /= poses.std(axis=0)
    distances = np.where(np.abs(time[:, None] - time) > 15, cdist(poses, poses), np.inf)
    return np.sort(distances, axis=1)[:, :5].mean(axis=1)


def _roughness(xy):
    return np.linalg.norm(xy - median_filter(xy, (11, 1, 1), mode="nearest"), axis=-1).max(axis=1)


def _relative(values):
    return values / np.percentile(values, 80)


def novelty_and_roughness(points):
    xy, exchanged = _followed(filled(points))
    scores = [_relative(_novelty(a)) * np.sqrt(_relative(_roughness(a))) for a in xy.swapaxes(0, 1)]
    return np.where(exchanged, np.inf, np.max(scores, axis=0))
