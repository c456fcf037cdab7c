"""What the points themselves show of the order of the keypoints."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, Ints, pairs_by_image
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.engine.chance import lower_bound
from posegauge.model.inputs import describe
from posegauge.model.problems import Problem
from posegauge.model.skeleton import mirror_order

_SAMPLE, _FEWEST_POINTS, _FEWEST_INSTANCES, _MOST_KEYPOINTS = 100, 5, 3, 40
# A point is near a label within this share of the pose's longer side.
_NEAR = 0.25
_ASSUMED = ("keypoint-names-differ", "keypoint-order-unknown", "skeleton-assumed")


def mixed_orders(category: JoinedCategory, dataset: Dataset) -> list[Problem]:
    """Warn if some predictions lie on their labels only under one other order."""
    count = len(category.skeleton.keypoints)
    if count > _MOST_KEYPOINTS or dataset.predictions is None:
        return []
    truths, poses = _overlying(category)
    near, labelled = _nearness(category, truths, poses), category.truths.points[truths, :, 2] > 0

    def fit(order: Ints) -> Floats:
        return np.asarray(near[:, np.arange(count), order].sum(axis=1) / labelled.sum(axis=1))

    # A model's own confusion of left and right is no fault of the files.
    plain = np.maximum(fit(np.arange(count)), fit(mirror_order(category.skeleton)))
    scrambled = near.max(axis=2).sum(axis=1) / labelled.sum(axis=1) - plain > 0.35
    if scrambled.sum() < _FEWEST_INSTANCES:
        return []
    mended = fit(best_order(near[scrambled].sum(axis=0)))
    odd, usual = (mended > 0.6) & (mended > plain + 0.3), plain > np.maximum(mended, 0.5)
    if odd.sum() < max(_FEWEST_INSTANCES, len(odd) / 20) or usual.sum() < _FEWEST_INSTANCES:
        return []
    first = describe(dataset.truth, int(category.truths.rows[truths[odd][0]]))
    message = (
        f"The keypoint order seems to differ between instances: {odd.sum()} of {len(odd)} sampled "
        f"ones fit their prediction only in another order, first {first}. They are scored as "
        f"written. If {dataset.truth.source} or {dataset.predictions.source} was merged from "
        "several sources, bring all into one order."
    )
    return [Problem("keypoint-order-mixed", message)]


def contradicted_order(dataset: Dataset) -> list[Problem]:
    """Refuse an order of keypoints that was only assumed, if the points clearly show another."""
    if not dataset.predictions or not any(p.code in _ASSUMED for p in dataset.problems):
        return []
    for category in dataset.categories:
        names = category.skeleton.keypoints
        if dataset.dimensions != 2 or len(names) > _MOST_KEYPOINTS or not len(category.poses):
            continue
        if (order := _shown_order(category)) is not None:
            moved = (f"{names[to]} lies on {names[k]}" for k, to in enumerate(order) if to != k)
            message = (
                f"{dataset.predictions.source}: nothing says which keypoint is which, and the "
                f"points show that they are not in the labels' order: the one taken for "
                f"{', '.join(moved)}. Pair them with --keypoint-map, or name them alike."
            )
            return [Problem("keypoint-order-contradicted", message, "error")]
    return []


def _shown_order(category: JoinedCategory) -> Ints | None:
    """Give the order that fits best, if it is another and surely fits better."""
    truths, poses = _overlying(category, min(_FEWEST_POINTS, len(category.skeleton.keypoints)))
    labels, points = category.truths.positions(truths), category.poses.positions(poses)
    with np.errstate(all="ignore"):
        gaps = np.linalg.norm(labels[:, :, None] - points[:, None], axis=3)
        spans = category.truth_extents.boxes[truths, 2:].max(axis=1, initial=0)
        near = np.fmax(1 - gaps / (_NEAR * spans[:, None, None]), 0)
    usual, order = np.arange(near.shape[1]), best_order(near.sum(axis=0))
    moved = usual[order != usual]
    before, after = gaps[:, moved, moved], gaps[:, moved, order[moved]]
    closer = (2 * after < before) & (near[:, moved, order[moved]] > 0)
    tried = np.isfinite(before + after).sum()
    if len(truths) < _FEWEST_INSTANCES or not tried:
        return None
    return order if lower_bound(closer.sum(), tried, 0.99) > 0.5 else None


def best_order(affinity: Floats) -> Ints:
    """Give each row a column of its own, for the highest sum. In doubt a row keeps its place."""
    from scipy.optimize import linear_sum_assignment

    favoured = np.nan_to_num(affinity) + 1e-9 * np.eye(len(affinity))
    return np.asarray(linear_sum_assignment(favoured, maximize=True)[1])


def _overlying(category: JoinedCategory, fewest: int = _FEWEST_POINTS) -> tuple[Ints, Ints]:
    """A sample of truths, each with the prediction whose points span the most similar box."""
    truths, poses = category.truths, category.poses
    chosen = np.flatnonzero(~truths.ignored & (category.truth_extents.counts >= fewest))
    chosen = chosen[:: len(chosen) // _SAMPLE + 1]
    chosen = chosen[np.argsort(truths.images[chosen], kind="stable")]
    sampled = np.bincount(truths.images[chosen], minlength=poses.images.max(initial=0) + 1) > 0
    candidates = np.flatnonzero(sampled[poses.images])
    one, other = pairs_by_image(poses.images[candidates], truths.images[chosen])
    one, other = candidates[one], chosen[other]
    gaps = np.abs(category.pose_extents.bounds[one] - category.truth_extents.bounds[other]).sum(
        axis=1
    )
    ranked = np.lexsort((gaps, other))
    nearest = ranked[np.diff(other[ranked], prepend=-1) != 0]
    return other[nearest], one[nearest]


def _nearness(category: JoinedCategory, truths: Ints, poses: Ints) -> Floats:
    """(pair, labelled keypoint, predicted keypoint) similarity, from 0 to 1."""
    labels, points = category.truths.positions(truths), category.poses.positions(poses)
    x, y = (labels[:, :, None, axis] - points[:, None, :, axis] for axis in (0, 1))
    reach = 8 * np.mean(category.skeleton.sigmas) ** 2 * category.truths.areas[truths, None, None]
    with np.errstate(all="ignore"):
        return np.asarray(np.fmax(1 - (x * x + y * y) / (2 * reach), 0))
