from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge.analyses.track.result import TRACKING, TrackEvaluation
from posegauge.cli import options
from posegauge.cli.limits import Limits, enforce, read, takes_limits
from posegauge.cli.output import Output, shows
from posegauge.cli.view import show_in_browser, take_viewer_options, then_view, viewer_options


@click.command("track")
@options.sides("GT PRED", 1, 1)
@shows(TrackEvaluation, "Save the result, its switches (.csv) or its timeline (.svg, .png).")
@click.option(
    "--top",
    type=click.IntRange(0),
    metavar="N",
    help="List the first N switches. The JSON and the CSV have them all.",
)
@click.option(
    "--size",
    type=float,
    metavar="PX",
    help="An individual's length, in place of its area. It needs no sigmas.",
)
@takes_limits
@then_view
@viewer_options
@options.shared(TRACKING)
def command(
    paths: tuple[str, ...],
    output: Output,
    top: int | None,
    limits: Limits,
    view: bool,
    **settings: Any,
) -> None:
    """Score identities through videos: HOTA, MOTA, IDF1, and the frames where they switch.

    GT and PRED are files, or folders with a file for each video.
    """
    viewer = take_viewer_options(settings)
    result = posegauge.evaluate_tracks(*options.first_and_rest(paths), **settings)
    gates = read(limits, result.metrics)
    result.top = top
    output.show(result)
    if view:
        show_in_browser(result, **viewer)
    enforce(gates)
