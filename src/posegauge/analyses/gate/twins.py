"""Which prediction of B is which of A, so that a harmless difference between them is no loss."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, picked
from posegauge.analyses.distances.figures import error_cap
from posegauge.analyses.distances.pairing import pair_without_tool
from posegauge.analyses.gate.thresholds import Thresholds, hair, kept_by_both
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.engine.similarity import extents
from posegauge.model.poses import Poses, Truths, are_found

# Enough coordinates to tell that a file was not rounded, before all are looked at.
_FIRST_LOOK = 64


class Deployed(NamedTuple):
    """A model's predictions of one category that reach the lowest score, in source order."""

    poses: Poses
    # The place of each in the order in which they choose their labels.
    turns: Ints
    # (N, K): the points that reach the cut-off.
    kept: Flags
    # For each of B's, the place of the same instance among A's, or -1.
    twins: Ints

    def in_turn(self) -> Poses:
        """Give the predictions with scores that put them in that order."""
        return replace(
            self.poses, scores=np.where(np.isnan(self.poses.scores), np.nan, -self.turns)
        )

    def cut(self) -> Poses:
        """Give the predictions without the points that are not kept."""
        if self.kept.all():
            return self.poses
        points = self.poses.pool.take(self.poses.slots, axis=0)
        points[~self.kept] = np.nan
        return _with_points(self.poses, points)

    def ratings(self, name: str) -> Floats:
        """Give all its "scores", or the "confidences" of all the points that it found."""
        if name == "scores":
            return self.poses.scores
        confidences = self.poses.confidences()
        return np.asarray(confidences[confidences > 0])


def as_deployed(
    dataset: Dataset, of_a: JoinedCategory, of_b: JoinedCategory, thresholds: Thresholds
) -> tuple[Deployed, Deployed]:
    """Cut both models. Where B's value is within a hair of its twin's, A's decides for both."""
    a, b = (_candidates(category.poses, thresholds.min_score) for category in (of_a, of_b))
    twins = _twins(dataset, of_a, a, b)
    if (least := thresholds.min_score) is not None:
        # A model that lists lower scores has cut nothing itself, so what it lacks is far too low.
        absent = [-np.inf if (c.poses.scores < least).any() else np.nan for c in (of_a, of_b)]
        first, second = _reaching(a.scores, b.scores, twins, least, absent)
        places = np.where(first, np.cumsum(first) - 1, -1)
        a, b, twins = a.take(first), b.take(second), picked(places, twins, -1)[second]
    cutoffs = thresholds.for_keypoints(of_a.skeleton.keypoints)
    first, second = _reaching(_confidences(a, a), _confidences(b, a), twins, cutoffs, [np.nan] * 2)
    # Rounded scores and another order of rows must not change who takes which label.
    turns = _places(np.argsort(-a.scores, kind="stable"))
    of_twins = picked(a.scores, twins, np.nan)
    scores = np.where(np.abs(b.scores - of_twins) <= hair(of_twins), of_twins, b.scores)
    following = _places(np.lexsort((picked(turns, twins, len(a)), -scores)))
    return Deployed(a, turns, first, np.arange(len(a))), Deployed(b, following, second, twins)


def as_labels(poses: Poses) -> Truths:
    found, points = _found(poses), poses.pool.take(poses.slots, axis=0)
    points[:, :, 2] = 2
    points[~found] = 0
    depths = None if poses.depths is None else poses.depths[poses.slots]
    boxes, none = np.full((len(poses), 4), np.nan), np.zeros(len(poses), bool)
    return Truths(poses.rows, poses.images, points, poses.areas, boxes, none, none, depths)


def sizes_of(truths: Truths) -> Floats:
    """Give the longest side of each pose, and at least half the median, as some have few points."""
    sizes = np.fmax(*extents(truths.points, labelled_only=True).boxes[:, 2:].T)
    if truths.depths is not None:
        depths = np.where(truths.labelled, truths.depths, np.nan)
        sizes = np.fmax(sizes, np.fmax.reduce(depths, axis=1) - np.fmin.reduce(depths, axis=1))
    return np.asarray(np.fmax(sizes, error_cap(sizes)))


