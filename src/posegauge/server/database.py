"""The SQLite database: its schema, and how it is opened."""

from __future__ import annotations

import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from posegauge._utils.arrays import Row
from posegauge.model.problems import refusal

LONGEST_NAME = 200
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
    # From here on, a submission that has been scored once keeps the status "done".
    """
    ALTER TABLE submissions ADD COLUMN content_hash TEXT;
    UPDATE submissions SET status = 'done', error = NULL
        WHERE id IN (SELECT submission FROM scores);
    CREATE TABLE failed_rescores (
        submission TEXT NOT NULL REFERENCES submissions, posegauge_version TEXT NOT NULL,
        settings TEXT NOT NULL, ground_truth_hash TEXT NOT NULL, error TEXT NOT NULL,
        PRIMARY KEY (submission, posegauge_version, settings, ground_truth_hash));
    CREATE TABLE last_whole_ranking (
        posegauge_version TEXT NOT NULL, settings TEXT NOT NULL, ground_truth_hash TEXT NOT NULL);
    INSERT INTO last_whole_ranking SELECT posegauge_version, settings, ground_truth_hash FROM scores
        GROUP BY 1, 2, 3 ORDER BY count(*) DESC, max(scored) DESC LIMIT 1
    """,
)


def storable(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).encode(errors="replace").decode()


@contextmanager
def refusing_if_unusable(folder: Path) -> Iterator[None]:
    """Turn the database's errors, such as a full disk, into a message for the organizer."""
    try:
        yield
    except sqlite3.Error as error:
        raise refusal("data-unusable", f"{folder}: the database cannot be used: {error}.") from None


class Database:
    """A connection for each transaction, so that any thread may use it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with refusing_if_unusable(folder):
            self._migrate()

    @contextmanager
    def transaction(self, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
        # The rollback journal, not WAL: reading then needs no free space on the disk.
        path = self._folder / "posegauge.sqlite3"
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection:
            connection.row_factory = sqlite3.Row
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield connection
            connection.execute("COMMIT")

    def read(self, query: str, *values: Any) -> list[Row]:
        with self.transaction() as connection:
            return [dict(row) for row in connection.execute(query, values)]

    def write(self, statement: str, *values: Any) -> int:
        with self.transaction(writing=True) as connection:
            return connection.execute(statement, values).rowcount

    def _migrate(self) -> None:
        with self.transaction(writing=True) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > len(_MIGRATIONS):
                raise refusal(
                    "data-unusable",
                    f"{self._folder} has schema version {version}, from a newer posegauge. "
                    "Upgrade.",
                )
            for number, script in enumerate(_MIGRATIONS[version:], version + 1):
                for statement in script.split(";"):
                    connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {number}")
