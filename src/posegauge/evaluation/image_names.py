"""Finding the ground truth's images from file names, or from videos and frame numbers."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from posegauge.core.ids import as_id
from posegauge.core.images import Images
from posegauge.core.names import fold

UNKNOWN, AMBIGUOUS = -1, -2
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,4}$")
_ROBOFLOW = re.compile(r"_(jpe?g|png|bmp|webp)\.rf\.[0-9A-Za-z]+")
_LAST_NUMBER = re.compile(r"([0-9]{1,18})[^0-9]*$")

Parts = tuple[str, ...]


def _parts(name: str) -> Parts:
    parts = re.split(r"[/\\]+", unicodedata.normalize("NFC", name.strip()))
    return tuple(part for part in parts if part not in ("", ".")) or ("",)


def _stem(last: str) -> str:
    stem = _ROBOFLOW.sub("", _EXTENSION.sub("", last)).casefold()
    return stem.lstrip("0") if stem.isdigit() else stem


def _endings(parts: Parts, *, stems: bool) -> list[Parts]:
    """Ever shorter endings of a path."""
    last = _stem(parts[-1]) if stems else parts[-1]
    return [(*parts[start:-1], last) for start in range(len(parts))]


def by_name(names: Sequence[str | None], images: Images) -> list[int]:
    """The image whose path shares the longest ending with each name, or else whose stem does."""
    paths = [_parts(images.file_name(i) or str(images.id(i))) for i in range(len(images))]
    indexes: dict[bool, dict[Parts, int]] = {False: {}, True: {}}
    for stems, index in indexes.items():
        for image, path in enumerate(paths):
            for ending in _endings(path, stems=stems):
                index[ending] = AMBIGUOUS if ending in index else image
    whole = {path: image for image, path in enumerate(paths)}
    unique = len(whole) == len(paths)
    wanted = [None if name is None else _parts(name) for name in names]
    folders = {path[-2:-1] for path in paths}
    wanted_folders = {path[-2:-1] for path in wanted if path}

    def elsewhere(one: Parts, other: Parts) -> bool:
        """Frames of different videos have the same names, in folders side by side."""
        if min(len(one), len(other)) < 2 or one[-2].casefold() == other[-2].casefold():
            return False
        siblings = len(one) > 2 and one[-3:-2] == other[-3:-2]
        return siblings or one[-2:-1] in folders or other[-2:-1] in wanted_folders

    def find(path: Parts) -> int:
        if unique and path in whole:
            return whole[path]
        for stems, index in indexes.items():
            image = next((index[e] for e in _endings(path, stems=stems) if e in index), UNKNOWN)
            if image == AMBIGUOUS or (image >= 0 and not elsewhere(path, paths[image])):
                return image
        return UNKNOWN

    return [UNKNOWN if path is None else find(path) for path in wanted]


def by_frame(records: Sequence[Mapping[str, Any]], images: Images) -> tuple[list[int], str | None]:
    """The image for each video frame, and the video that was assumed if the names differed."""
    frames: dict[str, dict[int, int]] = {}
    for image in range(len(images)):
        if (found := _frame_of(images, image)) is not None:
            numbers = frames.setdefault(found[0], {})
            numbers[found[1]] = AMBIGUOUS if found[1] in numbers else image
    folded = {fold(video): video for video in frames}
    videos = {record["video"] for record in records}
    partners = {v: v if v in frames else folded.get(fold(v)) for v in videos}
    assumed = None
    if len(videos) == len(frames) == 1 and None in partners.values():
        assumed = next(iter(frames))
        partners = dict.fromkeys(videos, assumed)
    return [
        UNKNOWN
        if (video := partners[r["video"]]) is None
        else frames[video].get(r["frame"], UNKNOWN)
        for r in records
    ], assumed


def _frame_of(images: Images, image: int) -> tuple[str, int] | None:
    """From the image's own fields, or from a name like ``video/img005.png`` or ``video_005``."""
    record = images.records[image]
    if "video" in record and isinstance(number := as_id(record.get("frame")), int):
        return str(record["video"]), number
    path = _parts(images.file_name(image) or "")
    stem = _EXTENSION.sub("", path[-1])
    if not (found := _LAST_NUMBER.search(stem)):
        return None
    return path[-2] if len(path) > 1 else stem[: found.start()].rstrip("_- "), int(found[1])
