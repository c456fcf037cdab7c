"""COCO ground truth and COCO results, from files or from their parsed form.

This reader also gets the files that no other takes.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Floats, objects, run_starts
from posegauge._utils.ragged import Ragged
from posegauge._utils.text import listed, quoted
from posegauge.io.formats import fast_lane
from posegauge.io.formats.coco_columns import ANNOTATIONS, RESULTS, RecordColumns, to_columns
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.fields import Fields
from posegauge.model.formats import COCO
from posegauge.model.frames import VIDEO_FIELDS
from posegauge.model.ids import Id, Ids, as_id, as_ids, find_ids, id_order, in_order
from posegauge.model.images import Images, ScannedImages
from posegauge.model.inputs import Category, GroundTruth, Predictions
from posegauge.model.problems import refusal
from posegauge.model.skeleton import Skeleton

# dict comes first because a test for the abstract class alone is slow.
_OBJECTS = (dict, Mapping)
_KEYS = re.compile(r'"image_id"\s*:|"images"\s*:\s*\[')
# AlphaPose's results have an image_id too, and so may the data of a Label Studio task.
_OTHER_TOOLS = (('"box"', '"idx"'), ('"result"', '"from_name"'))
_ORDER = "Were the files swapped? The order is ground truth, then predictions."


def takes(source: Source) -> bool:
    if source.path.is_dir() or not (head := source.head.lstrip()).startswith(("[", "{")):
        return False
    foreign = head[0] == "[" and any(all(key in head for key in keys) for keys in _OTHER_TOOLS)
    return bool(_KEYS.search(head)) and not foreign


def read(source: Source, request: Request) -> GroundTruth | Predictions:
    if request.predictions:
        return read_predictions(source, request.threads)
    return read_ground_truth(source, request.threads)


def read_ground_truth(source: Source, threads: int) -> GroundTruth:
    if fast := fast_lane.scan_document(source, ANNOTATIONS, threads):
        return _ground_truth(*fast, _fields_in(source, fast[0]), source.name)
    if source.head.lstrip().startswith("[{"):
        return ground_truth_from([], source.name)
    document = source.json()
    if source.suffix == ".jsonl" and len(document) == 1:
        (document,) = document
    return ground_truth_from(document, source.name)


def ground_truth_from(document: Any, name: str) -> GroundTruth:
    if isinstance(document, list | tuple):
        raise refusal("files-swapped", f"{name}: this list looks like a results file. {_ORDER}")
    records = _list_under(document, "annotations", name)
    return _ground_truth(
        document, to_columns(records, ANNOTATIONS, name), _fields_of(records, document), name
    )


def read_predictions(source: Source, threads: int) -> Predictions:
    columns = fast_lane.scan_list(source, RESULTS, threads)
    fast: tuple[dict[str, Any], RecordColumns] | None = ({}, columns) if columns else None
    if not fast and not source.in_lines and source.head.lstrip().startswith("{"):
        fast = fast_lane.scan_document(source, RESULTS, threads)
    if not fast or ("score" not in fast[1].numbers and b'"scores"' in source.content):
        return predictions_from(source.json(), source.name)
    return replace(_predictions(*fast, [], source.name), fields=_fields_in(source))


def predictions_from(content: Any, name: str) -> Predictions:
    if isinstance(content, list | tuple):
        return _predictions({}, to_columns(content, RESULTS, name), content, name)
    if not isinstance(content, Mapping) or "annotations" not in content:
        found = f"has the keys {listed(content)}" if isinstance(content, Mapping) else "is no list"
        raise refusal(
            "structure-invalid",
            f"{name}: this {found}. Results are a list of objects with image_id, keypoints and "
            "score, alone or under 'annotations'.",
        )
    records = _list_under(content, "annotations", name)
    return _predictions(content, to_columns(records, RESULTS, name), records, name)


def named_by_stem(predictions: Predictions) -> Predictions:
    """Take each image_id for the stem of a file's name.

    YOLO's predictions.json has the stem of the image's file where COCO has its id.
    """
    if predictions.images is not None:
        return predictions
    stems = {given_id: {"file_name": str(given_id)} for given_id in predictions.image_ids.tolist()}
    return replace(predictions, images=Images.of(stems))


def by_id_alone(predictions: Predictions) -> Predictions:
    """Put results under their image_id, whatever file_name they have."""
    if (images := predictions.images) is None:
        return predictions
    ids = as_ids([record.get("id") for record in images.records])
    return replace(
        predictions, images=None, image_ids=ids[find_ids(predictions.image_ids, images.ids)]
    )


def _fields_of(records: Sequence[Any], document: Mapping[str, Any] | None = None) -> Fields:
    return Fields(partial(tuple, records), document)


def _fields_in(source: Source, document: Mapping[str, Any] | None = None) -> Fields:
    """The fast lane keeps no records, so the file is read again if they are wanted."""
    return Fields(partial(_records_in, source, source.version), document)


def _records_in(source: Source, version: object) -> Sequence[Any]:
    if source.version != version:
        raise source.refusal("file-unreadable", "it has changed since it was read. Load it again.")
    content = source.json()
    return (
        content if isinstance(content, list) else _list_under(content, "annotations", source.name)
    )


def _list_under(document: Any, key: str, name: str) -> Sequence[Any]:
    if not isinstance(document, Mapping):
        raise refusal(
            "structure-invalid",
            f"{name}: not COCO ground truth, which is an object with images, annotations and "
            "categories.",
        )
    records = document.get(key)
    if records is not None and not isinstance(records, list | tuple | ScannedImages):
        raise refusal("structure-invalid", f"{name}: '{key}' must be a list.")
    return records or []


def _ground_truth(
    document: Mapping[str, Any], columns: RecordColumns, fields: Fields, name: str
) -> GroundTruth:
    image_ids = _image_ids(columns, name)
    category_ids = columns.ids.get("category_id")
    images = _images(document, name)
    categories = _categories(document, name)
    if not categories:
        kinds = {1} if category_ids is None else set(category_ids.tolist()) - {None}
        categories = tuple(
            Category(kind, str(kind), Skeleton(())) for kind in sorted(kinds, key=id_order)
        )
    return GroundTruth(
        source=name,
        format=COCO,
        images=images or Images.bare(image_ids.tolist()),
        categories=categories,
        ids=columns.ids.get("id"),
        image_ids=image_ids,
        category_ids=category_ids,
        keypoints=columns["keypoints"],
        part_fields=columns.part_fields(),
        areas=columns["area"].scalars(),
        boxes=columns["bbox"].boxes(),
        crowd=columns["iscrowd"].scalars(),
        stated_counts=columns["num_keypoints"].scalars(),
        ignore_flags=columns["ignore"].scalars(),
        head_sizes=columns["head_size"].scalars(),
        tracks=columns.ids.get("track_id"),
        fields=fields,
        recast=_are_results(columns),
    )


def _images(document: Mapping[str, Any], name: str) -> Images:
    if isinstance(scanned := document.get("images"), ScannedImages):
        ordered = scanned.take(in_order(scanned.ids))
        if (ordered.ids[1:] != ordered.ids[:-1]).all():
            return Images(ordered.ids, ordered)
    return Images.of(_by_id(document, "images", name, ("file_name",)))


def _are_results(columns: RecordColumns) -> bool:
    """Tell whether annotations are really a model's results.

    Results may stand under 'annotations' too: they have scores, and confidences for flags.
    """
    if "score" not in columns.numbers or not columns["score"].counts.all():
        return False
    thirds = columns["keypoints"].values[2::3]
    fractions = ((thirds > 0) & (thirds < 1)).any()
    return bool(fractions or ("area" not in columns.numbers and not (thirds == 2).any()))


def _predictions(
    document: Mapping[str, Any], columns: RecordColumns, records: Sequence[Any], name: str
) -> Predictions:
    names = _file_names(document, columns)
    image_ids, images = (
        (_image_ids(columns, name), None) if names is None else _named_images(columns, names)
    )
    images = images and _with_listed_frames(images, document)
    has_categories = isinstance(document.get("categories"), list)
    predictions = Predictions(
        source=name,
        format=COCO,
        image_ids=image_ids,
        images=images,
        category_ids=columns.ids.get("category_id"),
        categories=_categories(document, name) if has_categories else (),
        keypoints=columns["keypoints"],
        part_fields=columns.part_fields(),
        scores=columns["score"].scalars(),
        tracks=columns.ids.get("track_id"),
        box_scores=columns["bbox_score"].scalars() if "bbox_score" in columns.numbers else None,
        annotation_ids=columns.ids.get("annotation_id"),
        fields=_fields_of(records),
        boxes=columns["bbox"].boxes(),
    )
    if records and "scores" in records[0] and "score" not in columns.numbers:
        predictions = _with_point_scores(predictions, records)
    if records and "segmentation" in records[0] and np.isnan(predictions.boxes[0]).all():
        return replace(predictions, mask_areas=_mask_areas(records))
    return predictions


def _image_ids(columns: RecordColumns, name: str) -> Ids:
    ids = columns.ids["image_id"] if "image_id" in columns.ids else np.full(columns.length, None)
    if ids.dtype == object and None in (values := ids.tolist()):
        raise refusal(
            "image-id-missing",
            f"{name}: image_id is missing in {values.count(None):,} of {columns.length:,} records, "
            f"first in record {values.index(None)}. Give each the id of its image.",
        )
    return ids


def _file_names(document: Mapping[str, Any], columns: RecordColumns) -> NDArray[Any] | None:
    """Each result's file name, from its own field or else its document's list of images."""
    images = document.get("images")
    listed_too = isinstance(images, list | ScannedImages) and "image_id" in columns.ids
    if "file_name" not in columns.texts and not listed_too:
        return None
    column = columns.texts.get("file_name", np.full(columns.length, None))
    names = column.tolist()
    if set(map(type, names)) == {str} and all(names):
        return column
    if listed_too:
        stated = (image for image in document["images"] if isinstance(image, _OBJECTS))
        known = {as_id(image.get("id")): image.get("file_name") for image in stated}
        ids = columns.ids["image_id"].tolist()
        names = [given or known.get(image) for given, image in zip(names, ids, strict=True)]
    names = [name if name and isinstance(name, str) else None for name in names]
    return objects(names) if any(names) else None


def _named_images(columns: RecordColumns, names: NDArray[Any]) -> tuple[Ids, Images]:
    ids = columns.ids["image_id"] if "image_id" in columns.ids else np.full(columns.length, None)
    # The results of an image mostly stand together.
    starts = run_starts(ids, names)
    given_ids, given_names = ids[starts].tolist(), names[starts].tolist()
    keys = as_ids(
        str(name) if given_id is None else given_id if name is None else f"{name}, id {given_id}"
        for given_id, name in zip(given_ids, given_names, strict=True)
    )
    last_of = dict(zip(keys.tolist(), range(len(keys)), strict=True))
    records = {key: {"id": given_ids[i], "file_name": given_names[i]} for key, i in last_of.items()}
    return keys.repeat(np.diff(starts, append=len(names))), Images.of(records)


def _with_listed_frames(images: Images, document: Mapping[str, Any]) -> Images:
    """Add the video and the frame that the results' own list of images states."""
    listed = document.get("images")
    if not isinstance(listed, list | ScannedImages):
        return images
    places = {
        as_id(image.get("id")): {k: image[k] for k in (*VIDEO_FIELDS, "frame_id") if k in image}
        for image in listed
        if isinstance(image, _OBJECTS)
    }
    return Images(images.ids, [{**r, **places.get(r["id"], {})} for r in images.records])


