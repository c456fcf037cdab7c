"""The runs of predictions that share a skeleton, in scenes that stack many categories."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints


class SkeletonRun(NamedTuple):
    """The predictions of one skeleton, from the row ``start`` to that of the next run."""

    start: int
    sigmas: Floats
    mirror: Ints


def spans(runs: Sequence[SkeletonRun], rows: Ints) -> Iterator[tuple[SkeletonRun, slice]]:
    """Give each run that has some of these ascending rows, and where they stand among them."""
    starts = np.searchsorted(rows, [run.start for run in runs]).tolist()
    for run, start, stop in zip(runs, starts, [*starts[1:], len(rows)], strict=True):
        if start < stop:
            yield run, slice(start, stop)
