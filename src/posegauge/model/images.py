"""The images of a data set, shared by all its categories."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Floats, Ints, Value, objects, run_starts
from posegauge._utils.ragged import as_number
from posegauge.model.frames import Frames
from posegauge.model.ids import Id, Ids, as_ids, id_order


class ScannedImages(Sequence[Mapping[str, Any]]):
    """A JSON list of images that is parsed on first use. Scoring needs only some ``columns``."""

    def __init__(
        self, text: bytes, ids: Ids, columns: Mapping[str, NDArray[Any]], rows: Ints | None = None
    ) -> None:
        self.text, self.ids, self.columns = text, ids, columns
        self._rows = np.arange(len(ids)) if rows is None else rows

    @cached_property
    def _parsed(self) -> list[Mapping[str, Any]]:
        return list(map(json.loads(self.text).__getitem__, self._rows.tolist()))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: Any) -> Any:
        return self._parsed[index]

    def __iter__(self) -> Iterator[Mapping[str, Any]]:
        return iter(self._parsed)

    def take(self, rows: Ints) -> ScannedImages:
        columns = {field: column[rows] for field, column in self.columns.items()}
        return ScannedImages(self.text, self.ids[rows], columns, self._rows[rows])


@dataclass(frozen=True, eq=False, repr=False)
class RecordedFrames(Frames):
    """The frames of trials, in order of trial and time, with other facts of each as columns."""

    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        if isinstance(index, slice):
            return found
        return {name: column.item(index) for name, column in self.columns.items()} | found

    def take(self, chosen: Any) -> RecordedFrames:
        taken: Any = super().take(chosen)
        columns = {name: column[chosen] for name, column in self.columns.items()}
        frames: RecordedFrames = replace(taken, columns=columns)
        return frames

    def column(self, name: str) -> NDArray[Any]:
        """Give one field of every frame without making their records; None where it is absent."""
        own = {"frame": self.numbers, "time": self.times, **self.columns}
        if (values := own.get(name)) is not None:
            return values.astype(object)
        if name == "file_name":
            return objects(self.ids())
        of_videos = self.videos if name == "video" else [facts.get(name) for facts in self.stated]
        return objects(of_videos)[self.video]


@dataclass(frozen=True, eq=False, repr=False)
class Images(Value):
    """Images in ascending order of id; an image's index is its place in that order."""

    ids: Ids
    records: Sequence[Mapping[str, Any]]

    @staticmethod
    def of(records: Mapping[Id, Mapping[str, Any]]) -> Images:
        ids = sorted(records, key=id_order if len(set(map(type, records))) > 1 else None)
        return Images(as_ids(ids), tuple(map(records.__getitem__, ids)))

    @staticmethod
    def bare(ids: Iterable[Id | None]) -> Images:
        return Images.of({image: {} for image in ids if image is not None})

    @staticmethod
    def of_frames(numbers: Ints) -> Images:
        """Make the frames of one recording, whose numbers are their ids. These may repeat."""
        numbers = (ordered := np.sort(numbers))[run_starts(ordered)]
        video = np.zeros(len(numbers), np.int64)
        return Images(numbers, RecordedFrames(("recording",), ({},), video, numbers))

    def __len__(self) -> int:
        return len(self.ids)

    def id(self, index: int) -> Id:
        found: Id = self.ids.item(index)
        return found

    def file_name(self, index: int) -> str | None:
        name = self.records[index].get("file_name")
        return None if name is None or name == "" else str(name)

    def file_names(self) -> list[str | None]:
        names: list[Any] = self.values("file_name").tolist()
        if set(map(type, names)) == {str} and all(names):
            return names
        return [None if name is None or name == "" else str(name) for name in names]

    @cached_property
    def frames(self) -> Frames:
        """The video and the frame number of each."""
        return self.records if isinstance(self.records, Frames) else Frames.of_records(self.records)

    def first_has(self, field: str) -> bool:
        records = self.records
        if isinstance(records, ScannedImages) and field.encode() not in records.text:
            return False
        return any(field in record for record in records[:1])

    def values(self, field: str, chosen: Ints | None = None) -> NDArray[Any]:
        """Give one field of every image, or of the chosen ones; None where it is absent."""
        records = self.records
        if isinstance(records, ScannedImages) and field in records.columns:
            return records.columns[field][slice(None) if chosen is None else chosen]
        if isinstance(records, RecordedFrames):
            return records.column(field)[slice(None) if chosen is None else chosen]
        some = records if chosen is None else map(records.__getitem__, chosen.tolist())
        return objects([record.get(field) for record in some])

    def numbers(self, field: str, chosen: Ints | None = None) -> Floats:
        """Give one field as numbers, with NaN where it is absent or no number."""
        stated = self.values(field, chosen)
        try:
            values = stated.astype(np.float64)
        except (ValueError, TypeError, OverflowError):
            values = np.array([as_number(value) for value in stated], np.float64)
        return np.where(np.isfinite(values), values, np.nan)

    def sizes(self, chosen: Ints | None = None) -> Floats:
        """Give (images, 2) widths and heights; NaN where unknown."""
        sizes = np.stack([self.numbers("width", chosen), self.numbers("height", chosen)], axis=1)
        return np.where(sizes > 0, sizes, np.nan)
