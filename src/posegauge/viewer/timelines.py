"""The timelines of ``track`` and ``screen``, and the frames behind them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec
import numpy as np
from PIL import Image

from posegauge._utils.arrays import Ints, Row, plain
from posegauge._utils.text import printable
from posegauge.analyses.video.timeline import Timeline
from posegauge.io.photos.photos import Photos
from posegauge.io.photos.search import NoPhotoError
from posegauge.viewer.address import IN_THESE_FILES, AddressError
from posegauge.viewer.pictures import reference

_STRETCHES, _NEIGHBOURS, _MOST_LISTED = 500, 2, 100


class Series(NamedTuple):
    """One of a timeline's ``values``. ``kind`` is the kind of error whose colour it has."""

    name: str
    title: str
    kind: str
    threshold: float | None = None


class Stretch(msgspec.Struct, frozen=True):
    """The query of the tab's address: a video, by its place in the list, and frames of it."""

    video: int = 0
    start: int | None = None
    stop: int | None = None
    frame: int = 0


class VideoTimelines(Protocol):
    """What tells the two kinds of timeline apart. ``videos`` has the worst first."""

    videos: list[Timeline]
    series: tuple[Series, ...]
    notes: list[str]
    # The headings of the videos' figures and of the notable frames.
    measure: str
    listing: str

    def figure(self, video: str) -> str: ...

    def summary(self, video: str) -> str: ...

    def notable(self, timeline: Timeline) -> Ints:
        """The frames worth a look, in the order in which to list them."""

    def text(self, timeline: Timeline, frame: int) -> str: ...

    def poses(self, video: str, frame: int) -> list[Row]:
        """Those of ``poses_at``, each with its ``skeleton`` and its ``suspect`` keypoints."""

    def photos(self, video: str) -> Photos: ...


def video_overview(source: VideoTimelines, wanted: Stretch) -> Row:
    video, start, stop = wanted.video, wanted.start, wanted.stop
    timeline = _timeline(source, video)
    first, last = timeline.frames[[0, -1]].tolist()
    start = first if start is None else min(max(start, first), last)
    stop = last if stop is None else min(max(stop, start), last)
    notable = source.notable(timeline)
    notable = notable[(notable >= start) & (notable <= stop)]
    return {
        "videos": [
            {"name": printable(each.video), "figure": source.figure(each.video)}
            for each in source.videos
        ],
        "video": video,
        "first": first,
        "last": last,
        "start": start,
        "stop": stop,
        "summary": source.summary(timeline.video),
        "notes": [printable(note) for note in source.notes],
        "series": [_bars(timeline, series, start, stop) for series in source.series],
        "measure": source.measure,
        "listing": source.listing,
        "total": len(notable),
        "notable": [
            {"frame": frame, "text": printable(source.text(timeline, frame))}
            for frame in notable[:_MOST_LISTED].tolist()
        ],
    }


def frames_around(source: VideoTimelines, wanted: Stretch, address: str) -> Row:
    """Give the listed frame nearest to the wanted one, its neighbours and notable ones."""
    video, frame = wanted.video, wanted.frame
    timeline = _timeline(source, video)
    frames, notable = timeline.frames, np.sort(source.notable(timeline))
    place = int(np.abs(frames - min(max(frame, frames[0]), frames[-1])).argmin())
    frame, photos = int(frames[place]), source.photos(timeline.video)
    return {
        "frame": frame,
        "earlier": next(iter(notable[notable < frame][-1:].tolist()), None),
        "later": next(iter(notable[notable > frame][:1].tolist()), None),
        "frames": [
            {
                "frame": number,
                "image": reference(
                    f"{address}/{video}/{number}", partial(_locate, photos, timeline, number)
                ),
                "text": printable(source.text(timeline, number)),
                "poses": list(map(_drawn, source.poses(timeline.video, number))),
            }
            for number in frames[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS + 1].tolist()
        ],
    }


def frame_picture(source: VideoTimelines, video: int, frame: int) -> Image.Image:
    timeline = _timeline(source, video)
    return source.photos(timeline.video).picture(_image(timeline, frame))


def _timeline(source: VideoTimelines, video: int) -> Timeline:
    if not 0 <= video < len(source.videos):
        raise AddressError("video", video, IN_THESE_FILES)
    return source.videos[video]


def _image(timeline: Timeline, frame: int) -> int:
    if (place := timeline.place(frame)) is None:
        raise NoPhotoError("The files do not list this frame.")
    if timeline.images[place] < 0:
        raise NoPhotoError("The file has no prediction for this frame, and does not list it.")
    return int(timeline.images[place])


def _locate(photos: Photos, timeline: Timeline, frame: int) -> Path:
    return photos.locate(_image(timeline, frame))


def _bars(timeline: Timeline, series: Series, start: int, stop: int) -> Row:
    within = (timeline.frames >= start) & (timeline.frames <= stop)
    values = {series.name: timeline.values[series.name][within]}
    part = replace(timeline, frames=timeline.frames[within], values=values)
    frames, peaks = part.peaks(series.name, _STRETCHES) if within.any() else ([], [])
    return {**series._asdict(), "frames": plain(frames), "values": plain(peaks)}


def _drawn(pose: Row) -> Row:
    return {
        "role": "label" if pose["side"] == "truth" else "prediction",
        "track": None if pose["track"] is None else printable(pose["track"]),
        "points": [point[:2] for point in pose["keypoints"]],
        "keypoints": list(map(printable, pose["skeleton"].keypoints)),
        "limbs": pose["skeleton"].limbs,
        "outcome": pose.get("outcome"),
        "suspect": pose["suspect"],
    }
