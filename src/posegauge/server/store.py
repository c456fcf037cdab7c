"""Teams' tokens, and their submissions from upload to first score."""

from __future__ import annotations

import hashlib
import os
import secrets
import sqlite3
import time
import unicodedata
from pathlib import Path
from typing import IO

from posegauge._utils.arrays import Row
from posegauge.model.arguments import invalid
from posegauge.server.database import Database
from posegauge.server.scores import Scores

DAY = 86_400
_LONGEST_NAME, _FAILED_KEPT, _REPEAT_SECONDS, _BLOCK = 200, 3, 600, 2**20


class QuotaError(Exception):
    """``undecided`` submissions are still to be scored, and free their place if they fail."""

    def __init__(self, undecided: int) -> None:
        self.undecided = undecided


def _hashed(token: str) -> str:
    """Tokens are long and random, so a fast hash is as safe as a slow one."""
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()


def _storable(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).encode(errors="replace").decode()


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self.uploads, self.aside = folder, folder / "submissions", folder / "set-aside"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.uploads.mkdir(exist_ok=True)
        self.database = Database(folder)

    def new_token(self, team: str) -> str:
        if not 0 < len(_storable(team)) <= _LONGEST_NAME:
            raise invalid("The team's name", team, f"1 to {_LONGEST_NAME} characters")
        token = secrets.token_hex(24)
        self.database.write(
            "INSERT INTO tokens VALUES (?, ?, ?, NULL)",
            _hashed(token),
            _storable(team),
            time.time(),
        )
        return token

    def teams(self) -> list[str]:
        return [row["team"] for row in self.database.read("SELECT DISTINCT team FROM tokens")]

    def revoke(self, team: str) -> int:
        return self.database.write(
            "UPDATE tokens SET revoked = ? WHERE team = ? AND revoked IS NULL",
            time.time(),
            _storable(team),
        )

    def team_of(self, token: str) -> str | None:
        rows = self.database.read(
            "SELECT team FROM tokens WHERE hash = ? AND revoked IS NULL", _hashed(token)
        )
        return rows[0]["team"] if rows else None

    def used_today(self, team: str, status: str | None = None) -> int:
        with self.database.transaction() as connection:
            return _used(connection, team, time.time(), status)

    def accept(
        self, team: str, file_name: str, upload: IO[bytes], quota: int, *, once: bool
    ) -> str:
        """The file is on disk before its row, so that a row never lacks its file.

        With ``once``, a file that the team has just sent stands for that submission.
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
                if once and (copy := _recent_copy(connection, team, digest.hexdigest())):
                    return copy
                now = time.time()
                if (used := _used(connection, team, now)) >= quota:
                    raise QuotaError(used - _used(connection, team, now, "done"))
                connection.execute(
                    "INSERT INTO submissions VALUES (?, ?, ?, ?, 'queued', NULL, ?)",
                    (
                        submission,
                        team,
                        _storable(file_name)[:_LONGEST_NAME],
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

    def finish(
        self, submission: str, scores: Scores, metrics: Row | None, error: str | None
    ) -> None:
        with self.database.transaction(writing=True) as connection:
            connection.execute(
                "UPDATE submissions SET status = ?, error = ? WHERE id = ?",
                ("failed" if metrics is None else "done", error, submission),
            )
            if metrics is not None:
                scores.add(connection, submission, metrics)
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
                if _used(connection, row["team"], row["received"]) < quota:
                    queued += connection.execute(queue, (row["id"],)).rowcount
        return queued, len(kept) - queued


def _used(
    connection: sqlite3.Connection, team: str, moment: float, status: str | None = None
) -> int:
    """Of the quota of that moment's day."""
    query = """SELECT count(*) FROM submissions WHERE team = ? AND received >= ? AND received < ?
        AND status != 'failed' AND status = coalesce(?, status)"""
    start = moment // DAY * DAY
    return int(connection.execute(query, (team, start, start + DAY, status)).fetchone()[0])


def _recent_copy(connection: sqlite3.Connection, team: str, content_hash: str) -> str | None:
    query = """SELECT id FROM submissions WHERE team = ? AND content_hash = ? AND received > ?
        AND status != 'failed'"""
    row = connection.execute(query, (team, content_hash, time.time() - _REPEAT_SECONDS)).fetchone()
    return str(row["id"]) if row else None


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
