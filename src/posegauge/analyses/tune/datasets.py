"""From a dataset's predictions to the arrays that steps work on, and back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.ragged import Ragged
from posegauge.analyses.tune.batch import Batch
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.engine.similarity import extents
from posegauge.model.ids import as_ids
from posegauge.model.inputs import Category, Predictions
from posegauge.model.poses import Poses
from posegauge.model.selection import taken, with_numbers
from posegauge.model.skeleton import Skeleton


class Mended(NamedTuple):
    """Predictions after a recipe, in the order in which they were given.

    Attributes:
        keypoints: (M, K, 3) x, y and the confidence, which is 0 for a guessed point.
        scores: (M,) the new scores, or the model's own if the recipe does not rescore.
        rows: (M,) the place of each among the given ones, as some may have been removed.
    """

    keypoints: Floats
    scores: Floats
    rows: Ints

    @staticmethod
    def of(batch: Batch, given: Floats) -> Mended:
        batch = batch.take(np.argsort(batch.rows))
        return Mended(batch.written_over(given), batch.scores, batch.rows)


def written_points(category: JoinedCategory) -> Floats:
    return category.poses.pool[category.poses.slots]


def ranking_scores(dataset: Dataset, category: JoinedCategory) -> Floats:
    """Give the scores that AP ranks by, which WholeBody's results have in a field of their own."""
    poses, protocol, predictions = category.poses, dataset.protocol, dataset.predictions
    field = predictions.part_fields.get(protocol.whole.score) if predictions else None
    if field is None or not protocol.parts or dataset.score_rule != "instance":
        return poses.scores
    stated = field.scalars()[poses.rows]
    return np.where(np.isnan(stated), poses.scores, stated)


def with_mended(dataset: Dataset, mended: Mapping[str, Mended], *, rescored: bool) -> Dataset:
    """Give the dataset with these predictions for the categories that are named."""
    categories = tuple(
        _with_poses(category, mended[category.name], rescored)
        if category.name in mended
        else category
        for category in dataset.categories
    )
    predictions = dataset.predictions
    if rescored and predictions is not None:
        outdated = dataset.protocol.whole.score
        parts = {name: field for name, field in predictions.part_fields.items() if name != outdated}
        predictions = replace(predictions, part_fields=parts)
    return replace(dataset, categories=categories, predictions=predictions)


def _with_poses(category: JoinedCategory, mended: Mended, rescored: bool) -> JoinedCategory:
    old, spans = category.poses.take(mended.rows), extents(mended.keypoints)
    # An area that came from a box or a mask stays.
    by_points = old.areas == category.pose_extents.areas[mended.rows]
    areas, scores = np.where(by_points, spans.areas, old.areas), old.scores
    slots = np.arange(len(old))
    poses = Poses(
        old.rows, old.images, mended.scores if rescored else scores, areas, slots, mended.keypoints
    )
    return replace(category, poses=poses, pose_extents=spans)


def as_predictions(dataset: Dataset) -> Predictions:
    """Give a dataset's predictions as its categories hold them, to be loaded again."""
    source, categories = dataset.predictions, dataset.categories
    assert source is not None
    rows = np.concatenate([category.poses.rows for category in categories])
    points = [written_points(category) for category in categories]
    counts = np.concatenate([np.full(len(own), 3 * own.shape[1]) for own in points])
    alone = dataset.truth.stands_in
    found = replace(
        taken(with_numbers(source), rows),
        keypoints=Ragged(counts, np.concatenate([own.ravel() for own in points])),
        scores=np.concatenate([category.poses.scores for category in categories]),
        box_scores=None,
        scoreless=False,
        normalized=False,
        aligned=source.aligned and not alone,
    )
    found = replace(
        found,
        boxes=np.full_like(found.boxes, np.nan) if source.normalized else found.boxes,
        part_fields={n: field for n, field in found.part_fields.items() if n.endswith("score")},
    )
    if not alone:
        # The keypoints are in the labels' order now.
        named = tuple(Category(c.id, c.name, Skeleton(c.skeleton.keypoints)) for c in categories)
        ids = [category.id for category in categories for _ in range(len(category.poses))]
        found = replace(found, categories=named, category_ids=as_ids(ids))
    return taken(found, np.argsort(rows))
