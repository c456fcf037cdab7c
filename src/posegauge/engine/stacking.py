"""Many categories as one, so that the work grows with the instances and not with the categories.

Each category gets its own copy of the images that it uses. Instances of two categories then never
meet, and the engine, which knows one category, handles them all in one call.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints, Value, concatenated, run_offsets
from posegauge.engine._accumulation import fill_averages
from posegauge.engine.accumulation import RankedOutcomes
from posegauge.engine.ordering import by_image, repeated
from posegauge.engine.scenes import Scenes
from posegauge.model.poses import Poses
from posegauge.model.protocol import RECALLS, Integration


@dataclass(frozen=True, eq=False, repr=False)
class Layers(Value):
    """For each image of a stack of ``count`` categories, its category and its ``original``."""

    count: int
    categories: Ints
    originals: Ints

    def sums(self, images: Ints, values: Any) -> Ints:
        """Whole numbers that belong to these images of the stack, summed by category."""
        return np.bincount(self.categories[images], values, self.count).astype(np.int64)


class Averages(NamedTuple):
    """(category, variant, threshold); NaN for a variant without truths."""

    ap: Floats
    recall: Floats


def stacked_scenes(categories: Sequence[Scenes]) -> tuple[Scenes, Layers]:
    """Stack the scenes of categories that have the same sigmas."""
    layers, pose_images, truth_images = _layered(
        [scenes.poses.images for scenes in categories], [s.truths.images for s in categories]
    )
    truths = concatenated([scenes.truths for scenes in categories])
    poses = Poses(
        **_joined([scenes.poses for scenes in categories], ("rows", "scores", "areas")),
        images=pose_images,
        slots=np.arange(len(pose_images)),
        pool=np.concatenate([scenes.poses.xy() for scenes in categories]),
    )
    truth_counts = [len(scenes.truths) for scenes in categories]
    scenes = Scenes(
        truths=replace(truths, images=truth_images),
        poses=poses,
        sigmas=categories[0].sigmas,
        first_truths=_shifted([scenes.first_truths for scenes in categories], truth_counts),
        offsets=run_offsets(np.concatenate([np.diff(scenes.offsets) for scenes in categories])),
        oks=np.concatenate([scenes.oks for scenes in categories]),
        ranking=_shifted([scenes.ranking for scenes in categories]),
        turns=_shifted([scenes.turns for scenes in categories]),
    )
    return scenes, layers


def stacked_outcomes(categories: Sequence[RankedOutcomes]) -> tuple[RankedOutcomes, Layers]:
    layers, images, truth_images = _layered(
        [ranked.images for ranked in categories], [ranked.truth_images for ranked in categories]
    )
    stack = RankedOutcomes(
        np.concatenate([ranked.scores for ranked in categories]),
        images,
        _shifted([ranked.ranking for ranked in categories]),
        np.concatenate([ranked.outcomes for ranked in categories], axis=2),
        truth_images,
        np.concatenate([ranked.counted for ranked in categories], axis=1),
    )
    return stack, layers


def averages(
    stack: RankedOutcomes,
    layers: Layers,
    weights: Ints | None = None,
    integration: Integration = "steps",
) -> Averages:
    """Each category's AP and top recall. An original image counts ``weights`` times."""
    ranking, copies = stack.ranking, np.ones(len(layers.originals), np.int64)
    if layers.count > 1:
        ranking = by_image(ranking, layers.categories[stack.images])
    if weights is not None:
        copies = weights[layers.originals]
        ranking = repeated(ranking, stack.scores, stack.images, copies)
    starts = run_offsets(layers.sums(stack.images, copies[stack.images]))
    ap, recall = np.full((2, layers.count, *stack.outcomes.shape[:2]), np.nan)
    for variant, counted in enumerate(stack.counted * copies[stack.truth_images]):
        fill_averages(
            stack.outcomes[variant],
            ranking,
            starts,
            layers.sums(stack.truth_images, counted),
            RECALLS,
            integration == "trapezoids",
            ap[:, variant],
            recall[:, variant],
        )
    return Averages(ap, recall)


def _layered(predicted: Sequence[Ints], labelled: Sequence[Ints]) -> tuple[Layers, Ints, Ints]:
    """The layers, and the stack's image of every prediction and of every truth."""
    sides, count = (*predicted, *labelled), len(predicted)
    images = np.concatenate(sides)
    categories = np.repeat(np.tile(np.arange(count), 2), [len(side) for side in sides])
    span = int(images.max(initial=0)) + 1
    used, places = np.unique(categories * span + images, return_inverse=True)
    border = sum(map(len, predicted))
    return Layers(count, used // span, used % span), places[:border], places[border:]


def _joined(tables: Sequence[Any], columns: Any) -> dict[str, Any]:
    return {name: np.concatenate([getattr(table, name) for table in tables]) for name in columns}


def _shifted(indices: Sequence[Ints], lengths: Sequence[int] | None = None) -> Ints:
    """Indices into pieces of these lengths, by default their own, once the pieces are joined."""
    counts = np.array([len(piece) for piece in indices], np.int64)
    starts = run_offsets(counts if lengths is None else np.array(lengths, np.int64))[:-1]
    return np.asarray(np.concatenate(indices) + starts.repeat(counts))
