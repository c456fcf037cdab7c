"""The point errors of a whole dataset: of all its categories, and of its unique bodyparts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints
from posegauge._utils.ragged import as_number
from posegauge.analyses.distances.aligning import (
    WorstPose,
    choose_alignment,
    find_root,
    measure_aligned,
)
from posegauge.analyses.distances.figures import error_cap
from posegauge.analyses.distances.pairing import Pairing, pair_all, pair_without_tool
from posegauge.dataset.dataset import Dataset, JoinedCategory, shared
from posegauge.dataset.normalizers import Normalizer, instance_sizes, normalizing_lengths
from posegauge.dataset.preparation import landmarks_of
from posegauge.engine.alignment import ALIGNMENTS, Alignment
from posegauge.engine.errors import Guarded, PointErrors, Totals, point_errors, tabulated
from posegauge.engine.pairs import Pairs
from posegauge.model.ids import find_ids
from posegauge.model.inputs import Predictions
from posegauge.model.problems import Problem, Scope
from posegauge.model.skeleton import Skeleton

LANDMARKS = "unique bodyparts"
_MOST_SIZES_3D = 20_000

Paired = list[tuple[JoinedCategory, Pairing]]
Tables = tuple[PointErrors, PointErrors]


class Spatial(NamedTuple):
    """What only 3D points have, as ``AlignedErrors`` has it for one category.

    ``root`` names the keypoints whose mean is the root, and ``rootless`` counts the labels that
    lack one of them; ``rootless_estimates`` counts the other labels whose estimate lacks one.
    ``root``, ``worst`` and ``skeleton`` are those of the first category.
    """

    align: Alignment
    root: list[str]
    rootless: int
    rootless_estimates: int
    means: dict[str, Guarded]
    axis_sums: Floats
    turns: list[float]
    pairs: list[Pairs]
    worst: list[WorstPose]
    skeleton: Skeleton


class Measured(NamedTuple):
    """``labelled`` is in an order that the ground truth alone decides, so models line up.

    ``unlabelled`` are the points that a paired prediction has where its truth has none, and
    ``blanks`` is (labelled instance) the number of keypoints that have no label. ``sizes`` are
    those of the instances that the cap on errors follows from.
    """

    labelled: PointErrors
    unlabelled: PointErrors
    blanks: Ints
    keypoints: list[str]
    categories: list[str]
    instances: dict[str, int]
    rules: list[str]
    sizes: Floats
    problems: list[Problem]
    spatial: Spatial | None = None

    @property
    def are_annotations(self) -> Flags:
        """The labelled instances that are annotations, and not the points of a scene."""
        flags: Flags = np.array([name != LANDMARKS for name in self.categories])
        return flags[self.labelled.instances.categories]

    @property
    def on_instances(self) -> Flags:
        """The labelled points that belong to an annotation, and not to the scene."""
        return self.are_annotations[self.labelled.owners]


class KeypointNumbering:
    """Gives each keypoint a number, which categories with the same skeleton share."""

    def __init__(self, categories: Sequence[JoinedCategory]) -> None:
        self.names: dict[str, int] = {}
        self._alike = shared([category.skeleton.keypoints for category in categories]) is not None

    def of(self, category: JoinedCategory, *, bare: bool = False) -> Ints:
        prefix = "" if bare or self._alike else f"{category.name}: "
        names, own = self.names, category.skeleton.keypoints
        return np.array([names.setdefault(prefix + name, len(names)) for name in own], np.int64)


def measure(
    dataset: Dataset, normalizer: Normalizer = "box", size: float | None = None
) -> Measured:
    """Pair the labels with the predictions, and find the error of every labelled point."""
    every = list(zip(dataset.categories, pair_all(dataset, size), strict=True))
    paired = [(category, own) for category, own in every if len(own.pairs.truths)] or every[:1]
    numbering, all_pairs = (
        KeypointNumbering([category for category, _ in paired]),
        [pairing.pairs for _, pairing in paired],
    )
    categories = [category.name for category, _ in paired]
    problems = [problem for _, pairing in paired for problem in pairing.problems]
    labels = sum(len(pairs.truths) for pairs in all_pairs)
    partnered = sum(int((pairs.partners >= 0).sum()) for pairs in all_pairs)
    sizes, spatial = _sizes(dataset, paired, size), None
    if dataset.dimensions == 3:
        tables, spatial = _in_space(dataset, paired, numbering, error_cap(sizes))
    else:
        tables = _in_pixels(dataset, paired, numbering, normalizer, size)
    if dataset.dimensions == 2 and (landmarks := _landmarks(dataset)):
        problems += landmarks.checked(Scope.STRUCTURE)
        pairs = pair_without_tool(landmarks, landmarks.categories[0]).pairs
        images = find_ids(landmarks.images.ids, dataset.images.ids)[pairs.truths.images]
        all_pairs.append(replace(pairs, truths=replace(pairs.truths, images=images)))
        # Points of the scene have no size, so only a normalizer in pixels applies to them.
        scales = np.full(len(images), as_number(normalizer))
        keypoints = numbering.of(landmarks.categories[0], bare=True)
        tables.append(point_errors(all_pairs[-1], len(tables), keypoints, scales))
        categories.append(LANDMARKS)
    labelled, unlabelled = map(PointErrors.joined, zip(*tables, strict=True))
    return Measured(
        labelled=labelled,
        unlabelled=unlabelled,
        blanks=np.concatenate([(~pairs.truths.labelled).sum(axis=1) for pairs in all_pairs]),
        keypoints=list(numbering.names),
        categories=categories,
        instances={
            "labelled": labels,
            "paired": partnered,
            "unpaired_predictions": sum(len(c.poses) for c in dataset.categories) - partnered,
        },
        rules=list(dict.fromkeys(rule for _, pairing in paired for rule in pairing.rules)),
        sizes=sizes,
        problems=problems,
        spatial=spatial,
    )


def _sizes(dataset: Dataset, paired: Paired, size: float | None) -> Floats:
    """Give the instances' own sizes, and those that stand in only where none has one."""
    sides = [(category, pairing.pairs.truths) for category, pairing in paired]
    if dataset.dimensions == 3:
        step = sum(len(truths) for _, truths in sides) // _MOST_SIZES_3D + 1
        sides = [(category, truths.take(slice(None, None, step))) for category, truths in sides]
    sizes = np.concatenate([normalizing_lengths(dataset, *side, "box") for side in sides])
    if (sizes > 0).any():
        return sizes
    return np.concatenate([instance_sizes(dataset, *side, size) for side in sides])


