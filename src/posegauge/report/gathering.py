"""The results that a report shows: those given, and what each analysis adds to them, once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from posegauge.auditing.audit import audit
from posegauge.auditing.result import Audit
from posegauge.calibration.calibrate import calibrate
from posegauge.calibration.result import Calibration
from posegauge.comparison.compare import compare_with
from posegauge.comparison.models import has_sigmas
from posegauge.comparison.result import Comparison
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.options import Options, resolve_options
from posegauge.dataset.preparation import prepare
from posegauge.dataset.skeletons import SIGMA_REMEDY
from posegauge.dataset.slicing import Slices
from posegauge.diagnosis.result import Diagnosis, diagnose
from posegauge.distances.measure import distances_of
from posegauge.distances.result import Distances, measured_dataset
from posegauge.distances.slices import measured_slices
from posegauge.evaluation.evaluate import evaluation_of, narrowed
from posegauge.evaluation.other_rules import under, with_choices_of
from posegauge.evaluation.resampling import Resampling
from posegauge.evaluation.result import Evaluation, dataset_of
from posegauge.evaluation.slices import SliceRows, scored_slices, small_slices
from posegauge.evaluation.tool_notes import files_tool
from posegauge.explanation.explain import explain
from posegauge.explanation.result import Explanation
from posegauge.model.problems import InputError, Problem

Finished = Evaluation | Diagnosis | Distances | Comparison | Calibration
_IN_PIXELS = Problem(
    "reported-in-pixels",
    "The skeleton has no sigmas, which say how precisely each keypoint can be labelled, so the "
    f"report gives errors in pixels and leaves out AP and its diagnosis. "
    f"To get them too: {SIGMA_REMEDY}",
)
_AP_BORROWED = replace(
    _IN_PIXELS,
    message="The skeleton has no sigmas, which say how precisely each keypoint can be labelled, so "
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

    def model_names(self) -> list[str]:
        """Of the baseline, if any, and the model."""
        baseline = measured_dataset(self.comparison.distances[0]) if self.comparison else None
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
    results = _given(gt, predictions, options)
    if (dataset := results.dataset) is None:
        return results
    if results.evaluation is None and has_sigmas(dataset):
        results = replace(results, evaluation=Evaluation(dataset))
    if results.evaluation is not None:
        scored = scored_slices(dataset, slices, resampling) if slices else {}
        results = replace(results, slices=results.evaluation.slices | scored)
    results = _diagnosed(_explained(results, dataset), dataset)
    finished = results.headline_diagnosis or results.evaluation
    distances = results.distances or (
        None if finished else distances_of(dataset, resampling.group_by)
    )
    comparison = results.comparison
    if baseline is not None and (model := finished or distances):
        comparison = compare_with(baseline, model, resampling, slices)
    if comparison and measured_dataset(comparison.distances[1]) is dataset:
        distances = distances or comparison.distances[1]
    distances = distances or distances_of(dataset, resampling.group_by)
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
    labels = results.evaluation or results.dataset
    return results if labels is None else replace(results, audit=audit(labels))


def _explained(results: Results, dataset: Dataset) -> Results:
    """With the way from COCO's AP to the tool's, under its protocol or on its files."""
    protocol = dataset.protocol
    tool = files_tool(dataset) if protocol.name == "coco" else None
    if tool is None and protocol.tool is None:
        return results
    try:
        scored = results.evaluation or evaluation_of(
            under(dataset, with_choices_of(protocol, tool or protocol))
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


def _given(gt: Any, predictions: Any, options: Options) -> Results:
    if not isinstance(gt, Finished):
        if predictions is None:
            raise TypeError("give ground truth and predictions, or the result of evaluate")
        dataset = prepare(gt, predictions, resolve_options(options))
        return Results(narrowed(dataset, dataset.seen))
    if predictions is not None or any(value is not None for value in options.values()):
        raise TypeError("a result brings its own predictions and options")
    if isinstance(gt, Calibration):
        return Results(calibration=gt)
    if isinstance(gt, Distances):
        return Results(measured_dataset(gt), distances=gt)
    if isinstance(gt, Comparison):
        model = gt.b or (gt.evaluations or gt.distances)[1]
        return replace(_given(model, None, {}), comparison=gt, distances=gt.distances[1])
    evaluation = gt.evaluation if isinstance(gt, Diagnosis) else gt
    return Results(dataset_of(evaluation), evaluation, gt if isinstance(gt, Diagnosis) else None)
