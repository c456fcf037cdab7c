"""Where other tools' readers end: arrays that can serve as ground truth or as predictions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints
from posegauge._utils.ragged import Ragged
from posegauge.model.fields import Fields
from posegauge.model.file_names import without_extension
from posegauge.model.frames import Frames, frame_id
from posegauge.model.ids import Id, Ids, as_ids
from posegauge.model.images import Images
from posegauge.model.inputs import Category, GroundTruth, Predictions
from posegauge.model.problems import Problem
from posegauge.model.skeleton import Skeleton

Picture = tuple[Id, dict[str, Any]]


def picture(file_name: str, **fields: Any) -> Picture:
    """Make an image whose id follows from its name, so that files converted apart agree."""
    file_name = file_name.replace("\\", "/")
    image_id = file_name if "/" in file_name else without_extension(file_name)
    number = image_id.isascii() and image_id.isdigit()
    return int(image_id) if number else image_id, {"file_name": file_name, **fields}


def frame(video: str, number: int, **fields: Any) -> Picture:
    image_id = frame_id(video, number)
    return image_id, {"file_name": image_id, "video": video, "frame": number, **fields}


@dataclass(frozen=True, eq=False)
class FramePictures(Sequence[Picture]):
    """Distinct frames as pictures, without a record for each."""

    frames: Frames

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: Any) -> Any:
        found = self.frames[index]
        return FramePictures(found) if isinstance(index, slice) else (found["file_name"], found)


def have_position(points: Floats) -> Flags:
    return np.asarray(~(np.isnan(points[..., 0]) | np.isnan(points[..., 1])))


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
    box_scores: Floats | None = None
    boxes: Floats | None = None
    # Only where the format has classes: the category id of each row, and the categories.
    category_ids: Ints | None = None
    categories: tuple[Category, ...] = ()
    # Only where categories differ in it: how many of each row's K points are its category's.
    point_counts: Ints | None = None
    normalized: bool = False
    tracks: Ids | None = None
    # The annotation that each row is, or that it was predicted for.
    annotation_ids: Ids | None = None
    head_sizes: Floats | None = None
    fields: Fields = field(default_factory=Fields)
    picture_folders: tuple[Path, ...] = ()
    warnings: tuple[Problem, ...] = ()
    landmarks: PoseTable | None = None

    def ground_truth(self) -> GroundTruth:
        flags = np.where(
            have_position(self.points), 2.0 if self.predicted else self.points[:, :, 2], 0.0
        )
        absent, kinds = self._absent(), self.category_ids
        return GroundTruth(
            **self._shared(np.dstack([self.points[:, :, :2], flags])),
            category_ids=np.ones(len(absent), np.int64) if kinds is None else kinds,
            ids=self.annotation_ids,
            areas=absent,
            crowd=absent,
            stated_counts=absent,
            ignore_flags=absent,
            head_sizes=absent if self.head_sizes is None else self.head_sizes,
            landmarks=self.landmarks.ground_truth() if self.landmarks else None,
            recast=self.predicted,
            area_rule=self._area_rule(),
        )

    def predictions(self) -> Predictions:
        """Give the rows as predictions.

        They share the table's points, which in a long video are most of the memory.
        """
        points = self.points
        if not self.predicted:
            points = np.dstack([points[:, :, :2], have_position(points)])
        return Predictions(
            **self._shared(points),
            category_ids=self.category_ids,
            scores=self._absent() if self.scores is None else self.scores,
            box_scores=self.box_scores,
            annotation_ids=self.annotation_ids,
            landmarks=self.landmarks.predictions() if self.landmarks else None,
            recast=not self.predicted,
            marks_missing=True,
            scoreless=self.scores is None,
            normalized=self.normalized,
        )

    def picture_ids(self) -> Ids:
        """Give the id of each image.

        Files that would share an id, like a.jpg and a.png, go by their whole names.
        """
        if isinstance(self.pictures, FramePictures):
            return np.array(self.pictures.frames.ids(), object)
        named = [(image_id, record["file_name"]) for image_id, record in self.pictures]
        files = Counter(image_id for image_id, _ in set(named))
        return as_ids([image_id if files[image_id] == 1 else name for image_id, name in named])

    def _area_rule(self) -> str | None:
        """None where only some instances have a box, which leaves it to the checks to say so."""
        if self.boxes is None:
            return "keypoints"
        return None if np.isnan(self.boxes).any() else "box"

    def _absent(self, *shape: int) -> Floats:
        return np.broadcast_to(np.nan, (len(self.points), *shape))

    def _images(self, ids: Ids) -> Images:
        if not isinstance(self.pictures, FramePictures):
            return Images.of(dict(zip(ids.tolist(), (r for _, r in self.pictures), strict=True)))
        order = np.argsort(ids, kind="stable")
        return Images(ids[order], self.pictures.frames.take(order))

    def _keypoints(self, points: Floats) -> Ragged:
        if self.point_counts is None:
            return Ragged.of_block(np.asarray(points, np.float64))
        kept = np.arange(points.shape[1]) < self.point_counts[:, None]
        return Ragged(3 * self.point_counts, points[kept].reshape(-1))

    def _shared(self, points: Floats) -> Mapping[str, Any]:
        ids = self.picture_ids()
        return {
            "source": self.source,
            "images": self._images(ids),
            "image_ids": ids[np.asarray(self.picture_of_row, np.int64)],
            "keypoints": self._keypoints(points),
            "boxes": self._absent(4) if self.boxes is None else self.boxes,
            "categories": self.categories or (Category(1, "instance", self.skeleton),),
            "warnings": self.warnings,
            "tracks": self.tracks,
            "fields": self.fields,
            "picture_folders": self.picture_folders,
        }
