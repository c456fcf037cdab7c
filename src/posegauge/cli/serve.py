from __future__ import annotations

import click

from posegauge._utils.text import printable
from posegauge.cli.output import say
from posegauge.cli.progress import end_progress
from posegauge.model.problems import require
from posegauge.server.config import read_config


@click.command("serve")
@click.argument("config", metavar="CONFIG.toml")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 takes a free one.",
)
@click.option(
    "--rescore",
    is_flag=True,
    help="Try the failed submissions again. Outdated scores are renewed without this.",
)
def command(config: str, host: str, port: int, rescore: bool) -> None:
    """Run an evaluation server that keeps the annotations hidden."""
    end_progress()
    require("server", "fastapi", "uvicorn", "python_multipart")
    from posegauge.server.run import serve

    serve(read_config(config), host, port, rescore, _tell)


def _tell(text: str) -> None:
    say("\n".join(map(printable, text.split("\n"))), err=True)
