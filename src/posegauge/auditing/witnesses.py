"""What a model's predictions say about the labels, trusted as far as they usually agree."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import Floats, Ints, pairs_by_image, ratio
from posegauge.auditing.shapes import Points, as_complex
from posegauge.dataset.checks.label_checks import spans_of
from posegauge.dataset.dataset import JoinedCategory
from posegauge.model.skeleton import mirror_of

# Points further apart than this share of the span do not agree at all.
_REACH = 0.15
# The agreement from which a prediction is of the same instance.
_SAME = 0.25
# A model's point is anywhere within the pose this often, and its error is never known better.
_LOST, _LEAST_ERROR = 0.05, 0.005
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
    """One model's pose for each truth, NaN where it has none, and its usual errors in spans."""

    poses: Points
    spans: Floats
    errors: Floats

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
        # A few errors at the limit of agreement keep a rare keypoint from being trusted by luck.
        errors = np.vstack(
            [np.abs(poses - truths) / spans[:, None], np.full((3, len(mirror)), _REACH)]
        )
        return Witness(poses, spans, np.maximum(np.nanmedian(errors, axis=0), _LEAST_ERROR))

    def support(self, truths: Ints, labelled: Points, corrected: Points, blur: Floats) -> Floats:
        """The log of how much likelier its poses are if the corrections are right."""
        moved = np.where(corrected != labelled, blur[:, None], 0)
        gains = self._log_density(truths, corrected, moved) - self._log_density(
            truths, labelled, 0 * moved
        )
        # A model that is wrong on one point is often wrong on the next: they count for less.
        changed = (np.abs(gains) > 0).sum(axis=1)
        return np.asarray(np.nan_to_num(ratio(np.nansum(gains, axis=1), np.sqrt(changed))))

    def _log_density(self, truths: Ints, poses: Points, blur: Floats) -> Floats:
        spans = self.spans[truths, None]
        squares = (np.abs(self.poses[truths] - poses) / spans) ** 2
        widths = self.errors**2 + 2 * (blur / spans) ** 2
        return np.asarray(np.log(widths / (np.pi * (widths + squares) ** 2) + _LOST))
