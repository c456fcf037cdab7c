"""The metrics of an evaluation as statistics, for intervals and verdicts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from posegauge._utils.arrays import Floats, Ints, defined_mean
from posegauge._utils.progress import track
from posegauge._utils.text import counted, listed, quoted
from posegauge._utils.threads import in_threads
from posegauge.analyses.evaluate.best_f1 import StackedScores
from posegauge.analyses.evaluate.metrics import (
    Evidence,
    scan_level,
    scans_scores,
    stack_metrics,
    subset_weights,
)
from posegauge.analyses.evaluate.pair_errors import StackedErrors
from posegauge.analyses.evaluate.sides import unlisted_frames
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.slicing import image_values
from posegauge.engine import chance
from posegauge.engine.accumulation import DrawnAverages
from posegauge.engine.chance import Quantity, Reweighted, Statistic
from posegauge.engine.stacking import Averages, averages, stacked_outcomes
from posegauge.model.ids import as_id
from posegauge.model.problems import Problem, refusal

RESAMPLES = chance.RESAMPLES
# With five, a fair coin favours the same model in all of them more often than one time in twenty.
FEWEST_UNITS = 6
_ENOUGH_UNITS, _ENOUGH_RESAMPLES = 50, 200


class Resampling(chance.Resampling):
    @staticmethod
    def of(resamples: int, seed: int, group_by: str | None) -> Resampling:
        return Resampling(*chance.Resampling.of(resamples, seed, group_by))

    def warnings(self, units: int) -> Iterator[Problem]:
        """``units`` are the labelled ones."""
        if units < _ENOUGH_UNITS:
            what = counted(units, "labelled image" if self.group_by is None else "group")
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
    values = image_values(dataset, field)
    for image in included.tolist():
        if (value := values[image]) is None:
            raise refusal(
                "group-field-missing",
                f"{dataset.truth.source}: image {quoted(dataset.images.id(image))} has no field "
                f"{quoted(field)} to group by; it has {listed(records[image], 12)}.",
            )
        groups[image] = numbers.setdefault(as_id(value), len(numbers))
    return groups


def labelled_units(dataset: Dataset, groups: Ints) -> int:
    """Empty images are drawn too, but cannot stand in for labelled ones."""
    return len(np.unique(groups[dataset.annotated() & ~unlisted_frames(dataset)]))


class Reweighting:
    """One model's metrics for any weighting of the images, from its evidence by category."""

    def __init__(self, dataset: Dataset, categories: Sequence[Evidence]) -> None:
        self._protocol = protocol = dataset.protocol
        self._subsets = subset_weights(dataset.protocol, dataset.images)
        self._stack, self._layers = stacked_outcomes([evidence.ranked for evidence in categories])
        self._drawn = DrawnAverages([evidence.ranked for evidence in categories])
        errors = [evidence.errors for evidence in categories if evidence.errors is not None]
        self._errors = StackedErrors(errors) if errors else None
        self._scores = None
        if scans_scores(protocol):
            self._scores = StackedScores(self._stack, self._layers, scan_level(protocol))

    def table(self, weights: Ints) -> Floats:
        """(category, metric) if each image counts so many times; NaN where undefined."""
        protocol = self._protocol
        within = {name: members * weights for name, members in self._subsets.items()}
        by_subset = {
            name: averages(self._stack, self._layers, chosen, protocol.integration)
            for name, chosen in ((None, weights), *within.items())
        }
        of_pairs = self._errors.figures(weights) if self._errors else {}
        scanned = self._scores.curves(weights) if self._scores else None
        return stack_metrics(protocol, by_subset, of_pairs, scanned)

    def rough_tables(self, weights: Ints) -> Floats:
        """Give the table of each of many draws, faster and without the last digits."""
        if self._protocol.integration != "steps" or self._scores:
            return np.array([self.table(draw) for draw in weights])
        within = {name: members * weights for name, members in self._subsets.items()}
        # Each draw's categories pass for further categories.
        by_subset = {
            name: Averages(*(found.reshape(-1, *found.shape[2:]) for found in self._drawn(chosen)))
            for name, chosen in ((None, weights), *within.items())
        }
        draws = [self._errors.figures(draw) for draw in weights] if self._errors else [{}]
        of_pairs = {name: np.concatenate([draw[name] for draw in draws]) for name in draws[0]}
        table = stack_metrics(self._protocol, by_subset, of_pairs, None)
        return table.reshape(len(weights), -1, table.shape[-1])


def resample(
    dataset: Dataset, models: Sequence[Sequence[Evidence]], groups: Ints, resamples: int, seed: int
) -> Floats:
    """(resample, model, category, metric) values; NaN where a draw leaves a metric undefined.

    There may be any number of models. An image whose group is -1 is never drawn.
    """
    units = int(groups.max()) + 1
    scorers = [Reweighting(dataset, model) for model in models]

    def draw(index: int) -> list[Floats]:
        # A stream of its own for each draw, so that the threads cannot change the answer.
        drawn = np.random.default_rng([seed, index]).integers(max(units, 1), size=units)
        weights = np.bincount(drawn, minlength=units + 1)[groups]
        return [scorer.table(weights) for scorer in scorers]

    draws = in_threads(draw, range(resamples), dataset.settings.threads)
    return np.array(list(track(draws, "Resampling", resamples)))


class MetricStatistics:
    """One model's metrics, overall and by category. They all share their draws."""

    def __init__(
        self, dataset: Dataset, categories: Mapping[str, Evidence], part: str = ""
    ) -> None:
        self._protocol, self._categories, self._part = dataset.protocol, categories, part
        self._images = dataset.images
        self._metrics = {metric.name: metric for metric in dataset.protocol.metrics}
        self._weighted = Reweighting(dataset, list(categories.values()))
        sizes = self._labels(list(categories), "AP")
        self._source = chance.Reweighting(
            lambda weights: _with_means(np.array([self._weighted.table(w) for w in weights])),
            sizes,
            dataset.settings.threads,
            lambda weights: _with_means(self._weighted.rough_tables(weights)),
        )

    def figure(self, name: str, category: str | None = None) -> Statistic:
        """Give a metric of the protocol: of one category, or the mean over them."""
        metric, names = self._metrics[name], list(self._categories)
        row = 0 if category is None else 1 + names.index(category)
        column = row * len(self._metrics) + list(self._metrics).index(name)
        key = f"{self._part}/{name}" if self._part else name
        quantity = (Quantity.error if metric.kind == "pixels" else Quantity.share)(key, key)
        sizes = self._labels(names if category is None else [category], name)
        return Reweighted(quantity, self._source, column, sizes)

    def _labels(self, categories: Sequence[str], name: str) -> Floats:
        """Count the labels of each image that a metric is over."""
        metric, sizes = self._metrics[name], np.zeros(len(self._images))
        variant = list(self._protocol.area_ranges).index(metric.area)
        for ranked in (self._categories[category].ranked for category in categories):
            sizes += np.bincount(ranked.truth_images, ranked.counted[variant], len(sizes))
        if metric.subset is not None:
            sizes *= subset_weights(self._protocol, self._images)[metric.subset]
        return sizes


def _with_means(tables: Floats) -> Floats:
    """Flatten (draw, category, metric) values, and put the means over the categories first."""
    return np.hstack([defined_mean(tables, axis=1), tables.reshape(len(tables), -1)])
