"""What a protocol scores of both sides: a part's keypoints, and the instances that it keeps."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Flags
from posegauge._utils.ragged import Ragged
from posegauge.engine.similarity import extents
from posegauge.model.poses import Poses, Truths, are_found
from posegauge.model.protocol import Part, Protocol


def scored_part(
    truths: Truths, poses: Poses, part: Part, scores: Ragged | None, protocol: Protocol
) -> tuple[Truths, Poses]:
    """Both sides as the protocol scores them: cut to a part, and ranked by its score if any."""
    if protocol.parts:
        points = truths.points[:, part.start : part.stop]
        unlabelled = ~(points[:, :, 2] > 0).any(axis=1)
        truths = replace(truths, points=points, ignored=truths.ignored | unlabelled)
        poses = replace(poses, pool=poses.pool[:, part.start : part.stop])
        if scores is not None:
            part_scores = scores.scalars()[poses.rows]
            poses = replace(
                poses, scores=np.where(np.isnan(part_scores), poses.scores, part_scores)
            )
    if protocol.drops_unseen_predictions:
        poses = poses.take(~unseen(poses))
    if protocol.score_floor is not None:
        poses = poses.take(poses.scores > protocol.score_floor)
    if not protocol.ignores and truths.ignored.any():
        truths = truths.take(~truths.ignored)
    if protocol.area_padding:
        truths = replace(truths, areas=truths.areas + protocol.area_padding)
    if protocol.missing_points != "as-written":
        poses = _with_missing_at(poses, 0.0 if protocol.missing_points == "origin" else np.nan)
    if protocol.fewest_points:
        truths, poses = with_at_least(truths, poses, protocol.fewest_points)
    return truths, poses


def with_at_least(truths: Truths, poses: Poses, points: int) -> tuple[Truths, Poses]:
    """The instances with so many labelled points, or so many that are not NaN."""
    enough = extents(truths.points, labelled_only=True).counts >= points
    found = extents(poses.pool).counts[poses.slots] >= points
    return truths if enough.all() else truths.take(enough), poses.take(found)


def _with_missing_at(poses: Poses, coordinate: float) -> Poses:
    # Every spelling of a missing point has x at most 0, or a NaN; most points have neither.
    x, y = poses.pool[:, :, 0], poses.pool[:, :, 1]
    slots, keypoints = np.nonzero(~(x > 0) | np.isnan(y))
    missing = ~are_found(poses.pool[slots, keypoints])
    if not missing.any():
        return poses
    pool = poses.pool.copy()
    pool[slots[missing], keypoints[missing], :2] = coordinate
    return replace(poses, pool=pool)


def unseen(poses: Poses) -> Flags:
    """Predictions that give every point a confidence of 0 or less."""
    return np.asarray((poses.pool[:, :, 2] <= 0).all(axis=1))[poses.slots]
