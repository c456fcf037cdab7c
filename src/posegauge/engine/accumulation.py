"""From the outcome of each prediction to precision-recall curves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import Bytes, Flags, Floats, Ints, Value, ratio
from posegauge._utils.threads import in_slices
from posegauge.engine._accumulation import DRAWS_AT_ONCE, fill_curves, fill_drawn_averages
from posegauge.engine.matching import Ignore, Matches, match
from posegauge.engine.ordering import repeated
from posegauge.engine.scenes import Scenes
from posegauge.model.protocol import RECALLS, Integration


@dataclass(frozen=True, eq=False, repr=False)
class RankedOutcomes(Value):
    """All that the accumulator needs; unlike scenes, small enough to send between machines.

    ``ranking`` orders the predictions by score, then image, then position in the source.
    ``outcomes`` is (variant, threshold, prediction), and ``counted`` (variant, truth).
    """

    scores: Floats
    images: Ints
    ranking: Ints
    outcomes: Bytes
    truth_images: Ints
    counted: Flags

    @staticmethod
    def of(scenes: Scenes, matches: Matches) -> RankedOutcomes:
        return RankedOutcomes(
            scenes.poses.scores,
            scenes.poses.images,
            scenes.ranking,
            matches.outcomes,
            scenes.truths.images,
            matches.counted,
        )

    def weighted(self, weights: Ints | None) -> tuple[Ints, Ints]:
        """The ranking, and each variant's number of truths, if an image counts so many times."""
        if weights is None:
            return self.ranking, self.counted.sum(axis=1)
        ranking = repeated(self.ranking, self.scores, self.images, weights)
        return ranking, (self.counted * weights[self.truth_images]).sum(axis=1)


def matched(
    scenes: Scenes, thresholds: Sequence[float], variants: Sequence[Ignore], threads: int = 1
) -> RankedOutcomes:
    return RankedOutcomes.of(
        scenes, match(scenes, thresholds, variants, threads, with_partners=False)
    )


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Value):
    """(variant, threshold, recall point) precision and score, and (variant, threshold) top recall.

    A variant without truths is NaN throughout.
    """

    precision: Floats
    scores: Floats
    recall: Floats


def accumulate(
    ranked: RankedOutcomes,
    weights: Ints | None = None,
    *,
    recalls: Floats = RECALLS,
    integration: Integration = "steps",
    threads: int = 1,
) -> Curves:
    """Interpolated precision at each ascending recall point. An image counts ``weights`` times."""
    ranking, truths = ranked.weighted(weights)
    shape = (*ranked.outcomes.shape[:2], len(recalls))
    precision, scores = np.full(shape, np.nan), np.full(shape, np.nan)
    recall = np.full(shape[:2], np.nan)

    def fill(start: int, stop: int) -> None:
        for variant in np.flatnonzero(truths):
            fill_curves(
                ranked.outcomes[variant, start:stop],
                ranking,
                ranked.scores,
                int(truths[variant]),
                recalls,
                integration == "trapezoids",
                precision[variant, start:stop],
                scores[variant, start:stop],
                recall[variant, start:stop],
            )

    in_slices(fill, np.full(shape[1], len(ranking) * shape[0] // 4), threads)
    return Curves(precision, scores, recall)


class DrawnAverages:
    """AP in steps and the top recall of some categories, for many weightings of the images at once.

    It is ten times as fast as a weighting at a time, and near enough for the spread of random
    draws. It works in single precision, and the copies of an image's tied predictions do not mix.
    """

    def __init__(self, categories: Sequence[RankedOutcomes]) -> None:
        self._categories = [
            (ranked, ranked.outcomes.take(ranked.ranking, axis=2), ranked.images[ranked.ranking])
            for ranked in categories
        ]

    def __call__(self, weights: Ints) -> tuple[Floats, Floats]:
        """Give both as (draw, category, variant, threshold), from (draw, image) weights."""
        shape = (len(self._categories), *self._categories[0][1].shape[:2], DRAWS_AT_ONCE)
        found = []
        for start in range(0, len(weights), DRAWS_AT_ONCE):
            batch = weights[start : start + DRAWS_AT_ONCE]
            lanes = np.zeros((weights.shape[1], DRAWS_AT_ONCE), np.float32)
            lanes[:, : len(batch)] = batch.T
            ap, hits = np.zeros((2, *shape), np.float32)
            truths = np.zeros((*shape[:2], 1, DRAWS_AT_ONCE), np.float32)
            for at, (ranked, outcomes, images) in enumerate(self._categories):
                truths[at, :, 0] = np.einsum(
                    "vt,td->vd", ranked.counted, lanes[ranked.truth_images]
                )
                for variant in np.flatnonzero(truths[at].any(axis=(1, 2))):
                    fill_drawn_averages(
                        outcomes[variant],
                        images,
                        lanes,
                        np.maximum(truths[at, variant, 0], 1),
                        len(RECALLS) - 1,
                        ap[at, variant],
                        hits[at, variant],
                    )
            both = np.array([np.where(truths > 0, ap, np.nan), ratio(hits, truths)], np.float64)
            found.append(np.moveaxis(both, -1, 1)[:, : len(batch)])
        averages = np.concatenate(found, axis=1)
        return averages[0], averages[1]


def area_under(precision: Floats, integration: Integration) -> Floats:
    """AP from the precision at evenly spaced recall points, along the last axis."""
    if integration == "trapezoids":
        precision = (precision[..., 1:] + precision[..., :-1]) / 2
    return np.asarray(precision.mean(axis=-1))
