"""The submissions, from upload to first score."""

from __future__ import annotations

import hashlib
import os
import secrets
import sqlite3
import time
from pathlib import Path
from typing import IO

from posegauge._utils.arrays import Row
from posegauge.server.database import LONGEST_NAME, Database, storable
from posegauge.server.scores import ON_BASIS, Basis, Scores
from posegauge.server.teams import Teams

DAY = 86_400
_FAILED_KEPT, _REPEAT_SECONDS, _BLOCK = 3, 600, 2**20
# What fails costs no quota, whether at once or in a rescore.
_COUNTS = f"""status != 'failed'
    AND id NOT IN (SELECT submission FROM failed_rescores WHERE {ON_BASIS})"""


class QuotaError(Exception):
    """``undecided`` submissions are still to be scored, and free their place if they fail."""

    def __init__(self, undecided: int) -> None:
        self.undecided = undecided


class Store:
    """The data folder: uploads, teams and scores. ``basis`` is what the server scores on."""

    def __init__(self, folder: Path, basis: Basis) -> None:
        self.folder, self.uploads, self.aside = folder, folder / "submissions", folder / "set-aside"
        self.database = Database(folder)
        self.teams, self.scores = Teams(self.database), Scores(self.database, basis)
        self.uploads.mkdir(exist_ok=True)

    def used_today(self, team: str, status: str | None = None) -> int:
        with self.database.transaction() as connection:
            return self._used(connection, team, time.time(), status)

    def accept(
        self, team: str, file_name: str, upload: IO[bytes], quota: int, *, once: bool
    ) -> str | None:
        """Store an upload and give its id. The file comes first, so that no row lacks one.

        With ``once``, a file that the team has just sent is not stored again, and gives None.
        """
        submission, digest, accepted = secrets.token_hex(8), hashlib.sha256(), None
        try:
            with (self.uploads / submission).open("xb") as file:
                while block := upload.read(_BLOCK):
                    file.write(block)
                    digest.update(block)
                file.flush()
                os.fsync(file.fileno())
            _sync_folder(self.uploads)
            with self.database.transaction(writing=True) as connection:
                if once and self._sent_lately(connection, team, digest.hexdigest()):
                    return None
                now = time.time()
                if (used := self._used(connection, team, now)) >= quota:
                    raise QuotaError(used - self._used(connection, team, now, "done"))
                connection.execute(
                    "INSERT INTO submissions VALUES (?, ?, ?, ?, 'queued', NULL, ?)",
                    (
                        submission,
                        team,
                        storable(file_name)[:LONGEST_NAME],
                        now,
                        digest.hexdigest(),
                    ),
                )
            accepted = submission
            return submission
        finally:
            if accepted is None:
                (self.uploads / submission).unlink(missing_ok=True)

    def recover(self) -> int:
        """Undo what a killed server left half done; returns how many files were set aside."""
        self.database.write("UPDATE submissions SET status = 'queued' WHERE status = 'running'")
        known = {row["id"] for row in self.database.read("SELECT id FROM submissions")}
        # Not deleted: after a restore from an older backup, they are all there is.
        strays = [path for path in self.uploads.iterdir() if path.name not in known]
        for path in strays:
            self.aside.mkdir(exist_ok=True)
            path.replace(self.aside / path.name)
        return len(strays)

    def claim(self) -> Row | None:
        with self.database.transaction(writing=True) as connection:
            row = connection.execute(
                """SELECT id, team, file_name FROM submissions WHERE status = 'queued'
                ORDER BY received LIMIT 1"""
            ).fetchone()
            if row:
                connection.execute(
                    "UPDATE submissions SET status = 'running' WHERE id = ?", (row["id"],)
                )
        return dict(row) if row else None

    def finish(self, submission: str, metrics: Row | None, error: str | None) -> None:
        with self.database.transaction(writing=True) as connection:
            connection.execute(
                "UPDATE submissions SET status = ?, error = ? WHERE id = ?",
                ("failed" if metrics is None else "done", error, submission),
            )
            if metrics is not None:
                self.scores.add(connection, submission, metrics)
            # A failed file costs no quota, so it must not cost ever more space either. A team's
            # latest are kept, in case the fault was the organizer's.
            dropped = connection.execute(
                f"""SELECT id FROM submissions WHERE status = 'failed'
                AND team = (SELECT team FROM submissions WHERE id = ?)
                ORDER BY received DESC LIMIT -1 OFFSET {_FAILED_KEPT}""",
                (submission,),
            ).fetchall()
        for row in dropped:
            (self.uploads / row["id"]).unlink(missing_ok=True)

    def retry_failed(self, quota: int) -> tuple[int, int]:
        """Queue the failed files that were kept, the latest first, within their day's quota.

        Gives how many are queued, and how many the quota left out.
        """
        query = """SELECT id, team, received FROM submissions WHERE status = 'failed'
            ORDER BY received DESC"""
        kept = [row for row in self.database.read(query) if (self.uploads / row["id"]).exists()]
        queued, queue = 0, "UPDATE submissions SET status = 'queued', error = NULL WHERE id = ?"
        with self.database.transaction(writing=True) as connection:
            for row in kept:
                if self._used(connection, row["team"], row["received"]) < quota:
                    queued += connection.execute(queue, (row["id"],)).rowcount
        return queued, len(kept) - queued

    def _used(
        self, connection: sqlite3.Connection, team: str, moment: float, status: str | None = None
    ) -> int:
        """Count what the team has used of the quota of that moment's day."""
        query = f"""SELECT count(*) FROM submissions WHERE team = ? AND received >= ?
            AND received < ? AND status = coalesce(?, status) AND {_COUNTS}"""
        start = moment // DAY * DAY
        values = (team, start, start + DAY, status, *self.scores.basis)
        return int(connection.execute(query, values).fetchone()[0])

    def _sent_lately(self, connection: sqlite3.Connection, team: str, content_hash: str) -> bool:
        query = f"""SELECT id FROM submissions WHERE team = ? AND content_hash = ? AND received > ?
            AND {_COUNTS}"""
        values = (team, content_hash, time.time() - _REPEAT_SECONDS, *self.scores.basis)
        return connection.execute(query, values).fetchone() is not None


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
