"""Every figure of the distances in the form that gives it an interval and a verdict."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Flags, Floats
from posegauge.analyses.distances.figures import POINT_VALUES, QUANTILES, Limits, are_confident
from posegauge.analyses.distances.mpii import pckh_values
from posegauge.analyses.distances.placing import find_placing
from posegauge.analyses.distances.points import Measured
from posegauge.dataset.dataset import Dataset
from posegauge.engine.chance import Mean, OfSums, Placing, Quantile, Quantity, Statistic
from posegauge.engine.errors import PointErrors, Totals

_ERRORS = {
    "error": "the mean error",
    "error_median": "the median error",
    "error_p90": "the error's 90th percentile",
    "error_confident": "the confident points' error",
    "error_confident_median": "the confident points' median error",
    "error_confident_p90": "the confident points' 90th percentile",
    "capped_error": "the capped error",
    "none": "the absolute error",
    "rigid": "the error after one rigid fit",
    "root": "MPJPE",
    "scale": "N-MPJPE",
    "procrustes": "PA-MPJPE",
    "velocity_error": "the velocity error",
    "acceleration_error": "the acceleration error",
}
_PER_TIME = {"velocity_error": "/s", "acceleration_error": "/s²"}
_OTHERS = (
    Quantity.share("coverage", "the coverage", ".1%"),
    Quantity.share("kept", "the share of points kept", ".1%"),
    Quantity.share("invented", "the share of invented points", ".1%", lower_is_better=True),
    Quantity.share("similarity", "the mean OKS term"),
    Quantity.share("pck", "PCK"),
    Quantity.share("pckh", "PCKh"),
    Quantity.share("auc", "AUC"),
    Quantity.error("nme", "NME", "", ".4f"),
)


def length_format(unit: str | None, cap: float) -> str:
    """Give two places, or as many as lengths in an unknown unit need to be as fine."""
    return ".2f" if unit else f".{min(max(4 - math.floor(math.log10(cap)), 2), 9)}f"


def invented_points(measured: Measured, limits: Limits) -> PointErrors:
    """Give the points without a label that pass the cut-off, or that have no confidence."""
    points = measured.unlabelled
    return points.take(are_confident(points, limits) | np.isnan(points.confidences))


class Statistics(Mapping[str, Statistic]):
    """The figures by their names in results, each built when it is asked for.

    Args:
        instances, keypoint: if given, the figures are of these labelled instances alone, or of the
            keypoint with this number.
    """

    def __init__(
        self,
        dataset: Dataset,
        measured: Measured,
        limits: Limits,
        instances: Flags | None = None,
        keypoint: int | None = None,
        totals: dict[str, Totals] | None = None,
    ) -> None:
        self._dataset, self._measured, self._limits = dataset, measured, limits
        self._instances, self._keypoint = instances, keypoint
        self._totals = {} if totals is None else totals
        self._spec = length_format(dataset.unit, limits.error_cap)
        means = limits.means
        names = means + [f"{n}_{q}" for n in means if n.startswith("error") for q in QUANTILES]
        if dataset.dimensions == 2 and (dataset.truth.head_sizes > 0).any():
            names.append("pckh")
        if keypoint is None:
            names += ["invented", *(measured.spatial.means if measured.spatial else ())]
        self._names = {limits.key(name): name for name in names}

    def of(self, instances: Flags | None = None, keypoint: int | None = None) -> Statistics:
        """Give the figures of some labelled instances, or of one keypoint."""
        totals = self._totals if keypoint == self._keypoint else None
        return Statistics(self._dataset, self._measured, self._limits, instances, keypoint, totals)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, key: object) -> bool:
        return key in self._names

    def __getitem__(self, key: str) -> Statistic:
        name, spatial = self._names[key], self._measured.spatial
        statistic = replace(self._plain(name), placing=self._placing)
        if spatial and name in spatial.means:
            found, capped = spatial.means[name]
            coverage = self._of_totals("coverage", Totals(found.counts, capped.counts))
            return replace(statistic, coverage=coverage, capped=self._of_totals(name, capped))
        if (name == "invented" or "confident" in name) and self._limits.rated:
            totals = self._by_instance("capped_confident", self._capped_confident)
            capped_error = self._of_totals("capped_error", totals)
            return replace(statistic, coverage=self._plain("kept"), capped=capped_error)
        if name.startswith("error") or name in ("nme", "invented"):
            coverage, capped_error = self._plain("coverage"), self._plain("capped_error")
            return replace(statistic, coverage=coverage, capped=capped_error)
        return statistic

    def totals(self, name: str) -> Totals:
        """Give a mean's sums and counts for each labelled instance. ``name`` has no "pixel_"."""
        measured, spatial = self._measured, self._measured.spatial
        if name == "invented":
            owners = invented_points(measured, self._limits).owners
            counts = np.bincount(owners, minlength=len(measured.blanks))
            return Totals(counts.astype(np.float64), measured.blanks.astype(np.float64))
        if spatial and name in spatial.means:
            return spatial.means[name].found
        if spatial and self._keypoint is None:
            found, capped = spatial.means[spatial.align]
            coverage = Totals(found.counts, capped.counts)
            known = {"error": found, "capped_error": capped, "coverage": coverage}
            if name in known:
                return known[name]
        return self._by_instance(name, lambda points: self._values(name, points))

    def _placing(self) -> Placing:
        if "placing" not in self._totals:
            found = find_placing(self._dataset, self._measured, self._limits.error_cap)
            self._totals["placing"] = Totals(found.errors, found.covered)
        return Placing(*self._totals["placing"][::-1])

    def _plain(self, name: str) -> Statistic:
        mean, _, quantile = name.rpartition("_")
        if quantile not in QUANTILES and not self._limits.by_keypoint(name):
            return self._of_totals(name, self.totals(name))
        points = self._points()
        if self._instances is not None:
            points = points.take(self._instances[points.owners])
        if quantile in QUANTILES:
            values = self._values(mean, points)
            return Quantile(self._quantity(name), values, points.images, QUANTILES[quantile])
        values = self._values(name, points)
        return Mean(self._quantity(name), values, points.images, points.keypoints)

    def _of_totals(self, name: str, totals: Totals) -> Statistic:
        chosen = slice(None) if self._instances is None else self._instances
        sums, counts = totals.take(chosen)
        images = self._measured.labelled.instances.images[chosen]
        return OfSums(self._quantity(name), [counts, sums], images)

    def _by_instance(self, name: str, values: Callable[[PointErrors], Floats]) -> Totals:
        if name not in self._totals:
            count = len(self._measured.blanks)
            sums = np.zeros((2, count))
            for piece in self._points().pieces():
                sums += Totals.of(values(piece)).pooled(piece.owners, count)
            self._totals[name] = Totals(*sums)
        return self._totals[name]

    def _points(self) -> PointErrors:
        points = self._measured.labelled
        return points if self._keypoint is None else points.take(points.keypoints == self._keypoint)

    def _values(self, name: str, points: PointErrors) -> Floats:
        if name == "pckh":
            return pckh_values(self._dataset, self._measured, points, self._keypoint is None)
        return POINT_VALUES[name](points, self._limits)

    def _capped_confident(self, points: PointErrors) -> Floats:
        return np.fmin(self._values("error_confident", points), self._limits.error_cap)

    def _quantity(self, name: str) -> Quantity:
        if name not in _ERRORS:
            return next(quantity for quantity in _OTHERS if quantity.name == name)
        unit = self._dataset.unit or ""
        unit = f"{unit or 'units'}{_PER_TIME[name]}" if name in _PER_TIME else unit
        spec = ".0f" if name in _PER_TIME and self._dataset.unit else self._spec
        ceiling = self._limits.error_cap if name == "capped_error" else np.inf
        return Quantity.error(self._limits.key(name), _ERRORS[name], unit, spec, ceiling)
