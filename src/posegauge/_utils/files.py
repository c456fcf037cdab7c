"""Writing files whole or not at all."""

from __future__ import annotations

import os
import signal
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


def write_whole(path: PathLike, content: bytes) -> None:
    """Write a file whole or not at all.

    A file keeps its mode, a link keeps leading to it, and a pipe or device is written into.
    """
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _replace(target: Path, content: bytes) -> None:
    """Write to a temporary neighbour, flush it to disk, and rename it into place."""
    temporary = target.parent / f".{os.urandom(8).hex()}.part"
    with _exiting_on_termination():
        try:
            with temporary.open("xb") as file:
                if target.exists():
                    os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def _exiting_on_termination() -> Iterator[None]:
    """Make SIGTERM run the clean-up in this block.

    By default SIGTERM ends Python without running any ``finally``.
    """
    by_default = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if not by_default or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
