"""The results that a report shows: those given, and what each analysis adds to them, once."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from posegauge._utils.threads import alongside
from posegauge.analyses.angles.api import measure_angles, measure_dataset_angles
from posegauge.analyses.angles.result import Angles
from posegauge.analyses.audit.api import audit
from posegauge.analyses.audit.result import Audit
from posegauge.analyses.calibrate.api import calibrate
from posegauge.analyses.calibrate.result import Calibration
from posegauge.analyses.compare.api import compare, compare_with
from posegauge.analyses.compare.result import Comparison
from posegauge.analyses.diagnose.analysis import CUMULATIVE, ISOLATED
from posegauge.analyses.diagnose.api import diagnose
from posegauge.analyses.diagnose.result import Diagnosis
from posegauge.analyses.distances.api import measure_dataset
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.distances.slices import measured_slices
from posegauge.analyses.explain.api import explain
from posegauge.analyses.explain.result import Explanation
from posegauge.analyses.result import Result
from posegauge.analyses.scoring.result import Evaluation
from posegauge.analyses.scoring.slices import SliceRows, scored_slices
from posegauge.analyses.scoring.tool_notes import files_tool
from posegauge.analyses.tune.api import tune
from posegauge.analyses.tune.result import Tuning
from posegauge.dataset.dataset import Dataset, lacks_sigmas, sigma_warnings
from posegauge.dataset.loading import load_model, load_models
from posegauge.dataset.options import Options
from posegauge.dataset.other_rules import with_choices_of, with_protocol
from posegauge.dataset.slicing import Slices
from posegauge.engine.chance import Resampling
from posegauge.io.discovery import is_project
from posegauge.model.inputs import model_name
from posegauge.model.needs import TWO_MODELS, Needs
from posegauge.model.problems import InputError, Problem, Scope, declared
from posegauge.model.warnings import merged


@dataclass(frozen=True)
class Results:
    """All that a report shows: a dataset with its distances or angles, or a calibration alone."""

    dataset: Dataset | None = None
    evaluation: Evaluation | None = None
    diagnosis: Diagnosis | None = None
    distances: Distances | None = None
    angles: Angles | None = None
    comparison: Comparison | None = None
    # That of the angles between the points, where the points decide the verdict.
    angle_comparison: Comparison | None = None
    tuning: Tuning | None = None
    calibration: Calibration | None = None
    audit: Audit | None = None
    explanation: Explanation | None = None
    # By field and value: the metrics or, without sigmas, the errors of the points.
    slices: SliceRows = field(default_factory=dict)
    error_slices: SliceRows = field(default_factory=dict)
    # Why an analysis that is not the headline could not be made.
    left_out: tuple[str, ...] = ()

    @property
    def headline_diagnosis(self) -> Diagnosis | None:
        """The diagnosis, if it is of the headline's AP; under a tool's protocol it is of COCO's."""
        return self.diagnosis if self.dataset and self.dataset.protocol.diagnosable else None

    def warnings(self) -> list[Problem]:
        """Give those that bear on the headline. The others stand in their own sections."""
        measured = self.distances or self.angles
        headline = [self.headline_diagnosis or self.evaluation, measured]
        results = filter(None, (*headline, self.comparison, self.calibration))
        warnings = [warning for result in results for warning in result.warnings]
        if self.dataset and self.distances and lacks_sigmas(self.dataset):
            # The one warning on sigmas stands for the comparison's too.
            warnings = [warning for warning in warnings if warning.code != "compared-in-pixels"]
            if self.dataset.dimensions == 2:
                warnings += sigma_warnings(self.dataset)
                warnings += declared(self.dataset.problems, Scope.LABELS)
        return list(merged(warnings))

    def files(self) -> frozenset[Path]:
        """Give every file that was read for them."""
        results = filter(None, (self.distances, self.angles, self.comparison, self.calibration))
        return frozenset().union(*(result.input_files() for result in results))

    def model_names(self) -> list[str]:
        """Name the baseline, if there is one, and the model: each by its run, or else its file."""
        baseline = self.comparison.datasets[0] if self.comparison else None
        sides = [dataset.predictions for dataset in (baseline, self.dataset) if dataset]
        return [model_name(side) for side in sides if side is not None]

    def paths(self) -> list[str]:
        """List the files that were read, as messages spell them."""
        pairs = self.calibration.annotator_pairs if self.calibration else []
        stated = [result.settings for result in (self.distances, self.calibration) if result]
        datasets = [self.dataset, *(self.comparison.datasets if self.comparison else ())]
        sides = [side for d in filter(None, datasets) for side in (d.truth, d.predictions)]
        return [
            *(name for row in pairs for name in row["annotators"]),
            *(side.source for side in sides if side is not None),
            *(c["sigmas_from"] for settings in stated for c in settings["per_category"].values()),
        ]


