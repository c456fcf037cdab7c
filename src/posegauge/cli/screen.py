from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
import msgspec

import posegauge
from posegauge._utils.arrays import Row
from posegauge._utils.output import write_whole
from posegauge._utils.spreadsheet import csv_text
from posegauge.cli import options, video_outputs
from posegauge.cli.output import end_progress, print_problems, say
from posegauge.cli.view import show_in_browser, viewer_options
from posegauge.formats.destination import protect_inputs
from posegauge.video.folders import files_in
from posegauge.video.screening import handover
from posegauge.video.screening.display import MOST_FRAMES, picks_text, screening_text
from posegauge.video.screening.picking import MOST_PICKS
from posegauge.video.screening.result import Screening, row_batches

_FOR_LABELLING = (".slp", ".json")
_COLUMNS = ("video", "frame", "score", "kind", "track", "keypoint", "reasons")


@click.command("screen")
@click.argument("predictions", metavar="PRED")
@options.as_json
@click.option(
    "--top",
    type=click.IntRange(0),
    metavar="N",
    help=f"Frames to list.  [default: {MOST_FRAMES}; all in the JSON and the CSV]",
)
@click.option(
    "--pick",
    type=click.IntRange(1, MOST_PICKS),
    metavar="N",
    help="Choose N bad and unlike frames to label next, and list those.",
)
@video_outputs.outputs(
    (".csv", *video_outputs.PICTURES, *_FOR_LABELLING),
    "The list (.csv), the timeline (.svg, .png), or the picked frames for SLEAP (.slp) or "
    "DeepLabCut (.json). Repeatable.",
)
@video_outputs.view
@viewer_options
@options.shared("cutoff", "skeleton", "pred-format", "threads")
def command(
    predictions: str,
    as_json: bool,
    top: int | None,
    pick: int | None,
    outputs: tuple[Path, ...],
    view: bool,
    **settings: Any,
) -> None:
    """Find the frames and videos that are likely wrong, without labels.

    PRED is a file of predictions for a video, a folder of them, or a project.
    """
    viewer = {name: settings.pop(name) for name in ("image_dir", "port", "no_browser")}
    for output in outputs:
        if output.suffix.lower() in _FOR_LABELLING and pick is None:
            raise click.UsageError(f"{str(output)!r} is for frames to label, so it needs --pick N.")
        protect_inputs(output, [predictions, *files_in(predictions)])
    result = posegauge.screen(predictions, **settings)
    picks = [] if pick is None else result.pick(pick)
    for output in outputs:
        _write(result, output, top, picks)
    if as_json:
        _print_json(result, top, picks)
    elif pick is not None:
        say(picks_text(result, picks, pick))
    else:
        say(screening_text(result, MOST_FRAMES if top is None else top))
    print_problems(result.warnings)
    if view:
        show_in_browser(result, **viewer)


def _print_json(result: Screening, top: int | None, picks: list[Row]) -> None:
    """The frames are printed piece by piece, as a million rows would not fit in memory."""
    document = result.to_dict(top=0) | ({"picks": picks} if picks else {})
    del document["frames"]
    end_progress()
    click.echo(json.dumps(document, allow_nan=False)[:-1] + ', "frames": [', nl=False)
    for count, batch in enumerate(row_batches(result, top)):
        click.echo(b"," * bool(count) + msgspec.json.encode(batch)[1:-1], nl=False)
    click.echo("]}")


def _write(result: Screening, path: Path, top: int | None, picks: list[Row]) -> None:
    suffix = path.suffix.lower()
    if suffix == ".csv":
        batches: Iterable[list[Row]] = [picks] if picks else row_batches(result, top)
        rows = (_cells(row) for batch in batches for row in batch)
        write_whole(path, csv_text(_COLUMNS, rows).encode("utf-8-sig"))
    elif suffix == ".slp":
        write_whole(path, handover.for_sleap(result, picks))
    elif suffix == ".json":
        write_whole(path, handover.for_deeplabcut(result, picks))
    else:
        from posegauge.drawing.charts.timelines import screening_timeline
        from posegauge.drawing.saving import write_chart

        write_chart(screening_timeline(result), path)


def _cells(row: Row) -> list[object]:
    first = row["reasons"][0] if row["reasons"] else {}
    told = "; ".join(reason["text"] for reason in row["reasons"])
    return [*(row[name] for name in _COLUMNS[:3]), *map(first.get, _COLUMNS[3:6]), told]
