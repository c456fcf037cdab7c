"""One figure with its doubt: that of the test images, and that of the training seeds."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, plain
from posegauge.engine.chance.draws import Resampling
from posegauge.engine.chance.drift import NO_DRIFT, Drift, find_drift, may_drift
from posegauge.engine.chance.statistics import Placing, Replicates, Statistic
from posegauge.engine.chance.units import Units

CONFIDENCE = 0.95
# AP on few images is too high, and its draws are higher still, by at least this share of that.
_EXCESS_SHOWN = 0.2
# The share of the effective units that count as degrees of freedom; see benchmarks/verdicts.py.
_CAUTION = 0.85
# Deleting a prediction may free its label for a closer one, which wins back a little of the loss.
_WON_BY_NEW_PAIRS = 0.1


class Doubt(NamedTuple):
    """A variance, and the degrees of freedom that it is known with."""

    variance: float
    freedom: float

    def widened(self, drift: Drift) -> Doubt:
        return Doubt(self.variance * drift.factor, min(self.freedom, drift.freedom))


class Estimate:
    """A figure on some units. Several statistics are one model's training seeds, and are averaged.

    Attributes:
        value: None if it is undefined.
    """

    def __init__(
        self,
        statistics: Statistic | Sequence[Statistic],
        units: Units,
        resampling: Resampling | None = None,
    ) -> None:
        self.statistics = [statistics] if isinstance(statistics, Statistic) else list(statistics)
        self.quantity, self.units = self.statistics[0].quantity, units
        self._resampling = resampling or Resampling()

    @cached_property
    def value(self) -> float | None:
        value: float | None = plain(self._seeds.mean())
        return value

    def interval(self, tests: int = 1) -> list[float] | None:
        """Give the 95% interval, or None if the figure rests on under two units.

        With ``tests``, that many such intervals all hold at once 95% of the time.
        """
        own, kind = self._replicates(alone=True), self.quantity.kind
        if self.value is None or not has_spread(own):
            return None
        value, log = self.value, kind == "error" and is_positive(own)
        spread = Doubt(float((deviations(own, log) ** 2).sum()), freedom(own, log))
        margin = reach([spread.widened(self.drift(log)), self.seed_doubt(log)], tests)
        low, high = value - margin, value + margin
        if log:
            # Errors are skewed even on this scale: a few frames mostly lack the large ones.
            skew = min(margin, 1) ** 2 / 2
            low, high = value * bounded_exp(np.array([-margin, margin + skew]))
        elif own.method != "jackknife" and kind == "share":
            low -= max(float(np.nanmean(own.values)) - value, 0) / _EXCESS_SHOWN
        elif kind == "share" and 0 < value < 1:
            odds = bounded_exp(np.array([margin, -margin]) / (value * (1 - value)))
            low, high = value / (value + (1 - value) * odds)
        if kind == "share":
            # Images of a kind that the test set happens to lack may all fail, or all pass.
            seen = (1 - CONFIDENCE) ** (1 / own.images)
            low, high = min(low, value * seen), max(high, 1 - (1 - value) * seen)
        floor = -np.inf if kind == "number" else 0.0
        return [float(max(low, floor)), float(max(min(high, self.quantity.ceiling), value))]

    def text(self) -> str:
        """Give it as in "4.20 px (95% interval 3.90 to 4.52)"."""
        value = self.quantity.text(self.value)
        if (ends := self.interval()) is None:
            return value
        low, high = (self.quantity.text(end, unit=False) for end in ends)
        return f"{value} (95% interval {low} to {high})"

    @cached_property
    def for_differences(self) -> Replicates:
        return self._replicates(alone=False)

    def drift(self, log: bool, beside: Floats | float = 0.0) -> Drift:
        """Give the drift of the figure, or of its difference from the deviations ``beside`` it."""
        if not may_drift(self.units) or (own := self.for_differences).method != "jackknife":
            return NO_DRIFT
        return find_drift(deviations(own, log and is_positive(own)) - beside)

    def seed_doubt(self, log: bool) -> Doubt:
        """Give the doubt about the mean of so few training seeds."""
        seeds = self._seeds
        if len(seeds) == 1:
            return Doubt(0.0, 1.0)
        scale = seeds.mean() if log else 1.0
        return Doubt(float((seeds / scale).var(ddof=1)) / len(seeds), len(seeds) - 1)

    def may_beat(self, other: Estimate) -> bool:
        """Tell whether a lead over the other could be its own, and not come from finding less."""
        if self.units.key == other.units.key and self._placing and other._placing:
            covered, rises = np.subtract(self._placing, other._placing)[
                :, self.units.of_images >= 0
            ]
            won, lost = -rises[rises < 0].sum(), rises[rises > 0].sum()
            if covered.sum() < 0 and won <= _WON_BY_NEW_PAIRS * lost:
                return self._leads_beyond_deleting(other, -covered.sum())
        coverage, other_coverage = self._guard("coverage"), other._guard("coverage")
        if not coverage < other_coverage:
            return True
        return self._guard("capped") > other._guard("capped")

    def _leads_beyond_deleting(self, other: Estimate, lost_points: float) -> bool:
        """Tell whether its AP is higher than deleting so many covered points could make it.

        That pays most if they were the best scored predictions, and all wrong. As a share x of the
        labels, they held the precision at recall r to r / (r + x), which cost x ln(1 + 1 / x).
        """
        leverage = self.statistics[0].leverage
        if leverage is None or self.value is None or other.value is None or not other._placing:
            return False
        share = leverage() * lost_points / other._placing.covered[self.units.of_images >= 0].sum()
        return bool(self.value - other.value > share * np.log1p(1 / share))

    @cached_property
    def _placing(self) -> Placing | None:
        seeds = [statistic.placing() for statistic in self.statistics if statistic.placing]
        return Placing(*np.mean(seeds, axis=0)) if seeds else None

    def _guard(self, name: str) -> float:
        """Give the coverage or the capped figure so that more is better; NaN without one."""
        guards: list[Statistic | None] = [getattr(seed, name) for seed in self.statistics]
        values = [
            guard.value(self.units) * (-1 if guard.quantity.lower_is_better else 1)
            for guard in guards
            if guard is not None
        ]
        return float(np.mean(values)) if values else np.nan

    @cached_property
    def _seeds(self) -> Floats:
        return np.array([statistic.value(self.units) for statistic in self.statistics])

    def _replicates(self, *, alone: bool) -> Replicates:
        seeds = [s.replicates(self.units, self._resampling, alone=alone) for s in self.statistics]
        if len(seeds) == 1:
            return seeds[0]
        return seeds[0]._replace(
            value=float(self._seeds.mean()), values=np.mean([s.values for s in seeds], axis=0)
        )


def has_spread(replicates: Replicates) -> bool:
    return bool(min(np.count_nonzero(replicates.sizes), np.isfinite(replicates.values).sum()) > 1)


def is_positive(replicates: Replicates) -> bool:
    """Tell whether it has a logarithm, also without any one unit."""
    return replicates.value > 0 and not (replicates.values <= 1e-9 * replicates.value).any()


def deviations(replicates: Replicates, log: bool) -> Floats:
    """Give numbers whose squares add up to the variance, and whose products to a covariance."""
    values = np.log(replicates.values) if log else replicates.values
    known, units = np.isfinite(values), np.count_nonzero(replicates.sizes)
    if replicates.method == "jackknife":
        centre = np.log(replicates.value) if log else replicates.value
        return np.asarray(np.where(known, values - centre, 0) * np.sqrt((units - 1) / units))
    factor = units / (units - 1)
    if replicates.method == "halves":
        factor = ((units + 1) // 2) / (units // 2)
    centred = np.where(known, values - values[known].mean(), 0)
    return np.asarray(centred * np.sqrt(factor / (known.sum() - 1)))


def freedom(replicates: Replicates, log: bool) -> float:
    """Give the degrees of freedom: one less than the units, and fewer if some outweigh the rest.

    A long video does, and in an error so does a frame that holds most of its sum. The effective
    number of units is Kish's.
    """
    shares = replicates.sizes / replicates.sizes.sum()
    unevenness = float(shares @ shares)
    if log and replicates.method == "jackknife":
        of_sum = 1 - (1 - shares) * replicates.values / replicates.value
        unevenness = max(unevenness, float(np.nansum(of_sum**2)))
    return float(np.clip(_CAUTION / unevenness, 1, np.count_nonzero(shares) - 1))


def critical_value(doubts: Sequence[Doubt], tests: int) -> float:
    """Give Student's t for a sum of variances, and for so many tests (Bonferroni)."""
    from scipy.special import stdtrit

    return float(-stdtrit(_summed(doubts).freedom, (1 - CONFIDENCE) / 2 / max(tests, 1)))


def p_value(gap: float, doubts: Sequence[Doubt], tests: int) -> float:
    """Give how often chance makes so large a gap, either way, in any of so many tests."""
    from scipy.special import stdtr

    variance, degrees = _summed(doubts)
    if not variance:
        return float(gap == 0)
    return min(2 * max(tests, 1) * float(stdtr(degrees, -abs(gap) / np.sqrt(variance))), 1.0)


def _summed(doubts: Sequence[Doubt]) -> Doubt:
    """Add independent variances. The degrees of freedom are Welch's."""
    if not (total := sum(doubt.variance for doubt in doubts)):
        return doubts[0]
    return Doubt(total, 1 / sum((doubt.variance / total) ** 2 / doubt.freedom for doubt in doubts))


def reach(doubts: Sequence[Doubt], tests: int) -> float:
    """Give half the width of the interval."""
    return critical_value(doubts, tests) * float(np.sqrt(sum(d.variance for d in doubts)))


def bounded_exp(exponents: Floats) -> Floats:
    """Exponentiate without overflow, which the wide interval of two units would cause."""
    return np.asarray(np.exp(np.minimum(exponents, 50)))
