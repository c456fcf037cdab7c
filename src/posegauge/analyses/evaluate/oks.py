"""OKS between arrays of poses."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from posegauge._utils.arrays import Floats
from posegauge.dataset.preparation import prepare
from posegauge.dataset.settings import resolve_options
from posegauge.engine.scenes import group
from posegauge.model.columns import float_array
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import Scope, refusal


def oks(
    truths: ArrayLike,
    predicted: ArrayLike,
    *,
    areas: ArrayLike,
    sigmas: ArrayLike | str = "coco",
    boxes: ArrayLike | None = None,
) -> Floats:
    """The (G, D) OKS of every truth with every prediction.

    OKS is the mean of exp(-d² / (2 · area · (2σ)²)) over the truth's labelled keypoints.

    Args:
        truths: (G, K, 3) x, y and a flag, 0 where unlabelled; or (G, K, 2), NaN there.
        predicted: (D, K, 2 or 3); a NaN point has similarity 0.
        areas: (G,) in square pixels, or one for all.
        sigmas: K values of σ, one for all, or a preset's name.
        boxes: (G, 4), used for truths without a labelled keypoint; without it they give 0.

    Example:
        >>> from posegauge import oks
        >>> oks([[[0, 0, 2], [9, 9, 0]]], [[[10, 0], [50, 50]]], areas=[5000], sigmas=0.05).round(4)
        array([[0.3679]])
    """
    truths, predicted = _poses("truths", truths), _poses("predicted", predicted)
    if not len(truths) or not len(predicted):
        return np.zeros((len(truths), len(predicted)))
    areas = float_array("areas", areas)
    if np.isnan(areas).any():
        raise refusal("field-invalid", "OKS needs the area of every truth, in square pixels.")
    areas = areas if areas.ndim else np.full(len(truths), areas)
    # An image each, since the limit on instances in one image is not meant for a table.
    gt = GroundTruth.from_arrays(np.arange(len(truths)), truths, areas=areas, boxes=boxes)
    found = Predictions.from_arrays(
        np.zeros(len(predicted), int), predicted, np.zeros(len(predicted))
    )
    settings = resolve_options(
        {"skeleton": sigmas} if isinstance(sigmas, str) else {"sigmas": sigmas}
    )
    dataset = prepare(gt, found, settings)
    dataset.checked(Scope.AREAS | Scope.SIGMAS)
    category = dataset.categories[0]
    # Equal scores keep the predictions in their order.
    scenes = group(
        replace(category.truths, images=np.zeros(len(gt), np.int64)),
        category.poses,
        np.array(category.skeleton.sigmas),
        len(found),
        settings.threads,
    )
    return scenes.oks.reshape(len(found), len(gt)).T.copy()


def _poses(name: str, values: ArrayLike) -> Floats:
    """A single pose, flat or (K, 2 or 3), is a list of one."""
    poses = float_array(name, values)
    single = poses.size and (poses.ndim == 1 or (poses.ndim == 2 and poses.shape[1] <= 3))
    return poses[None] if single else poses
