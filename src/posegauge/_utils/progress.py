"""Stages report how far they are; whoever runs them decides whether to show it."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

listener: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("listener", default=None)
announcer: ContextVar[Callable[[str], None] | None] = ContextVar("announcer", default=None)


def track(items: Iterable[Item], stage: str, total: int) -> Iterator[Item]:
    tell = listener.get() or (lambda *_: None)
    tell(stage, 0, total)
    try:
        for done, item in enumerate(items, 1):
            yield item
            tell(stage, done, total)
    finally:
        # A kept traceback would otherwise keep a generator, and its threads, going.
        if isinstance(items, Generator):
            items.close()


def announce(text: str) -> None:
    """Say what was chosen on the user's behalf. Only the command line listens."""
    if (tell := announcer.get()) is not None:
        tell(text)
