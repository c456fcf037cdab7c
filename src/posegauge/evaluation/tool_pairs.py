"""The pairs on which DeepLabCut and SLEAP measure their errors in pixels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.preparation import landmarks_of
from posegauge.dataset.shaping.parts import part_of
from posegauge.evaluation.sides import admitted, scenes_of
from posegauge.model.ids import find_ids
from posegauge.model.poses import Poses, Truths
from posegauge.scoring.matching import ABOVE_ZERO, partners_at
from posegauge.scoring.scenes import Scenes
from posegauge.scoring.similarity import extents, pair_distances

_LENIENT_SIGMA, _LENIENT_THRESHOLD = 0.1, 1e-6


class Pairs(NamedTuple):
    """For each pair, its index into ``category.truths`` and into ``category.poses``."""

    truths: Ints
    poses: Ints


class Paired(NamedTuple):
    """Pair ``i`` is ``predictions[i]`` of ``poses`` with ``partners[i]`` of ``truths``.

    Points that were not found are NaN. ``oks`` is None unless the pairs are the matcher's own.
    """

    poses: Poses
    predictions: Ints
    truths: Truths
    partners: Ints
    oks: Floats | None = None

    @property
    def images(self) -> Ints:
        return self.truths.images[self.partners]

    def pixels(self) -> Floats:
        """(pair, K) distances; NaN unless a point is both labelled and found."""
        return pair_distances(self.poses, self.predictions, self.truths, self.partners)


def tool_pairs(dataset: Dataset) -> list[Pairs]:
    """For each category of a dataset under the deeplabcut or sleap protocol, the tool's pairs."""
    return list(map(_indexed, dataset.categories, _all_paired(dataset)))


def tool_distances(dataset: Dataset) -> tuple[Ints, Floats, Floats]:
    """The image, distance and confidence of every point that the tool's pixel error is over."""
    columns = []
    for paired in (*_all_paired(dataset), *landmark_pairs(dataset)):
        pixels, confidences = paired.pixels(), paired.poses.confidences(paired.predictions)
        measured = np.nonzero(~np.isnan(pixels))
        columns.append((paired.images[measured[0]], pixels[measured], confidences[measured]))
    images, pixels, confidences = map(np.concatenate, zip(*columns, strict=True))
    return images, pixels, confidences


def landmark_pairs(dataset: Dataset) -> Iterator[Paired]:
    """DeepLabCut pairs the points that belong to no animal directly."""
    if dataset.protocol.pixel_pairs != "lenient" or (landmarks := landmarks_of(dataset)) is None:
        return
    places = find_ids(landmarks.images.ids, dataset.images.ids)
    for category in landmarks.categories:
        paired = direct_pairs(*lenient_sides(landmarks, category.truths, category.poses))
        yield paired._replace(truths=replace(paired.truths, images=places[paired.truths.images]))


def matched_pairs(scenes: Scenes, threads: int) -> Paired:
    partners = partners_at(scenes, ABOVE_ZERO, "best-free", threads)
    predictions = np.flatnonzero(partners >= 0)
    oks = scenes.oks_of(predictions, partners[predictions])
    return Paired(scenes.poses, predictions, scenes.truths, partners[predictions], oks)


def lenient_sides(dataset: Dataset, truths: Truths, poses: Poses) -> tuple[Truths, Poses]:
    """A single point is enough to take part in the lenient round."""
    protocol = replace(dataset.protocol, fewest_points=1)
    return part_of(truths, poses, protocol.whole, None, protocol)


def are_alone(truths: Truths, poses: Poses) -> bool:
    """Whether no image has more than one truth or prediction."""
    return all(np.bincount(side.images).max(initial=0) <= 1 for side in (truths, poses))


def direct_pairs(truths: Truths, poses: Poses) -> Paired:
    """Each image's one truth with its one prediction, however far apart."""
    _, predictions, partners = np.intersect1d(poses.images, truths.images, return_indices=True)
    return Paired(poses, predictions, truths, partners)


def nearest_pairs(dataset: Dataset, truths: Truths, poses: Poses) -> Paired:
    """The protocol's matcher at next to no threshold, whatever the user's sigmas and area."""
    truths = replace(truths, areas=extents(truths.points, labelled_only=True).areas)
    sigmas = np.full(truths.points.shape[1], _LENIENT_SIGMA)
    scenes = scenes_of(dataset, truths, poses, sigmas, _LENIENT_THRESHOLD)
    matcher, threads = dataset.protocol.matcher, dataset.settings.threads
    partners = partners_at(scenes, _LENIENT_THRESHOLD, matcher, threads)
    predictions = np.flatnonzero(partners >= 0)
    return Paired(scenes.poses, predictions, scenes.truths, partners[predictions])


def lenient_pairs(dataset: Dataset, truths: Truths, poses: Poses) -> Paired:
    sides = lenient_sides(dataset, truths, poses)
    return direct_pairs(*sides) if are_alone(*sides) else nearest_pairs(dataset, *sides)


def _all_paired(dataset: Dataset) -> Iterator[Paired]:
    protocol = dataset.protocol
    if protocol.pixel_pairs is None:
        raise ValueError(f"the {protocol.name} protocol has no pairs for pixel errors")
    for category, sides in zip(dataset.categories, admitted(dataset), strict=True):
        if protocol.pixel_pairs == "lenient":
            yield lenient_pairs(dataset, *sides)
        else:
            truths, poses = part_of(*sides, protocol.whole, None, protocol)
            scenes = scenes_of(dataset, truths, poses, np.array(category.skeleton.sigmas), 0.0)
            yield matched_pairs(scenes, dataset.settings.threads)


def _indexed(category: JoinedCategory, paired: Paired) -> Pairs:
    return Pairs(
        np.searchsorted(category.truths.rows, paired.truths.rows[paired.partners]),
        np.searchsorted(category.poses.rows, paired.poses.rows[paired.predictions]),
    )
