"""How a figure follows from the images, so that it can be found again without some of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints, ratio
from posegauge._utils.text import number
from posegauge.engine.chance.draws import Method, Resampling, Reweighting
from posegauge.engine.chance.units import Units

# From so many labelled units on, the jackknife is too wide for a difference in AP, and one
# model's AP is hardly too high any more.
_BOOTSTRAP_FOR_DIFFERENCES, _BOOTSTRAP_FOR_ONE = 100, 1000
_SMOOTHED_QUANTILES = 12


class Quantity(NamedTuple):
    """What a figure is.

    Attributes:
        name: its key in the JSON, such as "capped_error".
        title: its name in a sentence, such as "the capped error".
        kind: an "error" is positive, and judged on its logarithm; a "share" is from 0 to 1.
        spec: the format that it is printed in. A difference that prints as 0 is none.
        ceiling: the most that it can be, if that is known.
    """

    name: str
    title: str
    kind: Literal["error", "share", "number"]
    lower_is_better: bool
    spec: str = ".4f"
    unit: str = ""
    ceiling: float = np.inf

    @staticmethod
    def error(
        name: str, title: str, unit: str = "px", spec: str = ".2f", ceiling: float = np.inf
    ) -> Quantity:
        return Quantity(name, title, "error", True, spec, unit, ceiling)

    @staticmethod
    def share(
        name: str, title: str | None = None, spec: str = ".4f", *, lower_is_better: bool = False
    ) -> Quantity:
        return Quantity(name, title or name, "share", lower_is_better, spec, "", 1.0)

    @property
    def heading(self) -> str:
        """The title without its article, for a row or an axis."""
        return self.title.removeprefix("the ")

    def prints_as_zero(self, value: float) -> bool:
        return self.text(abs(value)) == self.text(0.0)

    def text(self, value: float | None, *, signed: bool = False, unit: bool = True) -> str:
        digits = number(value, f"+{self.spec}" if signed else self.spec)
        return f"{digits} {self.unit}" if unit and self.unit and value is not None else digits


class Replicates(NamedTuple):
    """A figure's ``value``, and its ``values`` on other choices of the units.

    ``sizes`` is how much each unit weighs in it, and ``images`` how many images do.
    """

    value: float
    values: Floats
    method: Method
    sizes: Floats
    images: int


class Placing(NamedTuple):
    """For each image, how many labelled points a model covers, and their summed capped error."""

    covered: Floats
    errors: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Statistic:
    """A figure as a function of the images. Images outside the units play no part.

    A figure over the found points alone improves when hard points are left out. It names its
    ``coverage``, and a ``capped`` figure that omitting cannot improve. A model that covers less
    than another then beats it only if it does so in the capped figure too.

    AP can rise when poor predictions are deleted. It names the model's ``placing``, and a model
    that covers less than another then beats it only if it places some images better, or leads
    by more than the deletion could gain. For that it names its ``leverage``: how many times the
    average a label can weigh in it, as those of a rare category do.
    """

    quantity: Quantity
    _: KW_ONLY
    coverage: Statistic | None = None
    capped: Statistic | None = None
    placing: Callable[[], Placing] | None = None
    leverage: Callable[[], float] | None = None

    def value(self, units: Units) -> float:
        """Give the figure on all the units, or NaN."""
        return self.replicates(units, Resampling(), alone=False).value

    def replicates(self, units: Units, resampling: Resampling, *, alone: bool) -> Replicates:
        """Give those for its own interval if ``alone``, and else those for a difference."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False)
class Mean(Statistic):
    """The mean of the ``values`` that are not NaN; ``images`` has the image of each.

    With ``strata``, such as each value's keypoint, it is the mean of their means. With ``root``
    it is the square root of the mean.
    """

    values: Floats
    images: Ints
    strata: Ints | None = None
    root: bool = False

    def replicates(self, units: Units, resampling: Resampling, *, alone: bool) -> Replicates:
        known = ~np.isnan(self.values)
        parts = [known]
        if self.strata is not None:
            strata = np.flatnonzero(np.bincount(self.strata))
            parts = [known & (self.strata == stratum) for stratum in strata]
        total, defined = np.zeros((2, units.count + 1))
        for part in parts:
            images = self.images[part]
            sums = _sums_without_each(units, images, self.values[part])
            means = ratio(sums, _sums_without_each(units, images, None))
            total += np.nan_to_num(means)
            defined += ~np.isnan(means)
        found = ratio(total, defined)
        found = np.sqrt(np.maximum(found, 0)) if self.root else found
        return _jackknife(found, units, self.images, known)


