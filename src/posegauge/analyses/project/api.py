"""The entry point."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from posegauge._utils.arrays import Row, defined_mean, plain, ratio
from posegauge._utils.progress import track
from posegauge._utils.text import counted, quoted
from posegauge.analyses.distances.points import measure
from posegauge.analyses.evaluate.result import Evaluation
from posegauge.analyses.evaluate.sides import unlisted_frames
from posegauge.analyses.project.agreement import disagreements
from posegauge.analyses.project.errors import frame_interval, in_frames
from posegauge.analyses.project.ranking import RankedRun, rankings
from posegauge.analyses.project.result import ProjectEvaluation
from posegauge.dataset.dataset import USUAL_CUTOFF
from posegauge.dataset.loading import load, load_model
from posegauge.dataset.options import Options, stated_options
from posegauge.dataset.other_rules import with_protocol
from posegauge.dataset.settings import resolve_options
from posegauge.dataset.sources import datasets_in
from posegauge.io.projects.opening import open_project
from posegauge.io.projects.project import (
    Contents,
    Listing,
    Project,
    SavedDistances,
    Split,
    split_named,
)
from posegauge.io.projects.runs import Run, flattery, with_files
from posegauge.io.source import files_opened
from posegauge.model.inputs import GroundTruth
from posegauge.model.problems import InputError, Problem
from posegauge.model.selection import keypoint_names

_ENOUGH_FRAMES = 20


class _Scored(NamedTuple):
    """One split of one run."""

    figures: Row
    errors: SavedDistances
    evaluation: Evaluation | None


class _Report(NamedTuple):
    """One run."""

    row: Row
    ranked_run: RankedRun | None
    evaluations: dict[tuple[str, Split], Evaluation]
    warnings: list[Problem]


def evaluate_project(
    project: Any,
    run: str | Sequence[str] | None = None,
    split: Split | None = None,
    **options: Any,
) -> ProjectEvaluation:
    """Score every evaluated run of a project, on its training and test frames apart.

    A run that cannot be read is left out with a warning, unless it is the only one.

    Args:
        project: a DeepLabCut project (its folder or config.yaml), a model folder of SLEAP or
            Lightning Pose, or a folder of such model folders; or a list of these. What was loaded
            from a project stands for its run.
        run: keeps the runs with this in their name, or with any of several.
        split: keeps one of "train", "val" and "test"; "all" pools them.
        options: as for ``load``. The protocol and the cut-off are the project's by default.
            The pixel errors are always over the pairs that the project's tool makes.

    Raises:
        InputError: if the project was never evaluated, or has no such run or split.

    Example:
        >>> import posegauge
        >>> result = posegauge.evaluate_project("project")
        >>> [run["splits"]["test"]["images"] for run in result.runs]
        [20, 20]
        >>> result.best[0]["run"]
        'DLC_Resnet50_syntheticJan1shuffle2_snapshot_200'
    """
    names = [] if run is None else run if isinstance(run, list | tuple) else [run]
    if isinstance(project, Run) or datasets_in(project):
        # What was loaded from a project stands for that run of it.
        dataset = load(project)
        if not (origin := (dataset.predictions or dataset.truth).origin):
            raise TypeError("give a project, or what was loaded from one")
        project, names = origin["path"], names or list(filter(None, [origin.get("run")]))
    with files_opened() as files:
        paths = project if isinstance(project, list | tuple) else [project]
        return _evaluated(open_project(*paths), names, split, cast(Options, options), files)


def _evaluated(
    project: Project, names: Sequence[Any], split: str | None, options: Options, files: set[Path]
) -> ProjectEvaluation:
    chosen_split, named = split_named(split), {r.name for n in names for r in project.matching(n)}
    listings = [run for run in project.evaluated() if not names or run.name in named]
    given = stated_options(options)
    resolve_options(given)
    reports, failures = [], {}
    for listing in track(listings, "Scoring runs", len(listings)):
        try:
            reports.append(_report(project, listing, chosen_split, given))
        except InputError as error:
            failures[listing.name] = error
    if not reports:
        raise next(iter(failures.values()))
    skipped = [
        Problem("run-skipped", f"The run {quoted(name)} is left out. {error}")
        for name, error in failures.items()
    ]
    return ProjectEvaluation(
        project,
        [report.row for report in reports],
        rankings(report.ranked_run for report in reports if report.ranked_run),
        {key: found for report in reports for key, found in report.evaluations.items()},
        [*project.warnings, *skipped, *(w for report in reports for w in report.warnings)],
        {*files, *project.files},
    )


def _report(project: Project, run: Listing, split: Split | None, given: Options) -> _Report:
    contents, options = run.read(), cast(Options, run.options) | given
    splits, judged = [split] if split else list(contents.splits), split or contents.held_out
    scored = {name: _score(project, run, contents, name, options) for name in splits}
    stored, cutoff = contents.stored(), _cutoff(options)
    saved = stored.figures if stored else {}
    figures = {
        s: {**found.figures, "stored": dict(saved.get(s, {}))} for s, found in scored.items()
    }
    evaluations = {(run.name, s): f.evaluation for s, f in scored.items() if f.evaluation}
    warnings = [
        *contents.warnings,
        # The column of the training frames says what it is.
        *(
            w
            for s in dict.fromkeys([*splits, judged])
            if s != "train"
            for w in flattery(contents, s)
        ),
        *(w for evaluation in evaluations.values() for w in evaluation.warnings),
        *disagreements(run.name, figures, stored, cutoff, given),
    ]
    ranked_run = None
    if judged in scored:
        labelled = frozenset(keypoint_names([side.truth for side in contents.splits.values()]))
        lacking = (
            n for e in evaluations.values() for c in e.dataset.categories for n in c.left_out
        )
        ranked_run = RankedRun(run, judged, labelled.difference(lacking), scored[judged].errors)
        warnings += _few_frames(judged, figures[judged]["images"])
    row = {"name": run.name, "cutoff": cutoff, "splits": figures}
    return _Report(row, ranked_run, evaluations, warnings)


def _cutoff(options: Options) -> float:
    cutoff = resolve_options(Options(cutoff=options.get("cutoff"))).cutoff
    return USUAL_CUTOFF if cutoff is None else cutoff


def _score(
    project: Project, run: Listing, contents: Contents, split: Split, options: Options
) -> _Scored:
    sides, evaluation = contents.sides(split, run.name), None
    if sides.predictions is None:
        assert contents.errors is not None
        errors, frames = in_frames(contents.errors, sides.images), len(sides.images)
        labelled = _labelled_points(sides.truth)
    else:
        truth, predictions = contents.masked(split, run.name).presented(
            project.folder, run.name, split
        )
        evaluation = Evaluation(load_model(with_files(truth, project, ()), predictions, options))
        dataset = evaluation.dataset
        if dataset.protocol.name != run.options["protocol"]:
            dataset = with_protocol(dataset, resolve_options(cast(Options, run.options)).protocol)
        scored = dataset.included & ~unlisted_frames(dataset)
        points = measure(dataset, "box").labelled
        frames, labelled = int(scored.sum()), int(scored[points.images].sum())
        points = points.take(points.covered)
        errors = SavedDistances(
            dataset.images.ids[points.images], points.errors, points.confidences
        )
    confident = errors.distances[errors.confidences >= _cutoff(options)]
    figures = {
        "images": frames,
        "metrics": dict(evaluation.metrics) if evaluation else {"AP": None, "AR": None},
        "pixel_error": plain(defined_mean(errors.distances)),
        "intervals": {"pixel_error": frame_interval(errors)},
        "coverage": plain(ratio(len(errors.distances), labelled)),
        "pixel_error_confident": plain(defined_mean(confident)),
        "kept": plain(ratio(len(confident), labelled)),
    }
    return _Scored(figures, errors, evaluation)


def _labelled_points(truth: GroundTruth) -> int:
    sides = filter(None, (truth, truth.landmarks))
    return sum(int(np.count_nonzero(side.keypoints.values[2::3])) for side in sides)


def _few_frames(split: Split, count: int) -> Iterator[Problem]:
    if count < _ENOUGH_FRAMES:
        message = (
            f"The {split} split has only {counted(count, 'frame')}, so its figures are weak, and "
            f"even their interval may be too narrow. Hold out at least {_ENOUGH_FRAMES}."
        )
        yield Problem("few-images", message)
