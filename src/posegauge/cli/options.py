"""The arguments and options that commands share; their names are the library's keywords."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

import click

from posegauge.dataset.options import OPTIONS
from posegauge.io.discovery import is_project

Command = TypeVar("Command", bound=Callable[..., Any])


def _numbers(text: str) -> list[float]:
    """Read numbers as typed or pasted: 0.1,0.2 or [0.1, 0.2], or with decimal commas 0,1;0,2."""
    text = text.strip(" []()")
    if ";" in text or re.fullmatch(r"(0,[0-9]+\s*)+", text):
        text = text.replace(",", ".")
    try:
        return [float(item) for item in re.split(r"[,;\s]+", text) if item]
    except ValueError:
        raise click.BadParameter(
            f"{text!r} is not a list of numbers, such as 0.025,0.079."
        ) from None


def _named(text: str, example: str) -> tuple[str, list[float]]:
    name, _, values = text.partition("=")
    # Between two ends, a comma is no decimal mark.
    numbers = _numbers(values.replace(",", " ") if "," in example else values)
    if not name.strip() or len(numbers) != example.count(",") + 1:
        raise click.BadParameter(f"{text!r} is not like {example}.")
    return name.strip(), numbers


_KINDS: dict[str, dict[str, Any]] = {
    "text": {},
    "texts": {"multiple": True},
    "number": {"type": float},
    "whole": {"type": int},
    "switch": {"is_flag": True},
    "numbers": {"callback": lambda _, __, text: None if text is None else _numbers(text)},
    "ranges": {
        "multiple": True,
        "callback": lambda _, __, given: (
            dict(_named(text, "small=0,1024") for text in given) or None
        ),
    },
}


def shared(names: Collection[str]) -> Callable[[Command], Command]:
    """Give the command these options of the library's table."""

    def decorate(command: Command) -> Command:
        for name in reversed([name for name in OPTIONS if name in names]):
            option = OPTIONS[name]
            flag = "--area-range" if name == "area_ranges" else f"--{name.replace('_', '-')}"
            choices = {"type": click.Choice(option.choices, case_sensitive=False)}
            typed = choices if option.choices else _KINDS[option.kind]
            command = click.option(flag, name, metavar=option.metavar, help=option.help, **typed)(
                command
            )
        return command

    return decorate


def sides(usage: str, least: int, most: int | None) -> Callable[[Command], Command]:
    """Give the command ``paths``: labels and so many files of predictions, or a project."""

    def checked(_: object, __: object, paths: tuple[str, ...]) -> tuple[str, ...]:
        if is_project(paths[0], expected=len(paths) == 1 and least > 0):
            count, fewest = sum(not is_project(path) for path in paths[1:]), 0
        else:
            count, fewest = len(paths) - 1, least
        if not fewest <= count <= (count if most is None else most):
            raise click.UsageError(f"This command takes {usage}, or a PROJECT.")
        return paths

    metavar = f"{usage} | PROJECT"
    return click.argument("paths", nargs=-1, required=True, metavar=metavar, callback=checked)


def first_and_rest(paths: Sequence[str]) -> tuple[str, str | None]:
    """Split the ``paths`` of a command that takes one model."""
    if len(paths) > 2:
        raise click.UsageError("This command takes one project. Choose its run with --run.")
    return paths[0], paths[1] if len(paths) > 1 else None


slices = click.option(
    "--slice",
    "slices",
    multiple=True,
    metavar="FIELD",
    help="Also score by this field of the images or annotations, or by 'video', 'folder' or "
    "'individual'. Bin numbers as in area=1024,9216. Repeatable.",
)
group_by = click.option(
    "--group-by",
    metavar="FIELD",
    help="The groups of images that count as independent, by this field or 'folder'; 'image' takes "
    "each alone.  [default: videos, where there are any]",
)


def measuring(command: Command) -> Command:
    """Give the command the options that PCK and NME depend on."""
    normalizer = click.option(
        "--normalizer",
        metavar="RULE",
        help="Of 2D PCK and NME: box, area, head_size, a number of pixels, or two keypoints A,B.  "
        "[default: box]",
    )
    threshold = click.option(
        "--pck-threshold",
        type=float,
        metavar="X",
        help="In units of the normalizer; for 3D points in mm.  [default: 0.2; in 3D 150]",
    )
    size = click.option(
        "--size",
        type=float,
        metavar="PX",
        help="The size of an instance with one point and no box.",
    )
    return normalizer(threshold(size(command)))


def resampling(command: Command) -> Command:
    options = (
        click.option(
            "--resamples", type=int, default=1000, show_default=True, help="Random draws, for AP."
        ),
        click.option("--seed", type=int, default=0, show_default=True, help="Of those draws."),
        group_by,
    )
    for option in reversed(options):
        command = option(command)
    return command
