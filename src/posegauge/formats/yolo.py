"""YOLO pose text files: class, box, keypoints, and perhaps a score and a track id."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.progress import track
from posegauge._utils.text import counted, quoted
from posegauge.formats import yolo_dataset as dataset
from posegauge.formats.pose_table import Picture, PoseTable, picture
from posegauge.formats.source import Source
from posegauge.model.problems import Problem
from posegauge.model.skeleton import Skeleton

_NOT_LABELS = re.compile(r"(?i)\..*|readme.*|(classes|labels|notes)\.txt")


def read(source: Source, predicted: bool, keypoints: int | None) -> PoseTable:
    """Labels come in pixels. Predictions stay fractions until the ground truth gives sizes."""
    path = source.path
    found = source if source.suffix in dataset.YAML else dataset.settings_near(path)
    settings = dataset.settings_of(found) if found else {}
    if found is source:
        return _labels(source, dataset.validation_images(source, settings), settings)
    if predicted:
        return _predictions(source, _text_files(path), settings, keypoints)
    folder = dataset.beside(path if path.is_dir() else path.parent, "labels", "images")
    images = [p for p in dataset.images_in(folder) if path.is_dir() or p.stem == path.stem]
    holds_labels = any((path / f"{image.stem}.txt").exists() for image in images)
    if found and found.path.parent == path and not holds_labels:
        images = dataset.validation_images(found, settings)
    if not images:
        raise source.refusal(
            "image-size-missing",
            f"YOLO labels are fractions of the image size, and no images are at {folder}. If "
            "these are predictions, give them second, or convert them with --gt.",
        )
    return _labels(source, images, settings)


def _text_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [file for file in sorted(path.rglob("*.txt")) if not _NOT_LABELS.fullmatch(file.name)]


def _imageless(source: Source, images: list[Path]) -> tuple[Problem, ...]:
    """Label files beside those that are read, whose images are nowhere."""
    orphans = []
    for folder in {image.parent for image in images} if source.suffix != ".txt" else ():
        stems = {image.stem for image in dataset.images_in(folder)}
        files = (
            _text_files(labels)
            if (labels := dataset.beside(folder, "images", "labels")).is_dir()
            else []
        )
        orphans += [file for file in files if file.parent == labels and file.stem not in stems]
    message = (
        f"{source.name}: no image for {counted(len(orphans), 'label file')}, first "
        f"{min(orphans, default='')}. They are left out, as YOLO does. Add the images."
    )
    return (Problem("image-unlisted", message, count=len(orphans)),) if orphans else ()


def _repeats(source: Source, files: list[Path], rows: Ints, table: Floats) -> tuple[Problem, ...]:
    _, first = np.unique(np.column_stack([rows, table]), axis=0, return_index=True)
    if not len(again := np.delete(rows, first)):
        return ()
    message = (
        f"{source.name}: a repeat of an earlier row in {counted(len(again), 'prediction')}, first "
        f"in {files[again[0]]}. Each counts, which lowers AP. YOLO appends to its text files: "
        "predict into an empty folder."
    )
    return (Problem("rows-identical", message, count=len(again)),)


def _labels(source: Source, images: list[Path], settings: Mapping[str, Any]) -> PoseTable:
    files = [dataset.beside(image, "images", "labels").with_suffix(".txt") for image in images]
    rows, table = _table([file if file.exists() else None for file in files], source, unique=True)
    count, axes = _shape(table, settings, None, source)
    if table.shape[1] != 5 + count * axes:
        raise source.refusal(
            "files-swapped", "these rows end in a score, so they look like predictions, not labels."
        )
    sizes = np.array([dataset.image_size(i) for i in track(images, "Reading", len(images))])
    points = _points(table, count, axes, third=2.0)
    unlabelled = points[:, :, 2] == 0 if axes == 3 else (points[:, :, :2] < 0).any(axis=2)
    points[unlabelled, :2] = np.nan
    points[:, :, :2] *= sizes[rows, None]
    pictures = _pictures(images, [{"width": w, "height": h} for w, h in sizes.tolist()])
    boxes = _boxes(table) * np.tile(sizes[rows], 2)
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
        warnings=_imageless(source, images),
    )


def _predictions(
    source: Source, files: list[Path], settings: Mapping[str, Any], keypoints: int | None
) -> PoseTable:
    rows, table = _table(files, source, unique=False)
    count, axes = _shape(table, settings, keypoints, source)
    points = _points(table, count, axes, third=1.0)
    # Some versions write 0 0 for a point that they doubt.
    points[(points[:, :, :2] == 0).all(axis=2), :2] = np.nan
    extra = table[:, 5 + count * axes :]
    # A lone extra column of whole numbers is a track id.
    scored = extra.shape[1] == 2 or (extra.shape[1] == 1 and bool((extra % 1).any()))
    return _pose_table(
        source,
        settings,
        _pictures([file.with_suffix("") for file in files], [{}] * len(files)),
        rows,
        table,
        points,
        predicted=True,
        scores=extra[:, 0] if scored else None,
        boxes=_boxes(table),
        normalized=True,
        warnings=_repeats(source, files, rows, table),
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


def _table(files: Sequence[Path | None], source: Source, *, unique: bool) -> tuple[Ints, Floats]:
    """The file of each row, and its numbers. YOLO itself drops repeated rows of labels."""
    rows: list[int] = []
    table: list[tuple[float, ...]] = []
    for index, path in enumerate(files):
        found = [] if path is None else _rows(Source(path), len(table[0]) if table else None)
        found = list(dict.fromkeys(found)) if unique else found
        rows += [index] * len(found)
        table += found
    if not table:
        raise source.refusal("no-instances", "no YOLO text file with an instance was found.")
    return np.array(rows), np.array(table)


def _rows(file: Source, width: int | None) -> list[tuple[float, ...]]:
    rows = []
    for line, text in enumerate(file.lines(), 1):
        if not (cells := text.partition("#")[0].split()):
            continue
        try:
            rows.append(tuple(float(cell.replace(",", ".")) for cell in cells))
        except ValueError:
            raise file.refusal(
                "number-invalid", f"line {line} is not numbers parted by spaces: {quoted(text)}."
            ) from None
        width = width or len(cells)
        if len(cells) != width or not (rows[-1][0].is_integer() and 0 <= rows[-1][0] < 2**31):
            raise file.refusal(
                "structure-invalid",
                f"line {line} has {len(cells)} values and begins with {cells[0]}. Every row needs "
                f"a class number first, and as many values as the rows before it ({width}).",
            )
    return rows


def _shape(
    table: Floats, settings: Mapping[str, Any], keypoints: int | None, source: Source
) -> tuple[int, int]:
    """The number of keypoints, and of values for each."""
    values = table.shape[1] - 5
    stated = [int(number) for number in dataset.numbers(settings, "kpt_shape")]
    count = stated[0] if stated else keypoints or values // 3
    for axes in dict.fromkeys([*stated[1:], 3, 2] if stated or keypoints else [3]):
        if count > 0 and 0 <= values - count * axes <= 2:
            flags = table[:, 7 : 5 + count * 3 : 3]
            # Labels without flags could pass for fewer points with them.
            if stated or keypoints or not (flags % 1).any() or values % 2:
                return count, axes
    raise source.refusal(
        "keypoint-count",
        f"rows have {values} values behind the box, which does not fit "
        + (f"{count} keypoints. " if stated or keypoints else "one keypoint shape alone. ")
        + "Put a data.yaml with the right kpt_shape beside the files.",
    )


def _points(table: Floats, count: int, axes: int, third: float) -> Floats:
    points = np.full((len(table), count, 3), third)
    points[:, :, :axes] = table[:, 5 : 5 + count * axes].reshape(-1, count, axes)
    return points


def _boxes(table: Floats) -> Floats:
    return np.hstack([table[:, 1:3] - table[:, 3:5] / 2, table[:, 3:5]])
