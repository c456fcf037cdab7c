"""The queue: threads that hand each submission to a worker process."""

from __future__ import annotations

import json
import logging
import os
import pickle
import sqlite3
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from posegauge._utils.arrays import Row
from posegauge._utils.text import counted, printable, quoted
from posegauge._utils.version import VERSION
from posegauge.analyses.scoring.tool_notes import scoring_settings
from posegauge.dataset.preparation import prepare_truth
from posegauge.dataset.settings import resolve_options
from posegauge.model.problems import raise_errors
from posegauge.server.config import Config
from posegauge.server.scores import Basis, cause
from posegauge.server.store import Store
from posegauge.server.worker import OTHER_VERSION

Outcome = TypeVar("Outcome")
_log = logging.getLogger("posegauge.server")
# Stored with every score, so a key that is added here outdates them all.
_DECISIVE = {
    *("protocol", "keypoints", "sigmas", "area", "max_detections", "score", "thresholds"),
    *("area_ranges", "only_predicted_images", "ignore_unknown_images", "per_category"),
    *("cutoff", "cutoffs"),
}
_ATTEMPTS, _PAUSE_SECONDS = 3, 1.0
_FAILURES_NAMED = 5


def failure_notice(failures: list[Row]) -> str:
    """Say in one warning which submissions failed their rescore, and what to do."""
    lines = [
        f"warning [rescore-failed]: {counted(len(failures), 'submission')} cannot be scored any "
        "more, and left the leaderboard. If the fault is the server's, mend it and start with "
        "--rescore. If you have removed images from the ground truth, set "
        "ignore_unknown_images = true."
    ]
    lines += [
        f"{row['id']} of {quoted(row['team'])} ({row['file_name']}): {cause(row['error'])}."
        for row in failures[:_FAILURES_NAMED]
    ]
    if unnamed := failures[_FAILURES_NAMED:]:
        lines.append(f"And {len(unnamed):,} more.")
    # A line break in a submitter's file name must not start a line of the organizer's log.
    return "\n  ".join(map(printable, lines))


class Scorer:
    """Scores the queue. It reads the ground truth once, so a change of that needs a restart."""

    def __init__(self, config: Config, tell: Callable[[str], None]) -> None:
        settings = replace(resolve_options(config.options), threads=1, every_keypoint=True)
        self.truth = prepare_truth(config.ground_truth, settings)
        raise_errors(self.truth.problems)
        stated = {k: v for k, v in scoring_settings(self.truth).items() if k in _DECISIVE}
        # Where the sigmas came from is a path, which may change without changing a score.
        for category in stated["per_category"].values():
            del category["sigmas_from"]
        basis = Basis(VERSION, json.dumps(stated, sort_keys=True), self.truth.truth_hash())
        self.store = Store(config.data_dir, basis)
        self.scores, self._config, self._tell = self.store.scores, config, tell
        self._claiming = threading.Lock()
        self._rescoring: set[str] = set()
        self._job = pickle.dumps((self.truth, config))
        self._waiting, self._stopping = threading.Event(), threading.Event()
        self._running: set[subprocess.Popen[bytes]] = set()

    def start(self) -> None:
        for _ in range(self._config.workers):
            threading.Thread(target=self._work, daemon=True).start()

    def wake(self) -> None:
        self._waiting.set()

    def stop(self) -> None:
        """End the workers. Their submissions are queued again at the next start."""
        self._stopping.set()
        self.wake()
        for process in list(self._running):
            process.kill()

    def _work(self) -> None:
        """Score until stopped: new uploads first, as their teams are waiting, then rescores."""
        while not self._stopping.is_set():
            self._waiting.clear()
            if submission := self._persistently(self.store.claim):
                self._score(submission, partial(self.store.finish, submission["id"]))
            elif submission := self._persistently(self._claim_rescore):
                self._score(submission, partial(self._finish_rescore, submission))
            else:
                self._waiting.wait(_PAUSE_SECONDS)

    def _score(self, submission: Row, finish: Callable[[Row | None, str | None], None]) -> None:
        found = self._persistently(lambda: self._scored(submission)) or {}
        self._persistently(lambda: finish(found.get("metrics"), found.get("error")))

    def _claim_rescore(self) -> Row | None:
        with self._claiming:
            if submission := self.scores.next_due(self._rescoring):
                self._rescoring.add(submission["id"])
            return submission

    def _finish_rescore(self, submission: Row, metrics: Row | None, error: str | None) -> None:
        with self._claiming:
            self.scores.finish_rescore(submission["id"], metrics, error)
            self._rescoring.discard(submission["id"])
            if not self._rescoring and self.scores.next_due(()) is None:
                if failures := self.scores.failures():
                    self._tell(failure_notice(failures))
                self._tell(f"The rescore is finished, and the leaderboard shows {self._shown()}.")

    def _shown(self) -> str:
        if self.scores.ranking().basis == self.scores.basis:
            return "the new scores"
        return "the earlier ranking still, as no submission could be rescored"

    def _persistently(self, step: Callable[[], Outcome]) -> Outcome | None:
        """Repeat a step until it works: a full disk is no fault of the submission."""
        told = False
        while not self._stopping.is_set():
            try:
                return step()
            except (OSError, sqlite3.Error) as error:
                if not told:
                    _log.error("Scoring waits until this is mended: %s", error)
                told = True
                self._stopping.wait(_PAUSE_SECONDS)
        return None

    def _scored(self, submission: Row) -> Row:
        if not (path := self.store.uploads / submission["id"]).exists():
            return {"error": "The server has lost this file. Upload it again."}
        limit, job = (
            self._config.time_limit_seconds,
            self._job + pickle.dumps(submission["file_name"]),
        )
        # A worker may be killed from outside, through no fault of the file.
        for _ in range(_ATTEMPTS):
            with subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "posegauge.server.worker",
                    str(path),
                    self.scores.basis.posegauge_version,
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=self.store.folder,
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,
            ) as process:
                self._running.add(process)
                try:
                    output = process.communicate(job, timeout=limit)[0]
                except subprocess.TimeoutExpired:
                    process.kill()
                    return {
                        "error": f"Scoring took longer than the time limit of {limit:g} seconds. "
                        "Send fewer predictions per image, or tell the organizer."
                    }
                finally:
                    self._running.discard(process)
            if process.returncode == 0:
                return dict(json.loads(output))
            if process.returncode == OTHER_VERSION:
                raise OSError("another version of posegauge is installed now; restart the server")
            if self._stopping.wait(_PAUSE_SECONDS / 2):
                break
        return {"error": "Scoring failed, perhaps for lack of memory. Tell the organizer."}
