"""Whether one model beats another, and which of many cannot be told from the best."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from posegauge._utils.arrays import Row
from posegauge.engine.chance.drift import NO_DRIFT, Drift
from posegauge.engine.chance.estimates import (
    Doubt,
    Estimate,
    bounded_exp,
    critical_value,
    deviations,
    freedom,
    has_spread,
    is_positive,
    p_value,
)

Verdict = Literal["better", "worse", "inconclusive", "undefined"]
Mark = Literal["best", "tied"] | None
# A share moves in steps, so two units often agree on a difference by chance.
_FEWEST_UNITS_FOR_SHARES = 3
# So few units lean to a side when the difference is so many standard errors.
_HANDFUL, _CLEAR = 5, 2
# Errors are compared plainly where that shows a difference so much more clearly, or, on many
# units, gives an interval so much narrower. Closer calls would add false verdicts.
_CLEARER, _MANY, _NARROWER = 1.4, 10, 3


@dataclass(frozen=True, eq=False, repr=False)
class Difference:
    """B minus A. ``low``, ``high`` and ``p_value`` are None where the units are too few.

    ``p_value`` is two-sided, and under 0.05 just when the interval leaves out zero.
    """

    a: Estimate
    b: Estimate
    paired: bool
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    # The difference in standard errors.
    distance: float | None = None
    drift: Drift = NO_DRIFT

    @property
    def value(self) -> float | None:
        a, b = self.a.value, self.b.value
        return None if a is None or b is None else b - a

    @property
    def width(self) -> float:
        return np.inf if self.low is None or self.high is None else self.high - self.low

    @property
    def same(self) -> bool:
        """Whether it is too small to print."""
        return self.value is not None and self.b.quantity.prints_as_zero(self.value)

    @property
    def by_omission(self) -> bool:
        """Whether the model that leads may do so only because it finds less."""
        if self.value is None or self.same:
            return False
        return not (self.b.may_beat(self.a) if self._favours_b else self.a.may_beat(self.b))

    @property
    def verdict(self) -> Verdict:
        if self.low is None or self.high is None or self.low <= 0 <= self.high:
            return "undefined" if self.value is None else "inconclusive"
        return self._side

    @property
    def leaning(self) -> Verdict:
        """The verdict; on a handful of units, the side that they agree on, chance or not.

        Stretches that drift together may be worth no more than a handful.
        """
        few = min(self.a.units.labelled, self.b.units.labelled, self.drift.freedom) <= _HANDFUL
        clear = _CLEAR / np.sqrt(self.drift.factor)
        agreed = self.distance is None or (few and self.distance > clear)
        return self._side if agreed else self.verdict

    def to_dict(self, *, own_intervals: bool = True) -> Row:
        """Give the one shape that a difference has in every JSON document."""
        row: Row = {"a": self.a.value, "b": self.b.value, "difference": self.value}
        row |= {"low": self.low, "high": self.high}
        for side, estimate in (("a", self.a), ("b", self.b)) if own_intervals else ():
            row[f"{side}_low"], row[f"{side}_high"] = estimate.interval() or (None, None)
        undefined = max(int(np.isnan(e.for_differences.values).sum()) for e in (self.a, self.b))
        return row | {"undefined": undefined, "verdict": self.verdict}

    def change_text(self) -> str:
        """Give it as in "AP goes from 0.6100 to 0.6400 (+0.0300, 95% interval ...)"."""
        quantity = self.b.quantity
        a, b = quantity.text(self.a.value, unit=False), quantity.text(self.b.value)
        change, low, high = (
            quantity.text(value, signed=True, unit=False)
            for value in (self.value, self.low, self.high)
        )
        ends = "" if self.low is None else f", 95% interval {low} to {high}"
        return f"{quantity.title} goes from {a} to {b} ({change}{ends})"

    def sentence(self, a: str = "A", b: str = "B") -> str:
        """Give the verdict with its figures. ``basis`` says what it rests on."""
        quantity, change = self.b.quantity, self.change_text()
        if self.value is None:
            return f"No verdict: {quantity.title} is undefined here."
        if self.same:
            value = quantity.text(self.b.value)
            return f"{a} and {b} are the same: {quantity.title} is {value} for both."
        if self.by_omission:
            leader = b if self._favours_b else a
            return f"No verdict: {change}, but {leader} leaves out more of the labelled points."
        if self.low is None:
            side = self.b if self.b.units.labelled <= self.a.units.labelled else self.a
            return f"No verdict: {change}, but {side.units.text()} cannot tell that from chance."
        if self.verdict == "inconclusive":
            return f"Neither {a} nor {b} is shown to be better: {change}."
        return f"{b} is {self.verdict} than {a}: {change}."

    def basis(self, a: str = "A", b: str = "B") -> str:
        """Say what the verdict rests on; nothing if there is no interval."""
        if self.low is None:
            return ""
        if self.paired:
            return self.b.units.claim()
        units = self.b.units
        only = f" It holds for those {units.noun}s only." if units.kind == "stretch" else ""
        return (
            f"The test images differ, so the comparison is unpaired: {a} has "
            f"{self.a.units.text()}, and {b} has {units.text()}.{only}"
        )

    @property
    def _side(self) -> Verdict:
        if self.value is None:
            return "undefined"
        if self.same or self.by_omission:
            return "inconclusive"
        return "better" if self._favours_b else "worse"

    @property
    def _favours_b(self) -> bool:
        return ((self.value or 0) < 0) == self.b.quantity.lower_is_better


def difference(
    a: Estimate, b: Estimate, *, tests: int = 1, paired: bool | None = None
) -> Difference:
    """Give B minus A with its 95% interval, which leaves out zero just when there is a verdict.

    Args:
        tests: how many such differences are looked at, such as the slices of a table. Their
            intervals widen so that all hold at once.
        paired: by default, whether both have the same units.
    """
    paired = a.units.key == b.units.key if paired is None else paired
    if a.value is None or b.value is None:
        return Difference(a, b, paired)
    first, second, quantity = a.for_differences, b.for_differences, b.quantity
    units = min(np.count_nonzero(side.sizes) for side in (first, second))
    too_few = quantity.kind == "share" and units < _FEWEST_UNITS_FOR_SHARES
    if too_few or not (has_spread(first) and has_spread(second)):
        return Difference(a, b, paired)
    positive = quantity.kind == "error" and is_positive(first) and is_positive(second)
    plain = _on_scale(a, b, paired, tests, log=False)
    if not positive:
        return plain
    # One error is often a multiple of the other, which their logarithms show best. But a failure
    # that both models share, such as a gap in a recording, cancels only in the plain difference.
    by_ratio = _on_scale(a, b, paired, tests, log=True)
    clearer = (plain.distance or 0) > _CLEARER * (by_ratio.distance or 0)
    narrower = units >= _MANY and _NARROWER * plain.width < by_ratio.width
    return plain if clearer or narrower else by_ratio


def _on_scale(a: Estimate, b: Estimate, paired: bool, tests: int, *, log: bool) -> Difference:
    assert a.value is not None and b.value is not None
    first, second, quantity = a.for_differences, b.for_differences, b.quantity
    of_a, of_b = deviations(first, log), deviations(second, log)
    covariance, drift = 0.0, NO_DRIFT
    if paired and first.method == second.method and len(of_a) == len(of_b):
        drift = b.drift(log, of_a)
        of_a, of_b = of_a * np.sqrt(drift.factor), of_b * np.sqrt(drift.factor)
        covariance = float(of_a @ of_b)
        degrees = min(freedom(first, log), freedom(second, log), drift.freedom)
        doubts = [Doubt(float(((of_b - of_a) ** 2).sum()), degrees)]
    else:
        doubts = [
            Doubt(float(of_a @ of_a), freedom(first, log)).widened(a.drift(log)),
            Doubt(float(of_b @ of_b), freedom(second, log)).widened(b.drift(log)),
        ]
        of_a = of_a * np.sqrt(a.drift(log).factor)
    doubts += [a.seed_doubt(log), b.seed_doubt(log)]
    t, spread = critical_value(doubts, tests), float(np.sqrt(sum(d.variance for d in doubts)))
    low, high = b.value - a.value - t * spread, b.value - a.value + t * spread
    if log:
        own = float(of_a @ of_a) + a.seed_doubt(log).variance
        along = (covariance - own) / spread if spread > 1e-12 else 0.0
        across = np.sqrt(max(own - along**2, 0))
        low, high = _from_logarithms(a.value, b.value, t * spread, t * along, t * across)
    most = max(quantity.ceiling, a.value, b.value)
    gap = float(np.log(b.value / a.value)) if log else b.value - a.value
    ends, distance = (max(low, -most), min(high, most)), abs(gap) / spread if spread else np.inf
    return Difference(a, b, paired, *ends, p_value(gap, doubts, tests), distance, drift)


def _from_logarithms(
    a: float, b: float, ratio_reach: float, along: float, across: float
) -> tuple[float, float]:
    """Give the least and the most of B minus A on the ellipse of doubt about their logarithms.

    So the interval holds zero just when that of their ratio holds one. A's logarithm moves by
    ``along`` when the ratio's moves by its reach, and by ``across`` on its own.
    """
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    ratios = b / a * bounded_exp(ratio_reach * np.cos(angles))
    differences = a * bounded_exp(along * np.cos(angles) + across * np.sin(angles)) * (ratios - 1)
    return float(differences.min()), float(differences.max())


class Ranking(NamedTuple):
    """``marks`` has "best", "tied" for a row that cannot be told from it, or None for each row.

    ``from_best`` has each row minus the best, and None for the best itself.
    """

    best: int | None
    marks: list[Mark]
    from_best: list[Difference | None]


def rank(rows: Sequence[Estimate | None], *, columns: int = 1) -> Ranking:
    """Find the best row, and those that are worse beyond chance.

    Any row might have come out best, so the correction is for every pair of rows, in each of the
    table's ``columns``. Rows with the same units are compared paired, and others unpaired.
    """
    known = {at: row for at, row in enumerate(rows) if row is not None and row.value is not None}
    marks: list[Mark] = [None] * len(rows)
    from_best: list[Difference | None] = [None] * len(rows)
    if len(known) < 2:
        return Ranking(next(iter(known), None), marks, from_best)
    sign = 1 if next(iter(known.values())).quantity.lower_is_better else -1
    order = sorted(known, key=lambda at: sign * (known[at].value or 0))
    best = next(at for at in order if all(map(known[at].may_beat, known.values())))
    tests = columns * len(known) * (len(known) - 1) // 2
    marks[best] = "best"
    for at in (at for at in known if at != best):
        found = from_best[at] = difference(known[best], known[at], tests=tests)
        if known[at].may_beat(known[best]) and found.verdict != "worse":
            marks[at] = "best" if found.value == 0 else "tied"
    return Ranking(best, marks, from_best)
