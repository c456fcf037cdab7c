"""The arguments that name the ground truth and the predictions, as files or as a project."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Literal, NamedTuple

import click

Command = Callable[..., Any]


class Needs(NamedTuple):
    """What a command takes from a project; see ``sides``."""

    least: int
    most: int | None
    split: Literal["all"] | None = None
    several: Literal["last", "all"] = "last"


def _run_and_split(command: Command, repeatable: bool = False) -> Command:
    """Give the command a tuple of ``runs``, and ``split``."""
    run = click.option(
        "--run",
        "runs",
        multiple=True,
        metavar="NAME",
        help="Of a PROJECT: any part of a run's name." + " Repeatable." * repeatable,
    )
    split = click.option(
        "--split",
        metavar="NAME",
        help="Of a PROJECT: train, val, test or all.",
    )
    return run(split(command))


def sides(
    usage: str,
    least: int,
    most: int | None,
    *,
    split: Literal["all"] | None = None,
    several: Literal["last", "all"] = "last",
    overview: bool = False,
) -> Callable[[Command], Command]:
    """Give the command ``gt``, and a tuple of ``least`` to ``most`` ``predictions``.

    They are paths, or are loaded from a project. Its protocol and cut-off then fill the command's
    options of those names, and ``baseline`` may name a run.

    Args:
        split: "all" for a command about the labels, which unless told otherwise gets all of
            today's labels in place of a run's test frames.
        several: which runs to take if none is named: as few of the last as will do, or all.
        overview: show all runs of a project side by side, unless an option needs a single one.
    """
    needs = Needs(least, most, split, several)

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_sides(
            paths: tuple[str, ...], runs: tuple[str, ...], split: str | None, **settings: Any
        ) -> Any:
            gt, *predictions = paths
            if is_project(gt, expected=not predictions and least > 0):
                from posegauge.cli import project_inputs, project_overview

                project, files = project_inputs.opened(paths, settings)
                if overview and not files and project_overview.suffices(settings):
                    return project_overview.show_project(project, runs, split, settings)
                return command(**project_inputs.taken(project, files, runs, split, needs, settings))
            _refuse_run_and_split(gt, runs, split)
            if not least <= len(predictions) <= (len(predictions) if most is None else most):
                raise click.UsageError(f"This command takes {usage}, or a PROJECT.")
            return command(gt=gt, predictions=tuple(predictions), **settings)

        argument = click.argument("paths", nargs=-1, required=True, metavar=f"{usage} | PROJECT")
        return argument(_run_and_split(with_sides, overview or most != 1))

    return decorate


def convertible(command: Command) -> Command:
    """Give the command ``source``: a path, or a project's labels or predictions."""

    @wraps(command)
    def with_source(source: str, runs: tuple[str, ...], split: str | None, **settings: Any) -> Any:
        if not is_project(source):
            _refuse_run_and_split(source, runs, split)
            return command(source=source, **settings)
        from posegauge.cli import project_inputs

        project, _ = project_inputs.opened([source], settings)
        predicted = settings["predictions"] or settings["gt"] is not None
        given = project_inputs.taken(project, [], runs, split, Needs(int(predicted), 1), {})
        if not predicted:
            return command(source=given["gt"], **settings)
        settings["gt"] = settings["gt"] or given["gt"]
        return command(source=given["predictions"][0], **settings)

    return click.argument("source", metavar="INPUT | PROJECT")(_run_and_split(with_source))


def annotation_sets(paths: Sequence[str]) -> list[Any]:
    """Each project stands for its labels; a project alone, for those of each of its scorers."""
    if not any(map(is_project, paths)):
        return list(paths)
    from posegauge.projects.opening import open_project

    if len(paths) == 1:
        return open_project(paths[0]).annotations()
    return [open_project(path).labels() if is_project(path) else path for path in paths]


def is_project(path: str, *, expected: bool = False) -> bool:
    """A folder that is ``expected`` to be one counts, so that opening it says what it lacks."""
    folder = os.path.isdir(path)
    if not folder and not path.lower().endswith((".yaml", ".yml", "training_config.json")):
        return False
    from posegauge.projects.discovery import configs_in

    return (folder and expected) or bool(configs_in(path))


def _refuse_run_and_split(path: str, runs: tuple[str, ...], split: str | None) -> None:
    if runs or split is not None:
        raise click.UsageError(f"--run and --split are for a project, and {path!r} is none.")
