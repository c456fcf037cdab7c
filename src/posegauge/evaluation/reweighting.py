"""The metrics for many weightings of the images, from one matching."""

from __future__ import annotations

from collections.abc import Sequence

from posegauge._utils.arrays import Floats, Ints
from posegauge.dataset.dataset import Dataset
from posegauge.evaluation.metrics import Record, subset_weights, table_of, tool_figures
from posegauge.scoring.stacking import averages, stacked_outcomes


class Reweighting:
    """One model's records, by category."""

    def __init__(self, dataset: Dataset, records: Sequence[Record]) -> None:
        self._protocol, self._records = dataset.protocol, records
        self._subsets = subset_weights(dataset.protocol, dataset.images)
        self._stack, self._layers = stacked_outcomes([record.ranked for record in records])

    def table(self, weights: Ints) -> Floats:
        """(category, metric) if each image counts so many times; NaN where undefined."""
        protocol = self._protocol
        within = {name: members * weights for name, members in self._subsets.items()}
        by_subset = {
            name: averages(self._stack, self._layers, chosen, protocol.integration)
            for name, chosen in ((None, weights), *within.items())
        }
        figures = [tool_figures(protocol, r, weights) for r in self._records if protocol.tool]
        return table_of(protocol, by_subset, figures)
