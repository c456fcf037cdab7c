"""A list of checks, filled by decorators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from posegauge._utils.arrays import Ints
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.model.faults import Fault
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import Problem, Scope, Severity, scoped

# A flag for each instance of the category, or False for all of them.
RecordTest = Callable[[JoinedCategory, Dataset], Any]
# What was found, with its remedy, or None.
FileTest = Callable[[Dataset], str | None]


class Checks:
    """Most checks know only pixels. Those that hold for 3D points too say so with ``in_3d``."""

    def __init__(
        self,
        side: Callable[[Dataset], GroundTruth | Predictions],
        rows: Callable[[JoinedCategory], Ints],
    ) -> None:
        self._side, self._rows = side, rows
        self._checks: list[tuple[Callable[[Dataset], list[Problem]], bool]] = []

    def records(
        self,
        code: str,
        scope: Scope,
        severity: Severity,
        what: str,
        remedy: str,
        *,
        in_3d: bool = False,
    ) -> Callable[[RecordTest], None]:
        fault = Fault(code, severity, what, remedy)

        def register(test: RecordTest) -> None:
            def check(dataset: Dataset) -> list[Problem]:
                flags = ((category, test(category, dataset)) for category in dataset.categories)
                rows = [self._rows(c)[np.flatnonzero(own)] for c, own in flags if own is not False]
                if not rows:
                    return []
                return scoped(fault.at(self._side(dataset), np.sort(np.concatenate(rows))), scope)

            self._checks.append((check, in_3d))

        return register

    def file(
        self, code: str, scope: Scope, severity: Severity = "warning", *, in_3d: bool = False
    ) -> Callable[[FileTest], None]:
        def register(test: FileTest) -> None:
            def check(dataset: Dataset) -> list[Problem]:
                found, source = test(dataset), self._side(dataset).source
                problems = [] if found is None else [Problem(code, f"{source}: {found}", severity)]
                return scoped(problems, scope)

            self._checks.append((check, in_3d))

        return register

    def run(self, dataset: Dataset) -> list[Problem]:
        # The values under test may be infinite or NaN.
        with np.errstate(all="ignore"):
            checks = (check for check, in_3d in self._checks if in_3d or dataset.dimensions == 2)
            return [problem for check in checks for problem in check(dataset)]


def in_overfull_image(images: Ints, most: int) -> Any:
    """Flags the instances of images that hold more than ``most``; False if there are none."""
    counts = np.bincount(images)
    return counts.max(initial=0) > most and counts[images] > most
