"""Evidence beside a pose's shape: a model's predictions, and the annotation's box.

Each is trusted as far as it agrees with the labels of this data set.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import Floats, Ints, pairs_by_image, ratio
from posegauge.auditing.points import Points, as_complex
from posegauge.dataset.checks.label_checks import spans_of
from posegauge.dataset.dataset import JoinedCategory
from posegauge.model.skeleton import mirror_of

# Points further apart than this share of the span do not agree at all.
_REACH = 0.15
# The agreement from which a prediction is of the same instance.
_SAME = 0.2
# No model's error is taken to be less than this share of the span.
_LEAST_ERROR = 0.005
_POINTS_AT_ONCE = 2**20


def agreement(one: Points, other: Points, spans: Floats) -> Floats:
    """From 0 to 1, over the points that both have; one or two of them count for less."""
    nearness = np.clip(1 - np.abs(one - other) / (_REACH * spans[:, None]), 0, 1)
    shared = (~np.isnan(nearness)).sum(axis=1)
    return np.asarray(np.nansum(nearness, axis=1) / np.maximum(shared, min(3, one.shape[1])))


def closest(
    poses: Points, images: Ints, spans: Floats, others: Points, other_images: Ints, mirror: Ints
) -> tuple[Ints, Floats]:
    """For each pose the other in its image that agrees best, either way round, and how well."""
    order = np.argsort(other_images, kind="stable")
    ordered = other_images[order]
    best, agreements = np.zeros(len(poses), np.int64), np.zeros(len(poses))
    step = max(_POINTS_AT_ONCE // (poses.shape[1] * np.bincount(ordered).max(initial=1)), 1)
    for start in range(0, len(poses), step):
        first, second = pairs_by_image(images[start : start + step], ordered)
        first, second = first + start, order[second]
        one, other, span = poses[first], others[second], spans[first]
        values = np.maximum(agreement(one, other, span), agreement(one[:, mirror], other, span))
        np.maximum.at(agreements, first, values)
        won = values == agreements[first]
        best[first[won]] = second[won]
    return best, agreements


@dataclass(frozen=True)
class Witness:
    """One model's pose for each truth, NaN where it has none.

    For each keypoint, ``errors`` is its median error in spans, and ``lost`` the share of its
    points that are far off.
    """

    poses: Points
    spans: Floats
    errors: Floats
    lost: Floats

    @staticmethod
    def of(category: JoinedCategory) -> Witness:
        truths, spans = as_complex(category.truths.labelled_xy()), spans_of(category)
        spans = np.where(spans > 0, spans, np.nan)
        found, mirror = as_complex(category.poses.found_xy()), mirror_of(category.skeleton)
        best, agreements = closest(
            truths, category.truths.images, spans, found, category.poses.images, mirror
        )
        poses = np.full_like(truths, np.nan)
        poses[agreements >= _SAME] = found[best[agreements >= _SAME]]
        # One bad point more keeps a rare keypoint from being trusted by luck.
        errors = np.vstack([np.abs(poses - truths) / spans[:, None], np.ones(len(mirror))])
        medians = np.maximum(np.nanmedian(errors, axis=0), _LEAST_ERROR)
        lost = (errors > _REACH).sum(axis=0) / (~np.isnan(errors)).sum(axis=0)
        return Witness(poses, spans, medians, lost)

    def take(self, chosen: Ints) -> Witness:
        return Witness(self.poses[chosen], self.spans[chosen], self.errors, self.lost)

    def gains(self, labelled: Points, corrected: Points, blur: Floats) -> Floats:
        """For each point, the log of how much likelier the model's is after the correction."""
        after = self._log_density(corrected, np.where(corrected != labelled, blur, 0))
        return np.asarray(np.nan_to_num(after - self._log_density(labelled, np.zeros(1))))

    def support(self, labelled: Points, corrected: Points, blur: Floats) -> Floats:
        """The same for each pose. A model that errs on one point often does so on the next."""
        gains = self.gains(labelled, corrected, blur[:, None])
        return np.asarray(gains.sum(axis=1) / np.sqrt(np.count_nonzero(gains, axis=1).clip(1)))

    def _log_density(self, poses: Points, blur: Floats) -> Floats:
        spans = self.spans[:, None]
        squares = (np.abs(self.poses - poses) / spans) ** 2
        widths = self.errors**2 + 2 * (blur / spans) ** 2
        return np.asarray(np.log(widths / (np.pi * (widths + squares) ** 2) + self.lost))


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
