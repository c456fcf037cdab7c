from __future__ import annotations

from dataclasses import replace
from typing import Any

import click

import posegauge
from posegauge.analyses.distances.api import measure_dataset
from posegauge.analyses.distances.result import Distances
from posegauge.cli import options
from posegauge.cli.limits import Limits, enforce, read, takes_limits
from posegauge.cli.output import Output, shows
from posegauge.dataset.common_ground import on_all_keypoints
from posegauge.dataset.options import PAIRING, RECORDING


@click.command("distances")
@options.sides("GT PRED", 1, 1)
@shows(Distances)
@takes_limits
@options.measuring
@click.option(
    "--max-error",
    type=float,
    metavar="LENGTH",
    help="Add a confidence cut-off for each keypoint, from which its points are this close.",
)
@click.option(
    "--precision",
    type=float,
    metavar="P",
    help="The share of the kept points that must be that close.  [default: 0.95]",
)
@click.option("--by-visibility", is_flag=True, help="Add the visible and the hidden points apart.")
@options.group_by
@options.slices
@options.shared((*PAIRING, *RECORDING))
def command(
    paths: tuple[str, ...],
    output: Output,
    by_visibility: bool,
    limits: Limits,
    **settings: Any,
) -> None:
    """Give errors in pixels, PCK and NME, or MPJPE for 3D points. It needs no sigmas."""
    settings["normalizer"] = settings["normalizer"] or "box"
    distances = posegauge.measure_distances(*options.first_and_rest(paths), **settings)
    distances.shows_visibility = by_visibility
    judged = _on_all_keypoints(distances) if limits else distances
    whose = "" if judged is distances else "all the reference's keypoints"
    gates = read(limits, judged.metrics, whose)
    output.show(distances)
    enforce(gates)


def _on_all_keypoints(distances: Distances) -> Distances:
    """Count the keypoints that an estimate lacks as missed, unless a keypoint map chose some."""
    dataset, stated = distances.dataset, distances.settings
    if dataset.settings.keypoint_map or (whole := on_all_keypoints(dataset)) is dataset:
        return distances
    whole = replace(whole, settings=replace(whole.settings, align=distances.align))
    normalizer = stated["normalizer"] or "box"
    return measure_dataset(whole, None, normalizer, stated["pck_threshold"], size=stated["size"])
