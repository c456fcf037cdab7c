"""What stays at 0, 0, 0: the root of centred poses, or a keypoint that was never estimated.

One file cannot tell which it is. The other side can, by how far that keypoint lies from the rest.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Flags, Floats, defined_mean, lengths, ratio
from posegauge._utils.ragged import Ragged
from posegauge.dataset.recordings.naming import shared_keypoints
from posegauge.dataset.settings import Settings
from posegauge.io.formats.motion import zeros_absent
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.names import partners
from posegauge.model.recording import keypoints_of
from posegauge.model.selection import Side
from posegauge.model.skeleton import Skeleton, root_of

_SAMPLED_POSES, _FEWEST_KEYPOINTS = 100, 4
# A keypoint is misplaced if its distances to the others are off by this share of the mean distance
# between keypoints, and by twice as much as is usual.
_MISPLACED = 0.15
# A root is at the origin if it is nearer to it than this share of the points' mean distance.
_CENTRED = 0.02


def is_centred(side: GroundTruth | Predictions) -> bool:
    """Tell whether 3D poses keep their root at the origin, as MediaPipe's world landmarks do."""
    if side.dimensions != 3 or not _is_regular(side):
        return False
    poses, root = _sample(side), list(root_of(Skeleton(keypoints_of(side))))
    roots = np.hstack([poses, poses[:, root].mean(axis=1, keepdims=True)]) if root else poses
    offsets = defined_mean(lengths(roots), axis=0)
    return bool((offsets < _CENTRED * defined_mean(lengths(poses))).any())


def without_placeholders(
    truth: GroundTruth, predictions: Predictions, settings: Settings
) -> tuple[GroundTruth, Predictions]:
    """Empty each keypoint that stays at the origin, but for one that can be the root."""
    sides: tuple[GroundTruth, Predictions] = truth, predictions
    if truth.dimensions != 3 or not (_is_regular(truth) and _is_regular(predictions)):
        return sides
    samples = _sample(truth), _sample(predictions)
    stuck = [(sample == 0).all(axis=2).mean(axis=0) > 0.5 for sample in samples]
    if not any(own.any() for own in stuck):
        return sides
    places = shared_keypoints(truth, predictions, settings)
    if len(places[0]) < _FEWEST_KEYPOINTS:
        return sides
    misfits = _misfits(*(sample[:, own] for sample, own in zip(samples, places, strict=True)))
    misplaced = misfits > max(_MISPLACED, 2 * np.nanmedian(np.r_[misfits, 0]))
    names = [keypoints_of(truth)[place] for place in places[0]]
    is_root, absent = _roots(names, settings), []
    ours, theirs = (own[shared] for own, shared in zip(stuck, places, strict=True))
    for own, other, shared in ((ours, theirs, places[0]), (theirs, ours, places[1])):
        possible = np.flatnonzero(own & (is_root | other | ~misplaced)).tolist()
        root = min(possible, key=lambda at: (not is_root[at], not other[at], at), default=None)
        absent.append([shared[at] for at in np.flatnonzero(own).tolist() if at != root])
    return _emptied(truth, absent[0]), _emptied(predictions, absent[1])


def _roots(names: list[str], settings: Settings) -> Flags:
    """Mark the keypoints that the option or their names give as the root."""
    asked = [] if settings.root is None else np.atleast_1d(settings.root).astype(str).tolist()
    roots = [at for at in partners(asked, names) if at is not None] or root_of(
        Skeleton(tuple(names))
    )
    return np.isin(np.arange(len(names)), roots if len(roots) == 1 else [])


def _is_regular(side: GroundTruth | Predictions) -> bool:
    return len(side) > 0 and side.keypoints.values.size == 3 * len(side) * len(keypoints_of(side))


def _sample(side: GroundTruth | Predictions) -> Floats:
    assert side.depths is not None
    step = len(side) // _SAMPLED_POSES + 1
    points = side.keypoints.values.reshape(len(side), -1, 3)[::step]
    sample = np.dstack([points[..., :2], side.depths.values.reshape(len(side), -1)[::step]])
    usable = np.isfinite(sample.sum(axis=2))
    if isinstance(side, GroundTruth):
        usable &= points[..., 2] > 0
    return np.where(usable[..., None], sample, np.nan)


def _misfits(reference: Floats, estimate: Floats) -> Floats:
    """Give how much each keypoint's distances to the others differ, whatever the axes and units."""

    def distances(poses: Floats) -> Floats:
        rows = (lengths(poses - poses[:, at, None]) for at in range(poses.shape[1]))
        means = np.array([defined_mean(row, axis=0) for row in rows])
        return np.asarray(ratio(means, defined_mean(means)))

    return np.asarray(defined_mean(np.abs(distances(reference) - distances(estimate)), axis=1))


def _emptied(side: Side, keypoints: list[int]) -> Side:
    if not keypoints:
        return side
    assert side.depths is not None
    names = keypoints_of(side)
    points = side.keypoints.values.reshape(len(side), -1, 3).copy()
    depths = side.depths.values.reshape(len(side), -1).copy()
    zeros = ~points[..., :2].any(axis=2) & (depths == 0) & np.isin(range(len(names)), keypoints)
    points[zeros], depths[zeros] = 0 if isinstance(side, GroundTruth) else np.nan, np.nan
    problem = zeros_absent(side.source, [names[at] for at in keypoints], int(zeros.sum()))
    return replace(
        side,
        keypoints=Ragged.of_block(points),
        depths=Ragged.of_block(depths),
        warnings=(*side.warnings, problem),
    )
