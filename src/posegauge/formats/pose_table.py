"""Where other tools' readers end: arrays that can serve as ground truth or as predictions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.model.ids import Id, Ids, as_ids
from posegauge.model.images import Images, without_extension
from posegauge.model.inputs import Category, GroundTruth, Predictions
from posegauge.model.problems import Problem
from posegauge.model.skeleton import Skeleton

Picture = tuple[Id, dict[str, Any]]


def picture(file_name: str, **fields: Any) -> Picture:
    """An image whose id follows from its name, so that files converted apart still agree."""
    file_name = file_name.replace("\\", "/")
    image_id = file_name if "/" in file_name else without_extension(file_name)
    number = image_id.isascii() and image_id.isdigit()
    return int(image_id) if number else image_id, {"file_name": file_name, **fields}


def frame(video: str, number: int, **fields: Any) -> Picture:
    """A video frame; the ids sort by video, then by frame number."""
    image_id = f"{video}/{number:08d}"
    return image_id, {"file_name": image_id, "video": video, "frame": number, **fields}


@dataclass(frozen=True)
class PoseTable:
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
    tracks: Ids | None = None
    picture_folders: tuple[Path, ...] = ()
    warnings: tuple[Problem, ...] = ()
    landmarks: PoseTable | None = None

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
            landmarks=self.landmarks and self.landmarks.ground_truth(),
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
            landmarks=self.landmarks and self.landmarks.predictions(),
            recast=not self.predicted,
            marks_missing=True,
            scoreless=self.scores is None,
            normalized=self.normalized,
        )

    def _found(self) -> Any:
        return ~np.isnan(self.points[:, :, :2]).any(axis=2)

    def picture_ids(self) -> Ids:
        """Files that would share an id, like a.jpg and a.png, go by their whole names."""
        named = [(image_id, record["file_name"]) for image_id, record in self.pictures]
        files = Counter(image_id for image_id, _ in set(named))
        return as_ids([image_id if files[image_id] == 1 else name for image_id, name in named])

    def _image_ids(self) -> Any:
        return self.picture_ids()[np.asarray(self.picture_of_row, np.int64)]

    def _shared(self) -> Mapping[str, Any]:
        ids = self.picture_ids().tolist()
        return {
            "source": self.source,
            "images": Images.of(dict(zip(ids, (r for _, r in self.pictures), strict=True))),
            "categories": self.categories or (Category(1, "instance", self.skeleton),),
            "warnings": self.warnings,
            "tracks": self.tracks,
            "picture_folders": self.picture_folders,
        }
