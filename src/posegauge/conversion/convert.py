"""Writing any supported format as COCO that scores the same, here and in pycocotools."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Row, rows_of
from posegauge._utils.hints import Unpack
from posegauge._utils.output import PathLike, write_whole
from posegauge._utils.text import listed
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.options import Options, Settings, resolve_options
from posegauge.dataset.preparation import prepare, prepare_truth, with_predictions
from posegauge.dataset.shaping.poses import sized_by_boxes
from posegauge.formats.destination import protect_inputs
from posegauge.formats.loading import opened, read_ground_truth, read_predictions
from posegauge.model.ids import Ids, as_ids, id_order
from posegauge.model.images import Images
from posegauge.model.inputs import Category, GroundTruth, Predictions
from posegauge.model.names import numbered
from posegauge.model.problems import InputError, Problem, Scope
from posegauge.model.skeleton import Skeleton, presets

# pycocotools lets NaN match anything, and (0, 0) can be near a truth; this is near none.
NOWHERE = -100_000.0


def convert(
    source: Any,
    path: PathLike,
    *,
    predictions: bool = False,
    gt: Any = None,
    **options: Unpack[Options],
) -> list[Problem]:
    """Write a file of any supported format as COCO ground truth or results; returns warnings.

    Args:
        source: gives its labels, or its predictions if it has none.
        path: the JSON file to write.
        predictions: write the predictions, of a source that has both.
        gt: the ground truth that the predictions are for. They then take its image ids,
            categories and keypoint order, and only its frames of a video are kept.
        options: as for ``evaluate``; the area rule and the sigmas go into the file.
    """
    protect_inputs(path, [source, gt])
    settings, source = resolve_options(options), opened(source)
    truth = None if predictions or gt is not None else _labels_in(source, settings)
    if truth is not None:
        dataset = prepare_truth(truth, settings)
    elif gt is not None:
        dataset = prepare(gt, source, settings)
    else:
        dataset = _without_truth(source, settings)
    written = Scope.SCORES if truth is None else Scope.COMPLETENESS | Scope.LABELS
    problems = dataset.checked(written | Scope.AREAS | Scope.PARITY)
    alone = truth is None and gt is None
    problems += _names_lost(dataset) if alone else []
    document = _results(dataset, named=alone) if truth is None else _ground_truth(dataset)
    write_whole(path, json.dumps(document, default=str).encode())
    return problems


def _labels_in(source: Any, settings: Settings) -> GroundTruth | None:
    try:
        truth = read_ground_truth(
            source, settings.gt_format or settings.pred_format, settings.threads
        )
    except InputError as error:
        if error.code != "files-swapped":
            raise
        return None
    return None if truth.recast else truth


def _without_truth(source: Any, settings: Settings) -> Dataset:
    """Predictions against ground truth without annotations, made of what they say themselves."""
    predictions = read_predictions(
        source, settings.pred_format or settings.gt_format, settings.threads, None
    )
    images = Images.bare(predictions.image_ids.tolist())
    if predictions.images is not None:
        records = zip(predictions.images.ids.tolist(), predictions.images.records, strict=True)
        images = Images.of({key if r.get("id") is None else r["id"]: r for key, r in records})
    blank = GroundTruth.from_arrays([], np.empty((0, 1, 3)))
    truth = replace(
        blank, source="convert, without --gt,", images=images, categories=_categories(predictions)
    )
    return with_predictions(replace(prepare_truth(truth, settings), problems=()), predictions)


def _names_lost(dataset: Dataset) -> list[Problem]:
    assert dataset.predictions is not None
    usual = [preset.keypoints for preset in presets().values()]
    for names in (category.skeleton.keypoints for category in dataset.categories):
        if names not in (*usual, numbered(len(names))):
            message = (
                f"{dataset.predictions.source}: COCO results name no keypoints, so they are "
                f"written in this file's order: {listed(names)}. Give --gt to be sure of the "
                "ground truth's order."
            )
            return [Problem("keypoint-order-kept", message)]
    return []


def _categories(predictions: Predictions) -> tuple[Category, ...]:
    if predictions.categories and all(
        category.skeleton.keypoints for category in predictions.categories
    ):
        return predictions.categories
    ids = predictions.category_ids
    kinds = [1] * len(predictions) if ids is None else [1 if k is None else k for k in ids.tolist()]
    lengths = dict(zip(kinds, predictions.keypoints.counts.tolist(), strict=True)) or {1: 3}
    return tuple(
        Category(kind, str(kind), Skeleton(numbered(max(n // (2 if n % 3 else 3), 1))))
        for kind, n in sorted(lengths.items(), key=lambda item: id_order(item[0]))
    )


def _image_ids(dataset: Dataset) -> Ids:
    """pycocotools cannot sort numbers among strings."""
    ids = dataset.images.ids.tolist()
    mixed = any(isinstance(image_id, str) for image_id in ids)
    return np.array([str(image_id) for image_id in ids], object) if mixed else as_ids(ids)


def _in_source_order(records: list[Row]) -> list[Row]:
    return sorted(records, key=lambda record: record.pop("row"))


def _ground_truth(dataset: Dataset) -> Row:
    ids, records = _image_ids(dataset), []
    for category in dataset.categories:
        truths, counts = category.truths, category.truth_extents.counts
        records += rows_of(
            row=truths.rows,
            image_id=ids[truths.images],
            category_id=[category.id] * len(truths),
            keypoints=truths.points.reshape(len(truths), 3 * truths.points.shape[1]),
            num_keypoints=np.where(truths.ignored & ~truths.crowd, 0, counts),
            area=truths.areas,
            bbox=np.nan_to_num(category.boxes(truths), nan=NOWHERE),
            iscrowd=truths.crowd.astype(int),
        )
    return {
        "info": {},
        "images": [
            {**r, "id": image_id}
            for image_id, r in zip(ids.tolist(), dataset.images.records, strict=True)
        ],
        "categories": [_category(category) for category in dataset.categories],
        # From 1, because pycocotools loses a match to the id 0.
        "annotations": [{"id": n, **r} for n, r in enumerate(_in_source_order(records), 1)],
    }


def _category(category: JoinedCategory) -> Row:
    skeleton = category.skeleton
    known = skeleton.sigmas and not category.sigma_origin.endswith("assumed")
    return {
        "id": category.id,
        "name": category.name,
        "keypoints": skeleton.keypoints,
        "skeleton": [(a + 1, b + 1) for a, b in skeleton.limbs],
        **({"sigmas": skeleton.sigmas} if known else {}),
    }


def _results(dataset: Dataset, *, named: bool) -> list[Row]:
    """``named`` keeps the images' file names, as ids made without a ground truth fit no other."""
    assert dataset.predictions is not None
    ids, records, images = _image_ids(dataset), [], dataset.images
    names = np.array([images.file_name(index) for index in range(len(images))], object)
    named = named and all(names) and not any("frame" in record for record in images.records)
    # Points put nowhere would swell the extent, which gives the size class unless a box does.
    boxed = (
        sized_by_boxes(dataset.predictions)
        or dataset.predictions.mask_areas is not None
        or any(np.isnan(category.poses.xy()).any() for category in dataset.categories)
    )
    for category in dataset.categories:
        poses = category.poses
        points = np.nan_to_num(poses.pool[poses.slots], nan=1.0, posinf=1.0, neginf=0.0)
        points[np.isnan(poses.xy()).any(axis=2)] = NOWHERE, NOWHERE, 0
        records += rows_of(
            row=poses.rows,
            image_id=ids[poses.images],
            **({"file_name": names[poses.images]} if named else {}),
            category_id=[category.id] * len(poses),
            keypoints=points.reshape(len(poses), 3 * points.shape[1]),
            score=poses.scores,
            **({"bbox": _boxes(dataset, dataset.predictions, category)} if boxed else {}),
        )
    return _in_source_order(records)


def _boxes(dataset: Dataset, predictions: Predictions, category: JoinedCategory) -> Any:
    poses = category.poses
    boxes = predictions.boxes[poses.rows]
    if predictions.normalized:
        boxes = boxes * np.tile(dataset.images.sizes()[poses.images], 2)
    usable = sized_by_boxes(predictions) & ~np.isnan(boxes)
    boxes = np.where(usable, boxes, np.nan_to_num(category.pose_extents.boxes))
    other = boxes[:, 2] * boxes[:, 3] != poses.areas
    boxes[other, 2:] = np.sqrt(poses.areas[other, None])
    return boxes
