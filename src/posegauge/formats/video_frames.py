"""The frames of videos as arrays: a record for each of a million would outweigh their poses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Ints
from posegauge.model.images import Images


def frame_id(video: str, number: int) -> str:
    """An image id, and a made-up file name, that sorts by video and then by frame number."""
    return f"{video}/{number:08d}"


@dataclass(frozen=True, eq=False, repr=False)
class VideoFrames(Sequence[Mapping[str, Any]]):
    """Image records, each made only when it is asked for.

    Attributes:
        videos: the videos' names.
        stated: for each video, the fields that all its frames share, such as "video_file".
        video: each frame's position in ``videos``.
        numbers: each frame's number in its video.
        label_order: each frame's position in a SLEAP file, video by video.
    """

    videos: tuple[str, ...]
    stated: tuple[Mapping[str, Any], ...]
    video: Ints
    numbers: Ints
    label_order: Ints | None = None

    @staticmethod
    def of_video(name: str, numbers: Ints, **stated: Any) -> VideoFrames:
        return VideoFrames((name,), (stated,), np.zeros(len(numbers), np.int64), numbers)

    @property
    def files(self) -> tuple[str | None, ...]:
        """Each video's file, where the source names it."""
        return tuple(fields.get("video_file") for fields in self.stated)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.take(index)
        video, number = self.video.item(index), self.numbers.item(index)
        name = self.videos[video]
        record = {"file_name": frame_id(name, number), "video": name, "frame": number}
        record.update(self.stated[video])
        if "embedded_in" in record:
            record["embedded_frame"] = number
        if self.label_order is not None:
            record["label_order"] = self.label_order.item(index)
        return record

    def take(self, chosen: Any) -> VideoFrames:
        order = None if self.label_order is None else self.label_order[chosen]
        return replace(
            self, video=self.video[chosen], numbers=self.numbers[chosen], label_order=order
        )

    def ids(self) -> list[str]:
        names = map(self.videos.__getitem__, self.video.tolist())
        return list(map(frame_id, names, self.numbers.tolist()))


def frames_of(images: Images) -> VideoFrames:
    """The video and number of every image; its ``video`` is -1 if it is no frame of a video."""
    if isinstance(images.records, VideoFrames):
        return images.records
    video, numbers = np.full((2, len(images)), -1, np.int64)
    places: dict[str, int] = {}
    stated = []
    for index, record in enumerate(images.records):
        if (found := images.frame(index)) is None or abs(found[1]) >= 2**63:
            continue
        if found[0] not in places:
            stated.append({k: record[k] for k in ("video_file", "video_dataset") if k in record})
        video[index], numbers[index] = places.setdefault(found[0], len(places)), found[1]
    return VideoFrames(tuple(places), tuple(stated), video, numbers)
