"""How well a way of joining images fits the poses themselves."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Ints, defined_mean, pairs_by_image
from posegauge.model.ids import find_ids
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.poses import are_found

_SAMPLE, _MOST_PAIRS = 500, 50_000


def typical_gap(truth: GroundTruth, predictions: Predictions, images: Ints) -> float:
    """Pixels from a truth to the nearest prediction in its image, as a low quantile over truths.

    ``images`` is the index of each prediction's image. Infinite where nothing can be compared.
    """
    width = int(truth.keypoints.counts.max(initial=0))
    truth_images = find_ids(truth.image_ids, truth.images.ids)
    rows = np.flatnonzero((predictions.keypoints.counts == width) & (images >= 0))
    labelled = np.flatnonzero(
        (truth.keypoints.counts == width) & np.isin(truth_images, images[rows])
    )
    if not width or width % 3 or not len(labelled):
        return np.inf
    labelled = labelled[:: len(labelled) // _SAMPLE + 1]
    order = np.argsort(images[rows], kind="stable")
    one, other = (
        s[:_MOST_PAIRS] for s in pairs_by_image(truth_images[labelled], images[rows][order])
    )
    labels = truth.keypoints.block(labelled, width).reshape(len(labelled), -1, 3)[one]
    points = predictions.keypoints.block(rows, width).reshape(len(rows), -1, 3)[order[other]]
    with np.errstate(all="ignore"):
        distances = np.hypot(*np.moveaxis(points[..., :2] - labels[..., :2], -1, 0))
        means = defined_mean(
            np.where((labels[..., 2] > 0) & are_found(points), distances, np.nan), 1
        )
    nearest = np.full(len(labelled), np.inf)
    np.fmin.at(nearest, one, means)
    known = nearest[np.isfinite(nearest)]
    return float(np.quantile(known, 0.25)) if len(known) else np.inf
