"""Which prediction belongs to which truth, decided without sigmas."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints, defined_mean, lengths, pairs_by_image, run_offsets
from posegauge._utils.text import counted
from posegauge.analyses.distances._pairing import fill_nearest
from posegauge.analyses.distances.pairing_3d import least_distant
from posegauge.analyses.scoring.tool_pairs import tool_matches
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.normalizers import instance_sizes
from posegauge.engine.pairs import Pairs
from posegauge.engine.similarity import extents
from posegauge.model.faults import Fault
from posegauge.model.poses import Poses, Truths, are_found
from posegauge.model.problems import Problem

RULES = {
    "annotation_id": "each prediction names its annotation",
    "best_score": "each image's one instance takes its best-scored prediction, however far off",
    "nearest": "in order of score, each prediction takes the nearest free instance, if its mean "
    "distance is under half of that instance's size",
    "least_distance": "in each frame, so that the sum of the mean distances is least",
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
_AT_ORIGIN = Fault(
    "label-at-origin",
    "warning",
    "a keypoint that is labelled at (0, 0)",
    "That stands for no label, so the errors in pixels leave it out. Give it the flag 0, or leave "
    "its cells empty.",
)
_POINTS_AT_ONCE = 2**20


class Pairing(NamedTuple):
    """The pairs of the labels that count, and the rules that made them."""

    pairs: Pairs
    rules: list[str]
    problems: list[Problem]


def pair_all(dataset: Dataset, size: float | None = None) -> list[Pairing]:
    """Pair each category; under DeepLabCut's or SLEAP's protocol, as that tool does.

    ``size`` is that of an instance with a single point and no box.
    """
    if dataset.protocol.pixel_pairs is None or dataset.dimensions == 3:
        return [pair_without_tool(dataset, category, size) for category in dataset.categories]
    mended = [_without_origin(dataset, category) for category in dataset.categories]
    matches = tool_matches(replace(dataset, categories=tuple(category for category, _ in mended)))
    rules: list[str] = [dataset.protocol.name]
    return [
        Pairing(Pairs.of(_counting(category), category.poses, *paired.rows), rules, problems)
        for (category, problems), paired in zip(mended, matches, strict=True)
    ]


def pair_without_tool(
    dataset: Dataset, category: JoinedCategory, size: float | None = None
) -> Pairing:
    """Pair one category by the first of ``RULES`` that applies."""
    category, problems = _without_origin(dataset, category)
    truths, poses = _counting(category), category.poses
    partners, rules = np.full(len(truths), -1, np.int64), []
    waiting = np.argsort(-poses.scores, kind="stable")
    waiting, unknown = _pair_by_name(dataset, category, truths, waiting, partners)
    problems += unknown
    if (partners >= 0).any():
        rules.append("annotation_id")
    if not len(waiting) or not len(truths):
        return Pairing(_pairs(truths, poses, partners), rules, problems)
    free = np.flatnonzero(partners < 0)
    free = free[np.argsort(truths.images[free], kind="stable")]
    if dataset.dimensions == 3:
        rules.append("least_distance")
        partners[free] = least_distant(dataset, truths, free, poses, waiting)
        return Pairing(_pairs(truths, poses, partners), rules, problems)
    waiting = _unscored_nearest_first(truths, free, poses, waiting)
    if np.bincount(truths.images).max() == 1:
        rules.append("best_score")
        chosen = _best_scored(truths.images[free], poses.take(waiting))
    else:
        rules.append("nearest")
        reaches = instance_sizes(dataset, category, truths, size)[free] / 2
        chosen = _nearest(truths.take(free), reaches, poses.take(waiting))
    partners[free] = np.where(chosen >= 0, waiting[chosen], -1)
    pairs = _pairs(truths, poses, partners)
    return Pairing(pairs, rules, problems + _passed_over(dataset, pairs))


def _counting(category: JoinedCategory) -> Truths:
    truths = category.truths
    counts = ~truths.crowd & truths.labelled.any(axis=1)
    return truths if counts.all() else truths.take(counts)


def _without_origin(
    dataset: Dataset, category: JoinedCategory
) -> tuple[JoinedCategory, list[Problem]]:
    """Take the 2D labels at (0, 0) for none, also in the boxes and areas that they stretched."""
    truths, old = category.truths, category.truth_extents
    if dataset.dimensions == 3 or not (old.bounds[:, :2] <= 0).all(axis=1).any():
        return category, []
    at_origin = truths.labelled & (truths.points[:, :, 0] == 0) & (truths.points[:, :, 1] == 0)
    if not (touched := at_origin.any(axis=1)).any():
        return category, []
    points = np.where(at_origin[:, :, None], 0.0, truths.points)
    new = extents(points, labelled_only=True)
    stretched = touched & (truths.boxes == old.boxes).all(axis=1)
    truths = replace(
        truths,
        points=points,
        boxes=np.where(stretched[:, None], new.boxes, truths.boxes),
        areas=np.where(touched & (truths.areas == old.areas), new.areas, truths.areas),
        ignored=truths.ignored | (new.counts == 0),
    )
    problems = _AT_ORIGIN.at(dataset.truth, truths.rows[touched & ~truths.crowd])
    return replace(category, truths=truths, truth_extents=new), problems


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


def _unscored_nearest_first(truths: Truths, free: Ints, poses: Poses, turns: Ints) -> Ints:
    """Order the poses without a score by their distance from a label, and not as the file has them.

    They come last among the ``turns``, and the ``free`` truths are in order of image.
    """
    unscored = turns[np.isnan(poses.scores[turns])]
    if not len(unscored) or np.bincount(poses.images[unscored]).max() == 1:
        return turns
    gaps = np.full(len(unscored), np.inf)
    own, labels = pairs_by_image(poses.images[unscored], truths.images[free])
    step = max(_POINTS_AT_ONCE // truths.points.shape[1], 1)
    for part in (slice(start, start + step) for start in range(0, len(own), step)):
        shifts = poses.positions(unscored[own[part]]) - truths.positions(free[labels[part]])
        np.fmin.at(gaps, own[part], defined_mean(lengths(shifts), axis=1))
    return np.concatenate([turns[: -len(unscored)], unscored[np.argsort(gaps, kind="stable")]])


def _passed_over(dataset: Dataset, pairs: Pairs) -> list[Problem]:
    """Warn where the labels chose among predictions, since no score did."""
    left = pairs.poses.take(pairs.pose_of[pairs.label_of < 0])
    passed = np.isnan(left.scores) & np.isin(left.images, pairs.truths.images[pairs.partners >= 0])
    if dataset.predictions is None or not (count := int(passed.sum())):
        return []
    message = (
        f"{dataset.predictions.source}: the predictions have no scores, so each label takes the "
        f"nearest one, and the figures leave out {counted(count, 'other')} in the same images. "
        "Give each a score, or use --score keypoint-mean."
    )
    return [Problem("paired-without-scores", message, count=count)]
