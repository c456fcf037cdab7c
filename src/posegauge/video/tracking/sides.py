"""A folder with a file for each video, as one ground truth or one set of predictions."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from posegauge._utils.progress import track
from posegauge._utils.text import quoted
from posegauge.dataset.options import Settings
from posegauge.formats import coco
from posegauge.formats.loading import FORMATS, format_of, read_ground_truth, read_predictions
from posegauge.formats.project_signs import refuse_project
from posegauge.formats.readers import reader
from posegauge.formats.source import Source
from posegauge.model.ids import Id, as_id
from posegauge.model.problems import refusal
from posegauge.model.selection import Side, image_records, joined
from posegauge.video.folders import files_in

# The images, annotations and categories of a COCO-style file.
Lists = dict[str, list[dict[str, Any]]]
_LISTS = ("images", "annotations", "categories")
_VIDEO_FIELDS = {"video", "video_id", "vid_id"}


def sides_of(gt: Any, predictions: Any, settings: Settings) -> tuple[Any, Any]:
    """Each side as it was given, unless it is such a folder."""
    ids_repeat = False
    if files := video_files(gt):
        if _are_coco(files, settings.gt_format):
            documents = _documents(files)
            ids_repeat = _ids_repeat(documents)
            gt = coco.ground_truth_from(_merged(documents, ids_repeat), os.fspath(gt))
        else:
            truths = [read_ground_truth(f, settings.gt_format, settings.threads) for f in files]
            gt = _joined(truths, gt)
    if files := video_files(predictions):
        if _are_coco(files, settings.pred_format):
            merged = _merged(_documents(files), ids_repeat)
            predictions = coco.predictions_from(merged, os.fspath(predictions))
        else:
            found = [
                read_predictions(file, settings.pred_format, settings.threads, None)
                for file in files
            ]
            predictions = _joined(found, predictions)
    return gt, predictions


def video_files(side: Any) -> list[Path]:
    if not isinstance(side, str | os.PathLike) or not os.path.isdir(side):
        return []
    refuse_project(folder := Source(side))
    return [] if any(reader(name).takes(folder) for name in FORMATS) else files_in(side)


def _are_coco(files: Sequence[Path], stated: str | None) -> bool:
    formats = {format_of(Source(file), stated): file for file in files}
    if len(formats) > 1:
        first, second, *_ = formats.values()
        raise refusal(
            "structure-invalid",
            f"{first} and {second} are in different formats. Give a folder that holds nothing but "
            "one file for each video.",
        )
    return "coco" in formats


def _documents(files: Sequence[Path]) -> dict[str, Lists]:
    """By the file's name within the folder, without its ending."""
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
    """PoseTrack numbers its images through all files, but others begin anew in each."""
    ids = [
        {as_id(image.get("id")) for image in document["images"]}
        | {as_id(annotation.get("image_id")) for annotation in document["annotations"]}
        for document in documents.values()
    ]
    return sum(map(len, ids)) > len(set().union(*ids))


def _merged(documents: Mapping[str, Lists], ids_repeat: bool) -> Lists:
    """Where image ids repeat they hold within a file, so both sides must name their files alike."""
    merged: Lists = {key: [] for key in _LISTS}
    for name, document in documents.items():
        for image in document["images"]:
            if _VIDEO_FIELDS.isdisjoint(image):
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
    return replace(joined(sides), source=os.fspath(folder), path=Path(folder), recast=recast)
