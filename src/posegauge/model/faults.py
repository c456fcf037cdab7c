"""Collecting problems, so that all of them can be listed at once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from posegauge._utils.arrays import Ints
from posegauge._utils.text import counted
from posegauge.model.inputs import GroundTruth, Predictions, describe
from posegauge.model.problems import InputError, Problem, Severity

_EXAMPLES = 3


class Fault(NamedTuple):
    """Something that single records can have wrong."""

    code: str
    severity: Severity
    what: str
    remedy: str

    def at(self, instances: GroundTruth | Predictions, rows: Ints) -> list[Problem]:
        """One problem for all these rows of the source, or none if there are no rows."""
        if not len(rows):
            return []
        examples = tuple(describe(instances, row) for row in rows[:_EXAMPLES].tolist())
        noun = "annotation" if isinstance(instances, GroundTruth) else "prediction"
        where = f"{counted(len(rows), noun)}, first {examples[0]}" if len(rows) > 1 else examples[0]
        message = f"{instances.source}: {self.what} in {where}. {self.remedy}"
        return [Problem(self.code, message, self.severity, len(rows), examples)]


@contextmanager
def noting(problems: list[Problem]) -> Iterator[None]:
    """Note a refusal and carry on behind the block."""
    try:
        yield
    except InputError as error:
        problems += error.problems
