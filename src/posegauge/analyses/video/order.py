"""Which video each image is from, and its place in it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import Ints, Value
from posegauge._utils.text import quoted
from posegauge.model.frames import NO_NUMBER, Basis, Frames
from posegauge.model.ids import Id, as_id, id_order
from posegauge.model.images import Images
from posegauge.model.problems import Problem, refusal

UNNAMED = "video"
_LARGEST_NUMBER = 2**62


@dataclass(frozen=True, eq=False, repr=False)
class FrameOrder(Value):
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


def ordered_frames(
    images: Images, frames_known: Frames, chosen: Ints, source: str
) -> tuple[FrameOrder, list[Problem]]:
    """Put the chosen images in order. One without a frame number takes its id for it."""
    stated = frames_known.take(chosen)
    codes: dict[str, int] = {}
    renamed = [codes.setdefault(name or UNNAMED, len(codes)) for name in (*stated.videos, "")]
    videos, numbers = np.array(renamed)[stated.video], stated.numbers.copy()
    for place in np.flatnonzero(numbers == NO_NUMBER).tolist():
        numbers[place] = _id_as_number(images.id(chosen[place]), source)
    unstated = np.flatnonzero(stated.basis < Basis.STATED)
    in_use = np.bincount(videos, minlength=len(codes)) > 0
    names = sorted((n for n in codes if in_use[codes[n]]), key=_name_order)
    ranks = np.zeros(len(codes), np.int64)
    ranks[[codes[name] for name in names]] = np.arange(len(names))
    order = np.lexsort((numbers, videos := ranks[videos]))
    files = dict(zip(stated.videos, stated.files, strict=True))
    frames = FrameOrder(
        tuple(names), tuple(map(files.get, names)), chosen[order], videos[order], numbers[order]
    )
    repeats = np.flatnonzero((np.diff(frames.videos) == 0) & (np.diff(frames.numbers) == 0))
    if len(repeats):
        raise refusal(
            "frame-repeated",
            f"{source}: two images are both {frames.describe(repeats[0])}. Give each image a "
            "video_id, and a frame_id that no other image of that video has.",
        )
    if not len(unstated):
        return frames, []
    image = chosen[unstated[0]]
    message = (
        f"{source}: {len(unstated):,} of {len(chosen):,} images do not state their video and "
        f"frame, so the image {quoted(images.file_name(image) or images.id(image))} is taken to "
        f"be {frames.describe(frames.places(len(images))[image])}, and the others likewise. If "
        "that is wrong, give each image a video_id and a frame_id."
    )
    return frames, [Problem("frames-assumed", message, count=len(unstated))]


def _name_order(name: str) -> tuple[bool, Id]:
    """Videos that are numbered go by their numbers."""
    number = as_id(name)
    return id_order(number if isinstance(number, int) else name)


def _id_as_number(image: Id, source: str) -> int:
    if not isinstance(image, int) or abs(image) >= _LARGEST_NUMBER:
        raise refusal(
            "frame-unknown",
            f"{source}: nothing says where in a video the image {quoted(image)} is "
            "from. Give each image a video_id and a frame_id.",
        )
    return image
