"""The sizes of instances, and the lengths that PCK and NME measure distances against."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from posegauge._utils.arrays import Floats, defined_mean, lengths
from posegauge._utils.ragged import as_number
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.engine.similarity import extents
from posegauge.model.arguments import invalid
from posegauge.model.names import positions
from posegauge.model.poses import Truths

Normalizer = str | float | Sequence[str]


_NORMALIZERS = "box, area, head_size, a number of pixels, or two keypoint names"
_LABELS_AT_ONCE = 4096


def instance_sizes(
    dataset: Dataset, category: JoinedCategory, truths: Truths, size: float | None = None
) -> Floats:
    """Give a size for each of some labels, which decides how far off its prediction may be.

    It is the longer side of its box, or else of its points' extent. A single point without a box
    takes ``size``; or else the median size of the others; or else the median distance from a label
    to the nearest other one in its image. It is 0 where there is none of these.
    """
    sizes = normalizing_lengths(dataset, category, truths, "box")
    if (known := sizes > 0).all():
        return sizes
    if size is None:
        size = float(np.median(sizes[known])) if known.any() else _usual_spacing(truths)
    return np.where(known, sizes, size)


def _usual_spacing(truths: Truths) -> float:
    order = np.argsort(truths.images, kind="stable")
    images, centres = truths.images[order], defined_mean(truths.positions(order), axis=1)
    nearest = np.full(len(order), np.inf)
    for step in range(1, np.bincount(images).max(initial=0)):
        gaps = lengths(centres[step:] - centres[:-step])
        gaps[(images[step:] != images[:-step]) | ~(gaps > 0)] = np.inf
        nearest[step:] = np.minimum(nearest[step:], gaps)
        nearest[:-step] = np.minimum(nearest[:-step], gaps)
    return float(np.median(nearest[known])) if (known := np.isfinite(nearest)).any() else 0.0


def _longest_sides(truths: Truths) -> Floats:
    if truths.depths is None:
        spans = extents(truths.points, labelled_only=True).boxes
        return np.asarray(np.where(np.isfinite(truths.boxes), truths.boxes, spans)[:, 2:].max(1))
    sides = np.empty(len(truths))
    for start in range(0, len(truths), _LABELS_AT_ONCE):
        points = truths.positions(chosen := slice(start, start + _LABELS_AT_ONCE))
        sides[chosen] = (np.fmax.reduce(points, 1) - np.fmin.reduce(points, 1)).max(axis=1)
    return sides


def normalizing_lengths(
    dataset: Dataset, category: JoinedCategory, truths: Truths, normalizer: Normalizer
) -> Floats:
    """Give a length for some of the category's truths; 0 or NaN where there is none."""
    if normalizer == "box":
        return _longest_sides(truths)
    if normalizer == "area":
        return np.sqrt(truths.areas)
    if normalizer == "head_size":
        if np.isnan(dataset.truth.head_sizes).all():
            raise invalid("normalizer", normalizer, "another: no annotation has that field")
        return dataset.truth.head_sizes[truths.rows]
    if 0 < (pixels := as_number(normalizer)) < np.inf:
        return np.full(len(truths), pixels)
    ends = (
        normalizer.split(",") if isinstance(normalizer, str) else np.atleast_1d(normalizer).tolist()
    )
    pair = positions([str(end).strip() for end in ends], category.skeleton.keypoints)
    if pair is None or len(pair) != 2:
        raise invalid("normalizer", normalizer, _NORMALIZERS)
    points = truths.positions()
    return lengths(points[:, pair[0]] - points[:, pair[1]])
