"""The entry point."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from posegauge._utils.arrays import Row, defined_mean, plain, ratio
from posegauge._utils.hints import Unpack
from posegauge._utils.output import PathLike
from posegauge._utils.progress import track
from posegauge._utils.text import counted, quoted
from posegauge.dataset.options import Options, resolve_options
from posegauge.dataset.preparation import prepare
from posegauge.evaluation.evaluate import evaluation_of
from posegauge.evaluation.other_rules import under
from posegauge.evaluation.result import Evaluation, dataset_of
from posegauge.evaluation.sides import unlisted_frames
from posegauge.evaluation.tool_pairs import tool_distances
from posegauge.model.inputs import GroundTruth
from posegauge.model.problems import InputError, Problem
from posegauge.model.selection import keypoint_names
from posegauge.projects.agreement import disagreements
from posegauge.projects.errors import PointErrors
from posegauge.projects.loading import flattery
from posegauge.projects.opening import open_project
from posegauge.projects.project import Contents, Listing, Project, Split, split_named
from posegauge.projects.ranking import Entrant, rankings
from posegauge.projects.result import ProjectEvaluation

_CUTOFF, _ENOUGH_FRAMES = 0.6, 20


class _Scored(NamedTuple):
    """One split of one run."""

    figures: Row
    errors: PointErrors
    evaluation: Evaluation | None


class _Report(NamedTuple):
    """One run."""

    row: Row
    entrant: Entrant | None
    evaluations: dict[tuple[str, Split], Evaluation]
    warnings: list[Problem]


def evaluate_project(
    project: PathLike,
    run: str | Sequence[str] | None = None,
    split: Split | None = None,
    **options: Unpack[Options],
) -> ProjectEvaluation:
    """Score every evaluated run of a project, on its training and test frames apart.

    A run that cannot be read is left out with a warning, unless it is the only one.

    Args:
        project: a DeepLabCut project (its folder or config.yaml), a model folder of SLEAP or
            Lightning Pose, or a folder of such model folders.
        run: keeps the runs with this in their name, or with any of several.
        split: keeps one of "train", "val" and "test"; "all" pools them.
        options: as for ``evaluate``. The protocol and the cut-off are the project's by default.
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
    return project_evaluation(open_project(project), names, split, options)


def project_evaluation(
    project: Project, names: Sequence[Any], split: str | None, options: Options
) -> ProjectEvaluation:
    chosen_split, named = split_named(split), {r.name for n in names for r in project.matching(n)}
    listings = [run for run in project.evaluated() if not names or run.name in named]
    given = cast(Options, {k: v for k, v in options.items() if v is not None and v is not False})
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
        rankings(report.entrant for report in reports if report.entrant),
        {key: found for report in reports for key, found in report.evaluations.items()},
        [*project.warnings, *skipped, *(w for report in reports for w in report.warnings)],
    )


def _report(project: Project, run: Listing, split: Split | None, given: Options) -> _Report:
    contents, options = run.read(), run.options | given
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
    entrant = None
    if judged in scored:
        labelled = frozenset(keypoint_names([side.truth for side in contents.splits.values()]))
        lacking = (
            n for e in evaluations.values() for c in dataset_of(e).categories for n in c.left_out
        )
        entrant = Entrant(run, judged, labelled.difference(lacking), scored[judged].errors)
        warnings += _few_frames(judged, figures[judged]["images"])
    row = {"name": run.name, "cutoff": cutoff, "splits": figures}
    return _Report(row, entrant, evaluations, warnings)


def _cutoff(options: Options) -> float:
    cutoff = resolve_options(Options(cutoff=options.get("cutoff"))).cutoff
    return _CUTOFF if cutoff is None else cutoff


def _score(
    project: Project, run: Listing, contents: Contents, split: Split, options: Options
) -> _Scored:
    sides, evaluation = contents.sides(split, run.name), None
    if sides.predictions is None:
        assert contents.errors is not None
        errors = contents.errors.on(sides.images)
    else:
        truth, predictions = sides.presented(project.folder, run.name, split)
        evaluation = evaluation_of(prepare(truth, predictions, resolve_options(options)))
        dataset = dataset_of(evaluation)
        if dataset.protocol.name != run.options["protocol"]:
            dataset = under(dataset, resolve_options(run.options).protocol)
        places, distances, confidences = tool_distances(dataset)
        errors = PointErrors(dataset.images.ids[places], distances, confidences)
        if not (scored := dataset.included & ~unlisted_frames(dataset)).all():
            sides = sides.on({*dataset.images.ids[scored].tolist()})
    labelled = _labelled_points(sides.truth)
    confident = errors.distances[errors.confidences >= _cutoff(options)]
    figures = {
        "images": len(sides.images),
        "metrics": dict(evaluation.metrics) if evaluation else {"AP": None, "AR": None},
        "pixel_error": plain(defined_mean(errors.distances)),
        "intervals": {"pixel_error": errors.interval()},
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
