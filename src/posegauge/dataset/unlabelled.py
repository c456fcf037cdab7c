"""A ground truth without labels, so that predictions alone can be joined like any others."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from posegauge.model.ids import id_order
from posegauge.model.images import Images
from posegauge.model.inputs import Category, GroundTruth, Predictions
from posegauge.model.names import numbered
from posegauge.model.skeleton import Skeleton


def with_empty_labels(predictions: Predictions) -> tuple[GroundTruth, Predictions]:
    """Make a ground truth of the predictions' own images and categories, and give both."""
    images = predictions.images
    if images is None:
        images = Images.bare(predictions.image_ids.tolist())
    elif images.first_has("id"):
        records = zip(images.ids.tolist(), images.records, strict=True)
        images = Images.of({key if r.get("id") is None else r["id"]: r for key, r in records})
    else:
        predictions = replace(predictions, aligned=True)
    truth = replace(
        GroundTruth.from_arrays([], np.empty((0, 1, 3)), dimensions=max(predictions.dimensions, 2)),
        holds_angles=predictions.holds_angles,
        source="the missing ground truth",
        images=images,
        categories=_categories(predictions),
        unit=predictions.unit,
        stands_in=True,
    )
    return truth, predictions


def _categories(predictions: Predictions) -> tuple[Category, ...]:
    if predictions.categories and all(
        category.skeleton.keypoints for category in predictions.categories
    ):
        return predictions.categories
    ids = predictions.category_ids
    kinds = [1] * len(predictions) if ids is None else [1 if k is None else k for k in ids.tolist()]
    rows = {kind: row for row, kind in enumerate(kinds)}
    counts = {kind: _point_count(predictions, row) for kind, row in rows.items()} or {1: 1}
    return tuple(
        Category(kind, str(kind), Skeleton(numbered(max(count, 1))))
        for kind, count in sorted(counts.items(), key=lambda item: id_order(item[0]))
    )


def _point_count(predictions: Predictions, row: int) -> int:
    """A nested list states it. A flat one holds triples, or else pairs."""
    length = int(predictions.keypoints.counts[row])
    records = predictions.fields.records if length % 2 == 0 else ()
    points = records[row].get("keypoints") if records else None
    if isinstance(points, list) and points and isinstance(points[0], list):
        return len(points)
    return length // (2 if length % 3 else 3)
