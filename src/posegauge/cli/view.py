from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge.analyses.result import Result
from posegauge.cli import options
from posegauge.cli.output import print_problems, say
from posegauge.dataset.options import SCORING
from posegauge.io.photos.footage import check_folder

then_view = click.option("--view", is_flag=True, help="Then open the timeline in the browser.")


def viewer_options(command: options.Command) -> options.Command:
    flags = (
        click.option(
            "--image-dir",
            metavar="DIR",
            help="The folder of the images or videos, or one video.  [default: where the files "
            "say, and beside them]",
        ),
        click.option(
            "--port",
            type=click.IntRange(0, 65535),
            default=0,
            metavar="N",
            help="The viewer's port on this machine.  [default: a free one]",
        ),
        click.option("--no-browser", is_flag=True, help="Only print the viewer's address."),
    )
    for flag in reversed(flags):
        command = flag(command)
    return command


def take_viewer_options(settings: dict[str, Any]) -> dict[str, Any]:
    """Remove the viewer's options from a command's, and refuse a mistyped folder at once."""
    check_folder(settings["image_dir"])
    return {name: settings.pop(name) for name in ("image_dir", "port", "no_browser")}


def show_in_browser(*sources: Any, no_browser: bool, **settings: Any) -> None:
    """Serve what ``view`` takes until Ctrl-C. A result's warnings were printed with it."""
    viewer = posegauge.view(*sources, browser=not no_browser, block=False, **settings)
    if not isinstance(sources[0], Result):
        print_problems(viewer.warnings)
    say(viewer)
    say("Press Ctrl-C to stop.", err=True)
    viewer.wait()


@click.command("view")
@options.sides("GT [PRED [PRED_B]]", 0, 2)
@viewer_options
@options.shared(SCORING)
def command(paths: tuple[str, ...], **settings: Any) -> None:
    """Look through the failures, suspect labels and bad frames in the browser.

    With two models they stand side by side. A video's predictions alone, in place of GT, open the
    timeline of 'screen'.
    """
    show_in_browser(*paths, **settings)
