from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge.analyses.compare.result import Comparison
from posegauge.cli import options
from posegauge.cli.output import GATE_FAILED, Output, say, shows
from posegauge.dataset.options import ANY_RECORDING, SCORING


@click.command("compare")
@options.sides("GT PRED_A PRED_B", 2, 2)
@shows(Comparison)
@click.option(
    "--on",
    metavar="METRIC",
    help="The figure that decides: any of evaluate, distances or angles, such as AP50, pck or "
    "face/AP.  [default: AP; PCKh for MPII; without sigmas the capped error]",
)
@click.option(
    "--fail-if-worse",
    is_flag=True,
    help="Exit with 1 if B is worse, or looks so on too few images, or the figure is undefined.",
)
@options.measuring
@options.resampling
@options.slices
@options.shared((*SCORING, *ANY_RECORDING))
def command(paths: tuple[str, ...], output: Output, fail_if_worse: bool, **settings: Any) -> None:
    """Tell whether model B really beats model A: B minus A, with intervals."""
    comparison = posegauge.compare(*paths, **settings)
    output.show(comparison)
    if fail_if_worse and comparison.leaning in ("worse", "undefined"):
        figure = comparison.verdict_on.replace("_", " ")
        doubt = (
            ", on too few images to rule out chance" if comparison.verdict == "inconclusive" else ""
        )
        say(f"failed: B's {figure} is {comparison.leaning}{doubt}.", err=True)
        raise click.exceptions.Exit(GATE_FAILED)
