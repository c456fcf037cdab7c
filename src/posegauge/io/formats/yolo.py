"""YOLO pose text files: class, box, keypoints, and perhaps a score and a track id."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.progress import track
from posegauge._utils.text import counted
from posegauge.io.formats import coco, yolo_images
from posegauge.io.formats import yolo_dataset as dataset
from posegauge.io.formats.pose_table import Picture, PoseTable, picture
from posegauge.io.formats.yolo_rows import (
    boxes_of,
    outside_image,
    points_of,
    read_rows,
    refuse_pixels,
    shape_of,
)
from posegauge.io.joining.skipped import SKIPPED_FIELD, skipped_warnings
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.inputs import Predictions
from posegauge.model.problems import Problem
from posegauge.model.skeleton import Skeleton

_NOT_LABELS = re.compile(r"(?i)\..*|readme.*|(classes|labels|notes)\.txt")
_FRAME = re.compile(r"(.+)_([1-9][0-9]{0,8})")


def takes(source: Source) -> bool:
    if source.path.is_dir():
        return any(path.suffix == ".txt" for path in yolo_images.files_under(source.path))
    text = source.suffix == ".txt" and not source.head.lstrip().startswith(("[", "{"))
    return text or source.suffix in dataset.YAML


def read(source: Source, request: Request) -> PoseTable | Predictions:
    """Read a text file, a folder of them, or a data.yaml's split.

    Labels come in pixels. Predictions stay fractions until the ground truth gives sizes.
    """
    path = source.path
    if request.predictions and source.suffix == ".json":
        return coco.named_by_stem(coco.read_predictions(source, request.threads))
    found = source if source.suffix in dataset.YAML else dataset.settings_near(path)
    settings = dataset.settings_of(found) if found else {}
    if found is source:
        return _split(source, source, settings, request.split)
    if request.predictions:
        return _predictions(source, _text_files(path), settings, len(request.keypoints()))
    folder = yolo_images.beside(path if path.is_dir() else path.parent, "labels", "images")
    images = [p for p in yolo_images.images_in(folder) if path.is_dir() or p.stem == path.stem]
    holds_labels = any((path / f"{image.stem}.txt").exists() for image in images)
    if found and found.path.parent == path and not holds_labels:
        return _split(source, found, settings, request.split)
    if request.split is not None:
        raise source.refusal(
            "option-invalid", "--split needs the data.yaml in place of this folder."
        )
    if not images:
        raise source.refusal(
            "image-size-missing",
            f"YOLO labels are fractions of the image size, and no images are at {folder}. If "
            "these are predictions, give them second, or convert them with --gt.",
        )
    return _labels(source, images, settings)


def _split(
    source: Source, file: Source, settings: Mapping[str, Any], split: str | None
) -> PoseTable:
    """Read the labels of a data.yaml's split, and name the split if it was chosen."""
    table = _labels(source, yolo_images.split_images(file, settings, split), settings)
    return table if split is None else replace(table, source=f"{source.name} ({split})")


def _text_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (file for file in yolo_images.files_under(path) if file.suffix == ".txt")
    return sorted(file for file in files if not _NOT_LABELS.fullmatch(file.name))


def _imageless(source: Source, images: list[Path]) -> tuple[Problem, ...]:
    """Label files beside those that are read, whose images are nowhere."""
    orphans = []
    for folder in {image.parent for image in images} if source.suffix != ".txt" else ():
        stems = {image.stem for image in yolo_images.images_in(folder)}
        files = (
            _text_files(labels)
            if (labels := yolo_images.beside(folder, "images", "labels")).is_dir()
            else []
        )
        orphans += [file for file in files if file.parent == labels and file.stem not in stems]
    message = (
        f"{source.name}: no image for {counted(len(orphans), 'label file')}, first "
        f"{min(orphans, default='')}. They are left out, as YOLO does. Add the images."
    )
    return (Problem("image-unlisted", message, count=len(orphans)),) if orphans else ()


def _repeats(source: Source, files: list[Path], repeats: list[int]) -> tuple[Problem, ...]:
    if not repeats:
        return ()
    message = (
        f"{source.name}: a repeat of an earlier row in {counted(len(repeats), 'prediction')}, "
        f"first in {files[repeats[0]]}. Each counts once. Older versions of YOLO append to their "
        "text files, so rows of another model may be there too: predict into an empty folder."
    )
    return (Problem("rows-identical", message, count=len(repeats)),)


def _frames(files: list[Path]) -> list[dict[str, Any]]:
    """Give the video and frame that each file's name may stand for.

    A video's files are clip_1.txt, clip_2.txt and so on, from 1. So may those of images be.
    """
    names = [found for file in files if (found := _FRAME.fullmatch(file.stem))]
    if len({name[0] for name in names}) < len(files):
        return [{}] * len(files)
    return [{"video": name[1], "frame": int(name[2]) - 1, "frame_in_doubt": True} for name in names]


