"""Which model is best in a column, and which cannot be told from it."""

from __future__ import annotations

import math

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge.analyses.evaluate.resampling import interval


def draws_of_mean(values: Floats, draws: Floats, random: np.random.Generator) -> Floats:
    """Draws of the mean of (seed, metric) ``values``, from (resample, seed, metric) ``draws``.

    The draws hold the doubt about the test images. To that comes the doubt about the mean of so
    few training seeds, as Student's t has it.
    """
    seeds, mean = len(values), draws.mean(axis=1)
    if seeds == 1:
        return np.asarray(mean)
    error = values.std(axis=0, ddof=1) / math.sqrt(seeds)
    return np.asarray(mean + error * random.standard_t(seeds - 1, (len(draws), 1)))


def marks(means: Floats, draws: Floats, lower_is_better: bool) -> list[str | None]:
    """For (model,) means and (resample, model) draws: "best", "tied" or None each."""
    if len(means) < 2 or np.isnan(means).all():
        return [None] * len(means)
    best = int(np.nanargmax(-means if lower_is_better else means))
    found: list[str | None] = []
    for model, mean in enumerate(means):
        low, high = interval(draws[:, model] - draws[:, best])
        apart = low is not None and high is not None and not low <= 0 <= high
        found.append("best" if mean == means[best] else None if apart or np.isnan(mean) else "tied")
    return found
