"""The order of predictions. Ties decide AP's last digits, so every sort here is stable."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, Ints, run_offsets
from posegauge.engine._ordering import fill_groups, fill_ranking, fill_repeats


def rank(scores: Floats) -> Ints:
    """Indices by descending score; ties keep their order."""
    if len(scores) >= 2**31:
        return np.argsort(-scores, kind="stable")
    ranking = np.empty(len(scores), np.int64)
    fill_ranking(scores, ranking)
    return ranking


def by_image(ranking: Ints, images: Ints, cap: int | None = None) -> Ints:
    """A ranking regrouped by ascending image, keeping the first ``cap`` of each image."""
    counts = np.bincount(images)
    offsets = run_offsets(counts if cap is None else np.minimum(counts, min(cap, len(images))))
    grouped = np.empty(offsets[-1], np.int64)
    fill_groups(ranking, images, offsets, grouped)
    return grouped


def rank_by_place(scores: Floats, places: Ints) -> Ints:
    """Indices by descending score; ties go by ascending place, and then keep their order."""
    order = by_image(np.arange(len(places)), places)
    return order[rank(scores[order])]


def repeated(ranking: Ints, scores: Floats, images: Ints, weights: Ints) -> Ints:
    """The ranking as if each image were there ``weights[image]`` times.

    Tied predictions of one image repeat as a block, as they would in real copies of it.
    """
    result = np.empty(weights[images].sum(), np.int64)
    fill_repeats(ranking, scores, images, weights, result)
    return result
