"""Which video each image is from, and its place in it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import Ints, Value
from posegauge._utils.text import quoted
from posegauge.dataset.joining.names import frame_of
from posegauge.model.ids import as_id, id_order
from posegauge.model.images import Images
from posegauge.model.problems import Problem, refusal

UNNAMED = "video"
_LARGEST_NUMBER = 2**62


@dataclass(frozen=True, eq=False, repr=False)
class Frames(Value):
    """Images in order of video and then frame number; ``videos`` are places in ``names``."""

    names: tuple[str, ...]
    files: tuple[str | None, ...]
    images: Ints
    videos: Ints
    numbers: Ints

    def __len__(self) -> int:
        return len(self.images)

    def of_video(self, video: int) -> slice:
        return slice(*np.searchsorted(self.videos, [video, video + 1]).tolist())

    def places(self, image_count: int) -> Ints:
        """For each image its place among these frames, or -1."""
        places = np.full(image_count, -1, np.int64)
        places[self.images] = np.arange(len(self))
        return places

    def describe(self, place: int) -> str:
        return f"frame {self.numbers[place]} of {quoted(self.names[self.videos[place]])}"


def frames_of(images: Images, chosen: Ints, source: str) -> tuple[Frames, list[Problem]]:
    """The chosen images as frames: by their own fields, or else by their names."""
    stated = [images.frame(image) for image in chosen.tolist()]
    unstated = [place for place, frame in enumerate(stated) if frame is None]
    found = [
        frame or _inferred(images, image, source)
        for image, frame in zip(chosen.tolist(), stated, strict=True)
    ]
    examples = {video: image for (video, _), image in zip(found, chosen.tolist(), strict=True)}
    names = sorted(examples, key=lambda name: id_order(as_id(name) or name))
    index = {name: place for place, name in enumerate(names)}
    if any(abs(number) > _LARGEST_NUMBER for _, number in found):
        raise refusal("frame-unknown", f"{source}: a frame number is too large. Count from 0.")
    frames = in_order(
        tuple(names),
        tuple(images.records[examples[name]].get("video_file") for name in names),
        chosen,
        np.array([index[video] for video, _ in found], np.int64),
        np.array([number for _, number in found], np.int64),
        source,
    )
    if not unstated:
        return frames, []
    image, (video, number) = chosen[unstated[0]], found[unstated[0]]
    message = (
        f"{source}: {len(unstated):,} of {len(found):,} images do not state their video and frame, "
        f"so {quoted(images.file_name(image) or images.id(image))} is taken to be frame {number} "
        f"of {quoted(video)}, and the others likewise. If that is wrong, give each image a "
        "video_id and a frame_id."
    )
    return frames, [Problem("frames-assumed", message, count=len(unstated))]


def in_order(
    names: tuple[str, ...],
    files: tuple[str | None, ...],
    images: Ints,
    videos: Ints,
    numbers: Ints,
    source: str,
) -> Frames:
    order = np.lexsort((numbers, videos))
    frames = Frames(names, files, images[order], videos[order], numbers[order])
    repeats = np.flatnonzero((np.diff(frames.videos) == 0) & (np.diff(frames.numbers) == 0))
    if len(repeats):
        raise refusal(
            "frame-repeated",
            f"{source}: two images are both {frames.describe(repeats[0])}. Give each image a "
            "video_id, and a frame_id that no other image of that video has.",
        )
    return frames


def _inferred(images: Images, image: int, source: str) -> tuple[str, int]:
    record = images.records[image]
    named_video, named_number = frame_of(images, image) or (None, None)
    videos = (record.get("video_id"), record.get("vid_id"), named_video or UNNAMED)
    numbers = (as_id(record.get("frame_id")), named_number, images.id(image))
    number = next((number for number in numbers if isinstance(number, int)), None)
    if number is None:
        raise refusal(
            "frame-unknown",
            f"{source}: nothing says where in a video the image {quoted(images.id(image))} is "
            "from. Give each image a video_id and a frame_id.",
        )
    return str(next(video for video in videos if video is not None)), number
