from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import posegauge
from posegauge._utils.output import write_whole
from posegauge._utils.spreadsheet import csv_text
from posegauge.cli import inputs, options, video_outputs
from posegauge.cli.output import print_json, print_problems, say
from posegauge.cli.view import show_in_browser, viewer_options
from posegauge.formats.destination import protect_inputs
from posegauge.video.tracking.display import MOST_SWITCHES, tracks_text
from posegauge.video.tracking.result import TrackEvaluation
from posegauge.video.tracking.sides import video_files

_COLUMNS = ("video", "frame", "category", "truth", "from", "to", "last_frame")


@click.command("track")
@inputs.sides("GT PRED", 1, 1)
@options.as_json
@click.option(
    "--top",
    type=click.IntRange(0),
    default=MOST_SWITCHES,
    show_default=True,
    metavar="N",
    help="Switches to show. The JSON and the CSV have them all.",
)
@video_outputs.outputs(
    (".csv", *video_outputs.PICTURES),
    "The switches (.csv) or the timeline (.svg, .png). Repeatable.",
)
@options.fail_under
@video_outputs.view
@viewer_options
@options.shared(
    *("protocol", "skeleton", "sigmas", "area", "keypoint-map", "only-predicted-images"),
    *("ignore-unknown-images", "gt-format", "pred-format", "threads"),
)
def command(
    gt: Any,
    predictions: tuple[Any],
    as_json: bool,
    top: int,
    outputs: tuple[Path, ...],
    fail_under: options.Gates,
    view: bool,
    **settings: Any,
) -> None:
    """Score identities through videos: HOTA, MOTA, IDF1, and the frames where they switch.

    GT and PRED are files, or folders with a file for each video.
    """
    viewer = {name: settings.pop(name) for name in ("image_dir", "port", "no_browser")}
    for output in outputs:
        for side in (gt, *predictions):
            protect_inputs(output, [side, *video_files(side)])
    result = posegauge.evaluate_tracks(gt, *predictions, **settings)
    fractions = {
        name: value for name, value in result.metrics.items() if not isinstance(value, int)
    }
    gates = options.gate_values(fail_under, fractions)
    for output in outputs:
        _write(result, output)
    if as_json:
        print_json(result.to_dict())
    else:
        say(tracks_text(result, top))
    print_problems(result.warnings)
    if view:
        show_in_browser(result, **viewer)
    options.enforce(gates)


def _write(result: TrackEvaluation, path: Path) -> None:
    if path.suffix.lower() == ".csv":
        rows = ([row[column] for column in _COLUMNS] for row in result.switch_rows())
        write_whole(path, csv_text(_COLUMNS, rows).encode("utf-8-sig"))
    else:
        from posegauge.drawing.charts.timelines import tracks_timeline
        from posegauge.drawing.saving import write_chart

        write_chart(tracks_timeline(result), path)
