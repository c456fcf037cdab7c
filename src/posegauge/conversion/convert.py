"""Writing any supported format as COCO that scores the same, here and in pycocotools."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.hints import Unpack
from posegauge._utils.output import PathLike, write_whole
from posegauge._utils.text import listed
from posegauge.conversion.coco_documents import ground_truth_document, results_document
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.options import Options, Settings, files_among, resolve_options
from posegauge.dataset.preparation import prepare, prepare_truth, with_predictions
from posegauge.formats.destination import protect_inputs
from posegauge.formats.loading import opened, read_ground_truth, read_predictions
from posegauge.model.ids import id_order
from posegauge.model.images import Images
from posegauge.model.inputs import Category, GroundTruth, Predictions
from posegauge.model.names import numbered
from posegauge.model.problems import InputError, Problem, Scope
from posegauge.model.skeleton import Skeleton, presets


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

    Every field of a COCO record is kept. A point that was not found is written as 0, 0, 0.

    Example:
        >>> import posegauge
        >>> posegauge.convert("model_a.json", "converted.json", gt="gt.json")
        []
    """
    protect_inputs(path, [source, gt, *files_among(options)])
    # Results that lack a keypoint would fit the ground truth no longer.
    settings, source = replace(resolve_options(options), every_keypoint=True), opened(source)
    truth = None if predictions or gt is not None else _labels_in(source, settings)
    if truth is not None:
        dataset = prepare_truth(truth, settings)
    elif gt is not None:
        dataset = prepare(gt, source, settings)
    else:
        dataset = _without_truth(source, settings)
    written = Scope.SCORES if truth is None else Scope.COMPLETENESS | Scope.LABELS
    if truth is None and settings.oks_nms is not None:
        written |= Scope.SIGMAS
    problems = dataset.checked(written | Scope.AREAS | Scope.PARITY)
    alone = truth is None and gt is None
    problems += _names_lost(dataset) if alone else []
    problems += _landmarks_lost(dataset.predictions if truth is None else truth)
    document = (
        results_document(dataset, named=alone) if truth is None else ground_truth_document(dataset)
    )
    write_whole(path, json.dumps(document, default=_as_json).encode())
    return problems


def _as_json(value: Any) -> Any:
    """Records given in Python may hold arrays, tensors or anything else."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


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


def _landmarks_lost(side: GroundTruth | Predictions | None) -> list[Problem]:
    if side is None or side.landmarks is None:
        return []
    message = (
        f"{side.source}: its unique bodyparts belong to no animal, so COCO has no place for them, "
        "and they are left out. Pixel errors from the converted file do not include them."
    )
    return [Problem("unique-bodyparts-left-out", message)]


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
    records = predictions.fields.records
    points = records[row].get("keypoints") if records else None
    if isinstance(points, list) and points and isinstance(points[0], list):
        return len(points)
    length = int(predictions.keypoints.counts[row])
    return length // (2 if length % 3 else 3)
