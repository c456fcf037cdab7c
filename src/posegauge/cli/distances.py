from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge.cli import inputs, options
from posegauge.cli.output import show

_GATED = ("coverage", "kept", "pck", "auc")


@click.command("distances")
@inputs.sides("GT PRED", 1, 1)
@options.as_json
@options.fail_under
@click.option(
    "--normalizer",
    default="box",
    show_default=True,
    metavar="RULE",
    help="Of PCK and NME: box, area, head_size, a number of pixels, or two keypoints as A,B.",
)
@click.option(
    "--pck-threshold",
    type=float,
    default=0.2,
    show_default=True,
    metavar="X",
    help="In units of the normalizer.",
)
@click.option(
    "--max-error",
    type=float,
    metavar="PX",
    help="Add a confidence cut-off for each keypoint, from which its points are this close.",
)
@click.option(
    "--precision",
    type=float,
    metavar="P",
    help="The share of the kept points that must be that close.  [default: 0.95]",
)
@options.group_by
@options.slices
@options.shared(
    *("protocol", "skeleton", "sigmas", "area", "score", "cutoff", "oks-nms", "keypoint-map"),
    *("only-predicted-images", "ignore-unknown-images", "gt-format", "pred-format", "threads"),
)
def command(
    gt: Any, predictions: tuple[Any], as_json: bool, fail_under: options.Gates, **settings: Any
) -> None:
    """Give errors in pixels, PCK and NME over every labelled point; no sigmas needed."""
    distances = posegauge.measure_distances(gt, *predictions, **settings)
    gates = options.gate_values(fail_under, {name: distances.metrics[name] for name in _GATED})
    show(distances, as_json)
    options.enforce(gates)
