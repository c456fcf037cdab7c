"""What a reader is asked for."""

from __future__ import annotations

from typing import NamedTuple

from posegauge.model.inputs import GroundTruth


class Request(NamedTuple):
    """What a file is read for. A reader gives the other side if the file holds only that."""

    predictions: bool = False
    threads: int = 1
    # What the predictions are for, if that is known yet.
    truth: GroundTruth | None = None
    # The split of a file that has several, as a YOLO data.yaml does.
    split: str | None = None
    # The option that gives the unit of 3D points.
    units: tuple[str, ...] = ()

    def keypoints(self) -> tuple[str, ...]:
        """Give the ground truth's keypoints; none if it is unknown, or has several counts."""
        categories = self.truth.categories if self.truth is not None else ()
        named = [c.skeleton.keypoints for c in categories if c.skeleton.keypoints]
        return named[0] if len(set(map(len, named))) == 1 else ()
