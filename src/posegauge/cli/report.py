from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge._utils.text import printable
from posegauge.cli import options
from posegauge.cli.output import print_warnings, say
from posegauge.dataset.options import ANY_RECORDING, SCORING


@click.command("report")
@options.sides("GT PRED", 1, 1)
@click.option("-o", "--output", required=True, metavar="FILE", help="The report: .html or .pdf.")
@click.option(
    "--image-dir",
    metavar="DIR",
    help="The folder with the photos or videos, if they are not found without it.",
)
@click.option("--baseline", metavar="PRED", help="Add the comparison with this other model.")
@click.option(
    "--annotator",
    "annotators",
    multiple=True,
    metavar="GT2",
    help="Add sigmas and agreement from another annotation. Repeatable.",
)
@click.option("--tune", is_flag=True, help="Add what 'posegauge tune' wins back without training.")
@click.option("--title", help="The report's heading.")
@click.option("--appendix", is_flag=True, help="Add every threshold and area range to a PDF.")
@click.option(
    "--no-audit",
    "audit",
    is_flag=True,
    flag_value=False,
    default=True,
    help="Do not look for faults in the labels.",
)
@click.option("-v", "--verbose", is_flag=True, help="Print every warning.")
@options.slices
@options.resampling
@options.shared((*SCORING, *ANY_RECORDING))
def command(paths: tuple[str, ...], output: str, verbose: bool, **settings: Any) -> None:
    """Write figures, charts and worst cases as one HTML or PDF file, for 2D, 3D or angles."""
    warnings = posegauge.write_report(*options.first_and_rest(paths), path=output, **settings)
    print_warnings(warnings, verbose=verbose)
    say(f"Wrote {printable(output)}", err=True)
