"""The figures of agreement, each as a statistic that has an interval and can be compared."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from posegauge._utils.arrays import Floats, Ints, defined_mean, ratio, run_starts
from posegauge.analyses.angles.series import Series
from posegauge.dataset.recordings.clocks import wrapped
from posegauge.engine.chance import Mean, OfSums, Quantity, Statistic

# An angle that is further off, or missing, counts as this far off in the capped error.
ERROR_CAP = 45.0
DEVIATIONS = 1.96
SPEC = ".2f"
# The figures that models can be compared on, with their names in a sentence.
TITLES = {
    "rmse": "RMSE",
    "mae": "mean absolute error",
    "absolute_bias": "absolute bias",
    "rmse_without_bias": "RMSE without the bias",
    "correlation": "correlation",
    "absolute_range_error": "absolute error in the range of motion",
    "coverage": "coverage",
    "capped_error": "capped error",
}
OVERALL = ("rmse", "mae", "coverage", "capped_error")


class Agreement:
    """The statistics of some angles taken together; most often of one."""

    def __init__(self, series: Series, columns: list[int], name: str = "") -> None:
        self._series, self._columns, self._name = series, columns, name
        self._differences = series.differences[:, columns]
        self._found = ~np.isnan(self._differences)

    @property
    def frames(self) -> int:
        """Count the values that both sides have."""
        return int(self._found.sum())

    def figure(self, key: str) -> Statistic:
        """Give one of ``TITLES``, or a signed one: bias, low_limit, high_limit or range_error."""
        if key == "coverage":
            return self._coverage
        if key == "capped_error":
            return self._capped
        return replace(self._of_found(key), coverage=self._coverage, capped=self._capped)

    def _of_found(self, key: str) -> Statistic:
        quantity, images = self._quantity(key), self._series.images
        if key == "correlation":
            return OfSums(quantity, self._products(), images, _correlation)
        if key.endswith("range_error"):
            errors, firsts = self._range_errors()
            return Mean(quantity, errors if key == "range_error" else np.abs(errors), firsts)
        if key == "mae":
            return OfSums(quantity, [self._counts, _sums(self._sizes)], images)
        squares = (self._sizes if key == "rmse" else self._differences) ** 2
        sums = [self._counts, _sums(self._differences), _sums(squares)]
        return OfSums(quantity, sums, images, _OF_MOMENTS[key])

    def _quantity(self, key: str) -> Quantity:
        name = f"{self._name}/{key}" if self._name else key
        title = f"the {TITLES.get(key, key)} of {self._name or 'the angles'}"
        if key == "coverage":
            return Quantity.share(name, title, ".1%")
        if key == "correlation":
            return Quantity(name, title, "number", False, ".3f", "", 1.0)
        if key in TITLES:
            ceiling = ERROR_CAP if key == "capped_error" else np.inf
            return Quantity.error(name, title, "degrees", SPEC, ceiling)
        return Quantity(name, title, "number", True, SPEC, "degrees")

    @cached_property
    def _sizes(self) -> Floats:
        return np.abs(wrapped(self._differences))

    @cached_property
    def _counts(self) -> Floats:
        return _sums(self._found)

    @cached_property
    def _labelled(self) -> Floats:
        return _sums(~np.isnan(self._series.reference[:, self._columns]))

    @cached_property
    def _coverage(self) -> Statistic:
        columns = [self._labelled, self._counts]
        return OfSums(self._quantity("coverage"), columns, self._series.images)

    @cached_property
    def _capped(self) -> Statistic:
        found = _sums(np.minimum(self._sizes, ERROR_CAP))
        columns = [self._labelled, found + ERROR_CAP * (self._labelled - self._counts)]
        return OfSums(self._quantity("capped_error"), columns, self._series.images)

    def _both(self) -> list[Floats]:
        sides = (self._series.reference, self._series.estimate)
        return [np.where(self._found, side[:, self._columns], np.nan) for side in sides]

    def _products(self) -> list[Floats]:
        x, y = (np.round(side - defined_mean(side), 12) for side in self._both())
        return [self._counts, *map(_sums, (x, y, x * x, y * y, x * y))]

    def _range_errors(self) -> tuple[Floats, Ints]:
        """Give each curve's range less its reference's, and an image of that curve."""
        starts = run_starts(self._series.curves)
        if not len(starts):
            return np.empty(0), starts
        ours, theirs = (
            np.fmax.reduceat(side[:, 0], starts) - np.fmin.reduceat(side[:, 0], starts)
            for side in self._both()
        )
        errors = np.where(self._series.curves[starts] < 0, np.nan, theirs - ours)
        return errors, self._series.images[starts]


class AngleFigures(Mapping[str, Statistic]):
    """Every figure by its name: "rmse" of all angles together, and "knee/rmse" of one."""

    def __init__(self, series: Series, pooled: list[int]) -> None:
        self._series, self._pooled = series, pooled
        self._places = {key: (None, key) for key in OVERALL} | {
            f"{name}/{key}": (name, key) for name in series.names for key in TITLES
        }

    def of(self, angle: str | None = None) -> Agreement:
        if angle is None:
            return Agreement(self._series, self._pooled)
        return Agreement(self._series, [self._series.names.index(angle)], angle)

    def __getitem__(self, name: str) -> Statistic:
        angle, key = self._places[name]
        return self.of(angle).figure(key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def is_angle_figure(name: str) -> bool:
    """Tell whether only angles have a figure of this name, such as rmse or knee/coverage."""
    angle, _, key = name.strip().lower().rpartition("/")
    return key in (TITLES if angle else ("rmse", "mae"))


def _sums(values: np.ndarray) -> Floats:
    return np.asarray(np.nansum(values, axis=1, dtype=np.float64))


def _rmse(counts: Floats, _: Floats, squares: Floats) -> Floats:
    return np.asarray(np.sqrt(np.maximum(ratio(squares, counts), 0)))


def _bias(counts: Floats, sums: Floats, _: Floats) -> Floats:
    return np.asarray(ratio(sums, counts))


def _absolute_bias(counts: Floats, sums: Floats, _: Floats) -> Floats:
    return np.asarray(np.abs(ratio(sums, counts)))


def _scatter(counts: Floats, sums: Floats, squares: Floats, lost: int = 0) -> Floats:
    variance = ratio(squares - ratio(sums**2, counts), np.maximum(counts - lost, 0))
    return np.asarray(np.sqrt(np.maximum(variance, 0)))


def _limit(side: int, counts: Floats, sums: Floats, squares: Floats) -> Floats:
    return np.asarray(ratio(sums, counts) + side * DEVIATIONS * _scatter(counts, sums, squares, 1))


def _correlation(n: Floats, x: Floats, y: Floats, xx: Floats, yy: Floats, xy: Floats) -> Floats:
    spreads = np.maximum(n * xx - x**2, 0) * np.maximum(n * yy - y**2, 0)
    return np.asarray(np.clip(ratio(n * xy - x * y, np.sqrt(spreads)), -1, 1))


_OF_MOMENTS: dict[str, Callable[..., Floats]] = {
    "rmse": _rmse,
    "bias": _bias,
    "absolute_bias": _absolute_bias,
    "rmse_without_bias": _scatter,
    "low_limit": partial(_limit, -1),
    "high_limit": partial(_limit, 1),
}