@dataclass(frozen=True, eq=False, repr=False)
class OfSums(Statistic):
    """Any smooth function of sums over rows, such as a ratio or a standard deviation.

    ``combine`` gets an array of sums for each of the ``columns``, and gives NaN where the figure is
    undefined. The first column counts what the figure is over, such as the labels of each row.
    """

    columns: Sequence[Floats]
    images: Ints
    combine: Callable[..., Floats] = lambda counts, sums: ratio(sums, counts)

    def replicates(self, units: Units, resampling: Resampling, *, alone: bool) -> Replicates:
        sums = [_sums_without_each(units, self.images, column) for column in self.columns]
        return _jackknife(self.combine(*sums), units, self.images, self.columns[0])


@dataclass(frozen=True, eq=False, repr=False)
class Quantile(Statistic):
    """The value that a ``share`` of the ``values`` lie under, without those that are NaN.

    A quantile moves in jumps when one of many units is left out. There the share of the values
    under it is followed instead, and turned back into values by their slope nearby (Woodruff).
    """

    values: Floats
    images: Ints
    share: float = 0.5

    def replicates(self, units: Units, resampling: Resampling, *, alone: bool) -> Replicates:
        known = ~np.isnan(self.values) & (units.of_images[self.images] >= 0)
        values, images = self.values[known], self.images[known]
        if not len(values):
            return _jackknife(np.full(units.count + 1, np.nan), units, images, None)
        value = float(np.quantile(values, self.share))
        if units.labelled < _SMOOTHED_QUANTILES:
            own, found = units.of_images[images], np.full(units.count + 1, value)
            for unit in np.flatnonzero(np.bincount(own)):
                others = values[own != unit]
                found[unit + 1] = np.quantile(others, self.share) if len(others) else np.nan
            return _jackknife(found, units, images, None)
        under = _sums_without_each(units, images, (values < value) + (values == value) / 2)
        shares = ratio(under, _sums_without_each(units, images, None))
        moves = shares[0] - shares
        reach = max(2 * np.sqrt(np.nansum(moves**2)), 1 / len(values))
        ends = np.clip([self.share - reach, self.share + reach], 0, 1)
        low, high = np.quantile(values, ends)
        steps = moves / (ends[1] - ends[0])
        if self.quantity.kind == "error" and low > 0:
            return _jackknife(value * (high / low) ** steps, units, images, None)
        return _jackknife(value + (high - low) * steps, units, images, None)


@dataclass(frozen=True, eq=False, repr=False)
class Reweighted(Statistic):
    """A figure such as AP, which has to be computed again: one ``column`` of a ``Reweighting``.

    ``sizes`` is the number of labels of each image that count in it, if not all do.
    """

    source: Reweighting
    column: int = 0
    sizes: Floats | None = None

    def value(self, units: Units) -> float:
        return float(self.source.values(units, "whole", Resampling())[0, self.column])

    def replicates(self, units: Units, resampling: Resampling, *, alone: bool) -> Replicates:
        sizes = self.source.sizes if self.sizes is None else self.sizes
        labelled = np.count_nonzero(_by_unit(units, self.source.sizes))
        method: Method = "halves" if alone else "jackknife"
        if labelled >= (_BOOTSTRAP_FOR_ONE if alone else _BOOTSTRAP_FOR_DIFFERENCES):
            method = "bootstrap"
        values = np.empty(0)
        if labelled > 1:
            values = self.source.values(units, method, resampling)[:, self.column]
        images = int(np.count_nonzero(sizes[units.of_images >= 0]))
        return Replicates(self.value(units), values, method, _by_unit(units, sizes), images)


def _by_unit(units: Units, by_image: Floats) -> Floats:
    return np.asarray(np.bincount(units.of_images + 1, by_image, units.count + 1)[1:], np.float64)


def _by_image(units: Units, images: Ints, values: np.ndarray | None) -> Floats:
    return np.asarray(np.bincount(images, values, len(units.of_images)), np.float64)


def _sums_without_each(units: Units, images: Ints, values: np.ndarray | None) -> Floats:
    """Give the sum over all the units, and then the sum without each. None counts the rows."""
    sums = _by_unit(units, _by_image(units, images, values))
    return np.asarray(sums.sum() - np.append(0, sums))


def _jackknife(found: Floats, units: Units, images: Ints, counts: np.ndarray | None) -> Replicates:
    sizes = _by_image(units, images, counts)
    counted = int(np.count_nonzero(sizes[units.of_images >= 0]))
    return Replicates(float(found[0]), found[1:], "jackknife", _by_unit(units, sizes), counted)
