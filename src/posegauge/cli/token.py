from __future__ import annotations

import click

from posegauge._utils.text import counted, quoted
from posegauge.cli.output import say
from posegauge.model.arguments import invalid
from posegauge.server.config import read_config
from posegauge.server.store import Store


@click.command("token")
@click.argument("config", metavar="CONFIG.toml")
@click.argument("team")
@click.option("--revoke", is_flag=True, help="Revoke all of the team's tokens instead.")
def command(config: str, team: str, revoke: bool) -> None:
    """Print a new token for a team. Only its hash is kept, so it cannot be shown again."""
    store = Store(read_config(config).data_dir)
    if not revoke:
        known = store.teams()
        say(store.new_token(team))
        for new in set(store.teams()) - set(known):
            if alike := [name for name in known if name.casefold() == new.casefold()]:
                say(f"{quoted(new)} is a new team, and not {quoted(alike[0])}.", err=True)
    elif revoked := store.revoke(team):
        say(f"Revoked {counted(revoked, 'token')} of {quoted(team)}.", err=True)
    else:
        raise invalid("The team", team, "one that has a valid token")
