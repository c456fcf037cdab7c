"""The thresholds at which both models are cut, and what counts as crossing one by a hair."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats
from posegauge.dataset.dataset import Dataset, confident_from
from posegauge.dataset.shaping.poses import sized_by_boxes
from posegauge.io.registry import YOLO
from posegauge.model.formats import Format
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import Problem

_HAIR = 0.01
# A share of A's points, or of its values near a threshold, beyond which they are no exception.
_FEW = 0.25


class Thresholds(NamedTuple):
    """Where both models are cut. ``min_score`` is None if no instance is."""

    min_score: float | None
    cutoff: float
    # By name, the keypoints that have a cut-off of their own.
    cutoffs: Mapping[str, float]

    def for_keypoints(self, names: Sequence[str]) -> Floats:
        return np.array([self.cutoffs.get(name, self.cutoff) for name in names])


def usual_min_score(*models: Dataset) -> float | None:
    """Give the score at which the tool that wrote the files cuts when it predicts."""
    formats = [
        _tools_format(predictions, model.truth)
        for model in models
        if (predictions := model.predictions) is not None and not predictions.scoreless
    ]
    usual = [format.usual_min_score for format in formats if format.usual_min_score is not None]
    return min(usual, default=None) if len(formats) == len(models) else None


def _tools_format(predictions: Predictions, truth: GroundTruth) -> Format:
    """Give the writing tool's format. YOLO's COCO results have boxes, and file stems as ids."""
    if not predictions.format.is_coco:
        return predictions.format
    records = () if predictions.images is None else predictions.images.records
    # A number proves nothing, as COCO's own images are named after their ids.
    stems = ((PurePath(str(r.get("file_name", ""))).stem, r.get("id")) for r in records)
    by_stem = any(stem == given and not stem.isdigit() for stem, given in stems)
    return YOLO if by_stem and truth.stands_in and sized_by_boxes(predictions) else truth.format


def usual_cutoff(a: Dataset, min_score: float | None) -> tuple[float, list[Problem]]:
    """Give the dataset's cut-off, or a lower one where that would hide most of A's points."""
    cutoff, rated = confident_from(a), []
    for category in a.categories:
        poses = category.poses
        poses = poses if min_score is None else poses.take(poses.scores >= min_score)
        rated.append(poses.confidences()[poses.confidences() > 0])
    confidences = np.concatenate(rated)
    if not len(confidences) or (share := (confidences >= cutoff).mean()) >= _FEW:
        return cutoff, []
    lowered = float(f"{np.median(confidences) * 0.9:.2g}")
    message = (
        f"Only {share:.0%} of A's points have a confidence of {cutoff:g} or more, so the gate cuts "
        f"at {lowered:g}, which keeps over half. Give the one that you deploy with --cutoff."
    )
    return lowered, [Problem("cutoff-lowered", message)]


def hair(value: Any) -> Any:
    """Give the change in a score or confidence of this size that rounding can cause."""
    return np.clip(_HAIR, np.abs(value) / 100, np.abs(value) / 5) * (1 + 1e-9)


def kept_by_both(a: Floats, b: Floats, threshold: float | Floats) -> tuple[Flags, Flags]:
    """Tell which of A's values, and of B's for the same things, reach a threshold.

    Where the two differ by a hair, B's follows A's. NaN stands for what a model does not have. A
    file may have been cut already, so a value just over the threshold whose twin is absent counts
    for neither model.
    """
    reach, kept = hair(threshold), []
    for own, other in ((a, b), (b, a)):
        reached = own >= threshold
        barely = reached & (own < threshold + reach)
        rare = barely.sum() <= _FEW * reached.sum()
        kept.append(reached & ~(barely & np.isnan(other)) if rare else reached)
    with np.errstate(invalid="ignore"):
        return kept[0], np.where(np.abs(a - b) <= reach, kept[0], kept[1])
