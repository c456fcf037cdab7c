"""A dataset as COCO ground truth or results, with every field that its records came with."""

from __future__ import annotations

from itertools import compress
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Row, as_rows, plain
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.shaping.poses import sized_by_boxes
from posegauge.io.destination import SEAL_KEY
from posegauge.model.ids import Ids, as_id, as_ids
from posegauge.model.inputs import Instances, Predictions

# The box of a truth that has neither box nor points: it must excuse no prediction.
_NOWHERE = -100_000.0


def ground_truth_document(dataset: Dataset) -> Row:
    truth, ids, records = dataset.truth, _image_ids(dataset), []
    for category in dataset.categories:
        truths, counts = category.truths, category.truth_extents.counts
        records += as_rows(
            row=truths.rows,
            image_id=ids[truths.images],
            category_id=[category.id] * len(truths),
            **_point_fields(truths.points, truth, dataset),
            num_keypoints=np.where(truths.ignored & ~truths.crowd, 0, counts),
            area=truths.areas,
            bbox=np.nan_to_num(category.boxes(truths), nan=_NOWHERE),
            iscrowd=truths.crowd.astype(int),
        )
    images = compress(zip(ids.tolist(), dataset.images.records, strict=True), dataset.included)
    return {
        "info": {},
        **{key: value for key, value in truth.fields.document.items() if key != SEAL_KEY},
        "images": [{**record, "id": image} for image, record in images],
        "categories": [_category(category, dataset) for category in dataset.categories],
        "annotations": _numbered(_completed(records, truth, head_size=truth.head_sizes)),
    }


def results_document(dataset: Dataset, *, named: bool) -> list[Row]:
    """Give the predictions as COCO results.

    ``named`` keeps the images' file names, as ids made without a ground truth fit no other.
    """
    predictions, ids, images = dataset.predictions, _image_ids(dataset), dataset.images
    assert predictions is not None
    names = np.array([images.file_name(index) for index in range(len(images))], object)
    named = named and all(names) and not any("frame" in record for record in images.records)
    # Points put at (0, 0) would swell the extent, which gives the size class unless a box does.
    boxed = (
        sized_by_boxes(predictions)
        or predictions.mask_areas is not None
        or any(np.isnan(category.poses.xy()).any() for category in dataset.categories)
    )
    records = []
    for category in dataset.categories:
        poses = category.poses
        points = np.nan_to_num(poses.pool[poses.slots], nan=1.0, posinf=1.0, neginf=0.0)
        # pycocotools lets NaN match anything; its users write 0, 0, 0.
        points[np.isnan(poses.xy()).any(axis=2)] = 0
        records += as_rows(
            row=poses.rows,
            image_id=ids[poses.images],
            **({"file_name": names[poses.images]} if named else {}),
            category_id=[category.id] * len(poses),
            **_point_fields(points, predictions, dataset),
            score=poses.scores,
            **({"bbox": _boxes(dataset, predictions, category)} if boxed else {}),
        )
    return _completed(records, predictions, annotation_id=predictions.annotation_ids)


def _point_fields(points: Floats, source: Instances, dataset: Dataset) -> dict[str, Floats]:
    """Give the points by field. WholeBody's stay in those of their parts, if they came so."""
    parts = dataset.protocol.parts
    flat = points.reshape(len(points), 3 * points.shape[1])
    if not any(part.field in source.part_fields for part in parts):
        return {"keypoints": flat}
    return {part.field: flat[:, 3 * part.start : part.stop and 3 * part.stop] for part in parts}


def _completed(records: list[Row], source: Instances, **columns: Any) -> list[Row]:
    """Put records in the source's order, and add the fields that scoring did not replace."""
    given = {"track_id": source.tracks, **columns}
    lists = {name: plain(column) for name, column in given.items() if column is not None}
    originals, completed = source.fields.records, []
    for record in sorted(records, key=lambda record: record["row"]):
        row = record.pop("row")
        known = {name: values[row] for name, values in lists.items() if values[row] is not None}
        completed.append({**known, **(originals[row] if originals else {}), **record})
    return completed


def _numbered(annotations: list[Row]) -> list[Row]:
    """Give the annotations unique whole ids from 1, as pycocotools loses a match to the id 0."""
    ids = [as_id(annotation.get("id")) for annotation in annotations]
    if len(set(ids)) == len(ids) and all(isinstance(n, int) and 0 < n < 2**53 for n in ids):
        return [{**annotation, "id": n} for annotation, n in zip(annotations, ids, strict=True)]
    return [
        {**annotation, **({} if old is None else {"source_id": old}), "id": number}
        for number, (annotation, old) in enumerate(zip(annotations, ids, strict=True), 1)
    ]


def _image_ids(dataset: Dataset) -> Ids:
    """Give the ids as all numbers or all text, as pycocotools cannot sort a mixture."""
    ids = dataset.images.ids.tolist()
    mixed = any(isinstance(image_id, str) for image_id in ids)
    return np.array([str(image_id) for image_id in ids], object) if mixed else as_ids(ids)


def _category(category: JoinedCategory, dataset: Dataset) -> Row:
    skeleton, stated = category.skeleton, dataset.truth.fields.document.get("categories") or ()
    known = skeleton.sigmas and not category.sigma_origin.endswith("assumed")
    return {
        **next((record for record in stated if as_id(record["id"]) == category.id), {}),
        "id": category.id,
        "name": category.name,
        "keypoints": skeleton.keypoints,
        "skeleton": [(a + 1, b + 1) for a, b in skeleton.limbs],
        **({"sigmas": skeleton.sigmas} if known else {}),
    }


def _boxes(dataset: Dataset, predictions: Predictions, category: JoinedCategory) -> Floats:
    poses = category.poses
    boxes: Floats = predictions.boxes[poses.rows]
    if predictions.normalized:
        boxes = boxes * np.tile(dataset.images.sizes()[poses.images], 2)
    usable = sized_by_boxes(predictions) & ~np.isnan(boxes)
    boxes = np.where(usable, boxes, np.nan_to_num(category.pose_extents.boxes))
    other = boxes[:, 2] * boxes[:, 3] != poses.areas
    boxes[other, 2:] = np.sqrt(poses.areas[other, None])
    return boxes
