from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge.analyses.scoring.result import Evaluation
from posegauge.cli import options
from posegauge.cli.limits import Limits, enforce, read, takes_limits
from posegauge.cli.output import Output, shows
from posegauge.dataset.options import SCORING
from posegauge.io.discovery import is_project


@click.command("evaluate")
@options.sides("GT PRED", 1, 1)
@shows(Evaluation)
@takes_limits
@click.option(
    "--target-precision", type=float, metavar="P", help="Add the score threshold that reaches it."
)
@click.option(
    "--match-threshold",
    type=float,
    metavar="OKS",
    help="The matches that the score threshold is for; alone, it adds the one with the best F1.  "
    "[default: the lowest]",
)
@click.option(
    "--sigma-sweep", is_flag=True, help="Add the metrics with sigmas scaled from 1/4 to 4."
)
@options.slices
@options.group_by
@options.shared(SCORING)
def command(
    paths: tuple[str, ...],
    output: Output,
    limits: Limits,
    target_precision: float | None,
    match_threshold: float | None,
    sigma_sweep: bool,
    slices: tuple[str, ...],
    group_by: str | None,
    **settings: Any,
) -> None:
    """Print the protocol's metrics for predictions PRED against ground truth GT."""
    wants_threshold = target_precision is not None or match_threshold is not None
    of_one_run = wants_threshold or sigma_sweep or slices or group_by
    if not of_one_run and all(is_project(path, expected=len(paths) == 1) for path in paths):
        return _show_project(paths, output, limits, settings)
    gt, predictions = options.first_and_rest(paths)
    result = posegauge.evaluate(gt, predictions, slices=slices, group_by=group_by, **settings)
    gates = read(limits, result.metrics | result.scalars())
    if wants_threshold:
        point = result.score_threshold(threshold=match_threshold, precision=target_precision)
        result.operating_point = target_precision, point
    if sigma_sweep:
        result.sweep = result.sigma_sweep()
    output.show(result)
    return enforce(gates)


def _show_project(
    paths: tuple[str, ...], output: Output, limits: Limits, settings: dict[str, Any]
) -> None:
    """Show every run, and hold each to the limits on its held-out frames or those of --split."""
    result, gates = posegauge.evaluate_project(paths, **settings), []
    for label, figures in result.limited_figures(settings["split"]).items():
        gates += read(limits, figures, label)
    output.show(result)
    enforce(gates)
