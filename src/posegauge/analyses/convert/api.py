"""Writing any supported format as COCO that scores the same, here and in pycocotools."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from posegauge._utils.arrays import Row
from posegauge._utils.files import PathLike
from posegauge._utils.hints import Unpack
from posegauge._utils.text import listed
from posegauge.analyses.convert.coco_documents import ground_truth_document, results_document
from posegauge.analyses.tune.recipe import Recipe
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.options import Options, stated_options
from posegauge.dataset.preparation import prepare, prepare_truth, stand_in_for
from posegauge.dataset.settings import Settings, resolve_options
from posegauge.dataset.sources import datasets_in, find_sources
from posegauge.io.destination import guard_output, sealed, write_output
from posegauge.io.discovery import is_project, is_yolo_settings
from posegauge.io.projects.runs import Run
from posegauge.io.reading import opened, read_ground_truth, read_predictions
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.names import numbered
from posegauge.model.needs import Needs
from posegauge.model.problems import InputError, Problem, Scope, refusal
from posegauge.model.selection import on_images
from posegauge.model.skeleton import presets


def convert(
    source: Any,
    path: PathLike,
    *,
    predictions: bool = False,
    gt: Any = None,
    recipe: Recipe | PathLike | None = None,
    **options: Unpack[Options],
) -> list[Problem]:
    """Write a file of any supported format as COCO ground truth or results; returns warnings.

    Args:
        source: anything that ``load`` takes. It gives its labels, or its predictions if it has
            none.
        path: the JSON file to write.
        predictions: write the predictions, of a source that has both.
        gt: the ground truth that the predictions are for. They then take its image ids,
            categories and keypoint order, and only its frames of a video are kept.
        recipe: a ``Recipe`` of ``tune``, or its file, to apply to the predictions.
        options: as for ``load``; the area rule and the sigmas go into the file.

    Every field of a COCO record is kept. A point that was not found is written as 0, 0, 0.

    Example:
        >>> import posegauge
        >>> posegauge.convert("model_a.json", "converted.json", gt="gt.json")
        []
    """
    given = (source, gt, recipe)
    guard_output(path, [Path(side) for side in given if isinstance(side, str | os.PathLike)])
    if recipe is not None:
        recipe = recipe if isinstance(recipe, Recipe) else Recipe.load(recipe)
        predictions, options = True, recipe.options() | stated_options(options)
    dataset, files = _dataset(source, predictions, gt, options)
    if dataset.truth.stands_in and dataset.dimensions == 3:
        # With labels, their checks refuse it.
        message = "The predicted points are 3D, and COCO's results hold 2D points only."
        raise refusal("points-3d", f"{message} Leave out z.")
    settings, alone = dataset.settings, dataset.truth.stands_in
    truth = dataset.truth if dataset.predictions is None else None
    written = Scope.SCORES if truth is None else Scope.COMPLETENESS | Scope.LABELS
    if truth is None and settings.oks_nms is not None:
        written |= Scope.SIGMAS
    problems = dataset.checked(written | Scope.AREAS | Scope.PARITY)
    problems += _names_lost(dataset) if alone else []
    problems += _landmarks_lost(dataset.predictions if truth is None else truth)
    if recipe is not None:
        dataset, warnings = recipe.mend(dataset)
        problems, files = [*warnings, *problems], files | recipe.files
    document = (
        results_document(dataset, named=alone) if truth is None else ground_truth_document(dataset)
    )
    if recipe is not None and "rescore" in recipe.steps and dataset.protocol.parts:
        for record in cast(list[Row], document):
            record[dataset.protocol.whole.score] = record["score"]
    content = json.dumps(document, default=_as_json).encode()
    write_output(path, content if truth is None else sealed(content), dataset.files | files)
    return problems


def _as_json(value: Any) -> Any:
    """Turn an array, a tensor or any other value of a record into what JSON can hold."""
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


def _dataset(
    source: Any, predictions: bool, gt: Any, options: Options
) -> tuple[Dataset, frozenset[Path]]:
    """Join what is to be written: the predictions if it has any, else the labels."""
    predicted, files = predictions or gt is not None, frozenset[Path]()
    if options.get("split") and is_yolo_settings(source if gt is None else gt):
        chosen = source if gt is None else gt
        labels = find_sources(chosen, (), {"split": options["split"]}, Needs(0, 0)).labels
        source, gt = (labels, None) if gt is None else (source, labels)
        options = {**options, "split": None}
    if is_project(source) or datasets_in(source) or isinstance(source, Run):
        labels, models, settings = find_sources(source, (), options, Needs(int(predicted), 1))
        if is_project(source):
            # A tool's default sigmas are no part of the labels.
            settings = resolve_options({**options, "run": None, "split": None})
        files, predicted = labels.files, predicted or labels.stands_in
        if gt is None and predicted and not labels.stands_in:
            gt = labels
        source = getattr(models[0], "predictions", models[0]) if predicted else labels
        if gt is not labels and predicted and labels.in_split is not None:
            source = on_images(source, set(labels.images.ids[labels.in_split].tolist()))
    else:
        settings, source = resolve_options(options), opened(source)
    # Results that lack a keypoint would fit the ground truth no longer.
    settings = replace(settings, every_keypoint=True)
    if gt is not None:
        return prepare(
            find_sources(gt, (), {}, Needs(0, 0, all_labels=True)).labels, source, settings
        ), files
    if not predicted and (truth := _labels_in(source, settings)) is not None:
        return prepare_truth(truth, settings), files
    stated = settings.pred_format or settings.gt_format
    found = read_predictions(source, stated, settings.threads, None)
    alone = stand_in_for(found, settings)
    if any(problem.code == "image-size-missing" for problem in alone.problems):
        raise refusal(
            "image-size-missing",
            f"{found.source} holds fractions of the image size, and COCO's results are in pixels. "
            "Give the images' sizes with --gt data.yaml, or save the predictions as JSON.",
        )
    return alone, files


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
