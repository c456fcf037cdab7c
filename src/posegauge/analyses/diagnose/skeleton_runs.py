"""The runs of predictions that share a skeleton, in scenes that stack many categories."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints


class SkeletonRun(NamedTuple):
    """It reaches from the prediction ``start`` to the next block's."""

    start: int
    sigmas: Floats
    mirror: Ints


def spans(blocks: Sequence[SkeletonRun], rows: Ints) -> Iterator[tuple[SkeletonRun, slice]]:
    """Each block that has some of these ascending rows, and where they stand among them."""
    starts = np.searchsorted(rows, [block.start for block in blocks]).tolist()
    for block, start, stop in zip(blocks, starts, [*starts[1:], len(rows)], strict=True):
        if start < stop:
            yield block, slice(start, stop)
