"""Which images are independent of each other. Frames of one video are not."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from posegauge._utils.arrays import Flags, Ints, Value, run_starts
from posegauge._utils.text import counted
from posegauge.model.frames import NO_NUMBER, Basis, Frames

FEWEST_VIDEOS = 3
# Frames closer than the gap share a stretch, up to its longest or a share of the video.
_GAP, _LONGEST_STRETCH, _STRETCHES_PER_VIDEO = 10, 100, 20

Kind = Literal["image", "stretch", "video", "group"]


@dataclass(frozen=True, eq=False, repr=False)
class Units(Value):
    """The images in groups that are independent of each other.

    Attributes:
        of_images: each image's unit, from 0; -1 for an image that does not count.
        labelled: how many of the units hold a label.
        videos: how many videos the labelled images are from.
        noun: what a video is called, such as "trial"; for groups, the field that makes them.
        adjoining: how many stretches go on from the one before without a gap. Stretches are
            numbered in order of time.
    """

    of_images: Ints
    kind: Kind
    labelled: int
    videos: int = 0
    noun: str = "video"
    adjoining: int = 0

    @staticmethod
    def of_groups(
        groups: Ints,
        labelled: Flags | None = None,
        kind: Kind = "group",
        videos: int = 0,
        noun: str = "video",
    ) -> Units:
        """Make a unit of each number in ``groups``, where -1 is an image that does not count."""
        counts = groups >= 0
        numbers = np.append(np.cumsum(np.bincount(groups[counts]) > 0) - 1, -1)[groups]
        with_labels = numbers[counts if labelled is None else counts & labelled]
        return Units(numbers, kind, int(np.count_nonzero(np.bincount(with_labels))), videos, noun)

    @staticmethod
    def single(included: Flags, labelled: Flags | None = None) -> Units:
        """Make a unit of each included image."""
        return Units.of_groups(np.where(included, np.arange(len(included)), -1), labelled, "image")

    @staticmethod
    def of_frames(frames: Frames, included: Flags, labelled: Flags, noun: str = "video") -> Units:
        """Take videos if there are three, else stretches of their frames, else single images."""
        in_video = included & (frames.basis >= Basis.FOLDER)
        present = np.flatnonzero(np.bincount(frames.video[in_video & labelled]))
        groups = np.where(included, np.arange(len(included)), -1)
        if len(present) >= FEWEST_VIDEOS:
            groups = np.where(included, groups + len(frames.videos), -1)
            groups[in_video] = frames.video[in_video]
            return Units.of_groups(groups, labelled, "video", len(present), noun)
        adjoining = 0
        for video in present:
            numbered = (frames.video == video) & (frames.numbers != NO_NUMBER)
            if (chosen := numbered & in_video & labelled).any():
                length = int(frames.numbers[numbered].max()) - int(frames.numbers[numbered].min())
                starts, runs = _stretch_starts(np.sort(frames.numbers[chosen]), length + 1)
                adjoining += len(starts) - runs
                own = numbered & in_video
                stretches = np.searchsorted(starts, frames.numbers[own], "right")
                groups[own] = groups.max() + np.maximum(stretches, 1)
        kind: Kind = "stretch" if len(present) else "image"
        units = Units.of_groups(groups, labelled, kind, len(present), noun)
        return replace(units, adjoining=adjoining)

    @cached_property
    def count(self) -> int:
        return int(self.of_images.max(initial=-1)) + 1

    @cached_property
    def key(self) -> int:
        """A number that is the same for units that group the same images alike."""
        return hash(self.of_images.tobytes())

    def text(self) -> str:
        """Say what the labelled units are, as in "5 videos" or "20 stretches of 1 video"."""
        count, videos = self.labelled, counted(self.videos, self.noun)
        if self.kind == "group":
            return f"{counted(count, 'group')} of images by {self.noun}"
        if self.kind == "stretch":
            return f"{count:,} stretch{'' if count == 1 else 'es'} of {videos}"
        if self.kind == "video" and count > self.videos:
            return f"{videos} and {counted(count - self.videos, 'single image')}"
        return videos if self.kind == "video" else counted(count, "image")

    def claim(self) -> str:
        """Say in a sentence what an interval or a verdict rests on, and what it holds for."""
        if self.kind == "stretch":
            these = f"this {self.noun}" if self.videos == 1 else f"these {self.noun}s"
            return f"That rests on {self.text()}, and holds for {these} only."
        new = self.noun if self.kind == "video" else self.kind
        return f"That rests on {self.text()}, and holds for new {new}s like them."

    def to_dict(self) -> dict[str, object]:
        """Give its part of a result's settings."""
        kind = self.noun if self.kind == "video" else self.kind
        return {"unit_kind": kind, "units": self.count, "labelled_units": self.labelled}

    def folds(self, count: int, seed: int = 0) -> Ints:
        """Deal whole units into at most ``count`` folds of like size; -1 for an image in none."""
        sizes = np.bincount(self.of_images + 1, minlength=self.count + 1)[1:]
        shuffled = np.random.default_rng(seed).permutation(self.count)
        order = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
        # Back and forth, so that no fold always gets the largest of a round.
        rounds, places = np.divmod(np.arange(self.count), count)
        folds = np.full(self.count + 1, -1)
        folds[order] = np.where(rounds % 2, count - 1 - places, places)
        return folds[self.of_images]


def _stretch_starts(numbers: Ints, video_length: int) -> tuple[Ints, int]:
    """Give the first frame of each stretch, and the number of runs of close frames.

    The frame numbers must ascend.
    """
    longest = max(min(_LONGEST_STRETCH, video_length // _STRETCHES_PER_VIDEO), 1)
    runs = np.cumsum(np.append(0, np.diff(numbers) >= _GAP))
    pieces = (numbers - numbers[run_starts(runs)][runs]) // longest
    return numbers[run_starts(runs, pieces)], int(runs[-1]) + 1
