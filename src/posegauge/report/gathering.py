"""The results that a report shows: those given, and what each analysis adds to them, once."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from posegauge.analyses.audit.api import audit
from posegauge.analyses.audit.result import Audit
from posegauge.analyses.calibrate.api import calibrate
from posegauge.analyses.calibrate.result import Calibration
from posegauge.analyses.compare.api import compare_with
from posegauge.analyses.compare.result import Comparison
from posegauge.analyses.diagnose.api import diagnose
from posegauge.analyses.diagnose.result import Diagnosis
from posegauge.analyses.distances.api import measure_dataset
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.distances.slices import measured_slices
from posegauge.analyses.evaluate.resampling import Resampling
from posegauge.analyses.evaluate.result import Evaluation
from posegauge.analyses.evaluate.slices import SliceRows, scored_slices, small_slices
from posegauge.analyses.evaluate.tool_notes import files_tool
from posegauge.analyses.explain.api import explain
from posegauge.analyses.explain.result import Explanation
from posegauge.analyses.result import Result
from posegauge.dataset.dataset import Dataset, has_sigmas
from posegauge.dataset.loading import load_model, load_models
from posegauge.dataset.options import Options
from posegauge.dataset.other_rules import with_choices_of, with_protocol
from posegauge.dataset.skeletons import SIGMA_REMEDY
from posegauge.dataset.slicing import Slices
from posegauge.io.discovery import is_project
from posegauge.model.needs import Needs
from posegauge.model.problems import InputError, Problem

_IN_PIXELS = Problem(
    "reported-in-pixels",
    "The skeleton has no sigmas, which say how precisely each keypoint can be labelled, so the "
    f"report gives errors in pixels and leaves out AP and its diagnosis. "
    f"To get them too: {SIGMA_REMEDY}",
)
_AP_BORROWED = replace(
    _IN_PIXELS,
    text="The skeleton has no sigmas, which say how precisely each keypoint can be labelled, so "
    "the report gives errors in pixels. The AP further down borrows the tool's default sigmas. "
    f"For AP with your own, and its diagnosis: {SIGMA_REMEDY}",
)


@dataclass(frozen=True)
class Results:
    """A calibration may stand alone. Otherwise there are always a dataset and its distances."""

    dataset: Dataset | None = None
    evaluation: Evaluation | None = None
    diagnosis: Diagnosis | None = None
    distances: Distances | None = None
    comparison: Comparison | None = None
    calibration: Calibration | None = None
    audit: Audit | None = None
    explanation: Explanation | None = None
    # By field and value: the metrics or, without sigmas, the pixel errors.
    slices: SliceRows = field(default_factory=dict)
    pixel_slices: SliceRows = field(default_factory=dict)
    # Why an analysis that is not the headline could not be made.
    left_out: tuple[str, ...] = ()

    @property
    def headline_diagnosis(self) -> Diagnosis | None:
        """The diagnosis, if it is of the headline's AP; under a tool's protocol it is of COCO's."""
        return self.diagnosis if self.dataset and self.dataset.protocol.diagnosable else None

    def warnings(self) -> list[Problem]:
        """Those that bear on the headline. The other analyses' stand in their own sections."""
        headline = (
            [self.headline_diagnosis]
            if self.headline_diagnosis
            else [self.evaluation, self.distances]
        )
        results = (*headline, self.comparison, self.calibration)
        warnings = [warning for result in results if result for warning in result.warnings]
        warnings += small_slices(self.slices)
        # A comparison says so itself.
        if self.dataset and not (self.evaluation or self.comparison):
            warnings.append(_AP_BORROWED if self.explanation else _IN_PIXELS)
        return list(dict.fromkeys(warnings))

    def files(self) -> frozenset[Path]:
        """Every file that was read for them."""
        results = filter(None, (self.distances, self.comparison, self.calibration))
        return frozenset().union(*(result.input_files() for result in results))

    def model_names(self) -> list[str]:
        """Of the baseline, if any, and the model."""
        baseline = self.comparison.distances[0].dataset if self.comparison else None
        sides = [dataset.predictions for dataset in (baseline, self.dataset) if dataset]
        return [predictions.source for predictions in sides if predictions is not None]

    def paths(self) -> list[str]:
        """Of the files that were read, as messages spell them."""
        pairs = self.calibration.annotator_pairs if self.calibration else []
        stated = [result.settings for result in (self.distances, self.calibration) if result]
        return [
            *(name for row in pairs for name in row["annotators"]),
            *([self.dataset.truth.source, *self.model_names()] if self.dataset else []),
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
    """All about the model that its files allow, and the comparison with a baseline."""
    if isinstance(gt, Calibration):
        return Results(calibration=gt)
    dataset, baseline = _loaded(gt, predictions, baseline, options)
    results = _known(gt, dataset)
    dataset = results.dataset or dataset
    if results.evaluation is None and has_sigmas(dataset):
        results = replace(results, evaluation=Evaluation(dataset))
    if results.evaluation is not None:
        scored = scored_slices(dataset, slices, resampling) if slices else {}
        results = replace(results, slices=results.evaluation.slices | scored)
    results = _diagnosed(_explained(results, dataset), dataset)
    finished = results.headline_diagnosis or results.evaluation
    distances = results.distances or (
        None if finished else measure_dataset(dataset, resampling.group_by)
    )
    comparison = results.comparison
    if baseline is not None and (model := finished or distances):
        comparison = compare_with(baseline, model, resampling, slices)
    if comparison and comparison.distances[1].dataset is dataset:
        distances = distances or comparison.distances[1]
    distances = distances or measure_dataset(dataset, resampling.group_by)
    if results.evaluation is None and slices:
        results = replace(results, pixel_slices=measured_slices(distances, slices))
    return replace(results, distances=distances, comparison=comparison)


def with_calibration(results: Results, annotators: Sequence[Any], seed: int) -> Results:
    if (dataset := results.dataset) is None or not annotators:
        return results
    settings = dataset.settings
    calibration = calibrate(
        [dataset.truth, *annotators],
        area=settings.area,
        skeleton={n: replace(s, sigmas=()) for n, s in settings.skeletons.items()},
        gt_format=settings.gt_format,
        protocol=dataset.protocol.name if dataset.protocol.diagnosable else None,
        seed=seed,
    )
    return replace(results, calibration=calibration)


def with_audit(results: Results) -> Results:
    labels = results.dataset
    return results if labels is None else replace(results, audit=audit(labels))


def _explained(results: Results, dataset: Dataset) -> Results:
    """With the way from COCO's AP to the tool's, under its protocol or on its files."""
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


def _loaded(gt: Any, predictions: Any, baseline: Any, options: Options) -> tuple[Dataset, Any]:
    """Load the model, and the baseline too if that names a run of the same project."""
    if not (is_project(gt) and isinstance(baseline, str) and not os.path.exists(baseline)):
        if baseline is not None and is_project(gt):
            # A file of predictions may cover frames that the run has no labels for.
            options = {**options, "ignore_unknown_images": True}
        return load_model(gt, predictions, options), baseline
    named = options.get("run") or ()
    options = {**options, "run": [baseline, *([named] if isinstance(named, str) else named)]}
    first, model = load_models(gt, [predictions], options, Needs(2, 2, baseline=True))
    return model, first


def _known(given: Any, dataset: Dataset) -> Results:
    """Keep what a given result has computed of this dataset."""
    if not isinstance(given, Result) or given.dataset is not dataset:
        return Results(dataset)
    if isinstance(given, Distances):
        return Results(dataset, distances=given)
    if isinstance(given, Comparison):
        model = given.b or (given.evaluations or given.distances)[1]
        return replace(_known(model, model.dataset), comparison=given, distances=given.distances[1])
    if isinstance(given, Diagnosis):
        return Results(dataset, given.evaluation, given)
    return Results(dataset, given if isinstance(given, Evaluation) else None)
