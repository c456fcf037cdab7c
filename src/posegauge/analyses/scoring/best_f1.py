"""Ultralytics' precision and recall: those at the score with the best smoothed F1."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, Ints, ratio, run_offsets
from posegauge.engine.accumulation import RankedOutcomes
from posegauge.engine.matching import HIT
from posegauge.engine.ordering import by_image, repeated
from posegauge.engine.stacking import Layers

SCORE_STEPS = np.linspace(0, 1, 1000)
_SMOOTHING = 101


def by_score(ranked: RankedOutcomes, level: int | None) -> Floats:
    """(2, score step) precision and recall at one threshold; NaN without it or without truths."""
    ranking, truths = ranked.weighted(None)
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


class StackedScores:
    """``by_score`` of many categories at once, for any weighting of the images."""

    def __init__(self, stack: RankedOutcomes, layers: Layers, level: int | None) -> None:
        self._stack, self._layers, self._level = stack, layers, level
        categories = layers.categories[stack.images]
        self._ranking = by_image(stack.ranking, categories)
        self._starts = run_offsets(np.bincount(categories, minlength=layers.count))
        rising = np.split(-stack.scores[self._ranking], self._starts[1:-1])
        # Where in the ranking each category's scores fall under each step.
        self._cuts = self._starts[:-1, None] + np.array(
            [np.searchsorted(own, -SCORE_STEPS, "right") for own in rising]
        )

    def curves(self, weights: Ints) -> Floats:
        """(category, 2, score step), if an original image counts ``weights`` times."""
        stack, layers = self._stack, self._layers
        if self._level is None:
            return np.full((layers.count, 2, len(SCORE_STEPS)), np.nan)
        copies = weights[layers.originals]
        ranking = repeated(self._ranking, stack.scores, stack.images, copies)
        passed = run_offsets(copies[stack.images[self._ranking]])
        starts = passed[self._starts]
        counts = np.diff(starts)
        truths = layers.sums(stack.truth_images, stack.counted[0] * copies[stack.truth_images])
        hits = run_offsets(stack.outcomes[0, self._level, ranking] == HIT)
        hits = hits[1:] - hits[starts[:-1]].repeat(counts)
        kept = np.arange(1, len(hits) + 1) - starts[:-1].repeat(counts)
        values = np.array([hits / kept, ratio(hits, truths.repeat(counts))])

        # Each category gets a first row, for above its top score; from its last it stays level.
        rising = np.insert(-stack.scores[ranking], starts[:-1], 0.0)
        values = np.insert(values, starts[:-1], 0.0, axis=1)
        firsts = starts[:-1] + np.arange(layers.count)
        values[0, firsts] = counts > 0
        values[:, firsts[truths == 0]] = np.nan
        values[0, np.isnan(values[1])] = np.nan
        slopes = ratio(np.diff(values, append=0), np.diff(rising, append=0))
        slopes[:, firsts] = slopes[:, firsts - 1] = 0
        rows = passed[self._cuts] + np.arange(layers.count)[:, None]
        found = slopes.take(rows, axis=1) * (-SCORE_STEPS - rising[rows]) + values.take(
            rows, axis=1
        )
        return np.asarray(np.moveaxis(found, 0, 1))


def at_best_f1(curves: Floats) -> Floats:
    """From (category, 2, score step), each category's precision and recall at one shared step."""
    precision, recall = curves[:, 0], curves[:, 1]
    defined = ~np.isnan(recall[:, 0])
    each = 2 * precision * recall / (precision + recall + 1e-16)
    f1 = ratio(each[defined].sum(axis=0), defined.sum())
    padded = np.pad(f1, _SMOOTHING // 2, mode="edge")
    smoothed = np.convolve(padded, np.full(_SMOOTHING, 1 / _SMOOTHING), "valid")
    return curves[:, :, smoothed.argmax()]
