"""Drawing the images anew, for the interval of a mean over points."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints, ratio
from posegauge._utils.text import counted, listed, quoted
from posegauge.dataset.dataset import Dataset
from posegauge.model.arguments import invalid, whole_number
from posegauge.model.ids import as_id
from posegauge.model.problems import Problem, refusal

RESAMPLES, MOST_RESAMPLES = 1000, 100_000
_ENOUGH_UNITS, _ENOUGH_RESAMPLES = 50, 200
_DRAWN_AT_ONCE = 50_000


class Resampling(NamedTuple):
    resamples: int
    seed: int
    group_by: str | None

    @staticmethod
    def of(resamples: int, seed: int, group_by: str | None) -> Resampling:
        resamples = whole_number("resamples", resamples, RESAMPLES)
        if resamples > MOST_RESAMPLES:
            raise invalid("resamples", resamples, f"at most {MOST_RESAMPLES:,}")
        return Resampling(resamples, whole_number("seed", seed, 0, 0), group_by)

    def warnings(self, units: int) -> Iterator[Problem]:
        if units < _ENOUGH_UNITS:
            what = counted(units, "image" if self.group_by is None else "group")
            message = (
                f"Only {what} to resample. Below {_ENOUGH_UNITS} the intervals are too "
                "narrow (with 20, a nominal 95% covers about 89%). Use a larger test set."
            )
            yield Problem("few-images", message)
        if self.resamples < _ENOUGH_RESAMPLES:
            message = (
                f"{self.resamples} resamples make rough intervals. Use at least "
                f"{_ENOUGH_RESAMPLES}."
            )
            yield Problem("few-resamples", message)

    def means(self, columns: Sequence[Floats], groups: Ints) -> Floats:
        """(resample, column) means, without NaN, when the groups of the rows are drawn anew.

        A column that a single group fills is NaN, as its interval of no width would mislead.
        """
        present = np.bincount(groups) > 0
        count, random = int(present.sum()), np.random.default_rng(self.seed)
        totals = np.array(
            [
                np.bincount(groups, weights)[present]
                for column in columns
                for weights in (np.where(np.isnan(column), 0, column), ~np.isnan(column))
            ]
        )
        sums = np.zeros((self.resamples, len(totals)))
        batches = 1 + self.resamples * count // _DRAWN_AT_ONCE
        for batch in np.array_split(sums, min(batches, self.resamples)) if count else ():
            drawn = random.integers(count, size=(len(batch), count))
            drawn += count * np.arange(len(batch), dtype=np.int64)[:, None]
            batch[:] = (
                np.bincount(drawn.ravel(), minlength=drawn.size).reshape(-1, count) @ totals.T
            )
        varied = np.count_nonzero(totals[1::2], axis=1) > 1
        return np.where(varied, ratio(sums[:, ::2], sums[:, 1::2]), np.nan)


def interval(draws: Floats) -> list[float | None]:
    """The middle 95% of the draws that are defined."""
    draws = draws[np.isfinite(draws)]
    return list(np.percentile(draws, [2.5, 97.5]).tolist()) if len(draws) else [None, None]


def image_groups(dataset: Dataset, field: str | None) -> Ints:
    """The unit of resampling that each image belongs to, from 0; -1 for one that is not scored."""
    included, records = np.flatnonzero(dataset.included), dataset.images.records
    groups = np.full(len(records), -1)
    if field is None:
        groups[included] = np.arange(len(included))
        return groups
    numbers: dict[object, int] = {}
    for image in included.tolist():
        value = records[image].get(field)
        if value is None and field == "folder":
            name = dataset.images.file_name(image) or ""
            value = name.replace("\\", "/").rpartition("/")[0] or None
        if value is None:
            raise refusal(
                "group-field-missing",
                f"{dataset.truth.source}: image {quoted(dataset.images.id(image))} has no field "
                f"{quoted(field)} to group by; it has {listed(records[image], 12)}.",
            )
        groups[image] = numbers.setdefault(as_id(value), len(numbers))
    return groups
