"""Guessing the points that the model did not find, from the labelled poses most like the rest."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from posegauge._utils.arrays import Floats, Row, plain
from posegauge.analyses.tune.batch import Batch, Points, as_points, as_xy, squared
from posegauge.analyses.tune.examples import Examples, evenly
from posegauge.analyses.tune.products import row_products
from posegauge.analyses.tune.steps.step import Step
from posegauge.analyses.tune.stored import Entry
from posegauge.model.skeleton import Skeleton, mirror_order

_NEIGHBOURS, _FEWEST_POSES, _POSES_AT_ONCE = 24, 5, 256
# The recipe holds so many points at most, or else so many poses.
_MOST_POINTS, _LEAST_ROOM = 7000, 100
# What a reference's lack of a found point adds to its distance, which is from 0 to 1.
_GAP_COST = 0.3
# How far references are turned among poses that mostly stand upright.
_UPRIGHT = 0.5


@dataclass(frozen=True, eq=False)
class Fill(Step):
    """Guesses missing points from labelled poses.

    ``poses`` are centred and of radius 1. ``turning`` is from 0 (all upright) to 1 (any way).
    """

    skeleton: Skeleton
    poses: Points
    turning: float

    name = "fill"
    nothing = "No points are missing that a guess would mend."
    advice = "Look for a confidence threshold in your decoding."
    needs_sigmas = False

    @classmethod
    def fit(cls, batch: Batch, examples: Examples) -> Fill | None:
        if batch.present.all():
            return None
        poses = examples.poses()
        poses = poses[(~np.isnan(poses)).sum(axis=1) >= max(poses.shape[1] / 3, 2)]
        poses = poses[evenly(len(poses), max(_MOST_POINTS // poses.shape[1], _LEAST_ROOM))]
        poses, _, radii = _normalized(poses)
        if len(poses := poses[radii[:, 0] > 1e-6]) < _FEWEST_POSES:
            return None
        # Poses that all stand the same way have a mean as large as themselves.
        zeroed = np.where(np.isnan(poses), 0, poses)
        upright = squared(zeroed.mean(axis=0)).sum() / squared(zeroed).sum(axis=1).mean()
        return cls(examples.skeleton, poses.round(3), _UPRIGHT if upright > 0.25 else 1.0)

    def apply(self, batch: Batch) -> Batch:
        counts, points = batch.present.sum(axis=1), batch.points.copy()
        rows = np.flatnonzero((counts < points.shape[1]) & (batch.sizes > 0))
        for start in range(0, len(rows), _POSES_AT_ONCE):
            own = rows[start : start + _POSES_AT_ONCE]
            points[own] = self._filled(points[own])
        return replace(batch, points=points, guessed=~np.isnan(points) & ~batch.found)

    def describe(self, batch: Batch) -> str:
        missing = 1 - batch.present.mean()
        return f"{missing:.0%} of the points are missing; they are guessed, with confidence 0."

    def to_dict(self) -> Row:
        xy = np.where(np.isnan(self.poses)[..., None], np.nan, as_xy(self.poses))
        return {"turning": self.turning, "poses": plain(xy)}

    @classmethod
    def read(cls, entry: Entry, skeleton: Skeleton) -> Fill:
        poses = entry["poses"].numbers(None, len(skeleton.keypoints), 2, gaps=True)
        return cls(skeleton, as_points(poses), entry["turning"].number(0, 1))

    @cached_property
    def _references(self) -> tuple[Points, Floats]:
        """The poses and their mirror images, with 0 where unlabelled; and where they are not."""
        poses = self.poses
        if self.skeleton.flip_pairs:
            poses = np.vstack([poses, -poses[:, mirror_order(self.skeleton)].conj()])
        return np.where(np.isnan(poses), 0, poses), (~np.isnan(poses)).astype(np.float64)

    def _filled(self, points: Points) -> Points:
        poses, centres, radii = _normalized(points)
        laid, labelled = self._nearest(poses)
        rows, keypoints = np.nonzero(np.isnan(points))
        guesses = laid[rows, :, keypoints]
        weights = labelled[rows, :, keypoints] / (np.arange(laid.shape[1]) + 3)
        known = weights.any(axis=1)
        rows, keypoints = rows[known], keypoints[known]
        guesses, weights = guesses[known], weights[known]
        # Weiszfeld's iteration, for the weighted median in the plane.
        pulls = weights
        for _ in range(5):
            middle = (pulls * guesses).sum(axis=1) / pulls.sum(axis=1)
            pulls = weights / (np.sqrt(squared(guesses - middle[:, None])) + 0.02)
        points[rows, keypoints] = middle * radii[rows, 0] + centres[rows, 0]
        return points

    def _nearest(self, poses: Points) -> tuple[Points, Floats]:
        """Lay the most similar references over each pose; give (N, neighbour, K) points, flags."""
        references, labelled = self._references
        found = ~np.isnan(poses)
        weights = found / np.array(self.skeleton.sigmas or 1.0)
        weights /= weights.sum(axis=1, keepdims=True)
        poses = np.where(found, poses, 0)
        x, y, u, v = poses.real * weights, poses.imag * weights, references.real, references.imag

        def over_shared(own: list[Floats], theirs: list[Floats]) -> np.ndarray:
            # Single precision halves the time of the only step that meets every reference.
            table = np.vstack([columns.T for columns in theirs], dtype=np.float32)
            return row_products(np.hstack(own, dtype=np.float32), np.ascontiguousarray(table))

        shared = over_shared([weights], [labelled]) + np.float32(1e-6)
        own_x, own_y = (over_shared([own], [labelled]) / shared for own in (x, y))
        their_x, their_y = (over_shared([weights], [theirs]) / shared for theirs in (u, v))
        along = over_shared([x, y], [u, v]) / shared - own_x * their_x - own_y * their_y
        across = over_shared([y, x], [u, -v]) / shared - own_y * their_x + own_x * their_y
        own = over_shared([weights * squared(poses)], [labelled]) / shared - own_x**2 - own_y**2
        theirs = over_shared([weights], [squared(references)]) / shared - their_x**2 - their_y**2
        own, theirs = own.clip(1e-4), theirs.clip(1e-4)
        # Among upright poses, a reference that has to be turned counts for less.
        ahead = along**2 * np.where(along > 0, np.float32(1), np.float32(self.turning**4))
        likeness = (ahead + across**2 * self.turning) / (own * theirs)
        distances = _GAP_COST / shared - likeness
        count = min(_NEIGHBOURS, len(references))
        rows = np.arange(len(poses))[:, None]
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        nearest = nearest[rows, np.argsort(distances[rows, nearest], axis=1)]
        at = rows, nearest
        factors = (along[at] + 1j * across[at] * self.turning) / theirs[at]
        starts = own_x[at] + 1j * own_y[at] - factors * (their_x[at] + 1j * their_y[at])
        return references[nearest] * factors[..., None] + starts[..., None], labelled[nearest]


def _normalized(poses: Points) -> tuple[Points, Points, Floats]:
    """Give poses with their centre at 0 and a radius of 1, and the (N, 1) centres and radii."""
    counts = (~np.isnan(poses)).sum(axis=1, keepdims=True)
    centres = np.nansum(poses, axis=1, keepdims=True) / counts
    radii = np.sqrt(np.nansum(squared(poses - centres), axis=1, keepdims=True) / counts).clip(1e-9)
    return (poses - centres) * (1 / radii), centres, radii
