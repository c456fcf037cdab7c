"""What a command takes from a project, in place of files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from posegauge._utils.text import counted, printable
from posegauge.cli.inputs import Needs, is_project
from posegauge.cli.output import say
from posegauge.formats.destination import protect_inputs
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import Problem
from posegauge.projects.loading import load_labels, load_runs, on_todays_labels
from posegauge.projects.opening import open_project
from posegauge.projects.project import Listing, Project, Split, names_of, split_named

_ALL_FRAMES = Problem(
    "training-frames",
    "All of the project's labelled frames are used. If the model was trained on some of them, they "
    "flatter it: name its run with --run to keep the frames that it has not seen.",
)


def opened(paths: Sequence[str], settings: dict[str, Any]) -> tuple[Project, list[str]]:
    """The first path and any other projects as one, and the paths that are left."""
    files = [path for path in paths[1:] if not is_project(path)]
    project = open_project(*(path for path in paths if path not in files))
    if settings.get("output"):
        protect_inputs(settings["output"], project.files)
    return project, files


def taken(
    project: Project,
    files: list[str],
    names: Sequence[str],
    split: str | None,
    needs: Needs,
    settings: dict[str, Any],
) -> dict[str, Any]:
    """The command's arguments. Files of predictions after the project stand in for its runs."""
    chosen_split, settings = split_named(split), dict(settings)
    runs = _chosen(project, names, needs, len(files))
    baseline = settings.get("baseline")
    rival = [project.run(baseline)] if baseline and not os.path.isfile(baseline) else []
    if rival and runs == rival and not names:
        runs = [run for run in project.usual_runs() if run not in rival][-1:] or runs
    whole = chosen_split is None and (needs.split == "all" or not (runs or rival or names))
    if whole:
        truth, loaded = on_todays_labels(project, runs + rival)
        frames = f"all {counted(len(truth.images), 'labelled frame')}"
        if files and needs.split is None:
            truth = replace(truth, warnings=(*truth.warnings, _ALL_FRAMES))
    else:
        truth, loaded, chosen_split = _in_split(project, runs + rival, names, chosen_split)
        frames = f"split {chosen_split} ({counted(len(truth.images), 'frame')})"
        if (files or (baseline and not rival)) and "ignore_unknown_images" in settings:
            settings["ignore_unknown_images"] = True
    _announce(project, runs + rival, frames, chosen=bool(names))
    if rival:
        settings["baseline"] = loaded.pop()
    for name, value in (runs[-1] if runs else project).options.items():
        if name in settings and settings[name] is None:
            settings[name] = value
    return {"gt": truth, "predictions": (*loaded, *files), **settings}


def _chosen(project: Project, names: Sequence[str], needs: Needs, files: int) -> list[Listing]:
    least, room = needs.least - files, None if needs.most is None else needs.most - files
    if room is not None and room < 0:
        raise click.UsageError(f"This command takes at most {needs.most} files of predictions.")
    if room == 0:
        return []
    if names and room is None:
        found = [run for name in names for run in project.matching(name)]
        runs = list({run.name: run for run in found}.values())
    elif names:
        runs = [project.run(name) for name in names]
    elif least <= 0 and (files or not any(run.has_poses for run in project.runs)):
        runs = []
    else:
        usual = project.usual_runs()
        runs = usual[-((room or len(usual)) if needs.several == "all" else max(least, 1)) :]
    if len(runs) < least or (room is not None and len(runs) > room):
        wanted = (
            counted(least, "run") if len(runs) < least else f"at most {counted(room or 0, 'run')}"
        )
        raise click.UsageError(
            printable(
                f"This command takes {wanted}, each named with --run. The project has "
                f"{names_of(project.runs)}."
            )
        )
    return runs


def _in_split(
    project: Project, runs: list[Listing], names: Sequence[str], split: Split | None
) -> tuple[GroundTruth, list[Predictions], Split]:
    if not runs:
        truth, split = load_labels(project, next(iter(names), None), split)
        return truth, [], split
    loaded = load_runs(project, runs, split)
    return loaded[0].ground_truth, [run.predictions for run in loaded], loaded[0].split


def _announce(project: Project, runs: list[Listing], frames: str, chosen: bool) -> None:
    which = f"{'runs' if len(runs) > 1 else 'run'} {names_of(runs)}, " if runs else ""
    more = f" It has {len(project.runs)} runs; choose with --run."
    unasked = runs and not chosen and len(runs) < len(project.runs)
    say(
        printable(f"From the {project.tool} project: {which}{frames}.{more * bool(unasked)}"),
        err=True,
    )
