from __future__ import annotations

from typing import Any, get_args

import click

import posegauge
from posegauge.analyses.table.result import ResultsTable, TableFormat
from posegauge.cli import options
from posegauge.cli.output import Output, print_json, say, shows
from posegauge.dataset.options import ANY_RECORDING, SCORING


@click.command("table")
@options.sides("GT [NAME=]PRED ...", 1, None)
@click.option(
    "--format",
    type=click.Choice(get_args(TableFormat), case_sensitive=False),
    help="[default: by the output's ending, else markdown]",
)
@shows(ResultsTable, "Write the table.")
@click.option(
    "--metrics",
    metavar="A,B,C",
    help="The columns: any of evaluate, distances or angles.  [default: the protocol's]",
)
@click.option("--baseline", metavar="NAME", help="Give each row's difference from this one.")
@click.option("--percent", is_flag=True, help="Show 30.5 in place of 0.3049.")
@options.measuring
@options.resampling
@options.shared((*SCORING, *ANY_RECORDING))
def command(
    paths: tuple[str, ...],
    format: TableFormat | None,
    output: Output,
    percent: bool,
    **settings: Any,
) -> None:
    """Set many models side by side, as Markdown, LaTeX or CSV.

    Files under one NAME are training seeds of one model, as in ours=a.json ours=b.json or
    'ours=runs/*/results.json'.
    """
    result = posegauge.table(paths[0], paths[1:], **settings)
    result.format, result.percent = format, percent
    output.save(result)
    if output.as_json:
        print_json(result.to_dict())
    elif not output.files:
        say(result)
    output.finish(result)