def _by_id(
    document: Mapping[str, Any], key: str, name: str, telling: tuple[str, ...]
) -> dict[Id, Mapping[str, Any]]:
    """Images or categories by id. Repeats are fine if they agree in the ``telling`` fields."""
    found: dict[Id, Mapping[str, Any]] = {}
    for row, record in enumerate(_list_under(document, key, name)):
        given_id = record.get("id") if isinstance(record, _OBJECTS) else None
        if type(given_id) is not int and (given_id := as_id(given_id)) is None:
            raise refusal("structure-invalid", f"{name}: entry {row} of '{key}' needs an id.")
        first = found.setdefault(given_id, record)
        if first is not record and any(first.get(f) != record.get(f) for f in telling):
            raise refusal(
                "id-conflict",
                f"{name}: two different {key} have the id {quoted(given_id)} (see entry {row}). "
                "Give each its own id; merged files often need renumbering.",
            )
    return found


def _categories(document: Mapping[str, Any], name: str) -> tuple[Category, ...]:
    records = _by_id(document, "categories", name, ("name", "keypoints"))
    names = [str(record.get("name") or given_id) for given_id, record in records.items()]
    repeated = {label for label in names if names.count(label) > 1}
    categories = [
        Category(
            given_id, f"{label} ({given_id})" if label in repeated else label, _skeleton(record)
        )
        for (given_id, record), label in zip(records.items(), names, strict=True)
    ]
    return tuple(sorted(categories, key=lambda category: id_order(category.id)))


