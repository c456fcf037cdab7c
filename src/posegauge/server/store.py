"""The server's data: an SQLite database, and a folder with the uploaded files."""

from __future__ import annotations

import hashlib
import json
import os
import secrets
import shutil
import sqlite3
import time
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from posegauge._utils.arrays import Row
from posegauge.model.arguments import invalid
from posegauge.model.problems import refusal

DAY = 86_400
_LONGEST_NAME, _FAILED_KEPT = 200, 3
# Entry n takes the schema from version n to n + 1. Released entries never change.
_MIGRATIONS = (
    """
    CREATE TABLE tokens (
        hash TEXT PRIMARY KEY, team TEXT NOT NULL, created REAL NOT NULL, revoked REAL);
    CREATE TABLE submissions (
        id TEXT PRIMARY KEY, team TEXT NOT NULL, file_name TEXT NOT NULL, received REAL NOT NULL,
        status TEXT NOT NULL, error TEXT);
    CREATE INDEX by_team ON submissions (team, received);
    CREATE INDEX by_status ON submissions (status, received);
    CREATE TABLE scores (
        submission TEXT NOT NULL REFERENCES submissions, posegauge_version TEXT NOT NULL,
        settings TEXT NOT NULL, ground_truth_hash TEXT NOT NULL, scored REAL NOT NULL,
        ap REAL, metrics TEXT NOT NULL,
        PRIMARY KEY (submission, posegauge_version, settings, ground_truth_hash))
    """,
)
_ON_BASIS = "posegauge_version = ? AND settings = ? AND ground_truth_hash = ?"
_NEVER_SCORED = "status = 'failed' AND id NOT IN (SELECT submission FROM scores)"
_OUTDATED = f"""
    id IN (SELECT submission FROM scores)
    AND id NOT IN (SELECT submission FROM scores WHERE {_ON_BASIS})"""


class Basis(NamedTuple):
    """What a score depends on. Scores on different bases are never listed together."""

    posegauge_version: str
    settings: str
    ground_truth_hash: str


