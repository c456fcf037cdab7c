"""Running compiled loops, which release the GIL, on several threads.

Threads live for one call only, so that a forked process never inherits dead ones. They come from
``_thread``, as Ctrl-C can leave a lock of ``concurrent.futures`` held, and on Python 3.14 one of
``threading`` too (CPython issue 148874); their workers then never end.
"""

from __future__ import annotations

import os
from _thread import start_new_thread
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from itertools import islice, pairwise
from queue import SimpleQueue
from typing import Generic, TypeVar

import numpy as np

from posegauge._utils.arrays import Ints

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
_background: ContextVar[_Background | None] = ContextVar("background", default=None)


def default_threads() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_BY_DEFAULT)


def in_threads(
    function: Callable[[Item], Outcome], items: Sequence[Item], threads: int
) -> Generator[Outcome, None, None]:
    """``map`` on threads, begun in order. Leaving early cancels what has not started."""
    if threads == 1 or len(items) < 2:
        yield from map(function, items)
        return
    waiting = deque(enumerate(items))
    finished: SimpleQueue[tuple[int, _Call[Outcome]]] = SimpleQueue()

    def work() -> None:
        for index, item in _taken(waiting):
            finished.put((index, _Call(partial(function, item)).run()))

    early: dict[int, _Call[Outcome]] = {}
    with _running([work] * min(threads, len(items)), waiting.clear):
        for index in range(len(items)):
            while index not in early:
                early.update([finished.get()])
            yield early.pop(index).result()


def in_turns(job: Callable[[], None], turns: int, threads: int) -> Generator[None, None, None]:
    """Run the job so many times, on this thread and others, and yield as each run ends.

    A thread that runs alongside counts as one of them, and joins in once its own work is done.
    """
    waiting = deque(range(turns))
    finished: SimpleQueue[_Call[None]] = SimpleQueue()

    def work(most: int = turns) -> None:
        for _ in islice(_taken(waiting), most):
            finished.put(_Call(job).run())

    others, background = threads - 1, _background.get()
    if others and background and background.will_run(work):
        others -= 1
    with _running([work] * others, waiting.clear):
        for _ in range(turns):
            if finished.empty():
                work(1)
            yield finished.get().result()


def in_slices(function: Callable[[int, int], None], work: Ints, threads: int) -> None:
    """Call ``function(start, stop)`` on slices of rows that hold about equal ``work``."""
    threads = min(threads, int(work.sum()) // _WORK_PER_THREAD)
    if threads < 2:
        function(0, len(work))
        return
    step, pieces = len(work) // _SAMPLES + 1, threads * _SLICES_PER_THREAD
    done = np.cumsum(work[::step])
    cuts = step * np.searchsorted(done, np.arange(1, pieces) * (done[-1] / pieces))
    waiting = deque(pairwise(sorted({0, *cuts.tolist(), len(work)})))

    def take_slices() -> None:
        for bounds in _taken(waiting):
            function(*bounds)

    others = [_Call(take_slices) for _ in range(threads - 1)]
    with _running([other.run for other in others], waiting.clear):
        take_slices()
    for other in others:
        other.result()


def alongside(first: Callable[[], Item], second: Callable[[], Outcome]) -> tuple[Item, Outcome]:
    """Run both at once. If both fail, the error is that of ``first``."""
    behind, ahead = _Call(first), _Call(second)
    background = _Background()
    with _running([partial(background.run, behind.run)]):
        before = _background.set(background)
        ahead.run()
        _background.reset(before)
    if isinstance(ahead.error, KeyboardInterrupt):
        raise ahead.error
    return behind.result(), ahead.result()


class _Call(Generic[Outcome]):
    """Keeps what a call returns or raises, for another thread to collect."""

    def __init__(self, function: Callable[[], Outcome]) -> None:
        self._function = function
        self.error: BaseException | None = None

    def run(self) -> _Call[Outcome]:
        try:
            self._outcome = self._function()
        except BaseException as error:
            self.error = error
        return self

    def result(self) -> Outcome:
        if self.error is not None:
            raise self.error
        return self._outcome


class _Background:
    """A thread's own job, and then those that it was given meanwhile."""

    def __init__(self) -> None:
        self._later: deque[Callable[[], None]] = deque()
        self._busy = True

    def run(self, job: Callable[[], object]) -> None:
        job()
        self._busy = False
        for later in _taken(self._later):
            later()

    def will_run(self, job: Callable[[], None]) -> bool:
        """Queue a job, and tell whether this thread is sure to get to it.

        If not, it may still: the job must be fit to run on one thread more.
        """
        self._later.append(job)
        return self._busy


class _Thread:
    """Starts at once, and never keeps Python from exiting."""

    def __init__(self, job: Callable[[], object]) -> None:
        self._began: SimpleQueue[bool] = SimpleQueue()
        self._ended: SimpleQueue[bool] = SimpleQueue()
        start_new_thread(self._run, (job,))
        self._began.get()  # Hands it the GIL.

    def _run(self, job: Callable[[], object]) -> None:
        self._began.put(True)
        try:
            job()
        finally:
            self._ended.put(True)

    def join(self) -> None:
        self._ended.put(self._ended.get())  # Put back for the next thread that waits.


@contextmanager
def _running(
    jobs: Sequence[Callable[[], object]], cancel: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """A thread for each job. On leaving, they are told to end and are waited for."""
    started = []
    try:
        for job in jobs:
            started.append(_Thread(job))
        yield
    finally:
        cancel()
        for thread in started:
            thread.join()


def _taken(waiting: deque[Item]) -> Iterator[Item]:
    with suppress(IndexError):
        while True:
            yield waiting.popleft()
