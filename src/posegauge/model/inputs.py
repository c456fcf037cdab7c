"""Ground truth and predictions as read: one row per record of the source, in its order.

Absent numbers are NaN. Nothing here has been checked yet.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from posegauge._utils.arrays import Flags, Floats, Ints, Value
from posegauge._utils.ragged import Ragged
from posegauge._utils.text import quoted
from posegauge.model.columns import conversion_from, id_column, number_column, point_column
from posegauge.model.fields import Fields
from posegauge.model.formats import Format
from posegauge.model.ids import Id, Ids, id_order
from posegauge.model.images import Images
from posegauge.model.names import numbered
from posegauge.model.problems import Problem, refusal
from posegauge.model.skeleton import Skeleton
from posegauge.model.timing import Timing
from posegauge.model.units import Conversion


@dataclass(frozen=True)
class Category:
    """``skeleton`` holds only what the source itself states."""

    id: Id
    name: str
    skeleton: Skeleton
    # The labels have x and y alone, without a visibility flag.
    flagless: bool = False


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Instances(Value):
    source: str
    image_ids: Ids
    category_ids: Ids | None
    keypoints: Ragged
    boxes: Floats
    categories: tuple[Category, ...] = ()
    part_fields: Mapping[str, Ragged] = field(default_factory=dict)
    # Who each instance is: its track or individual, with None for one without.
    tracks: Ids | None = None
    fields: Fields = field(default_factory=Fields)
    # Points of the scene that belong to no animal (DeepLabCut's unique bodyparts), as a set of
    # the same kind with an instance per image.
    landmarks: Instances | None = None
    # Of 3D points, the z of each keypoint, and the unit of all three axes if it is known.
    depths: Ragged | None = None
    unit: str | None = None
    # Each keypoint is a joint angle, which stands in its x. ``unit`` is then that of the angles.
    holds_angles: bool = False
    conversion: Conversion | None = None
    # Coordinates are fractions of the image size.
    normalized: bool = False
    # Arrays and parsed JSON have COCO's layout, and no path.
    format: Format = Format(is_coco=True)  # noqa: RUF009 (a tuple)
    path: Path | None = None
    # Every file that was opened to read it, which no output may replace.
    files: frozenset[Path] = frozenset()
    # Where rows were left out or files joined: each record's place in its file, and that file.
    numbers: Ints | None = None
    record_files: NDArray[Any] | None = None
    # Of a project's split that stands alone, or of a recording that was fitted to its partner: the
    # records as they were read, which ``load`` takes in its place.
    whole: Instances | None = None
    # The project, run and split that these were taken from, if any.
    origin: Mapping[str, str] = field(default_factory=dict)
    # Where the source says that its images or videos are.
    picture_folders: tuple[Path, ...] = ()
    # Labels were read as predictions, or predictions as ground truth.
    recast: bool = False
    # What only the reader could see.
    warnings: tuple[Problem, ...] = ()

    @cached_property
    def _categories_by_id(self) -> dict[Id, Category]:
        return {category.id: category for category in self.categories}

    @property
    def dimensions(self) -> int:
        return 1 if self.holds_angles else 2 if self.depths is None else 3

    def __len__(self) -> int:
        return len(self.image_ids)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} instances from {self.source!r}>"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GroundTruth(Instances):
    """Annotations, loaded once for many evaluations. The columns are not public.

    Make one with ``load_ground_truth`` or ``from_arrays``. Its length is the number of instances.

    Example:
        >>> import posegauge
        >>> points = [[[50, 10, 2], [20, 40, 1], [0, 0, 0]]]  # (1, 3, 3); the last is unlabelled
        >>> len(posegauge.GroundTruth.from_arrays([7], points, areas=[1800]))
        1
    """

    images: Images
    ids: Ids | None
    areas: Floats
    crowd: Floats
    stated_counts: Floats
    ignore_flags: Floats
    head_sizes: Floats
    # The area rule of a format that stores no areas.
    area_rule: str | None = None
    # The images of a project's split. The other labels stay, for all that looks at labels alone.
    in_split: Flags | None = None
    # There are no labels: this only lists the images and categories of some predictions.
    stands_in: bool = False
    # The fields of its tool's protocol that the project's own settings change.
    tool_rules: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def from_arrays(
        image_ids: ArrayLike,
        keypoints: ArrayLike,
        *,
        areas: ArrayLike | None = None,
        boxes: ArrayLike | None = None,
        crowd: ArrayLike | None = None,
        category_ids: ArrayLike | None = None,
        images: ArrayLike | None = None,
        keypoint_names: Sequence[str] | None = None,
        tracks: ArrayLike | None = None,
        dimensions: int = 2,
        unit: str | None = None,
    ) -> GroundTruth:
        """Make ground truth from a row per instance.

        Args:
            image_ids: (N,) the image of each instance.
            keypoints: (N, K, 3) x, y and the visibility flag; or (N, K, 2), NaN where unlabelled.
            areas: (N,) in square pixels.
            boxes: (N, 4) left, top, width and height.
            crowd: (N,) true for regions in which predictions are neither right nor wrong.
            category_ids: (N,) if there are several categories.
            images: the ids of all images, needed if some hold no instance.
            keypoint_names: K names, which find a preset's sigmas and the left/right pairs.
            tracks: (N,) who each instance is, through a video.
            dimensions: 3 for (N, K, 3) x, y and z, NaN where unlabelled; a flag may follow them.
            unit: of 3D points: "mm", "cm" or "m".
        """
        ids = id_column("image_ids", image_ids)
        conversion = conversion_from(unit, dimensions)
        points, depths = point_column(keypoints, len(ids), dimensions, conversion, third=2)
        if points.ndim == 2 and points.shape[1] % 3 == 0:
            points = points.reshape(len(ids), points.shape[1] // 3, 3)
        if points.ndim != 3:
            raise refusal("array-shape", "Ground-truth keypoints need the shape (N, K, 3).")
        if points.shape[2] == 2:
            points = np.dstack([points, 2.0 * ~np.isnan(points).any(axis=2)])
        kinds = id_column("category_ids", category_ids, len(ids), default=1)
        skeleton = Skeleton(
            numbered(points.shape[1]) if keypoint_names is None else tuple(keypoint_names)
        )
        absent = np.full(len(ids), np.nan)
        listed = ids if images is None else id_column("images", images)
        are_frames = dimensions == 3 and listed.dtype != object
        return GroundTruth(
            source="ground truth",
            images=Images.of_frames(listed) if are_frames else Images.bare(listed.tolist()),
            categories=tuple(
                Category(kind, str(kind), skeleton)
                for kind in sorted(set(kinds.tolist()) or {1}, key=id_order)
            ),
            ids=None,
            image_ids=ids,
            category_ids=kinds,
            keypoints=Ragged.of_block(points),
            areas=number_column("areas", areas, (len(ids),)),
            boxes=number_column("boxes", boxes, (len(ids), 4)),
            crowd=number_column("crowd", crowd, (len(ids),)),
            stated_counts=absent,
            ignore_flags=absent,
            head_sizes=absent,
            tracks=None if tracks is None else id_column("tracks", tracks, len(ids)),
            depths=depths,
            unit=conversion and "mm",
            conversion=conversion,
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Predictions(Instances):
    """A model's output, loaded once for many evaluations. The columns are not public.

    Make one with ``load_predictions`` or ``from_arrays``. Its length is the number of instances.

    Example:
        >>> import posegauge
        >>> points = [[[52, 11], [20, 43], [None, None]]]  # (1, 3, 2); the last was not found
        >>> len(posegauge.Predictions.from_arrays([7], points, scores=[0.9]))
        1
    """

    scores: Floats
    mask_areas: Floats | None = None
    # The detector's, where the source has them beside or in place of the scores.
    box_scores: Floats | None = None
    # The annotation that each was made for, as top-down models on given boxes can state.
    annotation_ids: Ids | None = None
    # Its images have the ids of the labels that it was read beside.
    aligned: bool = False
    # Where the source tells: the images that the model saw, empty ones too. Their records may
    # hold an "id" of the ground truth, a "file_name", or a "video" and a "frame".
    images: Images | None = None
    # The format marks points that were not found, so NaN is no surprise.
    marks_missing: bool = False
    # The format has no instance scores.
    scoreless: bool = False
    # Of those that were fitted to their labels, as recordings are: the points of those labels,
    # by which they are known, and how the frames were paired.
    fitted_to: Ragged | None = None
    timing: Timing | None = None

    @staticmethod
    def from_arrays(
        image_ids: ArrayLike,
        keypoints: ArrayLike,
        scores: ArrayLike | None,
        *,
        category_ids: ArrayLike | None = None,
        boxes: ArrayLike | None = None,
        keypoint_names: Sequence[str] | None = None,
        tracks: ArrayLike | None = None,
        dimensions: int = 2,
        unit: str | None = None,
    ) -> Predictions:
        """Make predictions from a row per instance. The arrays or tensors are copied.

        Args:
            image_ids: (N,) the image of each instance.
            keypoints: (N, K, 2), or (N, K, 3) with a confidence; NaN for a point not found.
            scores: (N,) higher is more confident; None with ``score="keypoint-mean"``.
            category_ids: (N,) if the ground truth has several categories.
            boxes: (N, 4) left, top, width and height. They decide only the size class.
            keypoint_names: K names, by which the points are paired with the labels'.
            tracks: (N,) who each instance is, through a video.
            dimensions: 3 for (N, K, 3) x, y and z; a confidence may follow them.
            unit: of 3D points: "mm", "cm" or "m".
        """
        ids = id_column("image_ids", image_ids)
        conversion = conversion_from(unit, dimensions)
        points, depths = point_column(keypoints, len(ids), dimensions, conversion, third=np.nan)
        named = (
            () if keypoint_names is None else (Category(1, "1", Skeleton(tuple(keypoint_names))),)
        )
        if points.ndim == 3 and points.shape[2] == 2:
            points = np.dstack([points, np.full(points.shape[:2], np.nan)])
        kinds = None if category_ids is None else id_column("category_ids", category_ids, len(ids))
        return Predictions(
            source="predictions",
            image_ids=ids,
            category_ids=kinds,
            keypoints=Ragged.of_block(points),
            scores=number_column("scores", scores, (len(ids),)),
            boxes=number_column("boxes", boxes, (len(ids), 4)),
            categories=named,
            tracks=None if tracks is None else id_column("tracks", tracks, len(ids)),
            depths=depths,
            unit=conversion and "mm",
            conversion=conversion,
        )


def stated_category(instances: Instances, category_id: Id) -> Category:
    return instances._categories_by_id[category_id]


def model_name(predictions: Predictions) -> str:
    """Name a model by its run in a project, or else by its file."""
    return predictions.origin.get("run") or predictions.source


def record_numbers(instances: Instances | None, rows: Any) -> Any:
    """Give the place in its source file of the record in each row; -1 stays -1.

    Whatever names a record to the user names it by this number.
    """
    if instances is None or instances.numbers is None:
        return rows
    numbers = np.where(np.asarray(rows) < 0, -1, instances.numbers[rows] if len(instances) else -1)
    return numbers if numbers.ndim else int(numbers)


def record_row(instances: Instances, number: int, image: Id) -> int:
    """Find the row of a record that was named by its number, which a pooled set may repeat."""
    if instances.numbers is None:
        return number
    return int(np.flatnonzero((instances.numbers == number) & (instances.image_ids == image))[0])


def record_file(instances: Instances, row: int) -> str:
    """Name the file in which a record has its number."""
    files = instances.record_files
    return instances.source if files is None else str(files[row])


def describe(instances: Instances, row: int) -> str:
    """Name a record for a message. Its number is its place in the source, from 0."""
    image = f"image {quoted(instances.image_ids.item(row))}"
    number = record_numbers(instances, row)
    if not isinstance(instances, GroundTruth):
        return f"prediction {number} ({image})"
    annotation_id = None if instances.ids is None else instances.ids.item(row)
    return (
        f"annotation {number} ({image})"
        if annotation_id is None
        else f"annotation {number} (id {quoted(annotation_id)}, {image})"
    )
