from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge.cli import inputs, options
from posegauge.cli.output import print_problems, say
from posegauge.model.document import Document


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


def show_in_browser(*sources: Any, no_browser: bool, **settings: Any) -> None:
    """Serve what ``view`` takes until Ctrl-C. A result's warnings were printed with it."""
    viewer = posegauge.view(*sources, browser=not no_browser, block=False, **settings)
    if not isinstance(sources[0], Document):
        print_problems(viewer.warnings)
    say(viewer)
    say("Press Ctrl-C to stop.", err=True)
    viewer.wait()


@click.command("view")
@inputs.sides("GT [PRED [PRED_B]]", 0, 2)
@viewer_options
@options.shared()
def command(gt: Any, predictions: tuple[Any, ...], **settings: Any) -> None:
    """Look through the failures, suspect labels and bad frames in the browser.

    With two models they stand side by side. A video's predictions alone, in place of GT, open the
    timeline of 'screen'.
    """
    show_in_browser(gt, *predictions, **settings)
