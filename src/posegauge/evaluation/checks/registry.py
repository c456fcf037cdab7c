"""A list of checks, filled by decorators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from posegauge.core.arrays import Ints
from posegauge.core.inputs import GroundTruth, Predictions
from posegauge.core.problems import Problem, Severity
from posegauge.evaluation.dataset import Dataset, Subject
from posegauge.evaluation.findings import Fault

# A flag for each instance of the category, or False for all of them.
RecordTest = Callable[[Subject, Dataset], Any]
# What was found, with its remedy, or None.
FileTest = Callable[[Dataset], str | None]


class Checks:
    def __init__(
        self,
        side: Callable[[Dataset], GroundTruth | Predictions],
        rows: Callable[[Subject], Ints],
    ) -> None:
        self._side, self._rows = side, rows
        self._checks: list[Callable[[Dataset], list[Problem]]] = []

    def records(
        self, code: str, severity: Severity, what: str, remedy: str
    ) -> Callable[[RecordTest], None]:
        fault = Fault(code, severity, what, remedy)

        def register(test: RecordTest) -> None:
            def check(dataset: Dataset) -> list[Problem]:
                rows = [self._rows(s)[np.flatnonzero(test(s, dataset))] for s in dataset.subjects]
                return fault.at(self._side(dataset), np.sort(np.concatenate(rows)))

            self._checks.append(check)

        return register

    def file(self, code: str, severity: Severity = "warning") -> Callable[[FileTest], None]:
        def register(test: FileTest) -> None:
            def check(dataset: Dataset) -> list[Problem]:
                found, source = test(dataset), self._side(dataset).source
                return [] if found is None else [Problem(code, f"{source}: {found}", severity)]

            self._checks.append(check)

        return register

    def run(self, dataset: Dataset) -> list[Problem]:
        # The values under test may be infinite or NaN.
        with np.errstate(all="ignore"):
            return [problem for check in self._checks for problem in check(dataset)]


def in_overfull_image(images: Ints, most: int) -> Any:
    """Flags the instances of images that hold more than ``most``; False if there are none."""
    counts = np.bincount(images)
    return counts.max(initial=0) > most and counts[images] > most