def _skeleton(category: Mapping[str, Any]) -> Skeleton:
    names, links = category.get("keypoints"), category.get("skeleton")
    names = names if isinstance(names, list | tuple) else ()
    ends = Ragged.of_cells(links if isinstance(links, list | tuple) else [])
    limbs = ends.block(np.flatnonzero(ends.counts == 2), 2)
    # COCO counts these from 1, but many exporters count from 0. They serve drawings only.
    limbs = limbs - (0 not in limbs)
    limbs = limbs[((limbs >= 0) & (limbs < len(names))).all(axis=1)]
    stated = category.get("sigmas")
    if isinstance(stated, Mapping):
        stated = [stated.get(name) for name in map(str, names)]
    sigmas = Ragged.of_cells([stated]).values
    return Skeleton(tuple(names), tuple(sigmas), limbs=tuple(limbs.tolist()))


def _mask_areas(records: Sequence[Any]) -> Floats:
    """The areas of run-length masks; NaN for any other segmentation."""
    areas = np.full(len(records), np.nan)
    for row, record in enumerate(records):
        mask = record.get("segmentation")
        runs = mask.get("counts") if isinstance(mask, Mapping) else None
        if isinstance(runs, str | bytes):
            runs = _unpacked_runs(runs.encode(errors="replace") if isinstance(runs, str) else runs)
        if isinstance(runs, list):
            areas[row] = Ragged.of_cells([runs[1::2]]).values.sum()
    return areas


def _unpacked_runs(packed: bytes) -> list[int]:
    """COCO packs signed numbers five bits to a character, as differences from the fourth on."""
    runs: list[int] = []
    value = shift = 0
    for character in packed:
        bits = character - 48
        value |= (bits & 31) << shift
        shift += 5
        if not bits & 32:
            value -= (1 << shift) if bits & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def _with_point_scores(predictions: Predictions, records: Sequence[Any]) -> Predictions:
    """Take the keypoints' confidences from the field 'scores'.

    PoseTrack's results have no score for an instance, and their confidences in 'scores'.
    """
    scores = Ragged.of_cells([record.get("scores") for record in records])
    keypoints = predictions.keypoints
    if not np.array_equal(3 * scores.counts, keypoints.counts):
        return predictions
    values = keypoints.values.copy()
    # A point that was not found stays all zero.
    values[2::3] = np.where(values.reshape(-1, 3).any(axis=1), scores.values, 0)
    return replace(predictions, keypoints=Ragged(keypoints.counts, values), scoreless=True)
