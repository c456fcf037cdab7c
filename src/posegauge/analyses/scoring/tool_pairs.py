"""The pairs on which DeepLabCut and SLEAP measure their errors in pixels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.analyses.scoring.sides import admitted, build_scenes
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.preparation import landmarks_of
from posegauge.dataset.shaping.parts import scored_part
from posegauge.engine.matching import ABOVE_ZERO, partners_at
from posegauge.engine.scenes import Scenes
from posegauge.engine.similarity import extents, pair_distances
from posegauge.model.ids import find_ids
from posegauge.model.poses import Poses, Truths

_LENIENT_SIGMA, _LENIENT_THRESHOLD = 0.1, 1e-6


class ToolMatches(NamedTuple):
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

    @property
    def rows(self) -> tuple[Ints, Ints]:
        """The source rows of each pair's label and prediction, as ``Pairs.of`` takes them."""
        return self.truths.rows[self.partners], self.poses.rows[self.predictions]

    def pixels(self) -> Floats:
        """(pair, K) distances; NaN unless a point is both labelled and found."""
        return pair_distances(self.poses, self.predictions, self.truths, self.partners)


def landmark_pairs(dataset: Dataset) -> Iterator[tuple[JoinedCategory, ToolMatches]]:
    """Pair the points that belong to no animal by their image alone, as DeepLabCut does."""
    if dataset.protocol.pixel_pairs != "lenient" or (landmarks := landmarks_of(dataset)) is None:
        return
    places = find_ids(landmarks.images.ids, dataset.images.ids)
    for category in landmarks.categories:
        paired = direct_pairs(*lenient_sides(landmarks, category.truths, category.poses))
        truths = replace(paired.truths, images=places[paired.truths.images])
        yield category, paired._replace(truths=truths)


def matched_pairs(scenes: Scenes, threads: int) -> ToolMatches:
    partners = partners_at(scenes, ABOVE_ZERO, "best-free", threads)
    predictions = np.flatnonzero(partners >= 0)
    oks = scenes.oks_of(predictions, partners[predictions])
    return ToolMatches(scenes.poses, predictions, scenes.truths, partners[predictions], oks)


def lenient_sides(dataset: Dataset, truths: Truths, poses: Poses) -> tuple[Truths, Poses]:
    """Give both sides for DeepLabCut's pixel errors, where one point is enough to take part."""
    protocol = replace(dataset.protocol, fewest_points=1)
    return scored_part(truths, poses, protocol.whole, None, protocol)


def are_alone(truths: Truths, poses: Poses) -> bool:
    """Whether no image has more than one truth or prediction."""
    return all(np.bincount(side.images).max(initial=0) <= 1 for side in (truths, poses))


def direct_pairs(truths: Truths, poses: Poses) -> ToolMatches:
    """Each image's one truth with its one prediction, however far apart."""
    _, predictions, partners = np.intersect1d(poses.images, truths.images, return_indices=True)
    return ToolMatches(poses, predictions, truths, partners)


def nearest_pairs(dataset: Dataset, truths: Truths, poses: Poses) -> ToolMatches:
    """Match at next to no threshold, whatever the user's sigmas and area."""
    truths = replace(truths, areas=extents(truths.points, labelled_only=True).areas)
    sigmas = np.full(truths.points.shape[1], _LENIENT_SIGMA)
    scenes = build_scenes(dataset, truths, poses, sigmas, _LENIENT_THRESHOLD)
    matcher, threads = dataset.protocol.matcher, dataset.settings.threads
    partners = partners_at(scenes, _LENIENT_THRESHOLD, matcher, threads)
    predictions = np.flatnonzero(partners >= 0)
    return ToolMatches(scenes.poses, predictions, scenes.truths, partners[predictions])


def lenient_pairs(dataset: Dataset, truths: Truths, poses: Poses) -> ToolMatches:
    sides = lenient_sides(dataset, truths, poses)
    return direct_pairs(*sides) if are_alone(*sides) else nearest_pairs(dataset, *sides)


def tool_matches(dataset: Dataset) -> Iterator[ToolMatches]:
    """Match each category as the tool does whose protocol the dataset has."""
    protocol = dataset.protocol
    if protocol.pixel_pairs is None:
        raise ValueError(f"the {protocol.name} protocol has no pairs for pixel errors")
    for category, sides in zip(dataset.categories, admitted(dataset), strict=True):
        if protocol.pixel_pairs == "lenient":
            yield lenient_pairs(dataset, *sides)
        else:
            truths, poses = scored_part(*sides, protocol.whole, None, protocol)
            scenes = build_scenes(dataset, truths, poses, np.array(category.skeleton.sigmas), 0.0)
            yield matched_pairs(scenes, dataset.settings.threads)
