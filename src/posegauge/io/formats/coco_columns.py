"""COCO records as columns: what the fast lane and the general reader both produce."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from posegauge._utils.arrays import objects
from posegauge._utils.ragged import Ragged
from posegauge._utils.text import quoted
from posegauge.model.ids import Ids, as_ids
from posegauge.model.problems import refusal
from posegauge.model.protocol import WHOLEBODY


class Layout(NamedTuple):
    """The fields to read. ``texts`` are kept as they are, whatever their type.

    Those ``noted`` are left to whoever has the records themselves.
    """

    ids: tuple[str, ...]
    numbers: tuple[str, ...]
    texts: tuple[str, ...] = ()
    noted: tuple[str, ...] = ()


_PART_POINTS = tuple(part.field for part in WHOLEBODY.parts[1:])
_PART_SCORES = tuple(part.score for part in (WHOLEBODY.whole, *WHOLEBODY.parts[1:]))
PART_FIELDS = _PART_POINTS + _PART_SCORES
ANNOTATIONS = Layout(
    ids=("image_id", "category_id", "id", "track_id"),
    numbers=(
        *("keypoints", "area", "bbox", "iscrowd", "num_keypoints", "ignore", "head_size"),
        "score",
        *_PART_POINTS,
    ),
)
RESULTS = Layout(
    ids=("image_id", "category_id", "track_id", "annotation_id"),
    numbers=("keypoints", "score", "bbox", "bbox_score", *PART_FIELDS),
    texts=("file_name",),
    noted=("segmentation",),
)


@dataclass(frozen=True)
class RecordColumns:
    """Fields that no record has a value for are left out."""

    length: int
    ids: Mapping[str, Ids]
    numbers: Mapping[str, Ragged]
    texts: Mapping[str, NDArray[Any]]

    def __getitem__(self, field: str) -> Ragged:
        return self.numbers[field] if field in self.numbers else Ragged.absent(self.length)

    def part_fields(self) -> dict[str, Ragged]:
        return {field: self.numbers[field] for field in PART_FIELDS if field in self.numbers}


def to_columns(records: Sequence[Any], layout: Layout, source: str) -> RecordColumns:
    """The general reader: any spelling that Python can make a number of."""
    present: set[Any] = set()
    for row, record in enumerate(records):
        if not isinstance(record, (dict, Mapping)):
            raise refusal(
                "structure-invalid",
                f"{source}: record {row} is {quoted(record)}. Each record must be an object with "
                "image_id and keypoints; if these are batches, join them into one list.",
            )
        present.update(record)

    def cells(field: str) -> list[Any]:
        return [record.get(field) for record in records]

    ids = {field: as_ids(cells(field)) for field in layout.ids if field in present}
    numbers = {field: Ragged.of_cells(cells(field)) for field in layout.numbers if field in present}
    texts = {field: objects(cells(field)) for field in layout.texts if field in present}
    filled = {field: column for field, column in numbers.items() if len(column.values)}
    return RecordColumns(len(records), stated(ids), filled, stated(texts))


def stated(columns: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Keep the columns in which some record has a value."""
    return {field: own for field, own in columns.items() if any(v is not None for v in own)}
