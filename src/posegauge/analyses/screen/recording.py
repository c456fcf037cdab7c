"""One video's predictions, as arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Floats, Ints, Value
from posegauge.analyses.video.identities import UNTRACKED
from posegauge.model.inputs import Predictions
from posegauge.model.poses import are_found
from posegauge.model.skeleton import Skeleton

# Points as x + iy, so that turning one is a multiplication.
FramePoints = NDArray[np.complex64]
Amounts = NDArray[np.float32]
# A file with longer steps than this holds single pictures, and no movement to follow.
LONGEST_STRIDE = 10
NOT_LISTED = -1
_NOWHERE = complex(np.nan, np.nan)


@dataclass(frozen=True, eq=False, repr=False)
class CategoryPoses(Value):
    """One category's instances in order of frame. Their points stay at ``pool[slots]``.

    ``frames`` are places among the video's frames, and ``tracks`` among the ``track_names``.
    """

    skeleton: Skeleton
    frames: Ints
    tracks: Ints
    track_names: tuple[str, ...]
    slots: Ints
    pool: Floats

    def __len__(self) -> int:
        return len(self.frames)

    def points(self, chosen: Ints | slice) -> FramePoints:
        """(N, K); NaN for a point that was not found."""
        stated = self.pool[self.slots[chosen]]
        xy = np.ascontiguousarray(stated[..., :2], np.float32)
        points: FramePoints = xy.view(np.complex64)[..., 0]
        # Every spelling of "not found" has an x that is NaN or equal to y, or a y that is NaN.
        unclear = np.nonzero(~(np.abs(points.real - points.imag) > 0))
        points[unclear] = np.where(are_found(stated[unclear]), points[unclear], _NOWHERE)
        return points

    def confidences(self, chosen: Ints | slice) -> Amounts:
        return self.pool[:, :, 2][self.slots[chosen]].astype(np.float32)

    def stated(self, chosen: slice) -> Floats:
        """(N, K, 3) at full precision, with NaN for the x and y of a point that was not found."""
        stated = self.pool[self.slots[chosen]]
        stated[~are_found(stated), :2] = np.nan
        return stated

    def track_names_of(self, chosen: slice) -> list[str | None]:
        return [None if t == UNTRACKED else self.track_names[t] for t in self.tracks[chosen]]

    def in_frame(self, place: int) -> slice:
        return slice(*np.searchsorted(self.frames, [place, place + 1]).tolist())


@dataclass(frozen=True, eq=False, repr=False)
class Recording(Value):
    """``numbers`` are those of the frames that the model saw, with or without an instance."""

    name: str
    video_file: str | None
    numbers: Ints
    # The frames' places among the images of the predictions, or ``NOT_LISTED``.
    images: Ints
    categories: tuple[CategoryPoses, ...]
    predictions: Predictions

    @property
    def stride(self) -> int:
        """The usual step from one listed frame to the next."""
        return int(np.median(np.diff(self.numbers))) if len(self.numbers) > 1 else 1

    def individuals_by_frame(self) -> Ints:
        counts = np.zeros(len(self.numbers), np.int64)
        for instances in self.categories:
            counts += np.bincount(instances.frames, minlength=len(counts))
        return counts
