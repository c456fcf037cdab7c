"""Greedy matching. The matcher takes ignore masks, and knows nothing of areas."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Bytes, Flags, Value
from posegauge._utils.threads import in_slices
from posegauge.scoring._matching import fill_matches
from posegauge.scoring.scenes import Scenes

FALSE_POSITIVE, HIT, IGNORED = 0, 1, 2


class Ignore(NamedTuple):
    """The truths to ignore, and the predictions to ignore if they stay unmatched."""

    truths: Flags
    predictions: Flags


@dataclass(frozen=True, eq=False, repr=False)
class Matches(Value):
    """Per (ignore variant, threshold, prediction) the matched truth or -1, and the outcome.

    ``counted`` is (variant, truth): the truths that recall is measured against.
    """

    partners: NDArray[np.int32]
    outcomes: Bytes
    counted: Flags


def outside(scenes: Scenes, low: float, high: float) -> Ignore:
    """Ignore what lies outside an area range; both of its ends are inside."""
    truths, areas = scenes.truths, scenes.poses.areas
    return Ignore(
        truths.ignored | (truths.areas < low) | (truths.areas > high),
        (areas < low) | (areas > high),
    )


def match(
    scenes: Scenes,
    thresholds: Sequence[float],
    variants: Sequence[Ignore],
    threads: int = 1,
    *,
    with_partners: bool = True,
) -> Matches:
    """In order of score, each prediction takes the most similar free truth that it may.

    The partners take four fifths of the memory, and curves do not need them.
    """
    shape = (len(variants), len(thresholds), len(scenes.poses))
    outcomes = np.empty(shape, np.uint8)
    partners = np.empty(shape if with_partners else (*shape[:2], 0), np.int32)
    # The reference lets an OKS that is 1 but for rounding pass a threshold of 1.
    levels = np.minimum(np.array(thresholds, np.float64), 1 - 1e-10)
    images, ignored = scenes.poses.images, np.array([variant.truths for variant in variants])

    def fill(start: int, stop: int) -> None:
        # Threads must not share an image. Its predictions take the same places in `turns`.
        start, stop = (
            at if at == len(images) else int(images.searchsorted(images[at]))
            for at in (start, stop)
        )
        partners[:, :, start:stop] = -1
        for index, variant in enumerate(variants):
            outcomes[index, :, start:stop] = variant.predictions[start:stop] * np.uint8(IGNORED)
        fill_matches(
            scenes.oks,
            scenes.offsets,
            scenes.first_truths,
            scenes.turns[start:stop],
            scenes.truths.crowd.view(np.uint8),
            ignored.view(np.uint8),
            levels,
            partners,
            outcomes,
        )

    in_slices(fill, np.diff(scenes.offsets) * 3 * len(variants), threads)
    return Matches(partners, outcomes, ~ignored)
