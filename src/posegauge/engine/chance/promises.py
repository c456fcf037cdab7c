"""The lowest threshold that keeps a promise: a share of what passes it is right, on new images too.

Trying every threshold against a 95% bound can break the promise more than 5% of the time, as one of
so many tries succeeds by luck. So the 5% is shared among a few starting points. From each, the
threshold is lowered until the bound first fails, and a descent that reaches the next start hands
its share on. All tries together then err at most 5% of the time.
"""

from __future__ import annotations

import math
from decimal import ROUND_FLOOR, Context
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, ratio, run_starts

RISK = 0.05


class Cuts(NamedTuple):
    """Each threshold that can be set, from the top, with what passes it.

    Attributes:
        counts, right: how many items pass, and how many of those are right.
        worth: what each counts for, which is under 1 where those of a unit go right or wrong
            together.
    """

    thresholds: Floats
    counts: Ints
    right: Ints
    worth: Floats

    @staticmethod
    def of(scores: Floats, right: Flags, units: Ints) -> Cuts:
        """Find the cuts of items with these scores, in these independent units."""
        order = np.argsort(-scores, kind="stable")
        scores, right, units = scores[order], right[order], units[order]
        # A threshold cannot part equal scores.
        ends = np.flatnonzero(np.diff(scores, append=-np.inf))
        return Cuts(
            scores[ends],
            ends + 1,
            np.cumsum(right.astype(np.int64))[ends],
            _worth(right, units)[ends],
        )

    def lowest_safe(self, precision: float) -> int | None:
        """Give the last cut whose share right is shown to reach the precision."""
        if not len(self.counts) or self.counts[-1] < fewest_needed(precision):
            return None
        starts = np.unique(np.searchsorted(self.counts, self.starts(precision))).tolist()
        chances = self.chances(precision)
        lowest, risk = None, 0.0
        for start, stop in zip(starts, [*starts[1:], len(chances)], strict=True):
            risk += RISK / len(starts)
            passed = int(np.logical_and.accumulate(chances[start:stop] <= risk).sum())
            if passed:
                lowest = start + passed - 1
            if start + passed < stop:
                risk = 0.0
        return lowest

    def starts(self, precision: float) -> Floats:
        """Give counts that about double, from the fewest that can pass up to all."""
        total, fewest = int(self.counts[-1]), fewest_needed(precision)
        count = 1 + math.ceil(math.log2(max(total / fewest, 1)))
        if (first := fewest_needed(precision, RISK / count)) >= total:
            return np.array([min(fewest, total)], np.float64)
        return np.geomspace(first, total, count).round()

    def chances(self, precision: float) -> Floats:
        """Give for each cut the chance of so many right ones, were the true share ``precision``."""
        from scipy.special import betainc

        right, counts = self.right * self.worth, self.counts * self.worth
        hopeful, chances = right > precision * counts, np.ones(len(counts))
        chances[hopeful] = betainc(right[hopeful], (counts - right + 1)[hopeful], precision)
        return chances


def fewest_needed(precision: float, risk: float = RISK) -> int:
    """Give how many independent items prove the precision if every one is right."""
    return math.ceil(math.log(risk) / math.log(precision))


def rounded_down(threshold: float) -> str:
    """Write a threshold so that, typed in again, it still keeps what has just that value."""
    return f"{Context(6, ROUND_FLOOR).create_decimal(repr(threshold)).normalize():f}"


def _worth(right: Flags, units: Ints) -> Floats:
    """Give what an item is worth among the first one, the first two, and so on.

    It is Korn and Graubard's effective sample size over the true one: the binomial variance over
    that between the units, and less where Student's t for so few units exceeds the normal's.
    """
    from scipy.special import ndtri, stdtrit

    counts_before = _before_in_unit(np.ones(len(right)), units)
    if not counts_before.any():
        return np.ones(len(right))
    wrong = np.where(right, 0.0, 1.0)
    wrong_before = _before_in_unit(wrong, units)
    counts, seen = np.arange(1.0, len(right) + 1), np.cumsum(counts_before == 0)
    share = np.cumsum(wrong) / counts
    # Running sums over the units of count², count × wrong and wrong².
    squares = np.cumsum(2 * counts_before + 1)
    products = np.cumsum(counts_before * wrong + wrong_before + wrong)
    between = np.cumsum((2 * wrong_before + 1) * wrong) - 2 * share * products + share**2 * squares
    effect = ratio(between * ratio(seen, seen - 1), counts * share * (1 - share))
    # The top holds too few wrong items to show how they cluster, so it is assumed to be as in all.
    company = squares / counts - 1
    alike = np.clip(np.nan_to_num((effect[-1] - 1) / company[-1]), 0, 1)
    effect = np.clip(np.fmax(effect, 1 + alike * company), 1, 1 + company)
    factors = (ndtri(RISK) / stdtrit(np.maximum(np.arange(seen[-1]), 1), RISK)) ** 2
    return np.asarray(np.maximum(factors[seen - 1] / effect, 1 / (1 + company)))


def _before_in_unit(values: Floats, units: Ints) -> Floats:
    """Give for each item the sum of the values of the earlier ones in its unit."""
    order = np.argsort(units, kind="stable")
    running, starts = np.cumsum(values[order]) - values[order], run_starts(units[order])
    before = np.empty(len(values))
    before[order] = running - np.repeat(running[starts], np.diff(starts, append=len(values)))
    return before
