"""The two models of a comparison: on one ground truth, with all that is known of each."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from posegauge.comparison.sides import on_same_frames
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.preparation import restricted_to, with_predictions
from posegauge.diagnosis.result import Diagnosis, diagnose
from posegauge.distances.measure import distances_of
from posegauge.distances.notes import about_pairs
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


def model_of(side: Dataset | Finished, group_by: str | None, *, with_ap: bool) -> Model:
    """Whatever the side has computed already is kept."""
    dataset, evaluation, diagnosis = dataset_behind(side), None, None
    if with_ap and isinstance(side, Diagnosis):
        evaluation, diagnosis = side.evaluation, side
    elif with_ap:
        evaluation = side if isinstance(side, Evaluation) else Evaluation(dataset, in_full=True)
        diagnosis = diagnose(evaluation) if dataset.protocol.diagnosable else None
    distances = side if isinstance(side, Distances) else distances_of(dataset, group_by)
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


def keypoints_of(dataset: Dataset) -> dict[str, tuple[str, ...]]:
    return {category.name: category.skeleton.keypoints for category in dataset.categories}


def on_common_ground(truth: Dataset, *sides: Dataset) -> list[Dataset]:
    """Each on the keypoints that all predict; with only_predicted_images, on the images of any."""
    first, *others = map(keypoints_of, sides)
    sources = [side.predictions for side in sides if side.predictions is not None]
    if any(other != first for other in others) and len(sources) == len(sides):
        common = {
            category: [name for name in names if all(name in other[category] for other in others)]
            for category, names in first.items()
        }
        if not all(common.values()):
            raise refusal(
                "skeleton-mismatch",
                f"{' and '.join(source.source for source in sources)} predict none of the same "
                "labelled keypoints, so they cannot be compared. Evaluate each on its own.",
            )
        truth = restricted_to(truth, common)
        sides = tuple(with_predictions(truth, source) for source in sources)
    seen = np.logical_or.reduce([side.seen for side in sides])
    return [narrowed(side, seen) for side in sides]
