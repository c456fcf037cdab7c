"""The metrics of an evaluation as statistics, for intervals and verdicts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from posegauge._utils.arrays import Floats, Ints, defined_mean
from posegauge.analyses.scoring.best_f1 import StackedScores
from posegauge.analyses.scoring.metrics import (
    Evidence,
    metric_table,
    scan_level,
    scans_scores,
    stack_metrics,
    subset_weights,
    tally_evidence,
)
from posegauge.analyses.scoring.pair_errors import StackedErrors
from posegauge.dataset.dataset import Dataset
from posegauge.engine.accumulation import DrawnAverages
from posegauge.engine.chance import (
    Quantity,
    Reweighted,
    Reweighting,
    Statistic,
)
from posegauge.engine.stacking import Averages, averages, stacked_outcomes


class WeightedMetrics:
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
        """Give the (category, metric) values if each image counts so many times, or NaN."""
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


class MetricStatistics:
    """One model's metrics, overall and by category. They all share their draws."""

    def __init__(
        self, dataset: Dataset, categories: Mapping[str, Evidence], part: str = ""
    ) -> None:
        self._protocol, self._categories, self._part = dataset.protocol, categories, part
        self._images = dataset.images
        self._metrics = {metric.name: metric for metric in dataset.protocol.metrics}
        self._weighted = WeightedMetrics(dataset, list(categories.values()))
        sizes = self._labels(list(categories), "AP")
        self._included = dataset.included
        self._source = Reweighting(self._exact, sizes, dataset.settings.threads, self._rough)

    def figure(self, name: str, category: str | None = None) -> Statistic:
        """Give a metric of the protocol: of one category, or the mean over them."""
        metric, names = self._metrics[name], list(self._categories)
        row = 0 if category is None else 1 + names.index(category)
        column = row * len(self._metrics) + list(self._metrics).index(name)
        key = f"{self._part}/{name}" if self._part else name
        quantity = (Quantity.error if metric.kind == "pixels" else Quantity.share)(key, key)
        sizes = self._labels(names if category is None else [category], name)
        return Reweighted(quantity, self._source, column, sizes)

    def leverage(self, name: str, category: str | None = None) -> float:
        """Give how many times the average a label can weigh in a metric."""
        chosen = list(self._categories) if category is None else [category]
        counts = [count for own in chosen if (count := self._labels([own], name) @ self._included)]
        total = self._source.sizes @ self._included
        return float(total / (len(counts) * min(counts))) if counts else 1.0

    def _exact(self, weights: Ints) -> Floats:
        if len(weights) > 1 or not np.array_equal(weights[0], self._included):
            return _with_means(np.array([self._weighted.table(draw) for draw in weights]))
        # The figures of all images are summed as evaluate sums them, to be equal to the last bit.
        subsets = subset_weights(self._protocol, self._images)
        tallies = [tally_evidence(self._protocol, e, subsets) for e in self._categories.values()]
        table = metric_table(self._protocol, tallies)
        return np.append(defined_mean(table, axis=0), table)[None]

    def _rough(self, weights: Ints) -> Floats:
        return _with_means(self._weighted.rough_tables(weights))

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
