"""What a protocol scores of both sides: a part's keypoints, and the predictions that it keeps."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from posegauge.core.arrays import Flags
from posegauge.core.poses import Poses, Truths
from posegauge.core.protocol import Part, Protocol
from posegauge.core.ragged import Ragged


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
            own = scores.scalars()[poses.rows]
            poses = replace(poses, scores=np.where(np.isnan(own), poses.scores, own))
    if protocol.drops_unseen_predictions:
        poses = poses.take(~unseen(poses))
    return truths, poses


def unseen(poses: Poses) -> Flags:
    """Predictions that give every point a confidence of 0 or less."""
    return np.asarray((poses.pool[:, :, 2] <= 0).all(axis=1))[poses.slots]
