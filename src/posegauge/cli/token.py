from __future__ import annotations

import click

from posegauge._utils.text import counted, quoted
from posegauge.cli.output import say
from posegauge.model.arguments import invalid
from posegauge.server.config import read_config
from posegauge.server.database import Database, refusing_if_unusable
from posegauge.server.teams import Teams


@click.command("token")
@click.argument("config", metavar="CONFIG.toml")
@click.argument("team")
@click.option("--revoke", is_flag=True, help="Revoke all of the team's tokens instead.")
def command(config: str, team: str, revoke: bool) -> None:
    """Print a new token for a team. Only its hash is kept, so it cannot be shown again."""
    folder = read_config(config).data_dir
    with refusing_if_unusable(folder):
        (_revoke if revoke else _issue)(Teams(Database(folder)), team)


def _issue(teams: Teams, team: str) -> None:
    known = [row["team"] for row in teams.listed()]
    say(teams.new_token(team))
    for new in {row["team"] for row in teams.listed()} - set(known):
        if alike := [name for name in known if name.casefold() == new.casefold()]:
            say(f"{quoted(new)} is a new team, and not {quoted(alike[0])}.", err=True)


def _revoke(teams: Teams, team: str) -> None:
    if not (revoked := teams.revoke(team)):
        raise invalid("The team", team, "one that has a valid token; 'posegauge teams' lists them")
    say(f"Revoked {counted(revoked, 'token')} of {quoted(team)}.", err=True)
