from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge.analyses.audit.result import Audit
from posegauge.cli import options
from posegauge.cli.output import Output, shows
from posegauge.dataset.options import SCORING


@click.command("audit")
@options.sides("GT [PRED ...]", 0, None)
@shows(Audit, "Save the list.")
@click.option(
    "--top",
    type=click.IntRange(min=0),
    metavar="N",
    help="List only the first N.  [default: 6 suspects in the terminal, else all]",
)
@options.shared(SCORING)
def command(paths: tuple[str, ...], output: Output, top: int | None, **settings: Any) -> None:
    """Find the labels that are probably wrong, likeliest first.

    It needs no sigmas, images or model, and changes no file. Predictions sharpen the ranking, and
    show how much AP hangs on the suspects. 'posegauge view' draws the findings.
    """
    result = posegauge.audit(*paths, **settings)
    result.top = top
    output.show(result)
