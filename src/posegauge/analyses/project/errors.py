"""The pixel errors of a run's points, and how much of them is chance."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from posegauge._utils.arrays import Flags, Floats
from posegauge.analyses.distances.intervals import mean_interval
from posegauge.io.projects.project import SavedDistances
from posegauge.model.ids import Id, find_ids
from posegauge.model.images import Images

EXCHANGES = 4999
_VALUES_AT_ONCE = 500_000


def in_frames(errors: SavedDistances, images: Collection[Id]) -> SavedDistances:
    rows = np.flatnonzero([image in images for image in errors.images.tolist()])
    return SavedDistances._make(column[rows] for column in errors)


def by_frame(errors: SavedDistances) -> dict[Id, tuple[float, int]]:
    """Give the sum of the distances, and their number."""
    totals: dict[Id, tuple[float, int]] = {}
    for image, distance in zip(errors.images.tolist(), errors.distances.tolist(), strict=True):
        total, count = totals.get(image, (0.0, 0))
        totals[image] = total + distance, count + 1
    return totals


def frame_interval(errors: SavedDistances) -> list[float] | None:
    """Give the 95% interval of the mean distance, with frames as the units."""
    frames = find_ids(errors.images, Images.bare(errors.images.tolist()).ids)
    return mean_interval(errors.distances, frames)


def p_value(first: SavedDistances, second: SavedDistances) -> float:
    """How often the mean distances differ as much when frames are dealt to the runs at random.

    The two results for a frame that both runs have may change places, and all other frames are
    shuffled between the runs. So one test serves the same split, different ones, and any overlap.
    """
    a, b = by_frame(first), by_frame(second)
    shared = np.array([(a[frame], b[frame]) for frame in a if frame in b]).reshape(-1, 2, 2)
    alone = [a[f] for f in a if f not in b] + [b[f] for f in b if f not in a]
    apart, in_first = np.array(alone).reshape(-1, 2), np.arange(len(alone)) < len(a) - len(shared)
    whole = shared.sum(axis=(0, 1)) + apart.sum(axis=0)

    def gaps(swapped: Flags, dealt: Flags) -> Floats:
        one = shared[:, 0].sum(axis=0) + swapped @ (shared[:, 1] - shared[:, 0]) + dealt @ apart
        other = whole - one
        return np.asarray(abs(one[..., 0] / one[..., 1] - other[..., 0] / other[..., 1]))

    # The margin keeps rounding from deciding a tie.
    observed = gaps(np.zeros(len(shared), bool), in_first) - 1e-9 * whole[0] / whole[1]
    random, as_large = np.random.default_rng(0), 0
    step = max(_VALUES_AT_ONCE // (len(shared) + len(apart)), 1)
    for start in range(0, EXCHANGES, step):
        draws = min(step, EXCHANGES - start)
        swapped = random.random((draws, len(shared))) < 0.5
        dealt = random.permuted(np.tile(in_first, (draws, 1)), axis=1)
        as_large += int((gaps(swapped, dealt) >= observed).sum())
    return (1 + as_large) / (1 + EXCHANGES)
