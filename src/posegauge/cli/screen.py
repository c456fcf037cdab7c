from __future__ import annotations

import json
from typing import Any

import click
import msgspec

import posegauge
from posegauge._utils.text import counted, printable
from posegauge.analyses.screen.display import MOST_ROWS
from posegauge.analyses.screen.picking import MOST_PICKS
from posegauge.analyses.screen.result import Screening
from posegauge.cli import options
from posegauge.cli.output import Output, say, shows
from posegauge.cli.progress import end_progress
from posegauge.cli.view import show_in_browser, take_viewer_options, then_view, viewer_options


@click.command("screen")
@click.argument("predictions", metavar="PRED")
@shows(
    Screening,
    "Save the list (.csv) or the timeline (.svg, .png); with --pick, the frames for SLEAP (.slp) "
    "or DeepLabCut (.json).",
)
@click.option(
    "--top",
    type=click.IntRange(0),
    metavar="N",
    help=f"Frames to list.  [default: {MOST_ROWS}; all in the JSON and the CSV]",
)
@click.option(
    "--pick",
    type=click.IntRange(1, MOST_PICKS),
    metavar="N",
    help="Choose N bad and unlike frames to label next, and list those.",
)
@click.option(
    "--pictures",
    metavar="DIR",
    help="With --pick: write those frames into DIR, such as a DeepLabCut project's labeled-data.",
)
@then_view
@viewer_options
@options.shared(("cutoff", "skeleton", "image_size", "pred_format", "threads"))
def command(
    predictions: str,
    output: Output,
    top: int | None,
    pick: int | None,
    pictures: str | None,
    view: bool,
    **settings: Any,
) -> None:
    """Find the frames and videos that are likely wrong, without labels.

    PRED is a file of predictions for a video, a folder of them, or a project.
    """
    viewer = take_viewer_options(settings)
    for path in output.files:
        if path.lower().endswith(".slp") and pick is None:
            raise click.UsageError(f"{path!r} is for frames to label, so it needs --pick N.")
    if pictures is not None and pick is None:
        raise click.UsageError("--pictures is for frames to label, so it needs --pick N.")
    result = posegauge.screen(predictions, **settings)
    result.video_dir = viewer["image_dir"]
    result.top, result.picks = top, None if pick is None else (result.pick(pick), pick)
    if pictures is not None and result.picks:
        written = result.save_pictures(result.picks[0], pictures)
        say(f"Wrote {counted(len(written), 'picture')} into {printable(pictures)}", err=True)
    if output.as_json:
        output.save(result)
        _print_json(result)
        output.finish(result)
    else:
        output.show(result)
    if view:
        show_in_browser(result, **viewer)


def _print_json(result: Screening) -> None:
    """Print the JSON with its frames piece by piece, as a million rows would not fit in memory."""
    document = result.to_dict(top=0)
    del document["frames"]
    end_progress()
    click.echo(json.dumps(document, allow_nan=False)[:-1] + ', "frames": [', nl=False)
    for count, batch in enumerate(result.row_batches(result.top)):
        click.echo((b"," if count else b"") + msgspec.json.encode(batch)[1:-1], nl=False)
    click.echo("]}")
