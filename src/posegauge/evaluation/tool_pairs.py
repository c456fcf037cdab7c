"""The pairs on which DeepLabCut and SLEAP measure their errors in pixels."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.shaping.parts import part_of
from posegauge.evaluation.sides import admitted, scenes_of
from posegauge.model.poses import Poses, Truths
from posegauge.scoring.matching import ABOVE_ZERO, partners_at
from posegauge.scoring.scenes import Scenes
from posegauge.scoring.similarity import extents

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


def tool_pairs(dataset: Dataset) -> list[Pairs]:
    """For each category of a dataset under the deeplabcut or sleap protocol, the tool's pairs."""
    if dataset.protocol.pixel_pairs is None:
        raise ValueError(f"the {dataset.protocol.name} protocol has no pairs for pixel errors")
    return [
        _indexed(category, _paired(dataset, category, *sides))
        for category, sides in zip(dataset.categories, admitted(dataset), strict=True)
    ]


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


def _paired(dataset: Dataset, category: JoinedCategory, truths: Truths, poses: Poses) -> Paired:
    protocol = dataset.protocol
    if protocol.pixel_pairs == "lenient":
        return lenient_pairs(dataset, truths, poses)
    sides = part_of(truths, poses, protocol.whole, None, protocol)
    scenes = scenes_of(dataset, *sides, np.array(category.skeleton.sigmas), 0.0)
    return matched_pairs(scenes, dataset.settings.threads)


def _indexed(category: JoinedCategory, paired: Paired) -> Pairs:
    return Pairs(
        np.searchsorted(category.truths.rows, paired.truths.rows[paired.partners]),
        np.searchsorted(category.poses.rows, paired.poses.rows[paired.predictions]),
    )
