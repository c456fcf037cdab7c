"""The point errors of a whole dataset: of all its categories, and of its unique bodyparts."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, concatenated
from posegauge._utils.ragged import as_number
from posegauge.analyses.distances.pairing import pair_all, pair_without_tool
from posegauge.dataset.dataset import Dataset, JoinedCategory, shared
from posegauge.dataset.normalizers import Normalizer, normalizing_lengths
from posegauge.dataset.preparation import landmarks_of
from posegauge.engine.errors import PointErrors, point_errors
from posegauge.model.ids import find_ids
from posegauge.model.inputs import Predictions
from posegauge.model.problems import Problem, Scope

LANDMARKS = "unique bodyparts"


class Measured(NamedTuple):
    """``labelled`` is in an order that the ground truth alone decides, so models line up.

    ``unlabelled`` are the points that a paired prediction has where its truth has none.
    """

    labelled: PointErrors
    unlabelled: PointErrors
    keypoints: list[str]
    categories: list[str]
    instances: dict[str, int]
    rules: list[str]
    sizes: Floats
    problems: list[Problem]

    @property
    def on_instances(self) -> Flags:
        """The labelled points that belong to an annotation, and not to the scene."""
        flags: Flags = np.array([name != LANDMARKS for name in self.categories])
        return flags[self.labelled.categories]


def measure(dataset: Dataset, normalizer: Normalizer) -> Measured:
    every = list(zip(dataset.categories, pair_all(dataset), strict=True))
    categories, pairings = zip(
        *([e for e in every if len(e[1].pairs.truths)] or every[:1]), strict=True
    )
    alike = shared([category.skeleton.keypoints for category in categories]) is not None
    names: dict[str, int] = {}

    def numbered(category: JoinedCategory, prefix: str = "") -> Ints:
        keypoints = category.skeleton.keypoints
        return np.array([names.setdefault(prefix + k, len(names)) for k in keypoints], np.int64)

    parts = []
    for index, (category, pairing) in enumerate(zip(categories, pairings, strict=True)):
        keypoints = numbered(category, "" if alike else f"{category.name}: ")
        scales = normalizing_lengths(dataset, category, pairing.pairs.truths, normalizer)
        sigmas = category.skeleton.sigmas
        parts.append(point_errors(pairing.pairs, index, keypoints, scales, sigmas))
    problems = [problem for pairing in pairings for problem in pairing.problems]
    if landmarks := _landmarks(dataset):
        problems += landmarks.checked(Scope.STRUCTURE)
        category = landmarks.categories[0]
        pairs = pair_without_tool(landmarks, category).pairs
        images = find_ids(landmarks.images.ids, dataset.images.ids)[pairs.truths.images]
        pairs = replace(pairs, truths=replace(pairs.truths, images=images))
        # Points of the scene have no size, so only a normalizer in pixels applies to them.
        scales = np.full(len(images), as_number(normalizer))
        parts.append(point_errors(pairs, len(parts), numbered(category), scales))
    paired = sum(int((pairing.pairs.partners >= 0).sum()) for pairing in pairings)
    sizes = [
        normalizing_lengths(dataset, c, p.pairs.truths, "box")
        for c, p in zip(categories, pairings, strict=True)
    ]
    labelled, unlabelled = map(concatenated, zip(*parts, strict=True))
    return Measured(
        labelled=labelled,
        unlabelled=unlabelled,
        keypoints=list(names),
        categories=[category.name for category in categories] + ([LANDMARKS] if landmarks else []),
        instances={
            "labelled": sum(len(pairing.pairs.truths) for pairing in pairings),
            "paired": paired,
            "unpaired_predictions": sum(len(c.poses) for c in dataset.categories) - paired,
        },
        rules=list(dict.fromkeys(rule for pairing in pairings for rule in pairing.rules)),
        sizes=np.concatenate(sizes),
        problems=problems,
    )


def _landmarks(dataset: Dataset) -> Dataset | None:
    """They are labelled points like any other, so they count even if the model has none."""
    predictions = dataset.predictions
    if predictions is not None and predictions.landmarks is None:
        nothing = Predictions.from_arrays([], [], [])
        dataset = replace(dataset, predictions=replace(predictions, landmarks=nothing))
    return landmarks_of(dataset)
