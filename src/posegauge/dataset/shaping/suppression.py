"""OKS-NMS as mmpose does it before it evaluates."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Flags, Floats
from posegauge.engine.ordering import by_image, rank
from posegauge.engine.similarity import similarities
from posegauge.model.poses import Poses


def survivors(poses: Poses, sigmas: Floats, threshold: float) -> Flags:
    """In order of score, a kept pose removes each later one whose OKS with it is above that.

    Every round settles the best pose that is left in each image.
    """
    points, kept = np.nan_to_num(poses.xy()), np.zeros(len(poses), bool)
    waiting = by_image(rank(poses.scores), poses.images)
    while len(waiting):
        leads = np.diff(poses.images[waiting], prepend=-1) != 0
        kept[waiting[leads]] = True
        best, waiting = waiting[leads][np.cumsum(leads) - 1][~leads], waiting[~leads]
        areas = (poses.areas[best] + poses.areas[waiting]) / 2
        oks = similarities(points[waiting] - points[best], sigmas, areas).mean(axis=1)
        waiting = waiting[oks <= threshold]
    return kept
