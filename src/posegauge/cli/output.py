"""Results go to standard output; warnings, errors and progress go to standard error."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from posegauge._utils import progress
from posegauge._utils.text import printable
from posegauge.model.problems import Problem

GATE_FAILED = 1
_QUIET_SECONDS = 1.0


class _Bar:
    """Appears once a command has run for a second, even in a stage that reports nothing."""

    shown: _Bar | None = None

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._display: Any = None
        self._state: dict[str, Any] = {"description": "Working", "completed": 0, "total": None}
        self._timer = threading.Timer(_QUIET_SECONDS, self._show)
        self._timer.daemon = True
        self._timer.start()

    def _show(self) -> None:
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn

        with self._lock:
            if not self._timer.finished.is_set():
                columns = (SpinnerColumn(), *Progress.get_default_columns())
                display = Progress(
                    *columns,
                    console=Console(stderr=True),
                    transient=True,
                    redirect_stdout=False,
                    redirect_stderr=False,
                )
                self._task = display.add_task(**self._state)
                display.start()
                self._display = display

    def update(self, stage: str, done: int, total: int) -> None:
        with self._lock:
            if done == total:
                stage, done = "Working", 0
            self._state = {"description": stage, "completed": done, "total": total}
            if self._display is not None:
                (self._display.update if done else self._display.reset)(self._task, **self._state)

    def close(self) -> None:
        with self._lock:
            self._timer.cancel()
            if self._display is not None:
                self._display.stop()
                self._display = None


@contextmanager
def progress_bar() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    bar = _Bar.shown = _Bar()
    token = progress.listener.set(bar.update)
    try:
        yield
    finally:
        end_progress()
        progress.listener.reset(token)


def end_progress() -> None:
    if _Bar.shown is not None:
        _Bar.shown.close()


def say(text: object = "", *, err: bool = False) -> None:
    end_progress()
    click.echo(str(text), err=err)


def print_json(document: Any) -> None:
    say(json.dumps(document, allow_nan=False))


def print_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        say(printable(problem), err=True)


def show(result: Any, as_json: bool) -> None:
    """The warnings come last, where a long result cannot push them out of sight."""
    if as_json:
        print_json(result.to_dict())
    else:
        say(result)
    print_problems(result.warnings)
