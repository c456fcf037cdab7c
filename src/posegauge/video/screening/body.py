"""Poses as the animal's own body sees them, in body sizes: honest travel and turning are gone."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags
from posegauge.video.screening.geometry import (
    as_pairs,
    as_points,
    direction,
    mean_found,
    middle,
    running_median,
)
from posegauge.video.screening.recording import Amounts, Points

# Frames for the path of a keypoint: a mistake of up to half as many leaves it alone.
PATH_WINDOW = 15
_TRAVEL_WINDOW = 5


class Body(NamedTuple):
    """Each is (N, K). A keypoint's ``detour`` is how far its ``place`` is off its smooth path."""

    places: Points
    detours: Points
    # How far it moved since the frame before, beyond the travel of the whole animal.
    steps: Amounts


def template_of(poses: Points) -> Points:
    """(K,) the usual pose of a sample, which gives every pose a heading."""
    found = ~np.isnan(poses)
    template = np.nan_to_num(poses - mean_found(poses)[:, None])[found.sum(axis=1).argmax()]
    for _ in range(3):
        centres, headings = _fit(poses, template)
        aligned = np.ma.masked_invalid(as_pairs((poses - centres) * headings.conj()))
        template = as_points(np.ma.median(aligned, axis=0).filled(0).astype(np.float32))
        template -= template.mean()
    return template


def upright(poses: Points, template: Points) -> Points:
    """Each pose on its own, turned like the template and moved to its middle."""
    centres, headings = _fit(poses, template)
    turned = (poses - centres) * headings.conj()
    return turned - middle(np.where(np.isnan(turned), template, turned))


def body_of(poses: Points, starts: Flags, template: Points) -> Body:
    """``poses`` are runs of consecutive frames, which begin at ``starts``."""
    poses = _completed(poses, template)
    centres = poses.mean(axis=1, keepdims=True)
    around = poses - centres
    moves = np.diff(centres, axis=0, prepend=centres[:1])
    travel = _travel(around, moves, starts)
    unturned = np.exp(-1j * np.cumsum(travel[:, 2:], axis=0, dtype=np.float64)).astype(np.complex64)
    leaps = np.where(starts[:, None], 0, moves - as_points(travel[:, :2])) * unturned
    still = around * unturned + np.cumsum(leaps, axis=0)
    smooth = as_points(running_median(as_pairs(still), starts, PATH_WINDOW))
    smooth_centres, headings = _fit(smooth, template)
    steps = np.abs(np.diff(still, axis=0, prepend=still[:1])) * ~starts[:, None]
    places = (still - smooth_centres) * headings.conj()
    return Body(places, (still - smooth) * headings.conj(), steps)


def _travel(around: Points, moves: Points, starts: Flags) -> Amounts:
    """(N, 3) the honest step in x and y of the whole animal, and its turn, into each frame."""

    def squares(points: Points) -> Amounts:
        return np.asarray((as_pairs(points) ** 2).sum(axis=1, keepdims=True))

    last = np.roll(around, 1, axis=0)
    turns = direction((around * last.conj()).sum(axis=1, keepdims=True))
    # Limbs that swing shift the centre and the heading too, but change the shape as they do.
    reshaping = squares(around - last * turns)
    moved = reshaping < 0.5 * squares(moves) * around.shape[1]
    turned = reshaping < 0.1 * squares(around - last)
    motion = np.hstack([as_pairs(moves * moved), np.angle(turns) * turned])
    # A run's first frame has no motion of its own, and borrows that of the second.
    firsts = np.flatnonzero(starts)
    motion[firsts] = motion[np.minimum(firsts + 1, len(motion) - 1)]
    # Honest motion lasts, while a mistake begins and ends within a frame.
    return running_median(motion, starts, _TRAVEL_WINDOW)


def _fit(poses: Points, template: Points) -> tuple[Points, Points]:
    """(N, 1) the centres and headings with which the template best covers the found points."""
    found = ~np.isnan(poses)
    counts = found.sum(axis=1, keepdims=True, dtype=np.float32)
    zeroed = np.where(found, poses, 0)
    centres = zeroed.sum(axis=1, keepdims=True) / counts
    template_centres = (found * template).sum(axis=1, keepdims=True) / counts
    overlap = ((zeroed - centres) * found * template.conj()).sum(axis=1, keepdims=True)
    headings = direction(overlap)
    return centres - template_centres * headings, headings


def _completed(poses: Points, template: Points) -> Points:
    """A point that was not found keeps its place on the body from before and after."""
    missing = np.isnan(poses)
    if not missing.any():
        return poses
    centres, headings = _fit(poses, template)
    # A single point says nothing of the heading, and so cannot place the centre either.
    if len(told := np.flatnonzero((~missing).sum(axis=1) > 1)):
        headings = direction(np.interp(np.arange(len(poses)), told, headings[told, 0]))[:, None]
        centres = mean_found(poses - headings * template)[:, None]
    on_body = (poses - centres) * headings.conj()
    for keypoint in np.flatnonzero(missing.any(axis=0)):
        lost, seen = np.flatnonzero(missing[:, keypoint]), np.flatnonzero(~missing[:, keypoint])
        on_body[lost, keypoint] = (
            np.interp(lost, seen, on_body[seen, keypoint]) if len(seen) else template[keypoint]
        )
    return np.where(missing, on_body * headings + centres, poses).astype(np.complex64)