class QuotaError(Exception):
    pass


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
        try:
            self._migrate()
        except sqlite3.Error as error:
            raise refusal(
                "data-unusable", f"{folder}: the database cannot be used: {error}."
            ) from None

    def _migrate(self) -> None:
        with self._writing() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > len(_MIGRATIONS):
                raise refusal(
                    "data-unusable",
                    f"{self.folder} has schema version {version}, from a newer posegauge. Upgrade.",
                )
            for number, script in enumerate(_MIGRATIONS[version:], version + 1):
                for statement in script.split(";"):
                    database.execute(statement)
                database.execute(f"PRAGMA user_version = {number}")

    def _connect(self) -> closing[sqlite3.Connection]:
        # The rollback journal, not WAL: reading then needs no free space on the disk.
        database = sqlite3.connect(
            self.folder / "posegauge.sqlite3", timeout=30, isolation_level=None
        )
        database.row_factory = sqlite3.Row
        database.execute("PRAGMA synchronous = EXTRA")
        return closing(database)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._connect() as database:
            database.execute("BEGIN IMMEDIATE")
            yield database
            database.execute("COMMIT")

    def _read(self, query: str, *values: Any) -> list[Row]:
        with self._connect() as database:
            return [dict(row) for row in database.execute(query, values)]

    def _write(self, statement: str, *values: Any) -> int:
        with self._writing() as database:
            return database.execute(statement, values).rowcount

    def new_token(self, team: str) -> str:
        if not 0 < len(_storable(team)) <= _LONGEST_NAME:
            raise invalid("The team's name", team, f"1 to {_LONGEST_NAME} characters")
        token = secrets.token_hex(24)
        self._write(
            "INSERT INTO tokens VALUES (?, ?, ?, NULL)",
            _hashed(token),
            _storable(team),
            time.time(),
        )
        return token

    def revoke(self, team: str) -> int:
        return self._write(
            "UPDATE tokens SET revoked = ? WHERE team = ? AND revoked IS NULL",
            time.time(),
            _storable(team),
        )

    def team_of(self, token: str) -> str | None:
        rows = self._read(
            "SELECT team FROM tokens WHERE hash = ? AND revoked IS NULL", _hashed(token)
        )
        return rows[0]["team"] if rows else None

    def used_today(self, team: str) -> int:
        with self._connect() as database:
            return _used_today(database, team)

    def accept(self, team: str, file_name: str, upload: IO[bytes], quota: int) -> str:
        """The file is on disk before its row, so that a row never lacks its file."""
        submission = secrets.token_hex(8)
        try:
            with (self.uploads / submission).open("xb") as file:
                shutil.copyfileobj(upload, file)
                file.flush()
                os.fsync(file.fileno())
            _sync_folder(self.uploads)
            with self._writing() as database:
                if _used_today(database, team) >= quota:
                    raise QuotaError
                values = (submission, team, _storable(file_name)[:_LONGEST_NAME], time.time())
                database.execute(
                    "INSERT INTO submissions VALUES (?, ?, ?, ?, 'queued', NULL)", values
                )
        except Exception:
            (self.uploads / submission).unlink(missing_ok=True)
            raise
        return submission

    def recover(self) -> int:
        """Undo what a killed server left half done; returns how many files were set aside."""
        self._write("UPDATE submissions SET status = 'queued' WHERE status = 'running'")
        known = {row["id"] for row in self._read("SELECT id FROM submissions")}
        # Not deleted: after a restore from an older backup, they are all there is.
        strays = [path for path in self.uploads.iterdir() if path.name not in known]
        for path in strays:
            self.aside.mkdir(exist_ok=True)
            path.replace(self.aside / path.name)
        return len(strays)

    def claim(self) -> str | None:
        with self._writing() as database:
            row = database.execute(
                "SELECT id FROM submissions WHERE status = 'queued' ORDER BY received LIMIT 1"
            ).fetchone()
            if row:
                database.execute(
                    "UPDATE submissions SET status = 'running' WHERE id = ?", (row["id"],)
                )
        return str(row["id"]) if row else None

    def finish(self, submission: str, basis: Basis, metrics: Row | None, error: str | None) -> None:
        with self._writing() as database:
            status = "failed" if metrics is None else "done"
            database.execute(
                "UPDATE submissions SET status = ?, error = ? WHERE id = ?",
                (status, error, submission),
            )
            if metrics is not None:
                values = (submission, *basis, time.time(), metrics["AP"], json.dumps(metrics))
                database.execute(
                    "INSERT OR IGNORE INTO scores VALUES (?, ?, ?, ?, ?, ?, ?)", values
                )
            # A failed file costs no quota, so it must not cost ever more space either. A team's
            # latest are kept, in case the fault was the organizer's.
            dropped = database.execute(
                f"""SELECT id FROM submissions WHERE {_NEVER_SCORED}
                AND team = (SELECT team FROM submissions WHERE id = ?)
                ORDER BY received DESC LIMIT -1 OFFSET {_FAILED_KEPT}""",
                (submission,),
            ).fetchall()
        for row in dropped:
            (self.uploads / row["id"]).unlink(missing_ok=True)

    def outdated(self, basis: Basis) -> int:
        """How many submissions have scores, but none on this basis, and await no new one."""
        query = f"""SELECT count(*) AS n FROM submissions
            WHERE status IN ('done', 'failed') AND {_OUTDATED}"""
        return int(self._read(query, *basis)[0]["n"])

    def queue_again(self, basis: Basis) -> int:
        """The outdated submissions, and the failed ones whose files were kept."""
        queue = "UPDATE submissions SET status = 'queued', error = NULL WHERE"
        failed = [
            row["id"] for row in self._read(f"SELECT id FROM submissions WHERE {_NEVER_SCORED}")
        ]
        kept = [submission for submission in failed if (self.uploads / submission).exists()]
        retried = sum(self._write(f"{queue} id = ?", submission) for submission in kept)
        return retried + self._write(f"{queue} {_OUTDATED}", *basis)

    def submissions(self, team: str, basis: Basis, only: str | None = None) -> list[Row]:
        """A team's own, the newest first; only a score on this basis is given."""
        rows = self._read(
            f"""SELECT id, file_name, received, status, error, metrics FROM submissions
            LEFT JOIN scores ON submission = id AND {_ON_BASIS}
            WHERE team = ? AND id = coalesce(?, id) ORDER BY received DESC""",
            *(*basis, team, only),
        )
        for row in rows:
            row["outdated"] = row["status"] == "done" and row["metrics"] is None
            if row["metrics"] is not None:
                row.update(status="done", error=None, metrics=json.loads(row["metrics"]))
        return rows

    def leaderboard(self, basis: Basis) -> list[Row]:
        """Each team's best by AP; of equals, the earlier."""
        rows = self._read(
            f"""SELECT team, received, metrics FROM (
                SELECT *, row_number() OVER (PARTITION BY team ORDER BY ap DESC, received) AS place
                FROM submissions JOIN scores ON submission = id AND {_ON_BASIS})
            WHERE place = 1 ORDER BY ap DESC, received""",
            *basis,
        )
        return [{**row, "metrics": json.loads(row["metrics"])} for row in rows]


def _used_today(database: sqlite3.Connection, team: str) -> int:
    query = """SELECT count(*) FROM submissions WHERE team = ? AND received >= ?
        AND (status != 'failed' OR id IN (SELECT submission FROM scores))"""
    return int(database.execute(query, (team, time.time() // DAY * DAY)).fetchone()[0])


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
