"""Poses as the animal's own body sees them, in body sizes: honest travel and turning are gone."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags
from posegauge.analyses.screen.geometry import (
    as_pairs,
    as_points,
    direction,
    mean_found,
    median_found,
    running_median,
)
from posegauge.analyses.screen.recording import Amounts, FramePoints

# Frames for the path of a keypoint: a mistake of up to half as many leaves it alone.
PATH_WINDOW = 15
_TRAVEL_WINDOW = 5
# A step up to this many times as long as those around it is honest, wherever it goes.
_SPURT = 1.5
# With this many, the others show how the animal moves though one of them is wrong.
_POINTS_TO_SPARE_ONE = 5


class Body(NamedTuple):
    """Each is (N, K). A keypoint's ``detour`` is how far its ``place`` is off its smooth path."""

    places: FramePoints
    detours: FramePoints
    # How far it moved since the frame before, beyond the travel of the whole animal.
    steps: Amounts


def usual_pose(poses: FramePoints) -> FramePoints:
    """(K,) the usual pose of a sample, which gives every pose a heading."""
    found = ~np.isnan(poses)
    template: FramePoints = np.nan_to_num(poses - mean_found(poses)[:, None])[
        found.sum(axis=1).argmax()
    ]
    for _ in range(3):
        centres, headings = _fit(poses, template)
        aligned = as_pairs((poses - centres) * headings.conj())
        template = as_points(np.nan_to_num(median_found(aligned)))
        template -= template.mean()
    return template


def in_body_frame(poses: FramePoints, starts: Flags, template: FramePoints) -> Body:
    """Take travel and turning out of runs of consecutive frames, which begin at ``starts``."""
    poses = _completed(poses, template)
    centres = poses.mean(axis=1, keepdims=True)
    around = poses - centres
    moves = np.diff(centres, axis=0, prepend=centres[:1])
    travel, turns = _travel(around, moves, starts)
    unturned = np.exp(-1j * np.cumsum(turns, axis=0, dtype=np.float64)).astype(np.complex64)
    leaps = np.where(starts[:, None], 0, moves - travel) * unturned
    still = around * unturned + np.cumsum(leaps, axis=0)
    smooth = as_points(running_median(as_pairs(still), starts, PATH_WINDOW))
    smooth_centres, headings = _fit(smooth, template)
    steps = np.abs(np.diff(still, axis=0, prepend=still[:1])) * ~starts[:, None]
    places = (still - smooth_centres) * headings.conj()
    return Body(places, (still - smooth) * headings.conj(), steps)


def _travel(around: FramePoints, moves: FramePoints, starts: Flags) -> tuple[FramePoints, Amounts]:
    """(N, 1) the honest step of the whole animal, and its turn, into each frame."""

    def squares(points: FramePoints) -> Amounts:
        return np.asarray((as_pairs(points) ** 2).sum(axis=1, keepdims=True))

    last = np.roll(around, 1, axis=0)
    turns = direction((around * last.conj()).sum(axis=1, keepdims=True))
    left = np.abs(around - last * turns) ** 2
    reshaping = left.sum(axis=1, keepdims=True)
    if around.shape[1] >= _POINTS_TO_SPARE_ONE:
        reshaping -= left.max(axis=1, keepdims=True)
    change = squares(around - last)
    motion = np.hstack([as_pairs(moves), np.abs(moves), np.angle(turns), reshaping, change])
    # A run's first frame has no motion of its own, and borrows that of the second.
    firsts = np.flatnonzero(starts)
    motion[firsts] = motion[np.minimum(firsts + 1, len(motion) - 1)]
    # Honest motion lasts, while a mistake begins and ends within a frame.
    lasting = running_median(motion, starts, _TRAVEL_WINDOW)
    speed, turn, reshaping, change = np.hsplit(lasting[:, 2:], 4)
    steps = np.where(np.abs(moves) < _SPURT * speed, moves, as_points(lasting[:, :2]))
    # Limbs that swing shift the centre and the heading too, but change the shape as they do.
    moved = reshaping < 0.5 * squares(steps) * around.shape[1]
    return steps * moved, turn * (reshaping < 0.1 * change)


def _fit(poses: FramePoints, template: FramePoints) -> tuple[FramePoints, FramePoints]:
    """(N, 1) the centres and headings with which the template best covers the found points."""
    found = ~np.isnan(poses)
    counts = np.count_nonzero(found, axis=1).astype(np.float32)
    zeroed = np.where(found, poses, 0)
    centres, covered = zeroed.sum(axis=1) / counts, np.einsum("nk,k->n", found, template)
    headings = direction(np.einsum("nk,k->n", zeroed, template.conj()) - centres * covered.conj())
    return (centres - covered / counts * headings)[:, None], headings[:, None]


def _completed(poses: FramePoints, template: FramePoints) -> FramePoints:
    """Fill in the points that were not found, from their place on the body before and after."""
    missing = np.isnan(poses)
    if not missing.any():
        return poses
    centres, headings = _fit(poses, template)
    # A single point says nothing of the heading, and so cannot place the centre either.
    single = np.count_nonzero(~missing, axis=1) == 1
    if single.any() and not single.all():
        known = np.interp(np.flatnonzero(single), np.flatnonzero(~single), headings[~single, 0])
        headings[single, 0] = direction(known)
        centres[single, 0] = mean_found(poses[single] - headings[single] * template)
    on_body = (poses - centres) * headings.conj()
    for keypoint in np.flatnonzero(missing.any(axis=0)):
        lost, seen = np.flatnonzero(missing[:, keypoint]), np.flatnonzero(~missing[:, keypoint])
        on_body[lost, keypoint] = (
            np.interp(lost, seen, on_body[seen, keypoint]) if len(seen) else template[keypoint]
        )
    return np.asarray(on_body * headings + centres)