def before_rounding(b: Poses, a: Poses, twins: Ints) -> Poses | None:
    """Give B with A's coordinates wherever its own are those, rounded; None if it rounds none."""
    if (reach := _rounding(b.pool[:, :, :2])) is None:
        return None
    points, of_twins = b.pool[b.slots], picked(a.pool[a.slots, :, :2], twins, np.nan)
    own = points[:, :, :2]
    np.copyto(own, of_twins, where=np.abs(own - of_twins) <= reach[b.slots])
    return _with_points(b, points)


def _rounding(coordinates: Floats) -> Floats | None:
    """Give how far each may have moved, if all are whole numbers or all have half precision."""
    with np.errstate(over="ignore", invalid="ignore"):
        for some in (coordinates[:_FIRST_LOOK], coordinates):
            whole = not (np.abs(some - some.round()) > 0).any()
            halved = not (np.abs(some - some.astype(np.float16)) > 1e-5 * np.abs(some)).any()
            if not (whole or halved):
                return None
        steps = np.abs(np.spacing(coordinates.astype(np.float16))).astype(np.float64)
    return np.asarray(np.fmax(steps * halved, whole) / 2)


def _candidates(poses: Poses, min_score: float | None) -> Poses:
    """Leave out poses without a point, and those too low for any hair to save."""
    chosen = _found(poses).any(axis=1)
    if min_score is not None:
        chosen &= poses.scores >= min_score - hair(min_score)
    return poses if chosen.all() else poses.take(chosen)


def _found(poses: Poses) -> Flags:
    if poses.depths is not None:
        return np.asarray(~np.isnan(poses.positions()[:, :, 0]))
    return np.asarray(are_found(poses.pool)[poses.slots])


def _twins(dataset: Dataset, category: JoinedCategory, a: Poses, b: Poses) -> Ints:
    """Pair B's predictions with A's by the rules that pair predictions with labels."""
    # Of several alike, the best-scored of B then takes the best-scored of A.
    order = np.argsort(-a.scores, kind="stable")
    a, b = replace(_filled(a.take(order)), rows=np.arange(len(a))), _filled(b)
    truths = as_labels(a)
    truths = replace(truths, boxes=np.repeat(sizes_of(truths)[:, None], 4, axis=1))
    spans = extents(truths.points, labelled_only=True)
    category = replace(category, truths=truths, truth_extents=spans, poses=b)
    partners = pair_without_tool(replace(dataset, predictions=None), category).pairs.partners
    twins = np.full(len(b), -1, np.int64)
    twins[partners[partners >= 0]] = order[partners >= 0]
    return twins


def _filled(poses: Poses) -> Poses:
    """Put absent points at the pose's middle, so that sharing a few points makes no twin."""
    if (found := _found(poses)).all() or poses.depths is not None:
        return poses
    points = np.where(found[:, :, None], poses.pool[poses.slots], 0.0)
    middles = points.sum(axis=1, keepdims=True) / found.sum(axis=1)[:, None, None]
    return poses.with_points(np.where(found[:, :, None], points, middles))


def _confidences(poses: Poses, a: Poses) -> Floats:
    """Give NaN for a point that was not found. If A rates none, each found point is kept."""
    rated = (a.confidences() > 0).any()
    return np.where(_found(poses), poses.confidences() if rated else np.inf, np.nan)


def _reaching(
    a: Floats, b: Floats, twins: Ints, threshold: float | Floats, absent: Sequence[float]
) -> tuple[Flags, Flags]:
    """Tell which of each model's values reach the threshold. ``absent`` stands for a twin's."""
    lone = twins < 0
    places = np.where(lone, len(a) + np.cumsum(lone) - 1, twins)
    first, second = (np.full((len(a) + lone.sum(), *a.shape[1:]), value) for value in absent)
    first[: len(a)], second[places] = a, b
    of_a, of_b = kept_by_both(first, second, threshold)
    return of_a[: len(a)], of_b[places]


def _places(order: Ints) -> Ints:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def _with_points(poses: Poses, points: Floats) -> Poses:
    depths = None if poses.depths is None else poses.depths[poses.slots]
    return replace(poses.with_points(points), depths=depths)
