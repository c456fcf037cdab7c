"""From whatever the user gives, to ground truth or predictions."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.threads import default_threads
from posegauge.io.discovery import refuse_project
from posegauge.io.formats import coco
from posegauge.io.registry import format_named, formats, read_as, takes
from posegauge.io.request import Request
from posegauge.io.source import Source, files_opened
from posegauge.model.formats import COCO, Format
from posegauge.model.inputs import GroundTruth, Instances, Predictions
from posegauge.model.problems import refusal


def load_ground_truth(source: Any, *, format: str | None = None) -> GroundTruth:
    """Read ground truth once, to use in many calls.

    Args:
        source: a path, a COCO dict, a pycocotools object, or ground truth already loaded.
        format: a reader's name, such as "coco", "yolo", "deeplabcut", "sleap" or "cvat", if it
            should not follow from the file's name and structure.

    Raises:
        InputError: if the source cannot be read. What it holds is checked when it is used.

    Example:
        >>> import posegauge
        >>> truth = posegauge.load_ground_truth("gt.json")
        >>> posegauge.evaluate(truth, "model_a.json").metrics["AP"] > 0
        True
    """
    return read_ground_truth(source, format, default_threads())


def read_ground_truth(
    source: Any,
    format: str | None,
    threads: int,
    split: str | None = None,
    units: tuple[str, ...] = (),
) -> GroundTruth:
    source = opened(source)
    if isinstance(source, GroundTruth):
        return source
    if isinstance(source, Predictions):
        return coco.ground_truth_from([], source.source)
    if isinstance(source, np.ndarray):
        raise refusal(
            "array-shape",
            "The labels are a bare array, whose third values may be flags or depths. Give it to "
            "GroundTruth.from_arrays, with dimensions=3 for 3D points.",
        )
    if not isinstance(source, Source):
        return coco.ground_truth_from(getattr(source, "dataset", source), "ground truth")
    truth = _read(source, format, Request(False, threads, split=split, units=units))
    assert isinstance(truth, GroundTruth)
    return truth


def load_predictions(source: Any, *, format: str | None = None) -> Predictions:
    """Read predictions once, to use in many calls.

    Args:
        source: a path, a list of COCO results, a dict of arrays under the same keys, a
            pycocotools object, or predictions already loaded.
        format: as for ``load_ground_truth``.

    Raises:
        InputError: if the source cannot be read.

    Example:
        >>> import posegauge
        >>> predictions = posegauge.load_predictions("model_a.json")
        >>> posegauge.evaluate("gt.json", predictions).metrics["AP"] > 0
        True
    """
    return read_predictions(source, format, default_threads(), None)


def read_predictions(
    source: Any,
    format: str | None,
    threads: int,
    truth: GroundTruth | None,
    units: tuple[str, ...] = (),
) -> Predictions:
    source = opened(source)
    if isinstance(source, Predictions):
        return source
    if isinstance(source, Mapping) and "keypoints" in source and "image_id" in source:
        return Predictions.from_arrays(
            source["image_id"],
            source["keypoints"],
            source.get("score"),
            category_ids=source.get("category_id"),
            boxes=source.get("bbox"),
        )
    if hasattr(source, "dataset"):
        return coco.predictions_from(source.dataset.get("annotations", []), "predictions")
    if not isinstance(source, Source):
        return coco.predictions_from(source, "predictions")
    predictions = _read(source, format, Request(True, threads, truth, units=units))
    assert isinstance(predictions, Predictions)
    return predictions


def _read(source: Source, stated: str | None, request: Request) -> Instances:
    with files_opened() as files:
        format = detect_format(source, stated)
        found = read_as(format, source, request)
    files.add(source.path.absolute())
    return replace(found, format=format, path=source.path, files=frozenset(files))


def opened(source: Any) -> Any:
    """Turn a path into a source, which remembers what it read: a pipe can be read only once."""
    return Source(source) if isinstance(source, str | os.PathLike) else source


def detect_format(source: Source, stated: str | None) -> Format:
    named = None if stated is None else format_named(stated)
    if takes(COCO, source):
        return named or COCO
    refuse_project(source)
    found = named or next((format for format in formats() if takes(format, source)), None)
    if found is None and source.path.is_dir():
        raise source.refusal(
            "no-instances",
            "this folder holds no YOLO, LabelMe, mmpose, AlphaPose, OpenPose or OpenPifPaf files. "
            "Name the file itself, or use evaluate-shards for folders of COCO files.",
        )
    # COCO's reader has the fullest account of what is wrong with a file.
    return found or COCO


def is_coco_file(source: Any, stated: str | None) -> bool:
    """Tell whether this is a regular file that can be read without knowing the ground truth."""
    return (
        isinstance(source, Source)
        and source.path.is_file()
        and detect_format(source, stated) is COCO
    )
