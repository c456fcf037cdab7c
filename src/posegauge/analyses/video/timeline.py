"""Values for each frame of one video."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Floats, Ints, Value


@dataclass(frozen=True, eq=False, repr=False)
class Timeline(Value):
    """``frames`` are ascending frame numbers, and each of ``values`` has an entry for each.

    ``images`` are the frames' places among the images of the ground truth, or of the screened
    predictions; -1 for an empty frame that their file skips.
    """

    video: str
    video_file: str | None
    frames: Ints
    values: Mapping[str, NDArray[Any]]
    images: Ints

    def place(self, frame: int) -> int | None:
        place = int(np.searchsorted(self.frames, frame))
        return place if place < len(self.frames) and self.frames[place] == frame else None

    def peaks(self, name: str, bins: int) -> tuple[Ints, Floats]:
        """The frame with the highest value, and that value, in each of equal stretches of time."""
        values = self.values[name].astype(np.float64)
        starts = self._starts(bins)
        stretches = np.split(np.nan_to_num(values, nan=-np.inf), starts[1:])
        highest = starts + np.array([stretch.argmax() for stretch in stretches], np.int64)
        return self.frames[highest], values[highest]

    def means(self, name: str, bins: int) -> Floats:
        """The mean value in each of the stretches that ``peaks`` gives."""
        starts = self._starts(bins)
        sums = np.add.reduceat(self.values[name].astype(np.float64), starts)
        return np.asarray(sums / np.diff(starts, append=len(self.frames)))

    def _starts(self, bins: int) -> Ints:
        """Where each stretch begins, without those that hold no frame."""
        edges = np.linspace(self.frames[0], self.frames[-1] + 1, bins + 1)[:-1]
        starts = np.unique(np.searchsorted(self.frames, edges))
        return np.asarray(starts[starts < len(self.frames)])