def gather(
    gt: Any,
    predictions: Any,
    options: Options,
    resampling: Resampling,
    baseline: Any = None,
    slices: Slices | None = None,
) -> Results:
    """Find out all that a model's files allow, and compare it with a baseline."""
    if isinstance(gt, Calibration):
        return Results(calibration=gt)
    dataset, baseline = _loaded(gt, predictions, baseline, options)
    results = _known(gt, dataset)
    dataset = results.dataset or dataset
    if dataset.dimensions == 1 or results.angles:
        results = _with_angles(results, dataset, resampling, slices)
        return _compared(results, baseline, resampling, slices)
    if dataset.dimensions == 2:
        results = _scored(results, dataset, resampling, slices)
        results = _diagnosed(_explained(results, dataset), dataset)
    if results.evaluation is None:
        results = _measured(results, dataset, resampling, slices)
    results = _compared(results, baseline, resampling, slices)
    if results.distances is None:
        results = _measured(results, dataset, resampling, None)
    if dataset.dimensions == 3 or dataset.settings.angles:
        results = _with_angles(results, dataset, resampling, slices)
    return _with_angles_compared(results, resampling)


def with_tuning(results: Results, resampling: Resampling) -> Results:
    if results.dataset is None or results.tuning is not None:
        return results
    return replace(results, tuning=tune(results.dataset, **resampling._asdict()))


def with_calibration(results: Results, annotators: Sequence[Any]) -> Results:
    """Add what ``calibrate`` gives on all the labels, whatever sigmas the report scores with."""
    if (dataset := results.dataset) is None or not annotators:
        return results
    settings = dataset.settings
    calibration = calibrate(
        [dataset.truth, *annotators],
        area=settings.area,
        skeleton={n: replace(s, sigmas=()) for n, s in settings.skeletons.items()},
        gt_format=settings.gt_format,
        protocol=dataset.protocol.name if dataset.protocol.diagnosable else None,
    )
    return replace(results, calibration=calibration)


def with_audit(results: Results) -> Results:
    """Add the audit of 2D labels. It is the longest step, so the breakdowns are made meanwhile."""
    dataset, diagnosis = results.dataset, results.diagnosis
    if dataset is None or dataset.dimensions != 2 or results.distances is None:
        return results
    if diagnosis is None or diagnosis.ap is None or dataset.settings.threads == 1:
        return replace(results, audit=audit(dataset))
    _, found = alongside(lambda: _break_down(diagnosis), lambda: audit(dataset))
    return replace(results, audit=found)


def _break_down(diagnosis: Diagnosis) -> None:
    """Compute what a diagnosis otherwise computes, and keeps, when its charts ask for it."""
    diagnosis.breakdowns()
    for diagnosed in diagnosis.categories:
        for analysis in diagnosed.analyses.values():
            analysis.compute([*CUMULATIVE.values(), *ISOLATED.values()])


def _loaded(gt: Any, predictions: Any, baseline: Any, options: Options) -> tuple[Dataset, Any]:
    """Load the model, and the baseline too if that names a run of the same project."""
    if not (is_project(gt) and isinstance(baseline, str) and not os.path.exists(baseline)):
        if baseline is not None and is_project(gt):
            # A file of predictions may cover frames that the run has no labels for.
            options = {**options, "ignore_unknown_images": True}
        return load_model(gt, predictions, options), baseline
    named = options.get("run") or ()
    options = {**options, "run": [baseline, *([named] if isinstance(named, str) else named)]}
    needs = Needs(2, 2, baseline=True, own_frames=True)
    first, model = load_models(gt, [predictions], options, needs)
    return model, first


