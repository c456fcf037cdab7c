"""The options that ``track`` and ``screen`` share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import click

from posegauge.cli import options

PICTURES = (".svg", ".png")


def outputs(suffixes: Sequence[str], help: str) -> Callable[[options.Command], options.Command]:
    """Give the command a tuple of ``outputs``, which are checked before any work is done."""

    def checked(_: object, __: object, paths: tuple[Path, ...]) -> tuple[Path, ...]:
        for path in paths:
            if path.suffix.lower() not in suffixes:
                raise click.BadParameter(f"{str(path)!r} must end in one of {', '.join(suffixes)}.")
            if not path.parent.is_dir():
                raise click.BadParameter(f"the folder {str(path.parent)!r} does not exist.")
            if path.suffix.lower() in PICTURES:
                from posegauge.drawing.saving import check_renderer

                check_renderer("Use --view, or run this where there is no such limit.")
        return paths

    return click.option(
        "-o",
        "--output",
        "outputs",
        multiple=True,
        metavar="FILE",
        type=Path,
        callback=checked,
        help=help,
    )


view = click.option("--view", is_flag=True, help="Then open the timeline in the browser.")
