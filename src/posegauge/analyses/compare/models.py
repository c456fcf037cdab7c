"""The two models of a comparison: on one ground truth, with all that is known of each."""

from __future__ import annotations

from typing import NamedTuple

from posegauge.analyses.compare.sides import on_same_frames
from posegauge.analyses.diagnose.api import diagnose
from posegauge.analyses.diagnose.result import Diagnosis
from posegauge.analyses.distances.api import measure_dataset
from posegauge.analyses.distances.notes import about_pairs
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.evaluate.result import Evaluation
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.sources import datasets_in
from posegauge.model.problems import Problem, Scope

Finished = Evaluation | Diagnosis | Distances


class Model(NamedTuple):
    """It has no evaluation without sigmas, and no diagnosis under a tool's protocol either."""

    dataset: Dataset
    distances: Distances
    evaluation: Evaluation | None
    diagnosis: Diagnosis | None

    def warnings(self) -> list[Problem]:
        scored = self.diagnosis or self.evaluation
        about_input = scored.warnings if scored else self.dataset.checked(Scope.COMPLETENESS)
        return [*about_input, *about_pairs(self.dataset, self.distances.measured)]


def build_model(side: Dataset | Finished, group_by: str | None, *, with_ap: bool) -> Model:
    """Whatever the side has computed already is kept."""
    dataset, evaluation, diagnosis = datasets_in(side)[-1], None, None
    if with_ap and isinstance(side, Diagnosis):
        evaluation, diagnosis = side.evaluation, side
    elif with_ap:
        evaluation = side if isinstance(side, Evaluation) else Evaluation(dataset, in_full=True)
        diagnosis = diagnose(evaluation) if dataset.protocol.diagnosable else None
    distances = side if isinstance(side, Distances) else measure_dataset(dataset, group_by)
    return Model(dataset, distances, evaluation, diagnosis)


def scored_alike(a: Model, b: Model) -> list[Model]:
    """Both are scored again if the protocol had them skip different frames."""
    datasets = on_same_frames([a.dataset, b.dataset])
    return [
        model._replace(dataset=dataset, evaluation=Evaluation(dataset, in_full=True))
        if model.evaluation and dataset is not model.dataset
        else model
        for model, dataset in zip((a, b), datasets, strict=True)
    ]
