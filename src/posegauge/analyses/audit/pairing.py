"""Which poses of an image are the same instance, though one of them may be mislabelled."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from posegauge._utils.arrays import Floats, Ints, pairs_in_blocks
from posegauge.analyses.audit.points import ComplexPoints

# Points further apart than this share of the span do not agree at all.
REACH = 0.15
# Up to so many keypoints, one exchange can leave too few that agree by name.
_SMALL_SKELETON = 8
# What agreement is worth if it pays no heed to names.
_NAMELESS = 0.5
_POINTS_AT_ONCE = 2**18


def closest(
    poses: ComplexPoints,
    images: Ints,
    spans: Floats,
    others: ComplexPoints,
    other_images: Ints,
    mirror: Ints,
) -> tuple[Ints, Floats]:
    """For each pose find the other in its image that agrees best, and how well, from 0 to 1."""
    best, highest = np.zeros(len(poses), np.int64), np.zeros(len(poses))
    for first, second, values in agreements(poses, images, spans, others, other_images, mirror):
        np.maximum.at(highest, first, values)
        won = values == highest[first]
        best[first[won]] = second[won]
    return best, highest


def agreements(
    poses: ComplexPoints,
    images: Ints,
    spans: Floats,
    others: ComplexPoints,
    other_images: Ints,
    mirror: Ints,
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Give each pose, each other in its image and their agreement, some poses at a time."""
    for first, second in pairs_in_blocks(images, other_images, poses.shape[1], _POINTS_AT_ONCE):
        yield first, second, _agreement(poses[first], others[second], spans[first], mirror)


def _agreement(one: ComplexPoints, other: ComplexPoints, spans: Floats, mirror: Ints) -> Floats:
    """The best of the poses as they are, mirrored and, if they are small, in any order."""
    ways = [_nearness(np.abs(way - other), spans) for way in (one, one[:, mirror])]
    if len(mirror) <= _SMALL_SKELETON:
        to_any = np.fmin.reduce([np.abs(one - point[:, None]) for point in other.T])
        ways.append(_NAMELESS * _nearness(to_any, spans))
    return np.asarray(np.max(ways, axis=0))


def _nearness(distances: Floats, spans: Floats) -> Floats:
    """A mean over the points that both poses have; one or two of them count for less."""
    nearness = 1 - distances / (REACH * spans[:, None])
    shared = np.maximum(np.count_nonzero(~np.isnan(nearness), axis=1), min(3, nearness.shape[1]))
    return np.asarray(np.einsum("nk->n", np.fmax(nearness, 0, out=nearness)) / shared)
