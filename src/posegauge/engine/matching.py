"""Greedy matching. The matcher takes ignore masks, and knows nothing of areas."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Bytes, Flags, Ints, Value
from posegauge._utils.threads import in_slices
from posegauge.engine._matching import fill_matches
from posegauge.engine.scenes import Scenes
from posegauge.model.protocol import Matcher

FALSE_POSITIVE, HIT, IGNORED = 0, 1, 2
ABOVE_ZERO = float(np.finfo(np.float64).smallest_subnormal)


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


def nothing_ignored(scenes: Scenes) -> Ignore:
    return Ignore(np.zeros(len(scenes.truths), bool), np.zeros(len(scenes.poses), bool))


def oks_floor(matcher: Matcher, thresholds: Sequence[float]) -> float:
    """The OKS under which this matcher cannot tell a pair from one at 0."""
    return 0.0 if matcher == "once" else min(thresholds)


def partners_at(scenes: Scenes, threshold: float, matcher: Matcher, threads: int = 1) -> Ints:
    """Each prediction's truth or -1, with nothing ignored."""
    matches = match(scenes, [threshold], [nothing_ignored(scenes)], threads, matcher=matcher)
    return np.asarray(matches.partners[0, 0], np.int64)


def match(
    scenes: Scenes,
    thresholds: Sequence[float],
    variants: Sequence[Ignore],
    threads: int = 1,
    *,
    matcher: Matcher = "coco",
    with_partners: bool = True,
) -> Matches:
    """In order of score, each prediction takes the most similar free truth that it may.

    The partners take four fifths of the memory, and curves do not need them. Only COCO's
    matcher prefers a truth that counts to an ignored one.
    """
    if matcher == "once":
        return _matched_once(scenes, thresholds, variants, threads)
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
            matcher != "coco",
            matcher == "best-only",
            partners,
            outcomes,
        )

    in_slices(fill, np.diff(scenes.offsets) * 3 * len(variants), threads)
    return Matches(partners, outcomes, ~ignored)


def _matched_once(
    scenes: Scenes, thresholds: Sequence[float], variants: Sequence[Ignore], threads: int
) -> Matches:
    """The pairs are the same at every threshold; one that falls short is a false positive."""
    once = match(scenes, [ABOVE_ZERO], variants, threads, matcher="best-free")
    paired = np.nonzero(once.partners >= 0)
    oks = np.full(once.partners.shape, np.inf)
    oks[paired] = scenes.oks_of(paired[2], once.partners[paired].astype(np.int64))
    reached = oks >= np.array(thresholds)[:, None]
    partners = np.where(reached, once.partners, np.int32(-1))
    return Matches(partners, once.outcomes * reached, once.counted)
