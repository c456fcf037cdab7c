"""Which runs and frames of a project an analysis takes, where the user has not said."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from posegauge._utils.files import PathLike
from posegauge._utils.progress import announce
from posegauge._utils.text import counted, quoted
from posegauge.io.projects.opening import open_project
from posegauge.io.projects.project import (
    Listing,
    Project,
    RunOptions,
    Split,
    run_names,
    split_named,
)
from posegauge.io.projects.runs import (
    RunsRead,
    load_labels,
    on_todays_labels,
    read_runs,
    with_files,
)
from posegauge.io.source import files_opened
from posegauge.model.ids import Id
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.needs import Needs
from posegauge.model.problems import InputError, Problem, refusal

_ALL_FRAMES = Problem(
    "training-frames",
    "All of the project's labelled frames are used. If the model was trained on some of them, they "
    "flatter it: name its run with --run to keep the frames that it has not seen.",
)


class Taken(NamedTuple):
    labels: GroundTruth
    predictions: list[Predictions]
    options: RunOptions
    # Each run's frames, if they differ and the analysis can take that.
    own_frames: list[set[Id]] | None = None


def take_from(
    paths: Sequence[PathLike], names: Sequence[str], split: str | None, needs: Needs, others: int
) -> Taken:
    """Read labels and runs. The ``others`` models that the user gave stand in for as many runs."""
    with files_opened() as files:
        project, chosen_split = open_project(*paths), split_named(split)
        passed_over: list[Problem] = []
        compares = (needs.least > 1 or needs.all_runs) and not needs.all_labels
        if compares and not names and chosen_split is None:
            project, passed_over = _held_out_runs(project, needs, others)
        runs, own_frames = _chosen(project, names, needs, others), None
        if chosen_split is None and (needs.all_labels or not (runs or names)):
            truth, predictions = on_todays_labels(project, runs)
            frames = f"all {counted(len(truth.images), 'labelled frame')}"
            if others and not needs.all_labels:
                truth = replace(truth, warnings=(*truth.warnings, _ALL_FRAMES))
        else:
            apart = needs.own_frames and not others
            read = _in_split(project, runs, names, chosen_split, apart)
            truth, predictions, chosen_split, own_frames = read
            count = len(truth.images) if truth.in_split is None else int(truth.in_split.sum())
            size = "each on its own frames" if own_frames else counted(count, "frame")
            frames = f"split {chosen_split} ({size})"
    truth = replace(truth, warnings=(*passed_over, *truth.warnings))
    which = f"{'runs' if len(runs) > 1 else 'run'} {run_names(runs)}, " if runs else ""
    unasked = runs and not names and len(runs) < len(project.runs)
    more = f" It has {len(project.runs)} runs; choose with --run." if unasked else ""
    announce(f"From the {project.tool} project: {which}{frames}.{more}")
    options = (runs[-1] if runs else project).options
    return Taken(with_files(truth, project, files), predictions, options, own_frames)


def _held_out_runs(project: Project, needs: Needs, others: int) -> tuple[Project, list[Problem]]:
    """Pass over the runs without held-out frames, if enough others are left to compare."""
    least, kept, without = max(needs.least - others, 1), 0, list[Listing]()
    for run in reversed(project.usual_runs() if len(project.runs) > least else []):
        if kept == least and not needs.all_runs:
            break
        if _lacks_held_out_frames(run):
            without.append(run)
        else:
            kept += 1
    if kept < least:
        return project, []
    skipped = [
        Problem("run-skipped", f"{quoted(r.name)}: this run has no held-out frames to compare.")
        for r in without
    ]
    return replace(project, runs=[run for run in project.runs if run not in without]), skipped


def _lacks_held_out_frames(run: Listing) -> bool:
    try:
        return run.read().held_out == "all"
    except InputError:
        # It is refused with its reason if it is one of those that are taken.
        return False


def _chosen(project: Project, names: Sequence[str], needs: Needs, others: int) -> list[Listing]:
    least, room = needs.least - others, None if needs.most is None else needs.most - others
    if room is not None and room <= 0:
        return []
    if names and room is None:
        found = [run for name in names for run in project.matching(name)]
        runs = list({run.name: run for run in found}.values())
    elif names:
        runs = [project.run(name) for name in names]
        if needs.baseline and len(runs) < least:
            runs += [run for run in project.usual_runs() if run not in runs][-1:] or runs
    elif least <= 0 and (others or not any(run.has_poses for run in project.runs)):
        runs = []
    else:
        usual = project.usual_runs()
        runs = usual[-((room or len(usual)) if needs.all_runs else max(least, 1)) :]
    if len(runs) < least or (room is not None and len(runs) > room):
        wanted = (
            counted(least, "run") if len(runs) < least else f"at most {counted(room or 0, 'run')}"
        )
        raise refusal(
            "option-invalid",
            f"This takes {wanted}, each named with --run. The project has "
            f"{run_names(project.runs)}.",
        )
    return runs


def _in_split(
    project: Project, runs: list[Listing], names: Sequence[str], split: Split | None, apart: bool
) -> RunsRead:
    if runs:
        return read_runs(project, runs, split, own_frames=apart)
    truth, split = load_labels(project, next(iter(names), None), split)
    return RunsRead(truth, [], split)
