from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge.analyses.gate.result import Gate
from posegauge.cli import options
from posegauge.cli.output import GATE_FAILED, Output, shows
from posegauge.dataset.options import PAIRING, RECORDING
from posegauge.io.discovery import is_project


def _paths(_: object, __: object, paths: tuple[str, ...]) -> tuple[str, ...]:
    if len(paths) > 3 or (len(paths) == 1 and not is_project(paths[0], expected=True)):
        raise click.UsageError("This command takes [GT] PRED_A PRED_B, or a PROJECT.")
    return paths


def _tolerances(_: object, __: object, given: tuple[str, ...]) -> dict[str, str]:
    if wrong := [text for text in given if "=" not in text]:
        raise click.BadParameter(f"{wrong[0]!r} is not like found=0.02 or position=10%.")
    return {name.strip(): value for name, _, value in (text.partition("=") for text in given)}


@click.command("gate")
@click.argument(
    "paths", nargs=-1, required=True, metavar="[GT] PRED_A PRED_B | PROJECT", callback=_paths
)
@shows(Gate)
@click.option(
    "--tolerance",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_tolerances,
    help="How much worse B may be in a check, as in found=0.02 or position=10%. Repeatable.",
)
@click.option(
    "--strict", is_flag=True, help="Also fail unless each whole interval is within its tolerance."
)
@options.group_by
@options.shared((*PAIRING, *RECORDING))
def command(paths: tuple[str, ...], output: Output, **settings: Any) -> None:
    """Tell whether B, such as an export, can replace A. Exit with 1 if not.

    Both are cut at --min-score, which is 0.25 for YOLO's files, and at --cutoff. Without labels,
    A is the reference.
    """
    result = posegauge.gate(*paths, **settings)
    output.show(result)
    if not result:
        raise click.exceptions.Exit(GATE_FAILED)
