"""The two models of a comparison: on one ground truth, with all that is known of each."""

from __future__ import annotations

from typing import NamedTuple

from posegauge.dataset.dataset import Dataset
from posegauge.dataset.preparation import restricted_to, with_predictions
from posegauge.diagnosis.result import Diagnosis, diagnose
from posegauge.distances.measure import distances_of
from posegauge.distances.notes import about_pairs
from posegauge.distances.resampling import Resampling
from posegauge.distances.result import Distances, measured_dataset, measured_of
from posegauge.evaluation.evaluate import narrowed
from posegauge.evaluation.result import Evaluation, dataset_of
from posegauge.model.problems import Problem, Scope, declared, refusal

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
        return [*about_input, *about_pairs(self.dataset, measured_of(self.distances))]


def has_sigmas(dataset: Dataset) -> bool:
    """Whether every category with annotations has them, so that AP can be computed."""
    return all(p.severity != "error" for p in declared(dataset.problems, Scope.SIGMAS))


def dataset_behind(side: Dataset | Finished) -> Dataset:
    if isinstance(side, Distances):
        return measured_dataset(side)
    if isinstance(side, Diagnosis):
        return dataset_of(side.evaluation)
    return dataset_of(side) if isinstance(side, Evaluation) else side


def model_of(side: Dataset | Finished, resampling: Resampling, *, with_ap: bool) -> Model:
    """Whatever the side has computed already is kept."""
    dataset, evaluation, diagnosis = dataset_behind(side), None, None
    if with_ap and isinstance(side, Diagnosis):
        evaluation, diagnosis = side.evaluation, side
    elif with_ap:
        evaluation = side if isinstance(side, Evaluation) else Evaluation(dataset)
        diagnosis = diagnose(evaluation) if dataset.protocol.diagnosable else None
    distances = side if isinstance(side, Distances) else distances_of(dataset, resampling)
    return Model(dataset, distances, evaluation, diagnosis)


def keypoints_of(dataset: Dataset) -> dict[str, tuple[str, ...]]:
    return {category.name: category.skeleton.keypoints for category in dataset.categories}


def on_common_ground(truth: Dataset, a: Dataset, b: Dataset) -> tuple[Dataset, Dataset]:
    """Both on the keypoints that both predict; with only_predicted_images, on either's images."""
    first, second = keypoints_of(a), keypoints_of(b)
    if first != second and a.predictions is not None and b.predictions is not None:
        common = {name: [k for k in first[name] if k in second[name]] for name in first}
        if not all(common.values()):
            raise refusal(
                "skeleton-mismatch",
                f"{a.predictions.source} and {b.predictions.source} predict none of the same "
                "labelled keypoints, so they cannot be compared. Evaluate each on its own.",
            )
        truth = restricted_to(truth, common)
        a, b = with_predictions(truth, a.predictions), with_predictions(truth, b.predictions)
    seen = a.seen | b.seen
    return narrowed(a, seen), narrowed(b, seen)
