"""Planting faults of known kinds in real tracks, to see how many of them a ranking finds."""

import numpy as np

FAULTS_OF_EACH_KIND = 4
_ROOM = 12


def span_of(xy):
    """The median diagonal of (..., K, 2) poses."""
    sides = np.fmax.reduce(xy, axis=-2) - np.fmin.reduce(xy, axis=-2)
    return np.nanmedian(np.linalg.norm(sides, axis=-1))


def with_twin(points, shift):
    """(frames, 2, K, 3): one animal, and the same played backwards and shifted."""
    return np.stack([points, points[::-1] + np.append(shift, 0)], axis=1)


def _heading(random):
    angle = random.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle)])


def _moved(xy, start, random, span, pairs):
    animal, point = random.integers(xy.shape[1:3])
    shift = random.uniform(0.15, 0.5) * span * _heading(random)
    xy[start : start + random.integers(1, 6), animal, point] += shift


def _slid(xy, start, random, span, pairs):
    animal, point = random.integers(xy.shape[1:3])
    shift = random.uniform(0.3, 0.5) * span * _heading(random)
    xy[start : start + 9, animal, point] += np.bartlett(11)[1:-1, None] * shift


def _mirrored(xy, start, random, span, pairs):
    poses = xy[start : start + random.integers(1, 6), random.integers(xy.shape[1])]
    for left, right in pairs if random.random() < 0.5 else [pairs[random.integers(len(pairs))]]:
        poses[:, [left, right]] = poses[:, [right, left]]


def planted(points, pairs, seed):
    """A copy of (frames, animals, K, 3) points with faults, and which frames are faulty.

    Confidences stay as they are. Of an exchange for good, only the first frame counts.
    """
    random, points = np.random.default_rng(seed), points.copy()
    xy, span = points[..., :2], span_of(points[..., :2])
    before, count = xy.copy(), 4 * FAULTS_OF_EACH_KIND
    # Each fault has a stretch of the video to itself.
    stretch = (len(points) - 2 * _ROOM) // count
    starts = (
        _ROOM + stretch * np.arange(count) + random.integers(max(stretch - _ROOM, 1), size=count)
    )
    *others, exchanges = random.permutation(starts).reshape(4, -1)
    for plant, chosen in zip((_moved, _slid, _mirrored), others, strict=True):
        for start in chosen:
            plant(xy, start, random, span, pairs)
    faulty = (np.linalg.norm(xy - before, axis=-1) > 0.1 * span).any(axis=(1, 2))
    for start in exchanges:
        for_good, length = random.random() < 0.5, random.integers(1, 6)
        frames = slice(start, None if for_good else start + length)
        points[frames, :2] = points[frames, 1::-1].copy()
        faulty[start : start + (1 if for_good else length)] = True
    return points, faulty


def share_found(scores, faulty):
    """The share of the N faulty frames among the N that score highest."""
    return faulty[np.argsort(-scores, kind="stable")[: faulty.sum()]].mean()
