"""OKS-NMS as mmpose does it before it evaluates."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Flags, Floats
from posegauge.engine.ordering import by_image, rank
from posegauge.engine.similarity import Extents, similarities
from posegauge.model.inputs import Predictions
from posegauge.model.poses import Poses

# mmpose's top-down crop is the box with this margin, widened to the shape of the model's input.
_PADDING, _WIDTH_OVER_HEIGHT = 1.25, 0.75


def suppression_areas(
    predictions: Predictions, poses: Poses, spans: Extents, sizes: Floats | None
) -> Floats:
    """Give the area of the model's crop for a pose with a box, and else its points' extent."""
    sides = predictions.boxes[poses.rows, 2:] * (1 if sizes is None else sizes[poses.images])
    heights = _PADDING * np.maximum(sides[:, 0] / _WIDTH_OVER_HEIGHT, sides[:, 1])
    return np.where(np.isnan(heights), spans.areas, _WIDTH_OVER_HEIGHT * heights**2)


def survivors(poses: Poses, areas: Floats, sigmas: Floats, threshold: float) -> Flags:
    """Flag the poses that OKS-NMS keeps.

    In order of score, a kept pose removes each later one whose OKS with it is above that.
    Every round settles the best pose that is left in each image.
    """
    points, kept = np.nan_to_num(poses.xy()), np.zeros(len(poses), bool)
    waiting = by_image(rank(poses.scores), poses.images)
    while len(waiting):
        leads = np.diff(poses.images[waiting], prepend=-1) != 0
        kept[waiting[leads]] = True
        best, waiting = waiting[leads][np.cumsum(leads) - 1][~leads], waiting[~leads]
        shared = (areas[best] + areas[waiting]) / 2
        oks = similarities(points[waiting] - points[best], sigmas, shared).mean(axis=1)
        waiting = waiting[oks <= threshold]
    return kept
