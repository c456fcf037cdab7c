"""Where other tools' readers end: arrays that can serve as ground truth or as predictions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from posegauge.core.arrays import Floats, Ints
from posegauge.core.ids import Id, as_ids
from posegauge.core.images import Images
from posegauge.core.inputs import Category, GroundTruth, Predictions
from posegauge.core.skeleton import Skeleton

Picture = tuple[Id, dict[str, Any]]


def picture(file_name: str, **fields: Any) -> Picture:
    """An image whose id follows from its name, so that files converted apart still agree."""
    file_name = file_name.replace("\\", "/")
    path = PurePosixPath(file_name)
    plain = path.stem if path.suffix[1:2].isalpha() else path.name
    own = file_name if "/" in file_name else plain
    number = own.isascii() and own.isdigit()
    return int(own) if number else own, {"file_name": file_name, **fields}


def frame(video: str, number: int, **fields: Any) -> Picture:
    """A video frame; the ids sort by video, then by frame number."""
    own = f"{video}/{number:08d}"
    return own, {"file_name": own, "video": video, "frame": number, **fields}


@dataclass(frozen=True)
class Sheet:
    """A row per instance. ``points`` is (N, K, 3), with NaN for x and y where there is none.

    The third value is a confidence if ``predicted``, else a visibility flag.
    """

    source: str
    pictures: Sequence[Picture]
    picture_of_row: Ints | Sequence[int]
    points: Floats
    skeleton: Skeleton
    predicted: bool
    scores: Floats | None = None
    boxes: Floats | None = None
    # Only where the format has classes: the category id of each row, and the categories.
    category_ids: Ints | None = None
    categories: tuple[Category, ...] = ()
    normalized: bool = False

    def ground_truth(self) -> GroundTruth:
        found = self._found()
        flags = np.where(self.predicted, 2.0, self.points[:, :, 2]) if self.points.size else 0.0
        points = np.dstack([self.points[:, :, :2], np.where(found, flags, 0.0)])
        truth = GroundTruth.from_arrays(
            self._image_ids(), points, boxes=self.boxes, category_ids=self.category_ids
        )
        return replace(
            truth,
            **self._shared(),
            recast=self.predicted,
            area_rule="keypoints" if self.boxes is None else "box",
        )

    def predictions(self) -> Predictions:
        points = self.points.copy()
        if not self.predicted:
            points[:, :, 2] = self._found()
        predictions = Predictions.from_arrays(
            self._image_ids(), points, self.scores, boxes=self.boxes, category_ids=self.category_ids
        )
        return replace(
            predictions,
            **self._shared(),
            recast=not self.predicted,
            marks_missing=True,
            scoreless=self.scores is None,
            normalized=self.normalized,
        )

    def _found(self) -> Any:
        return ~np.isnan(self.points[:, :, :2]).any(axis=2)

    def _image_ids(self) -> Any:
        ids = as_ids([own for own, _ in self.pictures])
        return ids[np.asarray(self.picture_of_row, np.int64)]

    def _shared(self) -> Mapping[str, Any]:
        ids = as_ids([own for own, _ in self.pictures]).tolist()
        return {
            "source": self.source,
            "images": Images.of(dict(zip(ids, (r for _, r in self.pictures), strict=True))),
            "categories": self.categories or (Category(1, "instance", self.skeleton),),
        }
