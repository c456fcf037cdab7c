"""Taking and joining rows of loaded ground truth or predictions."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from posegauge._utils.arrays import Ints, ranges, run_offsets
from posegauge._utils.ragged import Ragged
from posegauge.model.fields import Fields, Record
from posegauge.model.ids import Id
from posegauge.model.images import Images
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.skeleton import Skeleton, arranged

Side = TypeVar("Side", GroundTruth, Predictions)


def image_records(side: GroundTruth | Predictions) -> dict[Id, Record]:
    """Give each image's record by id. Predictions that list no images have those with a pose."""
    images = Images.bare(side.image_ids.tolist()) if side.images is None else side.images
    return dict(zip(images.ids.tolist(), images.records, strict=True))


def on_images(side: Side, images: Collection[Id]) -> Side:
    """Keep these images alone, with their instances in the order that they had."""
    kept = {old: (old, record) for old, record in image_records(side).items() if old in images}
    return with_images(side, kept)


def with_images(side: Side, images: Mapping[Id, tuple[Id, Record]]) -> Side:
    """Put each image under its new id and record, and drop those that are not named.

    The instances that stay keep their numbers.
    """
    old = side.image_ids.tolist()
    rows = np.flatnonzero([image in images for image in old])
    landmarks: Any = side.landmarks
    new = Images.of(dict(images.values()))
    place = {image: index for index, image in enumerate(new.ids.tolist())}
    return replace(
        taken(with_numbers(side), rows),
        image_ids=new.ids[[place[images[old[row]][0]] for row in rows.tolist()]],
        images=None if side.images is None else new,
        landmarks=None if landmarks is None else with_images(landmarks, images),
    )


def with_keypoints(side: Side, names: Sequence[str]) -> Side:
    """Give a side of one category just these keypoints; those that it lacks are absent."""
    (category,) = side.categories
    known = category.skeleton.keypoints
    if known == tuple(names):
        return side
    points = side.keypoints.values.reshape(len(side), len(known), 3)
    padded = np.concatenate([points, np.broadcast_to((np.nan, np.nan, 0), (len(side), 1, 3))], 1)
    order = [known.index(name) if name in known else -1 for name in names]
    skeleton = arranged(category.skeleton, names) or Skeleton(tuple(names))
    depths = side.depths
    if depths is not None:
        z = np.c_[depths.values.reshape(len(side), len(known)), np.full(len(side), np.nan)]
        depths = Ragged.of_block(z[:, order])
    return replace(
        side,
        depths=depths,
        keypoints=Ragged.of_block(padded[:, order]),
        categories=(replace(category, skeleton=skeleton),),
    )


def with_numbers(side: Side) -> Side:
    """Write down each record's place in its file, before rows are dropped or files joined."""
    if side.numbers is not None:
        return side
    files = np.full(len(side), side.source, object)
    return replace(side, numbers=np.arange(len(side)), record_files=files)


def renumbered(side: Side) -> Side:
    """Number the records as they stand, for a folder of files that is read as one source."""
    return replace(side, numbers=None, record_files=None)


def in_split(truth: GroundTruth, images: Collection[Id] | None) -> GroundTruth:
    """Mark these images as the split that is scored; None takes the mark away."""
    if images is None:
        return replace(truth, in_split=None)
    return replace(truth, in_split=np.array([i in images for i in truth.images.ids.tolist()], bool))


def keypoint_names(sides: Sequence[Side]) -> list[str]:
    """List every keypoint's name once, of sides with one category each."""
    return list(dict.fromkeys(n for side in sides for n in side.categories[0].skeleton.keypoints))


def joined(sides: Sequence[Side]) -> Side:
    """Sides of one category each as one, with all their keypoints, by name.

    An image that several have is taken from the first, and so is all that is not a column.
    """
    names, parts = keypoint_names(sides), []
    records: dict[Id, Record] = {}
    for side in sides:
        parts.append(with_keypoints(on_images(side, image_records(side).keys() - records), names))
        records |= image_records(parts[-1])
    landmarks: list[Any] = [part.landmarks for part in parts if part.landmarks is not None]
    columns: dict[str, Any] = {
        name: _end_to_end(name, parts) for part in parts for name in _columns(part)
    }
    return replace(
        parts[0],
        **columns,
        images=None if parts[0].images is None else Images.of(records),
        files=frozenset().union(*(part.files for part in parts)),
        fields=Fields(partial(_records_joined, [(part.fields, len(part)) for part in parts])),
        landmarks=joined(landmarks) if landmarks else None,
        warnings=tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)),
    )


def _columns(side: GroundTruth | Predictions) -> dict[str, Any]:
    values = {field.name: getattr(side, field.name) for field in fields(side)}
    # That mask is over the images, and not a column.
    values.pop("in_split", None)
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray | Ragged)}


def taken(side: Side, rows: Ints) -> Side:
    """Give these rows of a side, with all its images."""

    def take(column: Any) -> Any:
        if not isinstance(column, Ragged):
            return column[rows]
        counts = column.counts[rows]
        return Ragged(counts, column.values[ranges(run_offsets(column.counts)[rows], counts)])

    return replace(
        side,
        **{name: take(column) for name, column in _columns(side).items()},
        part_fields={name: take(column) for name, column in side.part_fields.items()},
        fields=Fields(partial(_records_taken, side.fields, rows), side.fields.document),
    )


def _end_to_end(name: str, parts: Sequence[GroundTruth | Predictions]) -> Any:
    columns = [getattr(part, name) for part in parts]
    if isinstance(columns[0], Ragged):
        counts, values = zip(*((column.counts, column.values) for column in columns), strict=True)
        return Ragged(np.concatenate(counts), np.concatenate(values))
    absent = np.nan if any(c is not None and c.dtype.kind == "f" for c in columns) else None
    return np.concatenate(
        [np.full(len(p), absent) if c is None else c for p, c in zip(parts, columns, strict=True)]
    )


def _records_taken(fields: Fields, rows: Ints) -> Sequence[Record]:
    return [fields.records[row] for row in rows] if fields.records else ()


def _records_joined(parts: Sequence[tuple[Fields, int]]) -> Sequence[Record]:
    return [record for fields, length in parts for record in fields.records or [{}] * length]
