"""The teams and their tokens."""

from __future__ import annotations

import hashlib
import secrets
import time

from posegauge._utils.arrays import Row
from posegauge.model.arguments import invalid
from posegauge.server.database import LONGEST_NAME, Database, storable


class Teams:
    def __init__(self, database: Database) -> None:
        self._database = database

    def new_token(self, team: str) -> str:
        if not 0 < len(storable(team)) <= LONGEST_NAME:
            raise invalid("The team's name", team, f"1 to {LONGEST_NAME} characters")
        token = secrets.token_hex(24)
        self._database.write(
            "INSERT INTO tokens VALUES (?, ?, ?, NULL)",
            _hashed(token),
            storable(team),
            time.time(),
        )
        return token

    def listed(self) -> list[Row]:
        """Give each team with its valid tokens, its submissions and the time of the last one."""
        return self._database.read(
            """SELECT team, sum(revoked IS NULL) AS tokens,
            (SELECT count(*) FROM submissions WHERE team = tokens.team) AS submissions,
            (SELECT max(received) FROM submissions WHERE team = tokens.team) AS last
            FROM tokens GROUP BY team ORDER BY team"""
        )

    def revoke(self, team: str) -> int:
        return self._database.write(
            "UPDATE tokens SET revoked = ? WHERE team = ? AND revoked IS NULL",
            time.time(),
            storable(team),
        )

    def team_of(self, token: str) -> str | None:
        rows = self._database.read(
            "SELECT team FROM tokens WHERE hash = ? AND revoked IS NULL", _hashed(token)
        )
        return rows[0]["team"] if rows else None


def _hashed(token: str) -> str:
    """Hash a token. As it is long and random, a fast hash is as safe as a slow one."""
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()
