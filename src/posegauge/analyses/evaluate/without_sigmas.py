"""What ``evaluate`` gives for a skeleton without sigmas."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NoReturn

from posegauge._utils.arrays import Row
from posegauge.analyses.distances.api import measure_distances
from posegauge.analyses.result import Result
from posegauge.analyses.scoring.result import Evaluation
from posegauge.dataset.dataset import Dataset, sigma_warnings
from posegauge.dataset.slicing import Slices
from posegauge.dataset.stating import stated_settings
from posegauge.model.problems import InputError, Scope, declared
from posegauge.output.blocks import Block


class PixelEvaluation(Evaluation):
    """An evaluation of the errors in pixels. AP is undefined, and what needs OKS is refused."""

    def __init__(self, dataset: Dataset, slices: Slices | None, group_by: str | None) -> None:
        self._distances = distances = measure_distances(dataset, slices=slices, group_by=group_by)
        labels = declared(dataset.problems, Scope.LABELS)
        warnings = [*sigma_warnings(dataset), *distances.warnings, *labels]
        Result.__init__(self, [dataset], stated_settings(dataset) | distances.settings, warnings)
        self._protocol = dataset.protocol
        undefined = dict.fromkeys(metric.name for metric in dataset.protocol.metrics)
        self.metrics = distances.metrics | undefined
        self.per_category = {name: row | undefined for name, row in distances.per_category.items()}
        self.parts, self.slices = {}, distances.slices

    def precision_recall(self, *, area: str = "all", category: str | None = None) -> list[Row]:
        self._refuse()

    def sigma_sweep(self, *, scales: Iterable[float] = ()) -> list[Row]:
        self._refuse()

    @cached_property
    def matchings(self) -> NoReturn:
        self._refuse()

    def to_dict(self) -> dict[str, Any]:
        per_category = {name: {"metrics": row} for name, row in self.per_category.items()}
        return self._distances.to_dict() | self._document(
            metrics=self.metrics, per_category=per_category
        )

    def blocks(self) -> list[Block]:
        return self._distances.blocks()

    def next_step(self) -> str:
        return self._distances.next_step()

    def records(self) -> list[Row]:
        return self._distances.records()

    def _refuse(self) -> NoReturn:
        raise InputError(*(p for p in self.dataset.problems if p.code == "sigmas-missing"))
