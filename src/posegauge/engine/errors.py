"""Every labelled point with its error: the one table that all distances are taken from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Value, lengths
from posegauge.engine.pairs import Pairs
from posegauge.engine.similarity import similarities


@dataclass(frozen=True, eq=False, repr=False)
class PointErrors(Value):
    """A row per point. ``truths`` and ``predictions`` are rows of the sources.

    An error is NaN where the point is not covered, a confidence also where the model gives none,
    and a scale where the normalizer has no length. ``visibility`` is the label's flag. A similarity
    is OKS's term for the point: 0 where it is not covered, and NaN without sigmas.
    """

    keypoints: Ints
    categories: Ints
    images: Ints
    truths: Ints
    predictions: Ints
    errors: Floats
    confidences: Floats
    visibility: Floats
    similarities: Floats
    scales: Floats

    def __len__(self) -> int:
        return len(self.errors)

    @property
    def covered(self) -> Flags:
        return ~np.isnan(self.errors)

    def take(self, chosen: Any) -> PointErrors:
        return PointErrors(**{name: column[chosen] for name, column in vars(self).items()})

    def split(self, groups: Ints, count: int) -> list[PointErrors]:
        """Give the points of each group from 0 to ``count``."""
        ordered = self.take(np.argsort(groups, kind="stable"))
        sizes = np.bincount(groups, minlength=count)
        return [ordered.take(slice(e - n, e)) for n, e in zip(sizes, sizes.cumsum(), strict=True)]


def point_errors(
    pairs: Pairs,
    category: int = 0,
    keypoints: Ints | None = None,
    scales: Floats | None = None,
    sigmas: Sequence[float] = (),
) -> tuple[PointErrors, PointErrors]:
    """Measure the labelled points, and list those that are predicted where none is labelled.

    Both are in an order that the labels alone decide, so models line up.

    Args:
        category, keypoints: the numbers under which the table knows the category and its keypoints.
        scales: for each label, the length that its errors are measured against.
    """
    truths, paired = pairs.truths, pairs.partners >= 0
    found, labelled = pairs.predicted_positions(), truths.labelled
    confidences, absent = np.full(labelled.shape, np.nan), np.isnan(found[:, :, 0])
    confidences[paired] = pairs.poses.confidences(pairs.partners[paired])
    confidences[absent] = np.nan
    shifts, predictions = found - truths.positions(), pairs.prediction_rows
    errors, near = lengths(shifts), np.broadcast_to(np.nan, labelled.shape)
    if sigmas and truths.depths is None:
        near = similarities(shifts, np.array(sigmas), truths.areas)
    numbers = np.arange(labelled.shape[1]) if keypoints is None else keypoints
    sizes = np.full(len(truths), np.nan) if scales is None else scales
    sizes = np.where((sizes > 0) & np.isfinite(sizes), sizes, np.nan)

    def chosen(flags: Flags) -> PointErrors:
        column, row = np.nonzero(flags.T)
        return PointErrors(
            keypoints=numbers[column],
            categories=np.full(len(row), category, np.int64),
            images=truths.images[row],
            truths=truths.rows[row],
            predictions=predictions[row],
            errors=errors[row, column],
            confidences=confidences[row, column],
            visibility=truths.visibility[row, column],
            similarities=near[row, column],
            scales=sizes[row],
        )

    return chosen(labelled), chosen(~labelled & ~absent)