def _known(given: Any, dataset: Dataset) -> Results:
    """Keep what a given result has computed of this dataset."""
    if not isinstance(given, Result) or given.dataset is not dataset:
        return Results(dataset)
    match given:
        case Distances():
            return Results(dataset, distances=given, error_slices=given.slices)
        case Angles():
            return Results(dataset, angles=given)
        case Tuning():
            return Results(dataset, tuning=given)
        case Diagnosis():
            return Results(dataset, given.evaluation, given)
        case Comparison(distances=None):
            angles = measure_dataset_angles(dataset, given.settings["group_by"])
            return Results(dataset, angles=angles, comparison=given)
        case Comparison(distances=(_, distances)):
            model = given.b or (given.evaluations[1] if given.evaluations else distances)
            return replace(_known(model, model.dataset), comparison=given, distances=distances)
        case Evaluation() if lacks_sigmas(dataset):
            return Results(dataset, error_slices=given.slices)
        case Evaluation():
            return Results(dataset, given)
    return Results(dataset)


def _scored(
    results: Results, dataset: Dataset, resampling: Resampling, slices: Slices | None
) -> Results:
    if lacks_sigmas(dataset):
        return results
    evaluation = results.evaluation or Evaluation(dataset)
    scored = scored_slices(dataset, slices, resampling) if slices else {}
    return replace(results, evaluation=evaluation, slices=evaluation.slices | scored)


def _explained(results: Results, dataset: Dataset) -> Results:
    """Add the way from COCO's AP to the tool's, under its protocol or on its files."""
    protocol = dataset.protocol
    tool = files_tool(dataset) if protocol.name == "coco" else None
    if tool is None and protocol.tool is None:
        return results
    try:
        scored = results.evaluation or Evaluation(
            with_protocol(dataset, with_choices_of(protocol, tool or protocol))
        )
        return replace(results, explanation=explain(scored))
    except InputError as error:
        what = "The step from COCO's AP to the tool's is" if tool else "All by COCO's rules is"
        return replace(results, left_out=(f"{what} left out. {error.problems[0].message}",))


def _diagnosed(results: Results, dataset: Dataset) -> Results:
    scored = results.evaluation
    if not dataset.protocol.diagnosable:
        scored = results.explanation.coco if results.explanation else None
    if results.diagnosis is not None or scored is None:
        return results
    return replace(results, diagnosis=diagnose(scored))


def _measured(
    results: Results, dataset: Dataset, resampling: Resampling, slices: Slices | None
) -> Results:
    distances = results.distances
    if distances is None and (compared := results.comparison and results.comparison.distances):
        distances = compared[1] if compared[1].dataset is dataset else None
    distances = distances or measure_dataset(dataset, resampling.group_by)
    sliced = measured_slices(distances, slices) if slices else {}
    return replace(results, distances=distances, error_slices=results.error_slices | sliced)


def _with_angles(
    results: Results, dataset: Dataset, resampling: Resampling, slices: Slices | None
) -> Results:
    """Add the joint angles. Points need not have any, unless they were asked for."""
    if results.angles is not None and not slices:
        return results
    try:
        angles = measure_angles(dataset, group_by=resampling.group_by, slices=slices)
    except InputError as error:
        if error.code != "angles-missing" or dataset.settings.angles or not results.distances:
            raise
        return results
    return replace(results, angles=angles)


def _compared(
    results: Results, baseline: Any, resampling: Resampling, slices: Slices | None
) -> Results:
    model = results.headline_diagnosis or results.evaluation or results.distances or results.angles
    if baseline is None or model is None:
        return results
    dataset, drawing = model.dataset, resampling._asdict()
    if isinstance(baseline, Dataset) and baseline.truth.in_split is not None:
        # Each run keeps the frames that it held out.
        comparison = compare(baseline, model, slices=slices, **drawing)
    elif isinstance(model, Angles) and dataset.dimensions != 1:
        sides = load_models(dataset, [baseline, dataset.predictions], {}, TWO_MODELS)
        comparison = _by_angles(sides, resampling, slices)
    elif dataset.timing.in_time or dataset.dimensions != 2:
        # Recordings are paired anew, so that both estimates are on one clock.
        comparison = compare(dataset, baseline, dataset.predictions, slices=slices, **drawing)
    else:
        comparison = compare_with(baseline, model, resampling, slices)
    return replace(results, comparison=comparison)


def _with_angles_compared(results: Results, resampling: Resampling) -> Results:
    if results.angles is None or results.comparison is None:
        return results
    return replace(results, angle_comparison=_by_angles(results.comparison.datasets, resampling))


def _by_angles(
    sides: Sequence[Dataset], resampling: Resampling, slices: Slices | None = None
) -> Comparison:
    a, b = (measure_dataset_angles(side, resampling.group_by) for side in sides)
    return compare(a, b, slices=slices, **resampling._asdict())
