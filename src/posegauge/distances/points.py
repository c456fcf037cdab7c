"""Every labelled point with its error: the one table that all figures are taken from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Value
from posegauge._utils.ragged import as_number
from posegauge.dataset.dataset import Dataset, JoinedCategory, shared
from posegauge.dataset.normalizers import Normalizer, scales_of
from posegauge.dataset.preparation import landmarks_of
from posegauge.distances.pairing import Pairing, pair_all, pair_without_tool
from posegauge.model.ids import find_ids
from posegauge.model.inputs import Predictions
from posegauge.model.problems import Problem, Scope

_LANDMARKS = "unique bodyparts"


@dataclass(frozen=True, eq=False, repr=False)
class Points(Value):
    """A row per point. ``truths`` and ``predictions`` are positions in the sources.

    An error is NaN where the point is not covered, a confidence also where the model gives none,
    and a scale where the normalizer has no length.
    """

    keypoints: Ints
    categories: Ints
    images: Ints
    truths: Ints
    predictions: Ints
    errors: Floats
    confidences: Floats
    scales: Floats

    def __len__(self) -> int:
        return len(self.errors)

    @property
    def covered(self) -> Flags:
        return ~np.isnan(self.errors)

    def take(self, chosen: Any) -> Points:
        return Points(**{name: column[chosen] for name, column in vars(self).items()})

    def split(self, groups: Ints, count: int) -> list[Points]:
        """The points of each group from 0 to ``count``."""
        ordered = self.take(np.argsort(groups, kind="stable"))
        sizes = np.bincount(groups, minlength=count)
        return [ordered.take(slice(e - n, e)) for n, e in zip(sizes, sizes.cumsum(), strict=True)]

    @staticmethod
    def joined(parts: Sequence[Points]) -> Points:
        return Points(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))


class Measured(NamedTuple):
    """``labelled`` is in an order that the ground truth alone decides, so models line up.

    ``unlabelled`` are the points that a paired prediction has where its truth has none.
    """

    labelled: Points
    unlabelled: Points
    keypoints: list[str]
    categories: list[str]
    instances: dict[str, int]
    rules: list[str]
    sizes: Floats
    problems: list[Problem]

    @property
    def on_instances(self) -> Flags:
        """The labelled points that belong to an annotation, and not to the scene."""
        flags: Flags = np.array([name != _LANDMARKS for name in self.categories])
        return flags[self.labelled.categories]


def measure(dataset: Dataset, normalizer: Normalizer) -> Measured:
    every = list(zip(dataset.categories, pair_all(dataset), strict=True))
    categories, pairings = zip(*([e for e in every if len(e[1].truths)] or every[:1]), strict=True)
    alike = shared([category.skeleton.keypoints for category in categories]) is not None
    names: dict[str, int] = {}

    def numbered(category: JoinedCategory, prefix: str = "") -> Ints:
        keypoints = category.skeleton.keypoints
        return np.array([names.setdefault(prefix + k, len(names)) for k in keypoints], np.int64)

    parts = []
    for index, (category, pairing) in enumerate(zip(categories, pairings, strict=True)):
        keypoints = numbered(category, "" if alike else f"{category.name}: ")
        scales = scales_of(dataset, category, pairing.truths, normalizer)
        parts.append(_points(category, pairing, index, keypoints, pairing.truths.images, scales))
    problems = [problem for pairing in pairings for problem in pairing.problems]
    if landmarks := _landmarks(dataset):
        problems += landmarks.checked(Scope.STRUCTURE)
        category = landmarks.categories[0]
        pairing = pair_without_tool(landmarks, category)
        images = find_ids(landmarks.images.ids, dataset.images.ids)[pairing.truths.images]
        # Points of the scene have no size, so only a normalizer in pixels applies to them.
        scales = np.full(len(images), as_number(normalizer))
        parts.append(_points(category, pairing, len(parts), numbered(category), images, scales))
    paired = sum(int((pairing.partners >= 0).sum()) for pairing in pairings)
    sizes = [
        scales_of(dataset, c, p.truths, "box") for c, p in zip(categories, pairings, strict=True)
    ]
    labelled, unlabelled = map(Points.joined, zip(*parts, strict=True))
    return Measured(
        labelled=labelled,
        unlabelled=unlabelled,
        keypoints=list(names),
        categories=[category.name for category in categories] + [_LANDMARKS] * bool(landmarks),
        instances={
            "labelled": sum(len(pairing.truths) for pairing in pairings),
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


def _points(
    category: JoinedCategory,
    pairing: Pairing,
    index: int,
    keypoints: Ints,
    images: Ints,
    scales: Floats,
) -> tuple[Points, Points]:
    truths, poses, paired = pairing.truths, category.poses, pairing.partners >= 0
    partners, labelled = pairing.partners[paired], truths.labelled
    found = np.full((*labelled.shape, 2), np.nan)
    confidences, predictions = np.full(labelled.shape, np.nan), np.full(len(truths), -1, np.int64)
    found[paired], confidences[paired] = poses.found_xy(partners), poses.confidences(partners)
    predictions[paired] = poses.rows[partners]
    absent = np.isnan(found[:, :, 0])
    confidences[absent] = np.nan
    errors = np.hypot(*np.moveaxis(found - truths.labelled_xy(), 2, 0))
    scales = np.where((scales > 0) & np.isfinite(scales), scales, np.nan)

    def chosen(flags: Flags) -> Points:
        column, row = np.nonzero(flags.T)
        return Points(
            keypoints=keypoints[column],
            categories=np.full(len(row), index, np.int64),
            images=images[row],
            truths=truths.rows[row],
            predictions=predictions[row],
            errors=errors[row, column],
            confidences=confidences[row, column],
            scales=scales[row],
        )

    return chosen(labelled), chosen(~labelled & ~absent)