def _in_pixels(
    dataset: Dataset,
    paired: Paired,
    numbering: KeypointNumbering,
    normalizer: Normalizer,
    size: float | None,
) -> list[Tables]:
    tables = []
    for index, (category, (pairs, _, _)) in enumerate(paired):
        scales = normalizing_lengths(dataset, category, pairs.truths, normalizer)
        if size is not None and normalizer == "box":
            scales = np.where(scales > 0, scales, size)
        sigmas = category.skeleton.sigmas
        tables.append(point_errors(pairs, index, numbering.of(category), scales, sigmas))
    return tables


def _in_space(
    dataset: Dataset, paired: Paired, numbering: KeypointNumbering, cap: float
) -> tuple[list[Tables], Spatial]:
    roots = [find_root(dataset, category.skeleton) for category, _ in paired]
    align = choose_alignment(dataset, has_root=all(roots))
    numbers = [numbering.of(category) for category, _ in paired]
    all_pairs = [pairing.pairs for _, pairing in paired]
    tables, parts, rootless = [], [], 0
    axis_sums = np.zeros((3, len(numbering.names), 3))
    for index, (pairs, root, own) in enumerate(zip(all_pairs, roots, numbers, strict=True)):
        parts.append(part := measure_aligned(dataset, pairs, align, root, cap))
        tables.append(tabulated(pairs, part.errors, part.counted, index, own))
        axis_sums[:, own] += part.axis_sums
        rootless += int((~(pairs.truths.visibility[:, list(root)] > 0).all(axis=1)).sum())
    means = parts[0].means
    if len(parts) > 1:
        means = {
            name: Guarded(*map(Totals.joined, zip(*(p.means[name] for p in parts), strict=True)))
            for name in means
            if name in ALIGNMENTS or all(name in part.means for part in parts)
        }
    skeleton, worst = paired[0][0].skeleton, parts[0].worst
    names = [skeleton.keypoints[place] for place in roots[0]]
    found, measurable = means["root"].found.counts > 0, means["root"].capped.counts > 0
    lost = int((measurable & ~found & (means["none"].found.counts > 0)).sum())
    turns = [degrees for part in parts for degrees in part.turns]
    return tables, Spatial(
        align, names, rootless, lost, means, axis_sums, turns, all_pairs, worst, skeleton
    )


def _landmarks(dataset: Dataset) -> Dataset | None:
    """Give the unique bodyparts, which count as labelled points even if the model has none."""
    predictions = dataset.predictions
    if predictions is not None and predictions.landmarks is None:
        nothing = Predictions.from_arrays([], [], [])
        dataset = replace(dataset, predictions=replace(predictions, landmarks=nothing))
    return landmarks_of(dataset)
