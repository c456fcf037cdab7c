"""Running compiled loops, which release the GIL, on several threads.

A pool lives for one call only, so that a forked process never inherits dead threads.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from itertools import count, pairwise
from queue import SimpleQueue
from typing import Any, TypeVar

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
# Cores are not equally fast, so each thread takes several slices as it gets to them.
_SLICES_PER_THREAD = 4
_background: ContextVar[tuple[Future[Any], ...]] = ContextVar("background", default=())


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
    busy, started = _background.get(), count(1)

    def begin() -> None:
        # The last thread leaves its core to what runs alongside, until that is done.
        if next(started) == threads:
            wait(busy)

    pool = ThreadPoolExecutor(min(threads, len(items)), initializer=begin)
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)


def in_slices(function: Callable[[int, int], None], work: Ints, threads: int) -> None:
    """Call ``function(start, stop)`` on slices of rows that hold about equal ``work``."""
    threads = min(threads, int(work.sum()) // _WORK_PER_THREAD)
    if threads < 2:
        function(0, len(work))
        return
    step, pieces = len(work) // _SAMPLES + 1, threads * _SLICES_PER_THREAD
    done = np.cumsum(work[::step])
    cuts = step * np.searchsorted(done, np.arange(1, pieces) * (done[-1] / pieces))
    slices: SimpleQueue[tuple[int, int] | None] = SimpleQueue()
    for bounds in (*pairwise(sorted({0, *cuts.tolist(), len(work)})), *[None] * threads):
        slices.put(bounds)

    def take_slices() -> None:
        for bounds in iter(slices.get, None):
            function(*bounds)

    with ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(take_slices) for _ in range(threads - 1)]
        take_slices()
        for other in others:
            other.result()


def alongside(first: Callable[[], Item], second: Callable[[], Outcome]) -> tuple[Item, Outcome]:
    """Run both at once. If both fail, the error is that of ``first``."""
    with ThreadPoolExecutor(1) as pool:
        background = pool.submit(first)
        before = _background.set((background,))
        try:
            outcome = second()
        except Exception:
            background.result()
            raise
        finally:
            _background.reset(before)
        return background.result(), outcome
