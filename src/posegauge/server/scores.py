"""Scores, each on the basis that it was made on, and the ranking that is on show."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Collection
from typing import NamedTuple

from posegauge._utils.arrays import Row
from posegauge.server.database import Database

ON_BASIS = "posegauge_version = ? AND settings = ? AND ground_truth_hash = ?"
_DUE = f"""status = 'done'
    AND id NOT IN (SELECT submission FROM scores WHERE {ON_BASIS})
    AND id NOT IN (SELECT submission FROM failed_rescores WHERE {ON_BASIS})"""
_NOT_RESCORED = (
    "This file was scored before, but the organizer has since changed the test set or the rules, "
    "and it cannot be scored under the new ones. {}. It no longer counts against your quota."
)


class Basis(NamedTuple):
    """What a score depends on. Scores on different bases are never listed together."""

    posegauge_version: str
    settings: str
    ground_truth_hash: str


class Ranking(NamedTuple):
    """While any submissions are ``due`` for a rescore, ``rows`` are the last whole ranking.

    ``failed`` ones could not be rescored. If that took a team off the ranking, ``earlier`` is the
    ranking from before.
    """

    rows: list[Row]
    basis: Basis
    due: int = 0
    failed: int = 0
    earlier: Ranking | None = None


class Scores:
    """``basis`` is the running server's. What was scored on another is due to be scored again."""

    def __init__(self, database: Database, basis: Basis) -> None:
        self._database, self.basis = database, basis

    def next_due(self, taken: Collection[str]) -> Row | None:
        query = (
            f"SELECT id, team, file_name FROM submissions WHERE {_DUE} ORDER BY received LIMIT ?"
        )
        rows = self._database.read(query, *self.basis, *self.basis, len(taken) + 1)
        return next((row for row in rows if row["id"] not in taken), None)

    def add(self, connection: sqlite3.Connection, submission: str, metrics: Row) -> None:
        values = (submission, *self.basis, time.time(), metrics["AP"], json.dumps(metrics))
        connection.execute("INSERT OR IGNORE INTO scores VALUES (?, ?, ?, ?, ?, ?, ?)", values)

    def finish_rescore(self, submission: str, metrics: Row | None, error: str | None) -> None:
        with self._database.transaction(writing=True) as connection:
            if metrics is None:
                statement = "INSERT OR REPLACE INTO failed_rescores VALUES (?, ?, ?, ?, ?)"
                connection.execute(statement, (submission, *self.basis, error))
            else:
                self.add(connection, submission, metrics)
            self._switch_if_whole(connection)

    def resume(self, retry: bool) -> None:
        """At the server's start. ``retry`` makes the rescores that failed due again."""
        with self._database.transaction(writing=True) as connection:
            self._switch_if_whole(connection)
            if retry:
                connection.execute(f"DELETE FROM failed_rescores WHERE {ON_BASIS}", self.basis)

    def failures(self) -> list[Row]:
        return self._database.read(
            f"""SELECT id, team, file_name, failed_rescores.error FROM submissions
            JOIN failed_rescores ON submission = id AND {ON_BASIS} ORDER BY received""",
            *self.basis,
        )

    def ranking(self) -> Ranking:
        """Give each team's best by AP; of equals, the earlier."""
        with self._database.transaction() as connection:
            due, shown = self._due(connection), self._shown(connection)
            query = f"SELECT count(*) FROM failed_rescores WHERE {ON_BASIS}"
            (failed,) = connection.execute(query, shown).fetchone()
            rows, earlier = _best(connection, shown), _before_failures(connection, shown)
        if earlier and not rows:
            return earlier._replace(due=due, failed=failed)
        dropped = earlier and {row["team"] for row in earlier.rows} - {row["team"] for row in rows}
        return Ranking(rows, shown, due, failed, earlier if dropped else None)

    def of_team(self, team: str, only: str | None = None) -> list[Row]:
        """The newest first. One that is due is queued, and ``outdated`` with its old score."""
        lookup = f"(SELECT {{}} FROM {{}} WHERE submission = id AND {ON_BASIS})".format
        with self._database.transaction() as connection:
            found = connection.execute(
                f"""SELECT id, file_name, received, status, error,
                {lookup("metrics", "scores")} AS metrics,
                {lookup("error", "failed_rescores")} AS failure,
                {lookup("metrics", "scores")} AS shown
                FROM submissions WHERE team = ? AND id = coalesce(?, id) ORDER BY received DESC""",
                (*self.basis, *self.basis, *self._shown(connection), team, only),
            )
            rows = [dict(row) for row in found]
        for row in rows:
            failure, shown = row.pop("failure"), row.pop("shown")
            row["outdated"] = row["status"] == "done" and not (row["metrics"] or failure)
            if row["outdated"]:
                row.update(status="queued", metrics=shown)
            elif failure:
                row.update(status="failed", error=_NOT_RESCORED.format(cause(failure)))
            row["metrics"] = row["metrics"] and json.loads(row["metrics"])
        return rows

    def _due(self, connection: sqlite3.Connection) -> int:
        query = f"SELECT count(*) FROM submissions WHERE {_DUE}"
        return int(connection.execute(query, (*self.basis, *self.basis)).fetchone()[0])

    def _shown(self, connection: sqlite3.Connection) -> Basis:
        row = connection.execute("SELECT * FROM last_whole_ranking").fetchone()
        return self.basis if row is None else Basis(*row)

    def _switch_if_whole(self, connection: sqlite3.Connection) -> None:
        query = f"SELECT 1 FROM last_whole_ranking WHERE {ON_BASIS}"
        # Nothing is written without need, so that the server also starts on a full disk.
        if not self._due(connection) and not connection.execute(query, self.basis).fetchone():
            connection.execute("DELETE FROM last_whole_ranking")
            connection.execute("INSERT INTO last_whole_ranking VALUES (?, ?, ?)", self.basis)


def cause(error: str) -> str:
    """Give an error without its remedy, which is for a new upload."""
    return error.partition(". ")[0].removesuffix(".")


def _best(connection: sqlite3.Connection, basis: Basis) -> list[Row]:
    query = f"""SELECT team, received, metrics FROM (
            SELECT *, row_number() OVER (PARTITION BY team ORDER BY ap DESC, received) AS place
            FROM submissions JOIN scores ON submission = id AND {ON_BASIS})
        WHERE place = 1 ORDER BY ap DESC, received"""
    return [{**r, "metrics": json.loads(r["metrics"])} for r in connection.execute(query, basis)]


def _before_failures(connection: sqlite3.Connection, basis: Basis) -> Ranking | None:
    """Give the last ranking that held the submissions which failed their rescore on this basis."""
    query = f"""SELECT posegauge_version, settings, ground_truth_hash FROM scores
        WHERE submission IN (SELECT submission FROM failed_rescores WHERE {ON_BASIS})
        GROUP BY 1, 2, 3 ORDER BY count(*) DESC, max(scored) DESC LIMIT 1"""
    row = connection.execute(query, basis).fetchone()
    return None if row is None else Ranking(_best(connection, Basis(*row)), Basis(*row))
