from __future__ import annotations

from typing import Any

import click

from posegauge._utils.text import printable
from posegauge.analyses.tune.api import PRECISION, tune
from posegauge.analyses.tune.result import Tuning
from posegauge.analyses.tune.steps import STEPS
from posegauge.cli import options
from posegauge.cli.output import Output, say, shows
from posegauge.dataset.options import SCORING


@click.command("tune")
@options.sides("GT PRED", 1, 1)
@shows(Tuning, "Write the recipe (.json), the waterfall (.svg, .png) or the table.")
@click.option(
    "--steps",
    multiple=True,
    metavar="A,B",
    help=f"The steps to try, of {', '.join(STEPS)}.  [default: all]",
)
@click.option(
    "--target-precision",
    type=float,
    default=PRECISION,
    show_default=True,
    metavar="P",
    help="Give the new score from which this precision holds.",
)
@options.resampling
@options.shared([name for name in SCORING if name not in ("cutoff", "area_ranges")])
def command(
    paths: tuple[str, ...], output: Output, steps: tuple[str, ...], **settings: Any
) -> None:
    """Win AP back without training, and write a recipe for the model's later output."""
    tuning = tune(*options.first_and_rest(paths), steps=steps or None, **settings)
    skipped = [] if tuning.recipe else [p for p in output.files if Tuning.suffix_for(p) == ".json"]
    output._replace(files=tuple(p for p in output.files if p not in skipped)).show(tuning)
    for path in skipped:
        say(f"There is no recipe, so {printable(path)} was not written.", err=True)
