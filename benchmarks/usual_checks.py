"""The usual ways to find bad frames. Each gives a score per frame of (frames, animals, K, 3)."""

import numpy as np
from scipy.ndimage import median_filter


def filled(points):
    """x and y, interpolated in time where they are missing."""
    xy, time = points[..., :2].copy(), np.arange(len(points))
    for column in xy.reshape(len(xy), -1).T:
        lost = np.isnan(column)
        column[lost] = np.interp(time[lost], time[~lost], column[~lost])
    return xy


def _largest(shifts):
    return np.linalg.norm(shifts, axis=-1).max(axis=(1, 2))


def lowest_confidence(points):
    return -np.nan_to_num(points[..., 2]).min(axis=(1, 2))


def largest_jump(points):
    xy = filled(points)
    return _largest(np.diff(xy, axis=0, prepend=xy[:1]))


def principal_components(points):
    xy = filled(points)
    poses = (xy - xy.mean(axis=2, keepdims=True)).reshape(*xy.shape[:2], -1)
    for animal in poses.transpose(1, 0, 2):
        animal -= animal.mean(axis=0)
        axes = np.linalg.svd(animal, full_matrices=False)[2][: min(3, xy.shape[2] - 1)]
        animal -= animal @ axes.T @ axes
    return _largest(poses.reshape(xy.shape))


def running_median(points):
    xy = filled(points)
    return _largest(xy - median_filter(xy, (11, 1, 1, 1), mode="nearest"))


USUAL_CHECKS = {
    "lowest confidence": lowest_confidence,
    "largest jump": largest_jump,
    "3 components": principal_components,
    "running median": running_median,
}
