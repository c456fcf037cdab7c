from __future__ import annotations

from typing import Any

import click

from posegauge._utils.text import printable
from posegauge.auditing.audit import audit
from posegauge.auditing.display import audit_text
from posegauge.cli import inputs, options
from posegauge.cli.output import print_json, print_problems, say
from posegauge.formats.destination import protect_inputs


@click.command("audit")
@inputs.sides("GT [PRED ...]", 0, None, split="all", several="all")
@click.option("-o", "--output", metavar="FILE.csv", help="Write the list, for a spreadsheet.")
@click.option(
    "--top",
    type=click.IntRange(min=0),
    metavar="N",
    help="List only the first N.  [default: 20 in the terminal, else all]",
)
@options.as_json
@options.shared()
def command(
    gt: Any,
    predictions: tuple[Any, ...],
    output: str | None,
    top: int | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Find the labels that are probably wrong, likeliest first.

    It needs no sigmas, images or model, and changes no file. Predictions sharpen the ranking, and
    show how much AP hangs on the suspects. 'posegauge view' draws the findings.
    """
    if output is not None:
        protect_inputs(output, [gt, *predictions, settings["skeleton"]])
        if not output.lower().endswith(".csv"):
            raise click.BadParameter(
                "the list is a CSV file, so end its name in .csv.", param_hint="-o"
            )
    result = audit(gt, *predictions, **settings)
    if output is not None:
        result.save(output, top=top)
    if as_json:
        print_json(result.to_dict(top=top))
    else:
        say(audit_text(result, top))
    print_problems(result.warnings)
    if output is not None:
        say(f"Wrote {printable(output)}", err=True)
