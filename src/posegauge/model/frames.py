"""Which video each image is from, and its place in it. This is the only rule for both.

What a file states outranks what a name suggests.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.ragged import as_number
from posegauge.model.file_names import Parts, path_parts, suggested_frame
from posegauge.model.ids import as_id

VIDEO_FIELDS = ("video", "video_id", "vid_id")
NUMBER_FIELDS = ("frame", "frame_id")
NO_NUMBER = -(2**63)
# Folders that hold a data set's photos, whatever these show.
_PHOTO_FOLDER = re.compile(
    r"(?i)(images?|imgs?|photos?|train|training|val|valid|validation|test)[-_]?(dev)?[0-9]{4}"
    r"|images?|imgs?|photos?|train|training|val|valid|validation|test"
)


class Basis(IntEnum):
    """How much is known of an image's video. From ``FOLDER`` up, it is a video's frame."""

    NONE = 0
    # A name such as clip_005.png, which a single photo may have too.
    NAME = 1
    # A numbered image in a video's folder, as in labeled-data/day1/img005.png.
    FOLDER = 2
    # The file states the video.
    VIDEO = 3
    # The file states the video and the frame number.
    STATED = 4


def frame_id(video: str, number: int) -> str:
    """Make an image id, and a file name, that sorts by video and then by frame number."""
    return f"{video}/{number:08d}"


def is_made_up(record: Mapping[str, Any]) -> bool:
    """Whether this is a video's frame with no file of its own, and only a name for messages."""
    video, number = record.get("video"), record.get("frame")
    stated = isinstance(video, str) and isinstance(number, int)
    return stated and record.get("file_name") == frame_id(record["video"], record["frame"])


@dataclass(frozen=True, eq=False, repr=False)
class Frames(Sequence[Mapping[str, Any]]):
    """The video and the frame number of each image, as columns.

    They also serve as the records of a video's frames, each made only when it is asked for: a
    record for each of a million frames would outweigh their poses.

    Attributes:
        videos: the videos' names. A bare number such as 005.png suggests the name "".
        stated: for each video, the fields that all its frames share, such as "video_file".
        video: each image's position in ``videos``, or -1.
        numbers: each image's number in its video, or ``NO_NUMBER``.
        label_order: each frame's position in a SLEAP file, video by video.
        times: each frame's time in seconds, where the source has them.
        bases: the ``Basis`` of each; None where all are stated.
    """

    videos: tuple[str, ...]
    stated: tuple[Mapping[str, Any], ...]
    video: Ints
    numbers: Ints
    label_order: Ints | None = None
    times: Floats | None = None
    bases: Ints | None = None

    @staticmethod
    def of_video(name: str, numbers: Ints, times: Floats | None = None, **stated: Any) -> Frames:
        return Frames((name,), (stated,), np.zeros(len(numbers), np.int64), numbers, times=times)

    @staticmethod
    def of_records(records: Sequence[Mapping[str, Any]]) -> Frames:
        """Place each image by its fields, or else by its file name."""
        paths = [path_parts(str(record.get("file_name") or "")) for record in records]
        folders = _folder_videos({path[:-1] for path in paths})
        places: dict[str, int] = {}
        stated, columns = [], []
        for record, path in zip(records, paths, strict=True):
            name, number, basis = _placed(record, path, folders)
            if name is not None and name not in places:
                places[name] = len(places)
                stated.append(
                    {k: record[k] for k in ("video_file", "video_dataset") if k in record}
                )
            columns.append((-1 if name is None else places[name], number, basis))
        video, numbers, bases = np.array(columns, np.int64).reshape(-1, 3).T
        times = np.array([as_number(record.get("time")) for record in records], np.float64)
        timed = len(times) and np.isfinite(times).all()
        return Frames(
            tuple(places), tuple(stated), video, numbers, None, times if timed else None, bases
        )

    @property
    def basis(self) -> Ints:
        return np.full(len(self), Basis.STATED, np.int64) if self.bases is None else self.bases

    @property
    def files(self) -> tuple[str | None, ...]:
        """Each video's file, where the source names it."""
        return tuple(fields.get("video_file") for fields in self.stated)

    def place(self, image: int, least: Basis = Basis.FOLDER) -> tuple[str, int] | None:
        """Give an image's video and frame number, if both are known on that basis or better."""
        number = self.numbers.item(image)
        if number == NO_NUMBER or (self.bases is not None and self.bases.item(image) < least):
            return None
        return self.videos[self.video.item(image)], number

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
        if self.times is not None:
            record["time"] = self.times.item(index)
        return record

    def take(self, chosen: Any) -> Frames:
        columns: dict[str, Any] = {
            name: column[chosen]
            for name, column in vars(self).items()
            if isinstance(column, np.ndarray)
        }
        return replace(self, **columns)

    def ids(self) -> list[str]:
        names = map(self.videos.__getitem__, self.video.tolist())
        return list(map(frame_id, names, self.numbers.tolist()))


def _folder_videos(folders: set[Parts]) -> dict[Parts, tuple[str, Basis]]:
    """Name each folder's video, and say whether numbered images in it are a video's frames."""
    uses = Counter(folder[-1] for folder in folders if folder)
    videos = {}
    for folder in filter(None, folders):
        among_others = len(folders) > 1 and not _PHOTO_FOLDER.fullmatch(folder[-1])
        is_video = among_others or folder[-2:-1] == ("labeled-data",)
        name = folder[-1] if uses[folder[-1]] == 1 else "/".join(folder)
        videos[folder] = name, Basis.FOLDER if is_video else Basis.NAME
    return videos


def _placed(
    record: Mapping[str, Any], path: Parts, folders: Mapping[Parts, tuple[str, Basis]]
) -> tuple[str | None, int, Basis]:
    video = next((record[key] for key in VIDEO_FIELDS if record.get(key) is not None), None)
    stated = (as_id(record.get(key)) for key in NUMBER_FIELDS)
    number = next((n for n in stated if isinstance(n, int) and abs(n) < 2**63), None)
    if video is not None and number is not None:
        return str(video), number, Basis.STATED
    prefix, named_number = suggested_frame(path) or (None, NO_NUMBER)
    number = named_number if number is None else number
    if video is not None:
        return str(video), number, Basis.VIDEO
    if len(path) > 1:
        name, basis = folders[path[:-1]]
        return name, number, Basis.NAME if number == NO_NUMBER else basis
    return (None, number, Basis.NONE) if number == NO_NUMBER else (prefix or "", number, Basis.NAME)
