"""σ² as the mean of q = d² / s², without the slips that would swamp it."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.progress import track

# q over its mean is about exponential, so an honest label exceeds this once in nine million.
OUTLIER_FACTOR = 16
_RESAMPLES, _AT_ONCE, _MOST_ROUNDS = 1000, 50, 100


def trimmed_variances(q: Floats, weights: Ints) -> Floats:
    """One estimate for each row of ``weights``, from ascending ``q``; NaN for a row of zeros."""
    counts, sums = np.cumsum(weights, axis=1), np.cumsum(weights * q, axis=1)
    total, rows, last = counts[:, -1:], np.arange(len(weights)), len(q) - 1
    low, high = (2 * counts < total).sum(axis=1), (2 * counts <= total).sum(axis=1)
    median = (q[low] + q[np.minimum(high, last)]) / 2
    with np.errstate(invalid="ignore"):
        variance = np.where(median > 0, median / np.log(2), sums[:, -1] / total[:, 0])
        for _ in range(_MOST_ROUNDS):
            kept = np.searchsorted(q, OUTLIER_FACTOR * variance, side="right") - 1
            previous, variance = variance, sums[rows, kept] / counts[rows, kept]
            if np.array_equal(previous, variance, equal_nan=True):
                break
    return np.asarray(variance)


def sigma_of(q: Floats) -> float:
    """NaN entries are left out; NaN if that leaves none."""
    known = np.sort(q[~np.isnan(q)])
    if not len(known):
        return np.nan
    return float(np.sqrt(trimmed_variances(known, np.ones((1, len(known)), np.int64))[0]))


def sigmas_of(q: Floats) -> Floats:
    return np.array([sigma_of(column) for column in q.T])


def intervals(q: Floats, images: Ints, seed: int) -> Floats:
    """(K, 2) 95% intervals of the sigmas, from resampling images with the pairing fixed."""
    distinct, images = np.unique(images, return_inverse=True)
    orders = [np.argsort(column)[: (~np.isnan(column)).sum()] for column in q.T]
    draws = np.full((q.shape[1], _RESAMPLES), np.nan)
    random, starts = np.random.default_rng(seed), range(0, _RESAMPLES, _AT_ONCE)
    for start in track(starts, "Resampling", len(starts)):
        weights = random.multinomial(
            len(distinct), np.full(len(distinct), 1 / len(distinct)), _AT_ONCE
        )
        for keypoint, order in enumerate(orders):
            if len(order):
                variances = trimmed_variances(q[order, keypoint], weights[:, images[order]])
                draws[keypoint, start : start + _AT_ONCE] = np.sqrt(variances)
    known = [drawn_sigmas[~np.isnan(drawn_sigmas)] for drawn_sigmas in draws]
    return np.array(
        [
            np.percentile(drawn_sigmas, [2.5, 97.5]) if len(drawn_sigmas) else [np.nan] * 2
            for drawn_sigmas in known
        ]
    )
