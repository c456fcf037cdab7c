"""σ² as the mean of q = d² / s², without the slips that would swamp it."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.engine.chance import Estimate, Mean, Quantity, Units

# q over its mean is about exponential, so an honest label exceeds this once in nine million.
OUTLIER_FACTOR = 16
_MOST_ROUNDS = 100


def sigma_of(q: Floats) -> float:
    """Give one sigma. NaN entries are left out, and it is NaN if that leaves none."""
    known = np.sort(q[~np.isnan(q)])
    if not len(known):
        return np.nan
    sums, median = np.cumsum(known), np.median(known)
    variance = median / np.log(2) if median > 0 else known.mean()
    for _ in range(_MOST_ROUNDS):
        kept = np.searchsorted(known, OUTLIER_FACTOR * variance, side="right")
        previous, variance = variance, sums[kept - 1] / kept
        if previous == variance:
            break
    return float(np.sqrt(variance))


def sigmas_of(q: Floats) -> Floats:
    return np.array([sigma_of(column) for column in q.T])


def intervals(q: Floats, images: Ints, units: Units) -> list[list[float] | list[None]]:
    """Give each sigma's 95% interval, from the labels that it rests on and with the pairs fixed."""
    found: list[list[float] | list[None]] = []
    for column, sigma in zip(q.T, sigmas_of(q), strict=True):
        kept = np.where(column <= OUTLIER_FACTOR * sigma**2, column, np.nan)
        statistic = Mean(Quantity.error("sigma", "sigma", ""), kept, images, root=True)
        found.append(Estimate(statistic, units).interval() or [None, None])
    return found
