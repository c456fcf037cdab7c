from __future__ import annotations

from pathlib import Path
from typing import Any, get_args

import click

import posegauge
from posegauge._utils.output import write_whole
from posegauge._utils.text import printable
from posegauge.cli import inputs, options
from posegauge.cli.output import print_json, print_problems, say
from posegauge.comparison.tables.naming import models_in
from posegauge.comparison.tables.result import TableFormat
from posegauge.dataset.options import files_among
from posegauge.formats.destination import protect_inputs

_BY_SUFFIX: dict[str, TableFormat] = {".tex": "latex", ".csv": "csv"}


@click.command("table")
@inputs.sides("GT [NAME=]PRED ...", 1, None, several="all")
@click.option(
    "--format",
    type=click.Choice(get_args(TableFormat), case_sensitive=False),
    help="[default: by the output's ending, else markdown]",
)
@click.option("-o", "--output", metavar="FILE", help="Write the table: .md, .tex or .csv.")
@click.option("--metrics", metavar="A,B,C", help="The columns.  [default: all]")
@click.option("--percent", is_flag=True, help="Show 30.5 in place of 0.3049.")
@options.as_json
@options.resampling
@options.shared()
def command(
    gt: Any,
    predictions: tuple[Any, ...],
    format: TableFormat | None,
    output: str | None,
    percent: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Set many models side by side, as Markdown, LaTeX or CSV.

    Files under one NAME are training seeds of one model, as in ours=a.json ours=b.json or
    'ours=runs/*/results.json'.
    """
    models = models_in(predictions)
    if output:
        seeds = (source for sources in models.values() for source in sources)
        protect_inputs(output, [gt, *seeds, *files_among(settings)])
    result = posegauge.table(gt, models, **settings)
    format = format or _BY_SUFFIX.get(Path(output or "").suffix.lower(), "markdown")
    text = result.text(format, percent=percent)
    if output:
        write_whole(output, text.encode("utf-8-sig") if format == "csv" else f"{text}\n".encode())
    if as_json:
        print_json(result.to_dict())
    elif not output:
        say("\n".join(text.splitlines()))
    print_problems(result.warnings)
    if output:
        say(f"Wrote {printable(output)}", err=True)
