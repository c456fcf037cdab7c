"""Which prediction belongs to which label, and why the others have no partner.

The rules of assignment differ: AP matches by OKS at each threshold, ``distances`` by distance, and
each tool in its own way. All of them end in this table.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from posegauge._utils.arrays import (
    Flags,
    Floats,
    Ints,
    Value,
    defined_mean,
    lengths,
    pairs_in_blocks,
    picked,
)
from posegauge.model.poses import Poses, Truths

Reason = Literal[
    "ignored",  # It is a crowd or has no labelled point, or it lies on such a label.
    "past_cap",  # The prediction was dropped before pairing, as by the cap per image.
    "taken",  # Its nearest partner went to another.
    "too_far",  # Nothing in its image is near enough.
    "alone",  # Its image has nothing on the other side.
]
_POINTS_AT_ONCE = 2**20


class Unpaired(NamedTuple):
    """For each row of ``Pairs``: its reason or None, and the source row of the other side that
    comes nearest, if that is within half the label's size; else -1."""

    reasons: list[Reason | None]
    nearest: Ints


@dataclass(frozen=True, eq=False, repr=False)
class Pairs(Value):
    """One category's table: a row for each label, then one for each prediction that is left.

    ``label_of`` and ``pose_of`` are places in ``truths`` and ``poses``, or -1. A crowd can have
    several predictions, of which all but the first get a row of their own.
    """

    truths: Truths
    poses: Poses
    label_of: Ints
    pose_of: Ints
    # For each of the poses, whether it took part in the assignment.
    admitted: Flags

    @staticmethod
    def of(
        truths: Truths,
        poses: Poses,
        truth_rows: Ints,
        prediction_rows: Ints,
        admitted_rows: Ints | None = None,
    ) -> Pairs:
        """Make the table from the source rows of each pair. Both sides are in source order."""
        labels = np.searchsorted(truths.rows, truth_rows)
        found = np.searchsorted(poses.rows, prediction_rows)
        takers, owners = np.full(len(truths), -1, np.int64), np.full(len(poses), -1, np.int64)
        takers[labels[::-1]], owners[found] = found[::-1], labels
        left = np.ones(len(poses), bool)
        left[takers[takers >= 0]] = False
        admitted = np.full(len(poses), admitted_rows is None)
        if admitted_rows is not None:
            admitted[np.searchsorted(poses.rows, admitted_rows)] = True
        label_of = np.concatenate([np.arange(len(truths)), owners[left]])
        return Pairs(truths, poses, label_of, np.r_[takers, np.flatnonzero(left)], admitted)

    def __len__(self) -> int:
        return len(self.label_of)

    @property
    def partners(self) -> Ints:
        """For each label the place of its prediction among the poses, or -1."""
        return self.pose_of[: len(self.truths)]

    @property
    def truth_rows(self) -> Ints:
        return np.asarray(picked(self.truths.rows, self.label_of, -1))

    @property
    def prediction_rows(self) -> Ints:
        return np.asarray(picked(self.poses.rows, self.pose_of, -1))

    @property
    def paired_rows(self) -> Ints:
        """(2, pairs) the source rows of each pair's label and prediction."""
        rows = np.array([self.truth_rows, self.prediction_rows])
        return np.asarray(rows[:, (rows >= 0).all(axis=0)])

    @property
    def images(self) -> Ints:
        of_poses = picked(self.poses.images, self.pose_of, -1)
        of_labels = picked(self.truths.images, self.label_of, -1)
        return np.asarray(np.where(self.label_of >= 0, of_labels, of_poses), np.int64)

    def predicted_positions(self, labels: Any = slice(None)) -> Floats:
        """Give (labels, K, D) the points of each label's prediction, NaN where there is none."""
        partners = self.partners[labels]
        if (paired := partners >= 0).all() and len(partners):
            return self.poses.positions(partners)
        size = 2 if self.truths.depths is None else 3
        found = np.full((len(partners), self.truths.points.shape[1], size), np.nan)
        if paired.any():
            found[paired] = self.poses.positions(partners[paired])
        return found

    @cached_property
    def unpaired(self) -> Unpaired:
        lone_labels, lone_poses = self.pose_of < 0, self.label_of < 0
        labels, poses = self.label_of[lone_labels], self.pose_of[lone_poses]
        near_pose = self._nearest(labels, of_labels=True)
        near_label = self._nearest(poses, of_labels=False)
        spoken_for = np.zeros(len(self.poses), bool)
        spoken_for[self.pose_of[~lone_labels & ~lone_poses]] = True
        reasons = np.full(len(self), None, object)
        reasons[lone_labels] = _first_reason(
            ignored=self.truths.ignored[labels],
            past_cap=~picked(self.admitted, near_pose, True),
            taken=picked(spoken_for, near_pose, False),
            alone=~np.isin(self.truths.images[labels], self.poses.images),
        )
        reasons[lone_poses] = _first_reason(
            past_cap=~self.admitted[poses],
            ignored=picked(self.truths.ignored, near_label, False),
            taken=picked(self.partners, near_label, -1) >= 0,
            alone=~np.isin(self.poses.images[poses], self.truths.images),
        )
        nearest = np.full(len(self), -1, np.int64)
        nearest[lone_labels] = picked(self.poses.rows, near_pose, -1)
        nearest[lone_poses] = picked(self.truths.rows, near_label, -1)
        return Unpaired(reasons.tolist(), nearest)

    def _nearest(self, chosen: Ints, *, of_labels: bool) -> Ints:
        """Find for some labels the nearest pose within reach, or for some poses that label."""
        own, other = (self.truths, self.poses) if of_labels else (self.poses, self.truths)
        nearest, keypoints = np.full(len(chosen), -1, np.int64), self.truths.points.shape[1]
        blocks = pairs_in_blocks(own.images[chosen], other.images, keypoints, _POINTS_AT_ONCE)
        for first, second in blocks:
            labels, poses = (chosen[first], second) if of_labels else (second, chosen[first])
            labelled = self.truths.positions(labels)
            gaps = defined_mean(lengths(self.poses.positions(poses) - labelled), axis=1)
            spans = np.fmax.reduce(labelled, axis=1) - np.fmin.reduce(labelled, axis=1)
            sizes = np.fmax(spans.max(axis=1), self.truths.boxes[labels, 2:].max(axis=1))
            near = np.flatnonzero(gaps <= sizes / 2)
            near = near[np.argsort(-gaps[near], kind="stable")]
            nearest[first[near]] = second[near]
        return nearest


def _first_reason(**conditions: Flags) -> Any:
    return np.select(list(conditions.values()), list(conditions), "too_far").tolist()
