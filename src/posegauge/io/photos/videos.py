"""Exact frames of a video file, counted from 0 in the order in which they are shown."""

from __future__ import annotations

import threading
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image

from posegauge.io.photos.search import NoPhotoError
from posegauge.model.problems import MissingExtraError, require

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

SUFFIXES = (
    ".mp4",
    ".avi",
    ".mov",
    ".mkv",
    ".m4v",
    ".webm",
    ".mpg",
    ".mpeg",
    ".wmv",
    ".mts",
    ".mj2",
)
# Playlists are left out, as they make FFmpeg open other files and addresses.
_CONTAINERS = {"format_whitelist": "mov,avi,matroska,mpeg,mpegts,asf"}


class _Index(NamedTuple):
    length: int
    # When each frame and each key frame is shown; empty if the file does not say reliably.
    times: list[int]
    key_times: list[int]


class VideoFile:
    """Frames are found by their own times: a frame rate goes wrong where frames were dropped."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._index: _Index | None = None

    def frame(self, number: int) -> Image.Image:
        with self._lock:
            index = self._index = self._index or self._read_index()
        found = None
        if 0 <= number < index.length:
            found = self._by_seeking(index, number) or self._by_counting(number)
        if found is None:
            raise NoPhotoError(
                f"The video {self._path} has no frame {number}: it holds {index.length:,} frames."
            )
        return found

    def _read_index(self) -> _Index:
        with self._opened() as container:
            stream = container.streams.video[0]
            packets = [
                (packet.pts, packet.is_keyframe, packet.is_discard)
                for packet in container.demux(stream)
                if packet.size
            ]
            # AVI stores the order of decoding alone.
            reordered = container.format.name == "avi" and stream.codec_context.has_b_frames
        shown = [time for time, _, discarded in packets if not discarded]
        times = sorted({time for time in shown if time is not None})
        if reordered or len(times) < len(shown):
            return _Index(len(shown), [], [])
        return _Index(
            len(shown), times, sorted(t for t, key, _ in packets if key and t is not None)
        )

    def _by_seeking(self, index: _Index, number: int) -> Image.Image | None:
        if not index.times or not (keys := bisect_right(index.key_times, index.times[number])):
            return None
        with self._opened() as container:
            stream, time = container.streams.video[0], index.times[number]
            container.seek(index.key_times[keys - 1], stream=stream)
            frames = container.decode(stream)
            frame = next((f for f in frames if f.pts is None or f.pts >= time), None)
            return _upright(frame) if frame is not None and frame.pts == time else None

    def _by_counting(self, number: int) -> Image.Image | None:
        with self._opened() as container:
            frame = next(islice(container.decode(video=0), number, None), None)
            return None if frame is None else _upright(frame)

    @contextmanager
    def _opened(self) -> Iterator[InputContainer]:
        """Each reader has its own, so that threads share nothing."""
        try:
            require("report", "av")
        except MissingExtraError as error:
            raise NoPhotoError(f"The video {self._path} is not shown. {error}") from None
        import av

        try:
            with av.open(str(self._path), container_options=_CONTAINERS) as container:
                yield container
        except (av.FFmpegError, OSError, IndexError):
            raise NoPhotoError(f"The video {self._path} could not be read.") from None


def _upright(frame: VideoFrame) -> Image.Image:
    """Turned as players and the labelling tools show it."""
    return Image.fromarray(frame.to_ndarray(format="rgb24")).rotate(frame.rotation, expand=True)
