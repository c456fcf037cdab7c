"""Starting the server."""

from __future__ import annotations

import socket
import sqlite3
from collections.abc import Callable
from contextlib import closing

import uvicorn

from posegauge._utils.text import counted
from posegauge.model.problems import refusal
from posegauge.server.app import Site, create_app
from posegauge.server.config import Config
from posegauge.server.database import refusing_if_unusable
from posegauge.server.scorer import Scorer, failure_notice
from posegauge.server.store import Store


def serve(config: Config, host: str, port: int, rescore: bool, tell: Callable[[str], None]) -> None:
    scorer = Scorer(config, tell)
    store = scorer.store
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with _sole_use(config), socket.create_server((host, port), family=family) as listener:
        for problem in scorer.truth.problems:
            tell(str(problem))
        with refusing_if_unusable(config.data_dir):
            if strays := store.recover():
                tell(f"Moved {counted(strays, 'file')} without a submission to {store.aside}.")
            _resume(config, store, rescore, tell)
        address = f"[{host}]" if ":" in host else host
        tell(f"Serving {config.name} at http://{address}:{listener.getsockname()[1]}")
        settings = uvicorn.Config(
            create_app(Site(config, scorer)),
            log_level="warning",
            timeout_graceful_shutdown=5,
        )
        uvicorn.Server(settings).run([listener])


def _resume(config: Config, store: Store, retry: bool, tell: Callable[[str], None]) -> None:
    scores = store.scores
    scores.resume(retry)
    if retry:
        queued, over = store.retry_failed(config.submissions_per_day)
        left_out = (
            f" Left out, as their team's quota for that day is used: {over:,}." if over else ""
        )
        tell(f"Trying {counted(queued, 'failed submission')} again.{left_out}")
    if due := scores.ranking().due:
        tell(
            f"Rescoring {counted(due, 'submission')}, since the ground truth, the settings or "
            "posegauge's version has changed. The last whole ranking stays on show until then."
        )
    elif failures := scores.failures():
        tell(failure_notice(failures))


def _sole_use(config: Config) -> closing[sqlite3.Connection]:
    """Lock the data folder. SQLite's lock works on every platform, and ends with its process."""
    lock = sqlite3.connect(config.data_dir / "lock", timeout=2, isolation_level=None)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        raise refusal(
            "data-unusable", f"Another server is using {config.data_dir}. Stop it first."
        ) from None
    return closing(lock)
