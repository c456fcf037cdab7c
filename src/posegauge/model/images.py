"""The images of a data set, shared by all its categories."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Value
from posegauge._utils.ragged import as_number
from posegauge.model.ids import Id, Ids, as_id, as_ids, id_order

_EXTENSION = re.compile(
    r"(?i)\.(jpe?g|jfif|jp2|png|bmp|webp|tiff?|gif|p[bgpn]m|mpo|dng|hei[cf]|avif|exr|dcm|npy"
    r"|mp4|avi|mov|mkv|txt|json)$"
)


_VIDEO_KEYS = ("video", "video_id", "vid_id")


def without_extension(name: str) -> str:
    """Only a known one goes, as stems have dots too: ``cam.left`` is not ``cam.right``."""
    return _EXTENSION.sub("", name)


@dataclass(frozen=True, eq=False, repr=False)
class Images(Value):
    """Images in ascending order of id; an image's index is its place in that order."""

    ids: Ids
    records: Sequence[Mapping[str, Any]]

    @staticmethod
    def of(records: Mapping[Id, Mapping[str, Any]]) -> Images:
        ids = sorted(records, key=id_order if str in set(map(type, records)) else None)
        return Images(as_ids(ids), tuple(map(records.__getitem__, ids)))

    @staticmethod
    def bare(ids: Iterable[Id | None]) -> Images:
        return Images.of({image: {} for image in ids if image is not None})

    def __len__(self) -> int:
        return len(self.ids)

    def id(self, index: int) -> Id:
        found: Id = self.ids.item(index)
        return found

    def file_name(self, index: int) -> str | None:
        name = self.records[index].get("file_name")
        return None if name is None or name == "" else str(name)

    def frame(self, index: int) -> tuple[str, int] | None:
        """The video and the frame number, where the record states them."""
        record = self.records[index]
        video = next((record[key] for key in _VIDEO_KEYS if record.get(key) is not None), None)
        number = as_id(record.get("frame", record.get("frame_id")))
        return (str(video), number) if video is not None and isinstance(number, int) else None

    def numbers(self, field: str) -> Floats:
        """One field of every image; NaN where it is absent or no number."""
        values = np.array([as_number(record.get(field)) for record in self.records], np.float64)
        return np.where(np.isfinite(values), values, np.nan)

    def sizes(self) -> Floats:
        """(images, 2) widths and heights; NaN where unknown."""
        sizes = np.stack([self.numbers("width"), self.numbers("height")], axis=1)
        return np.where(sizes > 0, sizes, np.nan)
