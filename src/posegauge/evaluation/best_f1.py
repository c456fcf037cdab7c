"""Ultralytics' precision and recall: those at the score with the best smoothed F1."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, Ints, defined_mean, ratio
from posegauge.scoring.accumulation import RankedOutcomes
from posegauge.scoring.matching import HIT

SCORE_STEPS = np.linspace(0, 1, 1000)
_SMOOTHING = 101


def by_score(ranked: RankedOutcomes, level: int | None, weights: Ints | None) -> Floats:
    """(2, score step) precision and recall at one threshold; NaN without it or without truths."""
    ranking, truths = ranked.weighted(weights)
    if level is None or not truths[0]:
        return np.full((2, len(SCORE_STEPS)), np.nan)
    if not len(ranking):
        return np.zeros((2, len(SCORE_STEPS)))
    hits, rising = np.cumsum(ranked.outcomes[0, level, ranking] == HIT), -ranked.scores[ranking]
    return np.array(
        [
            np.interp(-SCORE_STEPS, rising, hits / np.arange(1, len(hits) + 1), left=1),
            np.interp(-SCORE_STEPS, rising, hits / truths[0], left=0),
        ]
    )


def at_best_f1(curves: Floats) -> Floats:
    """From (category, 2, score step), each category's precision and recall at one shared step."""
    precision, recall = curves[:, 0], curves[:, 1]
    f1 = defined_mean(ratio(2 * precision * recall, precision + recall + 1e-16), axis=0)
    padded = np.pad(f1, _SMOOTHING // 2, mode="edge")
    smoothed = np.convolve(padded, np.full(_SMOOTHING, 1 / _SMOOTHING), "valid")
    return curves[:, :, smoothed.argmax()]
