from __future__ import annotations

import time

import click

from posegauge.cli.output import say
from posegauge.output.blocks import Table
from posegauge.output.terminal import render_text
from posegauge.server.config import read_config
from posegauge.server.database import Database, refusing_if_unusable
from posegauge.server.teams import Teams


@click.command("teams")
@click.argument("config", metavar="CONFIG.toml")
def command(config: str) -> None:
    """List a server's teams, with their valid tokens and their submissions."""
    folder = read_config(config).data_dir
    with refusing_if_unusable(folder):
        teams = Teams(Database(folder)).listed()
    rows = [
        (row["team"], str(row["tokens"]), f"{row['submissions']:,}", _minute(row["last"]))
        for row in teams
    ]
    table = Table(("team", "valid tokens", "submissions", "last (UTC)"), rows)
    say(render_text([table]) if rows else "There is no team yet. 'posegauge token' makes one.")


def _minute(seconds: float | None) -> str:
    return "" if seconds is None else time.strftime("%Y-%m-%d %H:%M", time.gmtime(seconds))
