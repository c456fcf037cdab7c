"""A folder with a file for each video, as one ground truth or one set of predictions."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from posegauge._utils.files import PathLike
from posegauge._utils.progress import track
from posegauge._utils.text import quoted
from posegauge.io.discovery import refuse_project
from posegauge.io.folders import files_in
from posegauge.io.formats import coco
from posegauge.io.reading import detect_format, read_ground_truth, read_predictions
from posegauge.io.registry import formats, takes
from posegauge.io.source import Source
from posegauge.model.formats import COCO
from posegauge.model.frames import VIDEO_FIELDS
from posegauge.model.ids import Id, as_id
from posegauge.model.problems import InputError, refusal
from posegauge.model.selection import Side, image_records, joined, renumbered

# The images, annotations and categories of a COCO-style file.
Lists = dict[str, list[dict[str, Any]]]
_LISTS = ("images", "annotations", "categories")


def merged_folders(
    gt: Any, models: Sequence[Any], formats: tuple[str | None, str | None], threads: int
) -> tuple[Any, list[Any]]:
    """Read each side that is a folder with a file for each video; leave the others as given.

    ``formats`` are those that the user stated for the two sides.
    """
    ids_repeat = False
    if files := video_files(gt):
        if _are_coco(files, formats[0]):
            documents = _documents(files)
            ids_repeat = _ids_repeat(documents)
            truth = coco.ground_truth_from(_merged(documents, ids_repeat), os.fspath(gt))
        else:
            truth = _joined([read_ground_truth(file, formats[0], threads) for file in files], gt)
        gt = _with_files(truth, gt, files)
    return gt, [_predictions(model, formats[1], threads, ids_repeat) for model in models]


def _predictions(source: Any, format: str | None, threads: int, ids_repeat: bool) -> Any:
    if not (files := video_files(source)):
        return source
    if _are_coco(files, format):
        found = coco.predictions_from(_merged(_documents(files), ids_repeat), os.fspath(source))
    else:
        found = _joined([read_predictions(file, format, threads, None) for file in files], source)
    return _with_files(found, source, files)


def _with_files(side: Side, folder: PathLike, files: Sequence[Path]) -> Side:
    return replace(side, path=Path(folder), files=frozenset(map(Path.absolute, files)))


def video_files(side: Any) -> list[Path]:
    if not isinstance(side, str | os.PathLike) or not os.path.isdir(side):
        return []
    refuse_project(folder := Source(side))
    if any(takes(format, folder) for format in formats()):
        return []
    try:
        return files_in(side)
    except InputError:
        # Reading it as a whole says what a folder may hold.
        return []


def _are_coco(files: Sequence[Path], stated: str | None) -> bool:
    found = {detect_format(Source(file), stated): file for file in files}
    if len(found) > 1:
        first, second, *_ = found.values()
        raise refusal(
            "structure-invalid",
            f"{first} and {second} are in different formats. Give a folder that holds nothing but "
            "one file for each video.",
        )
    return COCO in found


def _documents(files: Sequence[Path]) -> dict[str, Lists]:
    """Read each file's lists, by its name within the folder and without its ending."""
    folder, documents = os.path.commonpath([file.parent for file in files]), {}
    for file in track(files, "Reading the files", len(files)):
        name = file.relative_to(folder).as_posix().removesuffix(".gz").rpartition(".")[0]
        documents[name] = _lists_in(Source(file))
    return documents


def _lists_in(source: Source) -> Lists:
    content = source.json()
    document = content if isinstance(content, dict) else {"annotations": content}
    lists = {key: document.get(key) or [] for key in _LISTS}
    if "annotations" not in document or not all(
        isinstance(records, list) and all(isinstance(record, dict) for record in records)
        for records in lists.values()
    ):
        raise source.refusal(
            "structure-invalid",
            "this holds neither COCO-style annotations nor results. Move it out of the folder.",
        )
    return lists


def _ids_repeat(documents: Mapping[str, Lists]) -> bool:
    """Tell whether an image id occurs in several files.

    PoseTrack numbers its images through all files, but others begin anew in each.
    """
    ids = [
        {as_id(image.get("id")) for image in document["images"]}
        | {as_id(annotation.get("image_id")) for annotation in document["annotations"]}
        for document in documents.values()
    ]
    return sum(map(len, ids)) > len(set().union(*ids))


def _merged(documents: Mapping[str, Lists], ids_repeat: bool) -> Lists:
    """Put the files' lists end to end.

    Where image ids repeat they hold within a file, so both sides must name their files alike.
    """
    merged: Lists = {key: [] for key in _LISTS}
    for name, document in documents.items():
        for image in document["images"]:
            if image.keys().isdisjoint(VIDEO_FIELDS):
                image["video_id"] = name
            if ids_repeat:
                _qualify(image, "id", name)
        for annotation in document["annotations"]:
            _qualify(annotation, "id", name)
            if ids_repeat:
                _qualify(annotation, "image_id", name)
        if ids_repeat:
            # A name like 000001.jpg repeats as well.
            for record in (*document["images"], *document["annotations"]):
                _qualify(record, "file_name", name)
        for key in _LISTS:
            merged[key] += document[key]
    return merged


def _qualify(record: dict[str, Any], key: str, file: str) -> None:
    if (value := as_id(record.get(key))) is not None:
        record[key] = f"{file}/{value}"


def _joined(sides: Sequence[Side], folder: Any) -> Side:
    sources: dict[Id, str] = {}
    for side in sides:
        if len(side.categories) != 1:
            raise refusal(
                "structure-invalid",
                f"{side.source}: in a folder, each file must have one skeleton. Score it alone.",
            )
        for image in image_records(side):
            if (first := sources.setdefault(image, side.source)) != side.source:
                raise refusal(
                    "frame-repeated",
                    f"{first} and {side.source} both hold the frame {quoted(image)}. Give a "
                    "folder with one file for each video.",
                )
    recast = any(side.recast for side in sides)
    return replace(renumbered(joined(sides)), source=os.fspath(folder), recast=recast)
