from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge.cli import inputs, options
from posegauge.cli.output import GATE_FAILED, say, show


@click.command("compare")
@inputs.sides("GT PRED_A PRED_B", 2, 2)
@options.as_json
@click.option(
    "--fail-if-worse",
    is_flag=True,
    help="Exit with 1 if B is worse, or looks so on too few images, or the figure is undefined.",
)
@options.resampling
@options.slices
@options.shared()
def command(
    gt: Any, predictions: tuple[Any, Any], as_json: bool, fail_if_worse: bool, **settings: Any
) -> None:
    """Tell whether model B really beats model A: B minus A, with intervals."""
    comparison = posegauge.compare(gt, *predictions, **settings)
    show(comparison, as_json)
    if fail_if_worse and comparison.leaning in ("worse", "undefined"):
        figure = comparison.verdict_on.replace("_", " ")
        doubt = ", on too few images to rule out chance" * (comparison.verdict == "inconclusive")
        say(f"failed: B's {figure} is {comparison.leaning}{doubt}.", err=True)
        raise click.exceptions.Exit(GATE_FAILED)
