"""B minus A with its interval, for the protocol's metrics and for the errors in pixels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Row, defined_mean, plain
from posegauge.analyses.compare.changes import change
from posegauge.analyses.compare.means import resampled_means
from posegauge.analyses.distances.figures import averaged
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.distances.slices import points_in
from posegauge.analyses.evaluate.resampling import (
    FEWEST_UNITS,
    Resampling,
    image_groups,
    interval,
    labelled_units,
    resample,
)
from posegauge.analyses.evaluate.result import Evaluation
from posegauge.dataset.slicing import Slice

Verdict = Literal["better", "worse", "inconclusive", "undefined"]


class Differences(NamedTuple):
    """``rows`` by figure. The verdict rests on ``decisive``; ``units`` were drawn anew."""

    rows: dict[str, Row]
    per_category: dict[str, dict[str, Row]]
    decisive: Literal["AP", "capped_error"]
    units: int
    labelled_units: int

    @property
    def verdict(self) -> Verdict:
        too_few = self.labelled_units < FEWEST_UNITS and self.leaning != "undefined"
        return "inconclusive" if too_few else self.leaning

    @property
    def leaning(self) -> Verdict:
        """Where the interval lies, however few units it rests on."""
        row = self.rows[self.decisive]
        low, high = (row["low"], row["high"]) if self.units > 1 else (row["difference"],) * 2
        if row["difference"] is None or low is None:
            return "undefined"
        if low <= 0 <= high:
            return "inconclusive"
        return "better" if (low > 0) == (self.decisive == "AP") else "worse"


def in_metrics(a: Evaluation, b: Evaluation, resampling: Resampling) -> Differences:
    dataset, (resamples, seed, group_by) = a.dataset, resampling
    groups = image_groups(dataset, group_by)
    models = [[matching.evidence for matching in model.matchings] for model in (a, b)]
    draws = resample(dataset, models, groups, resamples, seed)
    per_category = {
        name: _rows(metrics, b.per_category[name], draws[:, :, index])
        for index, (name, metrics) in enumerate(a.per_category.items())
    }
    rows = _rows(a.metrics, b.metrics, defined_mean(draws, axis=2))
    return Differences(
        rows, per_category, "AP", int(groups.max()) + 1, labelled_units(dataset, groups)
    )


def in_pixels(
    a: Distances, b: Distances, resampling: Resampling, part: Slice | None
) -> Differences:
    """The two tables have the same labelled points in the same order."""
    first, second = a.measured.labelled, b.measured.labelled
    if part is not None:
        chosen = points_in(a, part)
        first, second = first.take(chosen), second.take(chosen)
    groups = image_groups(a.dataset, resampling.group_by)[first.images]
    both, means, draws = first.covered & second.covered, [], []
    for points in (first, second):
        values = averaged(points, a.limits)
        values["pixel_error_shared"] = np.where(both, points.errors, np.nan)
        means.append({name: plain(defined_mean(column)) for name, column in values.items()})
        # The same seed and groups give both models the same draws.
        draws.append(resampled_means(list(values.values()), groups, resampling))
    rows = _rows(means[0], means[1], np.stack(draws, axis=1))
    units = len(np.unique(groups))
    return Differences(rows, {}, "capped_error", units, units)


def _rows(
    a: Mapping[str, float | None], b: Mapping[str, float | None], draws: Floats
) -> dict[str, Row]:
    """``draws`` is (resample, model, figure)."""
    rows = {}
    for index, name in enumerate(a):
        one, other = draws[np.isfinite(draws[:, :, index]).all(axis=1), :, index].T
        rows[name] = change(a[name], b[name])
        for prefix, values in (("", other - one), ("a_", one), ("b_", other)):
            rows[name][f"{prefix}low"], rows[name][f"{prefix}high"] = interval(values)
        rows[name]["undefined"] = len(draws) - len(one)
    return rows
