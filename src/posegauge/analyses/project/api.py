"""``evaluate_project``: every run on each of its splits, and the best of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

from posegauge._utils.arrays import Row
from posegauge._utils.progress import track
from posegauge._utils.text import quoted
from posegauge.analyses.distances.videos import about_videos
from posegauge.analyses.project.agreement import disagreements
from posegauge.analyses.project.points import SplitPoints
from posegauge.analyses.project.ranking import RankedRun, standings
from posegauge.analyses.project.result import ProjectEvaluation
from posegauge.analyses.scoring.result import Evaluation
from posegauge.dataset.common_ground import on_all_keypoints
from posegauge.dataset.dataset import USUAL_CUTOFF, Dataset, lacks_sigmas, sigma_warnings
from posegauge.dataset.loading import load, load_model
from posegauge.dataset.options import Options, stated_options
from posegauge.dataset.preparation import prepare_truth
from posegauge.dataset.settings import resolve_options
from posegauge.dataset.sources import datasets_in
from posegauge.io.projects.opening import open_project
from posegauge.io.projects.project import HELD_OUT, Contents, Listing, Project, Split, split_named
from posegauge.io.projects.runs import Run, flattery, with_files
from posegauge.io.source import files_opened
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import InputError, Problem, Scope
from posegauge.model.selection import keypoint_names
from posegauge.model.warnings import of_run

# The project's reader has said this already, in its own terms.
_TOLD = ("images-without-predictions",)
_NOT_FOR_PAIRS = ("only_predicted_images", "area_ranges", "thresholds", "max_detections")


class _Scored(NamedTuple):
    """One split of one run. ``evaluation`` is None if it has no poses or no sigmas."""

    points: SplitPoints
    evaluation: Evaluation | None = None
    warnings: Sequence[Problem] = ()


class _Report(NamedTuple):
    """One run. ``claim`` says what the interval of its most held-out split holds for."""

    row: Row
    ranked_run: RankedRun
    claim: str
    evaluations: dict[tuple[str, Split], Evaluation]
    warnings: list[Problem]


def evaluate_project(
    project: Any,
    run: str | Sequence[str] | None = None,
    split: Split | None = None,
    **options: Any,
) -> ProjectEvaluation:
    """Score every evaluated run of a project, on its training and test frames apart.

    Frames that a run does not list count as missed, and frames that it was trained on are never
    held out. A run that cannot be read is left out with a warning, unless it is the only one.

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
        Problem("run-skipped", f"{quoted(name)}: this run is left out. {error.problems[0].text}")
        for name, error in failures.items()
    ]
    return ProjectEvaluation(
        project,
        [report.row for report in reports],
        standings(report.ranked_run for report in reports),
        {report.row["name"]: report.claim for report in reports},
        {key: found for report in reports for key, found in report.evaluations.items()},
        [*project.warnings, *skipped, *_named({r.row["name"]: r.warnings for r in reports})],
        {*files, *project.files},
    )


def _named(warnings: Mapping[str, list[Problem]]) -> list[Problem]:
    """Make each warning name its run, unless all runs have it."""
    uses = Counter(text for own in warnings.values() for text in {warning.text for warning in own})
    named = []
    for run, own in warnings.items():
        for warning in own:
            is_clear = uses[warning.text] == len(warnings) or warning.text.startswith(f"{run}: ")
            named += [warning] if is_clear else of_run([warning], run)
    return named


def _report(project: Project, run: Listing, split: Split | None, given: Options) -> _Report:
    contents, options = run.read(), cast(Options, run.options) | given
    splits = [split] if split else list(contents.splits)
    scored = {name: _score(project, run, contents, name, options) for name in splits}
    stored, settings = contents.stored(), resolve_options(Options(cutoff=options.get("cutoff")))
    saved = stored.figures if stored else {}
    figures = {name: _figures(found, saved.get(name, {})) for name, found in scored.items()}
    row = {
        "name": run.name,
        "cutoff": USUAL_CUTOFF if settings.cutoff is None else settings.cutoff,
        "cutoffs": dict(settings.cutoffs),
        "held_out": splits[-1] if splits[-1] in HELD_OUT else None,
        "splits": figures,
    }
    shown, points = splits[-1], scored[splits[-1]].points
    warnings = [*contents.warnings, *_once_each([s.warnings for s in reversed(scored.values())])]
    warnings += about_videos(figures[shown]["per_video"], quoted(run.name))
    told = {warning.code for warning in warnings}
    if split == "all" or (split is None and "held-out-trained-on" not in told):
        warnings += flattery(run.name, contents, split or contents.held_out)
    if "keypoints-lacking" not in told:
        warnings += disagreements(row, stored, contents.amended, given)
    labelled = frozenset(keypoint_names([side.truth for side in contents.splits.values()]))
    return _Report(
        row,
        RankedRun(run, shown, labelled, points, contents.given_animals),
        points.units().claim(),
        {(run.name, name): found.evaluation for name, found in scored.items() if found.evaluation},
        warnings,
    )


def _figures(scored: _Scored, stored: Mapping[str, float]) -> Row:
    metrics = dict(scored.evaluation.metrics) if scored.evaluation else {"AP": None, "AR": None}
    return scored.points.figures() | {"metrics": metrics, "stored": dict(stored)}


def _once_each(by_split: list[Sequence[Problem]]) -> list[Problem]:
    """Keep each kind of warning from the first split that has it."""
    kept: list[Problem] = []
    for warnings in by_split:
        told = {*_TOLD, *(warning.code for warning in kept)}
        kept += [warning for warning in warnings if warning.code not in told]
    return kept


def _score(
    project: Project, run: Listing, contents: Contents, split: Split, options: Options
) -> _Scored:
    sides = contents.masked(split, run.name)
    if contents.errors is not None:
        labels = prepare_truth(sides.truth, resolve_options(options))
        return _Scored(SplitPoints.of_distances(labels, contents.errors))
    truth, predictions = sides.presented(project.folder, run.name, split)
    truth = with_files(truth, project, ())
    dataset = paired = _joined(truth, predictions, options)
    # The pixel errors rank the runs. So they are over the tool's pairs, and over every frame.
    if dataset.protocol.name != run.options["protocol"] or options.get("only_predicted_images"):
        kept = {name: value for name, value in options.items() if name not in _NOT_FOR_PAIRS}
        kept["protocol"] = run.options["protocol"]
        paired = _joined(truth, predictions, cast(Options, kept))
    if lacks_sigmas(dataset):
        warnings = [*dataset.checked(Scope.STRUCTURE), *sigma_warnings(dataset)]
        return _Scored(SplitPoints.of_poses(paired), None, warnings)
    evaluation = Evaluation(dataset)
    return _Scored(SplitPoints.of_poses(paired), evaluation, evaluation.warnings)


def _joined(truth: GroundTruth, predictions: Predictions, options: Options) -> Dataset:
    """Load a run. Keypoints that it lacks count as missed, unless a map leaves them out."""
    dataset = load_model(truth, predictions, options)
    return dataset if options.get("keypoint_map") else on_all_keypoints(dataset)
