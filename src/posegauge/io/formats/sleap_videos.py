"""Which videos and images a SLEAP file's frames are from."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Ints
from posegauge.io.formats import hdf5
from posegauge.io.formats.pose_table import FramePictures, Picture, picture
from posegauge.io.source import Source
from posegauge.model.frames import Frames

_IMAGE = re.compile(r"(?i)\.(png|jpe?g|bmp)$")


class Video(NamedTuple):
    """A video as it was before its frames were packed into a project."""

    file: str
    # Its place in the file, if that is an HDF5 file.
    dataset: str = ""
    # Its frames' files, if it is a list of images.
    images: Sequence[str] = ()
    # Its place in the SLEAP file itself, if it was packed.
    embedded: str = ""


def videos_in(store: Any, source: Source) -> list[Video]:
    return [_video(json.loads(entry), store, source) for entry in hdf5.texts(store, "videos_json")]


def _video(entry: Mapping[str, Any], store: Any, source: Source) -> Video:
    backend = entry["backend"]
    embedded = backend["dataset"] if backend.get("filename") == "." else ""
    group = store.get(f"{embedded.removesuffix('/video')}/source_video") if embedded else None
    if group is not None:
        entry = json.loads(hdf5.text(group["json"][()] if "json" in group else group.attrs["json"]))
    while entry.get("source_video"):
        entry = entry["source_video"]
    backend = entry["backend"]
    files = backend.get("filenames") or backend.get("filename") or entry["filename"]
    if isinstance(files, list) or _IMAGE.search(files):
        images = [str(file) for file in files] if isinstance(files, list) else [files]
        return Video(images[0], images=images, embedded=embedded)
    return Video(source.name if files == "." else files, backend.get("dataset") or "", (), embedded)


def positions_of(ids: Ints, videos: Sequence[Video]) -> Ints:
    """Give each frame's position in the list of videos.

    Frames name their video by its position, or by its number in the package it was part of.
    """
    numbers = [re.match(r"video(\d+)/", video.embedded or video.dataset) for video in videos]
    by_number = {int(found[1]): position for position, found in enumerate(numbers) if found}
    used, which = np.unique(ids, return_inverse=True)
    by_position = used.tolist() == list(range(len(videos)))
    if not by_position and len(by_number) == len(videos) and by_number.keys() >= set(used.tolist()):
        return np.array([by_number[number] for number in used.tolist()], np.int64)[which]
    if not np.all((ids >= 0) & (ids < len(videos))):
        raise ValueError("a frame is from a video that it does not list")
    return ids


def names_of(videos: Sequence[Video]) -> tuple[str, ...]:
    """The shortest names that tell the videos apart: stems, else paths, else numbers."""
    paths = [PurePosixPath(video.file.replace("\\", "/")) for video in videos]
    # A list of images goes by its folder.
    paths = [p.parent if len(v.images) > 1 else p for p, v in zip(paths, videos, strict=True)]
    insides = [f":{video.dataset.strip('/')}" if video.dataset else "" for video in videos]
    spellings = (
        [path.stem for path in paths],
        [f"{path.parent.name}/{path.stem}" for path in paths],
        [str(path) for path in paths],
        [f"{path.stem} {index}" for index, path in enumerate(paths)],
    )
    named = (tuple(map(str.__add__, names, insides)) for names in spellings)
    return next(names for names in named if len(set(names)) == len(videos))


def pictures_of(
    videos: Sequence[Video], video: Ints, numbers: Ints, order: Ints | None, source: Source
) -> Sequence[Picture]:
    stated = tuple(_stated(entry, source) for entry in videos)
    frames = Frames(names_of(videos), stated, video, numbers, order)
    if not any(entry.images for entry in videos):
        return FramePictures(frames)
    return [_listed(frames[row], videos[index].images) for row, index in enumerate(video.tolist())]


def _stated(video: Video, source: Source) -> dict[str, str]:
    fields = {
        "video_file": "" if video.images else video.file,
        "video_dataset": video.dataset,
        "embedded_in": video.embedded and str(source.path.absolute()),
        "embedded_dataset": video.embedded,
    }
    return {name: value for name, value in fields.items() if value}


def _listed(record: dict[str, Any], images: Sequence[str]) -> Picture:
    """An image of a list goes by its file's name: its place in the list is no frame number."""
    if record["frame"] >= len(images):
        return record["file_name"], record
    del record["file_name"]
    video, position = record.pop("video"), record.pop("frame")
    return picture(images[position], video_id=video, frame_id=position, **record)
