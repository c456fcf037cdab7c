"""Both sides' angles in every labelled frame: the one table that all figures are taken from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints, Value, picked, run_starts
from posegauge._utils.text import listed
from posegauge.analyses.angles.joints import Joint, angles_at, chosen_among, find_joints
from posegauge.analyses.distances.pairing import pair_all
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.recordings.clocks import circular_mean, wrapped
from posegauge.engine.pairs import Pairs
from posegauge.model.frames import Basis
from posegauge.model.problems import Problem, refusal

_POSES_AT_ONCE = 2**14


@dataclass(frozen=True, eq=False, repr=False)
class Series(Value):
    """A row for each labelled instance, in order of trial, person and time, and a column per angle.

    Attributes:
        reference, estimate: in degrees, NaN where absent. Each curve is free of jumps by 360°.
        images, truths: each row's image, and its row in the ground truth.
        curves: which person's trial each row is of; -1 for a single image.
        points: the three keypoints of each angle; none for a table's.
    """

    names: tuple[str, ...]
    points: tuple[list[str], ...]
    reference: Floats
    estimate: Floats
    images: Ints
    truths: Ints
    curves: Ints

    @cached_property
    def differences(self) -> Floats:
        return self.estimate - self.reference

    def take(self, rows: Any) -> Series:
        columns = (self.reference, self.estimate, self.images, self.truths, self.curves)
        return Series(self.names, self.points, *(column[rows] for column in columns))


def measure(dataset: Dataset) -> tuple[Series, list[Problem]]:
    """Pair the instances as ``distances`` does, and take the angles of each pair."""
    pairings = pair_all(dataset)
    parts = [
        (_angles_of(dataset, category, pairing.pairs), pairing.pairs.truths)
        for category, pairing in zip(dataset.categories, pairings, strict=True)
        if len(pairing.pairs.truths)
    ]
    points = {name: own for (found, _), _ in parts for name, own in found.items()}
    if not points:
        keypoints = dataset.categories[0].skeleton.keypoints
        raise refusal(
            "angles-missing",
            f"{dataset.truth.source}: no joints are known between the keypoints "
            f"{listed(keypoints, 12)}. Name each angle by three of them, as in --angle "
            "knee=hip,knee,ankle, or give a --skeleton with limbs.",
        )
    columns = (
        picked(np.moveaxis(values, 2, 0), _places(list(points), list(found)), np.nan)
        for (found, values), _ in parts
    )
    reference, estimate = np.concatenate([np.moveaxis(own, 0, 2) for own in columns], axis=1)
    images = np.concatenate([truths.images for _, truths in parts])
    rows = np.concatenate([truths.rows for _, truths in parts])
    curves = _curves(dataset, images, rows)
    order = np.lexsort((dataset.frames.numbers[images], curves))
    reference, estimate = reference[order], estimate[order]
    if dataset.dimensions == 1:
        reference = _unwrapped(reference, curves[order])
        # Differences around 180°, as between flexion and the included angle, must stay together.
        bias = circular_mean(estimate - reference)
        centre = np.where(np.abs(bias) > 90, bias, 0)
        estimate = reference + centre + wrapped(estimate - reference - centre)
    series = Series(
        tuple(points),
        tuple(points.values()),
        reference,
        estimate,
        images[order],
        rows[order],
        curves[order],
    )
    return series, [problem for pairing in pairings for problem in pairing.problems]


def _places(wanted: list[str], among: list[str]) -> Ints:
    return np.array([among.index(name) if name in among else -1 for name in wanted], np.int64)


def _angles_of(
    dataset: Dataset, category: JoinedCategory, pairs: Pairs
) -> tuple[dict[str, list[str]], Floats]:
    """Give the keypoints of each angle by its name, and (2, labels, angles) values."""
    names, asked = category.skeleton.keypoints, dataset.settings.angles
    if dataset.dimensions > 1:
        joints = find_joints(category.skeleton, asked, dataset.settings.keypoint_map)
        found = {joint.name: joint.points(names) for joint in joints}
    elif any(asked.values()):
        raise refusal(
            "option-invalid",
            f"{dataset.truth.source} holds angles and no points, so --angle takes only the name "
            f"of a column: {listed(names, 12)}.",
        )
    else:
        places = chosen_among(list(asked), names) if asked else range(len(names))
        joints = [Joint(names[place], ([place],)) for place in dict.fromkeys(places)]
        found = {joint.name: [] for joint in joints}
    joints = list({joint.name: joint for joint in joints}.values())

    def angles(points: Floats) -> Floats:
        if dataset.dimensions > 1:
            return angles_at(points, joints)
        return points[:, [joint.places[0][0] for joint in joints], 0]

    values = np.full((2, len(pairs.truths), len(joints)), np.nan)
    for start in range(0, len(pairs.truths), _POSES_AT_ONCE):
        block = slice(start, start + _POSES_AT_ONCE)
        partners = pairs.partners[block]
        values[0, block] = angles(pairs.truths.positions(block))
        values[1, block][partners >= 0] = angles(pairs.poses.positions(partners[partners >= 0]))
    return found, values


def _curves(dataset: Dataset, images: Ints, rows: Ints) -> Ints:
    """Number each person's trial. People who share a frame can be followed only by their tracks."""
    frames, tracks = dataset.frames, dataset.truth.tracks
    videos = np.where(frames.basis[images] >= Basis.FOLDER, frames.video[images], -1)
    people = np.zeros(len(rows), np.int64)
    if tracks is not None:
        people = np.unique(tracks[rows].astype(str), return_inverse=True)[1]
    crowd = people.max(initial=0) + 1
    seats, counts = np.unique(images * crowd + people, return_counts=True)
    untracked = np.isin(videos, frames.video[seats[counts > 1] // crowd])
    return np.asarray(np.where((videos < 0) | untracked, -1, videos * crowd + people))


def _unwrapped(angles: Floats, curves: Ints) -> Floats:
    """Take the jumps by a whole turn out of each curve, as of a pelvis that passes 180°."""
    angles = angles.copy()
    for curve in np.split(angles, run_starts(curves)[1:]):
        for column in curve.T:
            known = ~np.isnan(column)
            column[known] = np.unwrap(column[known], period=360)
    return angles