def _labels(source: Source, images: list[Path], settings: Mapping[str, Any]) -> PoseTable:
    files = [yolo_images.label_file(image) for image in images]
    # YOLO drops repeated labels too.
    rows, table, _ = read_rows([file if file.exists() else None for file in files], source)
    count, axes = shape_of(table, settings, 0, source)
    if table.shape[1] != 5 + count * axes:
        raise source.refusal(
            "files-swapped", "these rows end in a score, so they look like predictions, not labels."
        )
    refuse_pixels(table, count, axes, files, rows, source)
    sizes = np.array([yolo_images.image_size(i) for i in track(images, "Reading", len(images))])
    points = points_of(table, count, axes, third=2.0)
    unlabelled = points[:, :, 2] == 0 if axes == 3 else (points[:, :, :2] < 0).any(axis=2)
    points[unlabelled, :2] = np.nan
    skipped = np.unique(rows[outside_image(table, axes)])
    warnings = (
        *_imageless(source, images),
        *skipped_warnings(source.name, [files[i] for i in skipped]),
    )
    points[:, :, :2] *= sizes[rows, None]
    pictures = _pictures(images, _image_fields(images, sizes, skipped))
    boxes = boxes_of(table) * np.tile(sizes[rows], 2)
    return _pose_table(
        source,
        settings,
        pictures,
        rows,
        table,
        points,
        predicted=False,
        boxes=boxes,
        picture_folders=tuple(dict.fromkeys(image.parent for image in images)),
        warnings=warnings,
    )


def _image_fields(images: list[Path], sizes: Ints, skipped: Ints) -> list[dict[str, Any]]:
    fields: list[dict[str, Any]] = [{"width": w, "height": h} for w, h in sizes.tolist()]
    for image in skipped.tolist():
        fields[image][SKIPPED_FIELD] = True
    # A validation names its text files after these folders too.
    if len(folders := {image.parent for image in images}) > 1:
        root = os.path.commonpath(list(map(os.path.abspath, folders)))
        below = {folder: Path(os.path.relpath(folder, root)).as_posix() for folder in folders}
        for image, record in zip(images, fields, strict=True):
            record["folder"] = below[image.parent]
    return fields


def _predictions(
    source: Source, files: list[Path], settings: Mapping[str, Any], keypoints: int
) -> PoseTable:
    rows, table, repeats = read_rows(files, source)
    count, axes = shape_of(table, settings, keypoints, source)
    refuse_pixels(table, count, axes, files, rows, source)
    points = points_of(table, count, axes, third=1.0)
    # Some versions write 0 0 for a point that they doubt.
    points[(points[:, :, :2] == 0).all(axis=2), :2] = np.nan
    extra = table[:, 5 + count * axes :]
    # A lone extra column of whole numbers is a track id.
    scored = extra.shape[1] == 2 or (extra.shape[1] == 1 and bool((extra % 1).any()))
    tracked = extra.shape[1] > scored and bool((np.abs(extra[:, -1]) < 2**53).all())
    return _pose_table(
        source,
        settings,
        _pictures([file.with_suffix("") for file in files], _frames(files)),
        rows,
        table,
        points,
        predicted=True,
        scores=extra[:, 0] if scored else None,
        boxes=boxes_of(table),
        normalized=True,
        tracks=extra[:, -1].astype(np.int64) if tracked else None,
        warnings=_repeats(source, files, repeats),
    )


def _pose_table(
    source: Source,
    settings: Mapping[str, Any],
    pictures: list[Picture],
    rows: Ints,
    table: Floats,
    points: Floats,
    **rest: Any,
) -> PoseTable:
    classes = table[:, 0].astype(np.int64)
    categories = dataset.declared_categories(settings, points.shape[1], set(classes.tolist()))
    if rest["predicted"] and not settings.get("kpt_names"):
        categories = [replace(category, skeleton=Skeleton(())) for category in categories]
    return PoseTable(
        source.name,
        pictures,
        rows,
        points,
        categories[0].skeleton,
        category_ids=classes + 1,
        categories=tuple(categories),
        **rest,
    )


def _pictures(paths: list[Path], fields: Sequence[Mapping[str, Any]]) -> list[Picture]:
    short = [picture(path.name, **extra) for path, extra in zip(paths, fields, strict=True)]
    if len({image_id for image_id, _ in short}) == len(short):
        return short
    return [picture(path.as_posix(), **extra) for path, extra in zip(paths, fields, strict=True)]
