"""The results that a report shows: those given, and what each analysis adds to them, once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from posegauge.auditing.audit import audit
from posegauge.auditing.result import Audit
from posegauge.calibration.calibrate import calibrate
from posegauge.calibration.result import Calibration
from posegauge.comparison.compare import comparison_of, diagnose_both
from posegauge.comparison.result import Comparison
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.options import Options, resolve_options
from posegauge.dataset.preparation import prepare, prepare_truth
from posegauge.diagnosis.result import Diagnosis, diagnose
from posegauge.distances.measure import distances_of
from posegauge.distances.resampling import Resampling
from posegauge.distances.result import Distances, measured_dataset
from posegauge.evaluation.evaluate import narrowed
from posegauge.evaluation.other_rules import diagnosable
from posegauge.evaluation.result import Evaluation, dataset_of
from posegauge.model.problems import Problem

Finished = Evaluation | Diagnosis | Distances | Comparison | Calibration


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

    @property
    def headline_diagnosis(self) -> Diagnosis | None:
        """The diagnosis, if it is of the headline's AP; under a tool's protocol it is of COCO's."""
        return self.diagnosis if self.dataset and self.dataset.protocol.diagnosable else None

    def warnings(self) -> list[Problem]:
        """Those that bear on the headline. The other analyses' stand in their own sections."""
        headline = self.headline_diagnosis or self.evaluation or self.distances
        results = (headline, self.comparison, self.calibration)
        return list(dict.fromkeys(w for result in results if result for w in result.warnings))

    def model_names(self) -> list[str]:
        """Of the baseline, if any, and the model."""
        baseline = [dataset_of(self.comparison.a.evaluation)] if self.comparison else []
        return [
            d.predictions.source
            for d in (*baseline, self.dataset)
            if d and d.predictions is not None
        ]

    def paths(self) -> list[str]:
        """Of the files that were read, as messages spell them."""
        pairs = self.calibration.annotator_pairs if self.calibration else []
        stated = [result.settings for result in (self.distances, self.calibration) if result]
        return [
            *(name for row in pairs for name in row["annotators"]),
            *([self.dataset.truth.source, *self.model_names()] if self.dataset else []),
            *(c["sigmas_from"] for settings in stated for c in settings["per_category"].values()),
        ]


def gather(gt: Any, predictions: Any, options: Options, resampling: Resampling) -> Results:
    """The model's own results, as far as its files allow them."""
    results = _given(gt, predictions, options)
    if (dataset := results.dataset) is None:
        return results
    evaluation, diagnosis = results.evaluation, results.diagnosis
    if evaluation is None and all(c.skeleton.sigmas for c in dataset.categories if len(c.truths)):
        evaluation = Evaluation(dataset)
    if diagnosis is None and evaluation is not None:
        diagnosis = diagnose(diagnosable(evaluation))
    distances = results.distances or distances_of(dataset, resampling)
    return replace(results, evaluation=evaluation, diagnosis=diagnosis, distances=distances)


def with_additions(
    results: Results, baseline: Any, annotators: Sequence[Any], resampling: Resampling
) -> Results:
    if (dataset := results.dataset) is None:
        if baseline is not None or annotators:
            raise TypeError("a calibration takes no baseline and no further annotators")
        return results
    settings = dataset.settings
    if baseline is not None:
        both = diagnose_both(prepare_truth(dataset.truth, settings), baseline, dataset.predictions)
        results = replace(results, comparison=comparison_of(both[0], both[1], *resampling))
    if annotators:
        calibration = calibrate(
            [dataset.truth, *annotators],
            area=settings.area,
            skeleton={n: replace(s, sigmas=()) for n, s in settings.skeletons.items()},
            gt_format=settings.gt_format,
            protocol=dataset.protocol.name,
            seed=resampling.seed,
        )
        results = replace(results, calibration=calibration)
    return replace(results, audit=audit(results.evaluation or dataset))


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
        return replace(_given(gt.b, None, {}), comparison=gt)
    evaluation = gt.evaluation if isinstance(gt, Diagnosis) else gt
    return Results(dataset_of(evaluation), evaluation, gt if isinstance(gt, Diagnosis) else None)
