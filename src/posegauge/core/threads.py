"""Running compiled loops, which release the GIL, on several threads.

A pool lives for one call only, so that a forked process never inherits dead threads.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np

from posegauge.core.arrays import Ints

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Less work than this, in keypoints, is done before another thread would have started.
_WORK_PER_THREAD = 200_000
# Rows enough to share out the work evenly.
_SAMPLES = 4000
# Past this, the loops wait for memory and more threads only add start-up time.
_MOST_BY_DEFAULT = 8


def default_threads() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_BY_DEFAULT)


def in_threads(
    function: Callable[[Item], Outcome], items: Sequence[Item], threads: int
) -> Generator[Outcome, None, None]:
    """``map`` on a thread pool. Leaving early cancels what has not started."""
    if threads == 1 or len(items) < 2:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(min(threads, len(items)))
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)


def in_slices(function: Callable[[int, int], None], work: Ints, threads: int) -> None:
    """Call ``function(start, stop)`` on slices of rows that hold about equal ``work``."""
    total = int(work.sum())
    pieces = min(threads, total // _WORK_PER_THREAD)
    if pieces < 2:
        function(0, len(work))
        return
    step = len(work) // _SAMPLES + 1
    done = np.cumsum(work[::step])
    cuts = step * np.searchsorted(done, np.arange(1, pieces) * (done[-1] / pieces))
    slices = list(pairwise([0, *cuts.tolist(), len(work)]))
    with ThreadPoolExecutor(pieces - 1) as pool:
        others = [pool.submit(function, *bounds) for bounds in slices[1:]]
        function(*slices[0])
        for other in others:
            other.result()


def alongside(first: Callable[[], Item], second: Callable[[], Outcome]) -> tuple[Item, Outcome]:
    """Run both at once. If both fail, the error is that of ``first``."""
    with ThreadPoolExecutor(1) as pool:
        background = pool.submit(first)
        try:
            outcome = second()
        except Exception:
            background.result()
            raise
        return background.result(), outcome
