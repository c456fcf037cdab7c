"""Which prediction belongs to which truth, decided without sigmas."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, run_offsets
from posegauge._utils.text import counted
from posegauge.analyses.distances._pairing import fill_nearest
from posegauge.analyses.evaluate.tool_pairs import tool_matches
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.normalizers import normalizing_lengths
from posegauge.engine.pairs import Pairs
from posegauge.model.faults import Fault
from posegauge.model.poses import Poses, Truths, are_found
from posegauge.model.problems import Problem

RULES = {
    "annotation_id": "each prediction names its annotation",
    "best_score": "each image's one instance takes its best-scored prediction, however far off",
    "nearest": "in order of score, each prediction takes the nearest free instance, if its mean "
    "distance is under half of that instance's size",
    "deeplabcut": "as DeepLabCut pairs them",
    "sleap": "as SLEAP pairs them",
}

_UNKNOWN_ANNOTATION = Fault(
    "annotation-id-unknown",
    "warning",
    "an annotation_id that no annotation of its image has",
    "These are paired by their position instead. Check that the predictions were made for this "
    "ground truth.",
)
_WITHOUT_SIZE = Fault(
    "instance-without-size",
    "warning",
    "a single labelled position and no box",
    "Among several instances, one without a size cannot be paired, so its points count as not "
    "covered. Give it a bbox.",
)


class Pairing(NamedTuple):
    """The pairs of the labels that count, and the rules that made them."""

    pairs: Pairs
    rules: list[str]
    problems: list[Problem]


def pair_all(dataset: Dataset) -> list[Pairing]:
    """Pair each category; under DeepLabCut's or SLEAP's protocol, as that tool does."""
    if dataset.protocol.pixel_pairs is None:
        return [pair_without_tool(dataset, category) for category in dataset.categories]
    return [
        Pairing(
            Pairs.of(category.truths.take(_counting(category)), category.poses, *paired.rows),
            [dataset.protocol.name],
            [],
        )
        for category, paired in zip(dataset.categories, tool_matches(dataset), strict=True)
    ]


def _counting(category: JoinedCategory) -> Flags:
    return ~category.truths.crowd & (category.truth_extents.counts > 0)


def pair_without_tool(dataset: Dataset, category: JoinedCategory) -> Pairing:
    truths, poses = category.truths.take(_counting(category)), category.poses
    partners, rules = np.full(len(truths), -1, np.int64), []
    waiting = np.argsort(-poses.scores, kind="stable")
    waiting, problems = _pair_by_name(dataset, category, truths, waiting, partners)
    if (partners >= 0).any():
        rules.append("annotation_id")
    if not len(waiting) or not len(truths):
        return Pairing(_pairs(truths, poses, partners), rules, problems)
    free = np.flatnonzero(partners < 0)
    free = free[np.argsort(truths.images[free], kind="stable")]
    if np.bincount(truths.images).max() == 1:
        rules.append("best_score")
        chosen = _best_scored(truths.images[free], poses.take(waiting))
    else:
        rules.append("nearest")
        reaches = normalizing_lengths(dataset, category, truths, "box") / 2
        problems += _WITHOUT_SIZE.at(dataset.truth, np.sort(truths.rows[free[reaches[free] <= 0]]))
        chosen = _nearest(truths.take(free), reaches[free], poses.take(waiting))
    partners[free] = np.where(chosen >= 0, waiting[chosen], -1)
    return Pairing(
        _pairs(truths, poses, partners), rules, problems + _unscored(dataset, poses.take(waiting))
    )


def _pairs(truths: Truths, poses: Poses, partners: Ints) -> Pairs:
    paired = partners >= 0
    return Pairs.of(truths, poses, truths.rows[paired], poses.rows[partners[paired]])


def _pair_by_name(
    dataset: Dataset, category: JoinedCategory, truths: Truths, turns: Ints, partners: Ints
) -> tuple[Ints, list[Problem]]:
    """Fill in the partners of the poses that name their truth, and return the other poses."""
    predictions, ids, poses = dataset.predictions, dataset.truth.ids, category.poses
    if predictions is None or predictions.annotation_ids is None:
        return turns, []

    def keys(of: Truths) -> list[tuple[int, object]]:
        return (
            [] if ids is None else list(zip(of.images.tolist(), ids[of.rows].tolist(), strict=True))
        )

    # A prediction for a crowd or an unlabelled truth is known, and is left out with it.
    places = dict.fromkeys(keys(category.truths), -1) | {k: n for n, k in enumerate(keys(truths))}
    names = predictions.annotation_ids[poses.rows[turns]].tolist()
    waiting, unknown = [], []
    for pose, image, name in zip(turns.tolist(), poses.images[turns].tolist(), names, strict=True):
        place = None if name is None else places.get((image, name))
        if place is None:
            waiting.append(pose)
            unknown += [pose] if name is not None else []
        elif place >= 0 and partners[place] < 0:
            partners[place] = pose
    rows = np.sort(poses.rows[np.array(unknown, np.int64)])
    return np.array(waiting, np.int64), _UNKNOWN_ANNOTATION.at(predictions, rows)


def _best_scored(images: Ints, poses: Poses) -> Ints:
    """For each image the first of the poses in it that has a point, or -1."""
    posed = np.flatnonzero(~np.isnan(poses.positions()[:, :, 0]).all(axis=1))
    present, first = np.unique(poses.images[posed], return_index=True)
    best = np.full(max(images.max(initial=0), present.max(initial=0)) + 1, -1, np.int64)
    best[present] = posed[first]
    return best[images]


def _nearest(truths: Truths, reaches: Floats, poses: Poses) -> Ints:
    """For each truth its pose, or -1. Truths are in order of image, and poses of their turn."""
    partners, labels = np.full(len(truths), -1, np.int64), truths.positions()
    offsets = run_offsets(np.bincount(truths.images, minlength=poses.images.max() + 1))
    starts, stops = offsets[poses.images], offsets[poses.images + 1]
    found = are_found(poses.pool).view(np.uint8)
    fill_nearest(poses.pool, poses.slots, found, starts, stops, labels, reaches, partners)
    return partners


def _unscored(dataset: Dataset, poses: Poses) -> list[Problem]:
    """Scores matter only where predictions share an image."""
    unscored = np.isnan(poses.scores) & (np.bincount(poses.images)[poses.images] > 1)
    if dataset.predictions is None or not unscored.any():
        return []
    message = (
        f"{dataset.predictions.source}: {counted(int(unscored.sum()), 'prediction')} without a "
        "score share an image with others, and are paired last, in the order of the file. Give "
        "each a score, or use --score keypoint-mean."
    )
    return [Problem("paired-in-file-order", message, count=int(unscored.sum()))]
