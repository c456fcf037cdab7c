"""Synthetic people, and synthetic models of them with known faults."""

from typing import NamedTuple

import numpy as np

import posegauge
from benchmarks.workload import FLIP, NAMES, SIGMAS, STANDING


class Faults(NamedTuple):
    """With the defaults, the errors are pure noise, and scores and confidences say nothing."""

    # The noise, in units of each keypoint's tolerance, and how much it differs between poses.
    noise: float = 0.35
    unevenness: float = 0.0
    # Whether a confidence falls with the point's error.
    telling: bool = False
    # An offset of all points in pixels, and the spread of each keypoint's own, in heights.
    slip: tuple = (0.0, 0.0)
    habit: float = 0.0
    # The shares of points that are left out, and of poses that are split or repeated.
    missing: float = 0.0
    split: float = 0.0
    repeated: float = 0.0


def sample(faults, images, seed, keypoints=17):
    """Give labels and predictions for so many images, with one to three people in each.

    With fewer than 17 keypoints the skeleton has no sigmas.
    """
    random = np.random.default_rng(seed)
    counts = random.integers(1, 4, images)
    ids = np.repeat(np.arange(images), counts)
    places = np.concatenate([np.arange(count) for count in counts])
    heights = random.uniform(80, 300, (len(ids), 1, 1))
    bends = np.cumsum(random.normal(0, 0.4, (len(ids), 17, 2)) * SIGMAS[:, None], axis=1) / 2
    poses = STANDING + bends + random.normal(0, 0.6, bends.shape) * SIGMAS[:, None]
    poses = np.where(random.random(heights.shape) < 0.3, poses[:, FLIP], poses) * heights
    poses += np.c_[200 + 220 * places, random.uniform(100, 200, len(ids))][:, None]
    labelled = random.random(poses.shape[:2]) < 0.8
    areas = 0.3 * heights[:, 0, 0] ** 2
    flags = np.dstack([poses * labelled[..., None], 2 * labelled])
    truth = posegauge.GroundTruth.from_arrays(
        ids, flags[:, :keypoints], areas=areas, keypoint_names=NAMES if keypoints == 17 else None
    )

    rows = np.r_[np.arange(len(ids)), np.flatnonzero(random.random(len(ids)) < faults.repeated)]
    shape = (len(rows), 17)
    spread = random.lognormal(0, faults.unevenness, (len(rows), 1))
    spread = spread * random.lognormal(0, faults.unevenness, shape)
    noise = random.normal(0, faults.noise, (*shape, 2)) * spread[..., None]
    habits = np.random.default_rng(0).normal(0, faults.habit, (17, 2))
    points = poses[rows] + faults.slip + habits * heights[rows]
    points += noise * 2 * SIGMAS[:, None] * np.sqrt(areas[rows, None, None])
    confidences = random.uniform(0.3, 1, shape)
    scores = random.uniform(0.3, 1, len(rows))
    if faults.telling:
        # As in a top-down model: unlabelled points are unsure too, and the score is the mean.
        doubts = spread * random.lognormal(0, 0.45, shape) * np.where(labelled[rows], 1, 4)
        confidences = 1 / (1 + 0.25 * doubts)
        scores = confidences.mean(axis=1)
    points = np.dstack([points, confidences])
    points[random.random(shape) < faults.missing] = np.nan
    halved = np.flatnonzero(random.random(len(rows)) < faults.split)
    legs = points[halved]
    legs[:, :11], points[halved, 13:] = np.nan, np.nan
    found = posegauge.Predictions.from_arrays(
        ids[np.r_[rows, rows[halved]]],
        np.r_[points, legs][:, :keypoints],
        np.r_[scores, scores[halved] * 0.9],
    )
    return truth, found
