"""Exact frames of a video file, counted from 0 in the order in which they are shown."""

from __future__ import annotations

import threading
from bisect import bisect_right
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from posegauge.io.photos.search import NoPhotoError
from posegauge.model.problems import MissingExtraError, require

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer
    from PIL import Image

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
# So many frames are decoded to see whether the packets' times are theirs.
_FRAMES_CHECKED = 30


class _Index(NamedTuple):
    length: int
    # When each frame and each key frame is shown; empty if the file does not say reliably.
    times: list[int]
    key_times: list[int]
    evenly_timed: bool


class VideoFile:
    """Frames are found by their own times: a frame rate goes wrong where frames were dropped."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        self._known_index: _Index | None = None

    def frame(self, number: int) -> Image.Image:
        return next(self.frames([number]))

    def frames(self, numbers: Sequence[int]) -> Iterator[Image.Image]:
        """Give the frames with these ascending numbers."""
        index = self._index()
        with closing(self._decoded()) as from_the_start:
            counted = enumerate(from_the_start)
            for number in numbers:
                found = None
                if 0 <= number < index.length:
                    found = self._by_seeking(index, number) or next(
                        (_upright(frame) for place, frame in counted if place == number), None
                    )
                if found is None:
                    raise NoPhotoError(
                        f"The video {self.path} has no frame {number}: it holds "
                        f"{index.length:,} frames."
                    )
                yield found

    def is_evenly_timed(self) -> bool:
        """Say whether a program that seeks by the frame rate, as OpenCV does, finds each frame."""
        return self._index().evenly_timed

    def _index(self) -> _Index:
        with self._lock:
            self._known_index = self._known_index or self._read_index()
            return self._known_index

    def _read_index(self) -> _Index:
        with self._opened() as container:
            stream = container.streams.video[0]
            packets = [
                (packet.pts, packet.dts, packet.is_keyframe, packet.is_discard)
                for packet in container.demux(stream)
                if packet.size
            ]
            may_reorder = stream.codec_context.has_b_frames
        stated = [pts for pts, _, _, discarded in packets if not discarded]
        times = sorted({time for time in stated if time is not None})
        # AVI, and a raw stream that was wrapped, time their packets in the order of decoding.
        timed_as_decoded = may_reorder and stated == times
        if len(times) < len(stated):
            decoding = [dts for _, dts, _, _ in packets if dts is not None]
            return _Index(len(stated), [], [], len(decoding) == len(stated) and _even(decoding))
        # A packet is not always a frame: a video that was cut begins with some that show nothing.
        with closing(self._decoded()) as frames:
            first = [frame.pts for frame in islice(frames, _FRAMES_CHECKED)]
        hidden = times.index(first[0]) if first and first[0] in times else 0
        times, even = times[hidden:], not hidden and _even(times)
        if timed_as_decoded or first != times[: len(first)]:
            return _Index(len(stated), [], [], even)
        key_times = sorted(pts for pts, _, is_key, _ in packets if is_key and pts is not None)
        return _Index(len(times), times, key_times, even)

    def _by_seeking(self, index: _Index, number: int) -> Image.Image | None:
        if not index.times or not (keys := bisect_right(index.key_times, index.times[number])):
            return None
        with self._opened() as container:
            stream, time = container.streams.video[0], index.times[number]
            container.seek(index.key_times[keys - 1], stream=stream)
            frames = container.decode(stream)
            frame = next((f for f in frames if f.pts is None or f.pts >= time), None)
            return _upright(frame) if frame is not None and frame.pts == time else None

    def _decoded(self) -> Generator[VideoFrame, None, None]:
        with self._opened() as container:
            yield from container.decode(video=0)

    @contextmanager
    def _opened(self) -> Iterator[InputContainer]:
        """Open the file anew for each reader, so that threads share nothing."""
        try:
            require("report", "av")
        except MissingExtraError as error:
            raise NoPhotoError(f"The video {self.path} is not shown. {error}") from None
        import av

        try:
            with av.open(str(self.path), container_options=_CONTAINERS) as container:
                yield container
        except (av.FFmpegError, OSError, IndexError):
            raise NoPhotoError(f"The video {self.path} could not be read.") from None


def _even(times: Sequence[int]) -> bool:
    """Say whether every time is within a quarter of a frame of a steady rate."""
    if len(times) < 3:
        return True
    steady, step = np.linspace(times[0], times[-1], len(times), retstep=True)
    return bool(np.abs(np.array(times) - steady).max() < step / 4)


def _upright(frame: VideoFrame) -> Image.Image:
    """Turn the frame as players and the labelling tools show it."""
    from PIL import Image

    return Image.fromarray(frame.to_ndarray(format="rgb24")).rotate(frame.rotation, expand=True)
