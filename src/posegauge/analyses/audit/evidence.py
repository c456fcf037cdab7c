"""Evidence beside a pose's shape: a model's predictions, and the annotation's box.

Each is trusted as far as it agrees with the labels of this data set.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, ratio
from posegauge.analyses.audit.pairing import REACH, closest
from posegauge.analyses.audit.points import ComplexPoints, as_complex
from posegauge.dataset.checks.label_checks import spans_of
from posegauge.dataset.dataset import JoinedCategory
from posegauge.model.skeleton import mirror_order

# The agreement from which a prediction is of the same instance.
_SAME = 0.2
# No model's error is taken to be less than this share of the span.
_LEAST_ERROR = 0.005
# The percentiles of a model's confidence that divide its points into grades.
_GRADES = (3, 8, 20, 40)


@dataclass(frozen=True)
class ModelPoses:
    """One model's pose for each truth, NaN where it has none.

    ``errors`` is each keypoint's median error in spans. ``lost`` is, for each point, how often
    the model is far off at that keypoint and with such a confidence.
    """

    poses: ComplexPoints
    spans: Floats
    errors: Floats
    lost: Floats

    @staticmethod
    def of(category: JoinedCategory) -> ModelPoses:
        truths, spans = as_complex(category.truths.positions()), spans_of(category)
        spans = np.where(spans > 0, spans, np.nan)
        found, mirror = as_complex(category.poses.positions()), mirror_order(category.skeleton)
        best, agreements = closest(
            truths, category.truths.images, spans, found, category.poses.images, mirror
        )
        poses = np.where(agreements[:, None] >= _SAME, found[best], np.nan)
        errors = np.abs(poses - truths) / spans[:, None]
        # One bad point more keeps a rare keypoint from being trusted by luck.
        medians = np.nanmedian(np.vstack([errors, np.ones(len(mirror))]), axis=0)
        lost = _lost(errors > REACH, ~np.isnan(errors), category.poses.confidences(best))
        return ModelPoses(poses, spans, np.maximum(medians, _LEAST_ERROR), lost)

    def take(self, chosen: Ints) -> ModelPoses:
        return ModelPoses(self.poses[chosen], self.spans[chosen], self.errors, self.lost[chosen])

    def gains(self, labelled: ComplexPoints, corrected: ComplexPoints, blur: Floats) -> Floats:
        """For each point, the log of how much likelier the model's is after the correction."""
        after = self._log_density(corrected, np.where(corrected != labelled, blur, 0))
        return np.asarray(np.nan_to_num(after - self._log_density(labelled, np.zeros(1))))

    def support(self, labelled: ComplexPoints, corrected: ComplexPoints, blur: Floats) -> Floats:
        """Sum each pose's ``gains``, damped since a model's errors come together."""
        gains = self.gains(labelled, corrected, blur[:, None])
        return np.asarray(gains.sum(axis=1) / np.sqrt(np.count_nonzero(gains, axis=1).clip(1)))

    def _log_density(self, poses: ComplexPoints, blur: Floats) -> Floats:
        spans = self.spans[:, None]
        squares = (np.abs(self.poses - poses) / spans) ** 2
        widths = self.errors**2 + 2 * (blur / spans) ** 2
        return np.asarray(np.log(widths / (np.pi * (widths + squares) ** 2) + self.lost))


def _lost(far: Flags, compared: Flags, confidences: Floats) -> Floats:
    """The share of far points of each keypoint, raised or lowered by the grade of confidence."""
    if not compared.any():
        return np.ones(far.shape)
    by_keypoint = (far.sum(axis=0) + 1) / (compared.sum(axis=0) + 1)
    confidences = np.nan_to_num(confidences)
    grades = np.digitize(confidences, np.percentile(confidences[compared], _GRADES))
    seen, expected = (
        np.bincount(grades.ravel(), weights.ravel(), len(_GRADES) + 1)
        for weights in (far, compared * by_keypoint)
    )
    return np.asarray(by_keypoint * ((seen + 1) / (expected + 1))[grades])


def box_evidence(category: JoinedCategory) -> Floats:
    """For each point, the log of how much likelier a stray one lies so far outside its box."""
    x, y, flags = np.moveaxis(category.truths.points, 2, 0)
    left, top, width, height = category.truths.boxes.T[..., None]
    beyond = np.maximum(
        np.abs(x - left - width / 2) - width / 2, np.abs(y - top - height / 2) - height / 2
    )
    beyond = ratio(beyond, np.maximum(width, height))
    evidence = np.zeros(flags.shape)
    # Hidden points lie outside the box far more often than visible ones.
    for alike in (flags == 1, flags > 1):
        outside = alike & (beyond > 0.02)
        further = outside.sum() - np.searchsorted(np.sort(beyond[outside]), beyond[outside])
        evidence[outside] = np.log(0.2 * alike.sum() / further).clip(0)
    return evidence
