"""The intervals of means over points, for which the images are drawn anew."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from posegauge._utils.arrays import Floats, Ints, ratio
from posegauge.analyses.evaluate.resampling import Resampling

_DRAWN_AT_ONCE = 50_000


def resampled_means(columns: Sequence[Floats], groups: Ints, resampling: Resampling) -> Floats:
    """(resample, column) means, without NaN, when the groups of the rows are drawn anew.

    A column that a single group fills is NaN, as its interval of no width would mislead.
    """
    present, resamples = np.bincount(groups) > 0, resampling.resamples
    count, random = int(present.sum()), np.random.default_rng(resampling.seed)
    totals = np.array(
        [
            np.bincount(groups, weights)[present]
            for column in columns
            for weights in (np.where(np.isnan(column), 0, column), ~np.isnan(column))
        ]
    )
    sums = np.zeros((resamples, len(totals)))
    batches = min(1 + resamples * count // _DRAWN_AT_ONCE, resamples)
    for batch in np.array_split(sums, batches) if count else ():
        drawn = random.integers(count, size=(len(batch), count))
        drawn += count * np.arange(len(batch), dtype=np.int64)[:, None]
        batch[:] = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(-1, count) @ totals.T
    varied = np.count_nonzero(totals[1::2], axis=1) > 1
    return np.where(varied, ratio(sums[:, ::2], sums[:, 1::2]), np.nan)
