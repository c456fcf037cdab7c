"""The lengths that PCK and NME measure distances against."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.ragged import as_number
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.model.arguments import invalid
from posegauge.model.names import positions
from posegauge.model.poses import Truths

Normalizer = str | float | Sequence[str]


_NORMALIZERS = "box, area, head_size, a number of pixels, or two keypoint names"


def normalizing_lengths(
    dataset: Dataset, category: JoinedCategory, truths: Truths, normalizer: Normalizer
) -> Floats:
    """A length in pixels for some of the category's truths; 0 or NaN where there is none."""
    if normalizer == "box":
        return np.asarray(category.boxes(truths)[:, 2:].max(axis=1))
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
    lengths = np.hypot(*(truths.points[:, pair[0], :2] - truths.points[:, pair[1], :2]).T)
    return np.where(truths.labelled[:, pair].all(axis=1), lengths, 0.0)
