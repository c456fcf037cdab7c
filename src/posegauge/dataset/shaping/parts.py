"""What a protocol scores of both sides: a part's keypoints, and the predictions that it keeps."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Flags
from posegauge._utils.ragged import Ragged
from posegauge.model.poses import Poses, Truths
from posegauge.model.protocol import Part, Protocol


def part_of(
    truths: Truths, poses: Poses, part: Part, scores: Ragged | None, protocol: Protocol
) -> tuple[Truths, Poses]:
    """Both sides cut to a part's keypoints, and ranked by its score where it has one."""
    if protocol.parts:
        points = truths.points[:, part.start : part.stop]
        unlabelled = ~(points[:, :, 2] > 0).any(axis=1)
        truths = replace(truths, points=points, ignored=truths.crowd | unlabelled)
        poses = replace(poses, pool=poses.pool[:, part.start : part.stop])
        if scores is not None:
            part_scores = scores.scalars()[poses.rows]
            poses = replace(
                poses, scores=np.where(np.isnan(part_scores), poses.scores, part_scores)
            )
    if protocol.drops_unseen_predictions:
        poses = poses.take(~unseen(poses))
    return truths, poses


def unseen(poses: Poses) -> Flags:
    """Predictions that give every point a confidence of 0 or less."""
    return np.asarray((poses.pool[:, :, 2] <= 0).all(axis=1))[poses.slots]
