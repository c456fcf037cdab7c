"""Following each animal from frame to frame, whatever its track is called."""

from __future__ import annotations

import heapq
from dataclasses import dataclass, replace

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Value
from posegauge.analyses.screen.geometry import mean_found, pieces
from posegauge.analyses.screen.recording import (
    LONGEST_STRIDE,
    Amounts,
    CategoryPoses,
    FramePoints,
    Recording,
)
from posegauge.analyses.video.identities import UNTRACKED, predecessors

_LONGEST_GAP = 3
# An exchange must halve how far the animals move, and save this share of a body size.
_BETTER, _LEAST_GAIN = 0.5, 0.15
_FARTHEST_STEP = 2


@dataclass(frozen=True, eq=False, repr=False)
class Paths(Value):
    """The instances animal by animal, each in order of time.

    ``rows`` are places among the instances. ``starts`` marks where an animal begins, or is back
    after a gap. ``centres`` is by instance, not by path.
    """

    rows: Ints
    animals: Ints
    starts: Flags
    centres: FramePoints


def follow(recording: Recording, instances: CategoryPoses, size: float) -> Paths:
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import connected_components

    count = len(instances)
    parts = pieces(count, len(instances.skeleton.keypoints))
    centres = np.concatenate([mean_found(instances.points(part)) for part in parts])
    times = recording.numbers[instances.frames]
    reach = _LONGEST_GAP * recording.stride if recording.stride <= LONGEST_STRIDE else 0
    alone = np.diff(times).all()
    before = np.arange(count) - 1 if alone else _linked(instances, centres, times, reach, size)
    linked = np.flatnonzero(before >= 0)
    links = csr_matrix((np.ones(len(linked), bool), (linked, before[linked])), (count, count))
    animals = connected_components(links, directed=False)[1].astype(np.int64)
    rows = np.argsort(animals, kind="stable")
    starts = np.append(True, (np.diff(animals[rows]) > 0) | (np.diff(times[rows]) > reach))
    return Paths(rows, animals[rows], starts, centres)


def _linked(
    instances: CategoryPoses, centres: FramePoints, times: Ints, reach: int, size: float
) -> Ints:
    """For each instance the one before it of the same animal, or -1."""
    # The frame before is the last that has an animal: identities are often exchanged unseen.
    instances = replace(instances, frames=np.cumsum(np.diff(times, prepend=times[0]) > 0))
    everyone, before = np.arange(len(instances)), predecessors(instances.tracks)
    # A track that is twice in a frame says nothing about its second instance.
    unnamed = (instances.tracks == UNTRACKED) | ((before >= 0) & (times[before] == times))
    before = predecessors(np.where(unnamed, -1 - everyone, instances.tracks))
    nearest, distances = nearest_in_frame(instances.frames, centres, -1)
    recent = (nearest >= 0) & (times - times[nearest] <= reach)
    # Few frames need a closer look: one animal must leap, and land nearer to another.
    strayed = np.flatnonzero(
        recent & (before >= 0) & (distances < np.abs(centres - centres[before]))
    )
    leapt = np.zeros(len(strayed), bool)
    for part in pieces(len(strayed), len(instances.skeleton.keypoints)):
        rows = strayed[part]
        leapt[part] = _costs(instances, centres, before, rows, before[rows]) > _LEAST_GAIN * size
    _undo_exchanges(instances, centres, before, np.unique(instances.frames[strayed[leapt]]), size)
    if unnamed.any():
        onward, _ = nearest_in_frame(instances.frames, centres, 1)
        near = recent & (distances < _FARTHEST_STEP * size)
        mutual = near & unnamed & unnamed[nearest] & (onward[nearest] == everyone)
        before[mutual] = nearest[mutual]
    return before


def nearest_in_frame(frames: Ints, centres: FramePoints, shift: int) -> tuple[Ints, Amounts]:
    """For each instance the nearest other one ``shift`` frames on, or -1, and its distance."""
    firsts, stops = np.searchsorted(frames, [frames + shift, frames + shift + 1])
    nearest, distances = np.full(len(frames), -1), np.full(len(frames), np.inf, np.float32)
    rows = np.flatnonzero(firsts < stops)
    others = firsts[rows]
    while len(rows):
        apart = np.abs(centres[rows] - centres[others])
        nearer = (apart < distances[rows]) & (rows != others)
        nearest[rows[nearer]], distances[rows[nearer]] = others[nearer], apart[nearer]
        going = others + 1 < stops[rows]
        rows, others = rows[going], others[going] + 1
    return nearest, distances


def _undo_exchanges(
    instances: CategoryPoses, centres: FramePoints, before: Ints, doubtful: Ints, size: float
) -> None:
    """Change ``before`` where the animals fit the frame before much better when exchanged."""
    after = np.full(len(before), -1)
    after[before[before >= 0]] = np.flatnonzero(before >= 0)
    waiting, done = doubtful.tolist(), -1
    while waiting:
        if (frame := heapq.heappop(waiting)) == done:
            continue
        done, now, last = frame, instances.in_frame(frame), instances.in_frame(frame - 1)
        rows = now.start + np.flatnonzero(before[now] >= 0)
        # Besides their own last poses: those of animals whose tracks skip this frame.
        skipping = last.start + np.flatnonzero(after[last] >= now.stop)
        ends = np.append(before[rows], skipping)
        costs = _costs(instances, centres, before, rows[:, None], ends)
        for row, end in _better_ends(costs, size):
            row, end = rows[row], ends[end]
            left, robbed = before[row], after[end]
            before[row], after[end], before[robbed], after[left] = end, row, left, robbed
            if robbed >= now.stop:
                heapq.heappush(waiting, int(instances.frames[robbed]))


def _costs(
    instances: CategoryPoses, centres: FramePoints, before: Ints, rows: Ints, ends: Ints
) -> Floats:
    """How far each pose is from the last pose, or from where that was heading if nearer."""
    shifts = instances.points(rows) - instances.points(ends)
    heading = np.where(before[ends] >= 0, centres[ends] - centres[before[ends]], 0)[:, None]
    costs = np.fmin(mean_found(np.abs(shifts)), mean_found(np.abs(shifts - heading)))
    between_centres = np.abs(centres[rows] - centres[ends])
    return np.asarray(np.where(np.isnan(costs), between_centres, costs))


def _better_ends(costs: Floats, size: float) -> list[tuple[int, int]]:
    """The rows to give another end than their own, which is on the diagonal."""
    from scipy.optimize import linear_sum_assignment

    # With this handicap, each group of animals that changes places has to earn that by itself.
    handicapped = costs / _BETTER + _LEAST_GAIN * size
    np.fill_diagonal(handicapped, costs.diagonal())
    ends = linear_sum_assignment(handicapped)[1].tolist()
    return [(row, end) for row, end in enumerate(ends) if row != end]
