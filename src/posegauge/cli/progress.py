"""The progress bar."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from posegauge._utils import progress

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
