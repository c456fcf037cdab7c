"""MPII Human Pose: the usual JSON lists, and its MATLAB files of labels and of predictions.

MPII counts pixels from 1. Here they count from 0, as a model's predictions do.
"""

from __future__ import annotations

import io
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.ragged import Ragged
from posegauge.io.formats.json_poses import heads, records_in
from posegauge.io.formats.pose_table import PoseTable, picture
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.inputs import Category, Predictions
from posegauge.model.problems import InputError
from posegauge.model.skeleton import Skeleton

JOINTS = 16
# The benchmark's head size is this share of the head box's diagonal.
_HEAD_SHARE = 0.6
_PIXELS_PER_SCALE = 200
_TWIN_NAMES = {".mat": ("*gt*.mat", "detections*.mat"), ".json": ("*val*.json",)}


class _People(NamedTuple):
    """A row per person, with coordinates as the files have them."""

    points: Floats
    images: Sequence[str] | None = None
    # Centre x, centre y and scale.
    places: Floats | None = None
    # Two corners.
    heads: Floats | None = None


def takes(source: Source) -> bool:
    if source.path.is_dir():
        return False
    return source.suffix == ".mat" or any(map(_is_list, heads(source)))


def _is_list(head: str) -> bool:
    return head[:1] == "[" and all(f'"{key}"' in head for key in ("image", "center", "scale"))


def read(source: Source, request: Request) -> PoseTable | Predictions:
    if source.suffix != ".mat":
        people = _listed(source)
        return _pose_table(people._replace(heads=_twin(people, source, ".mat").heads), source)
    content = _matlab(source)
    try:
        if "preds" in content:
            return _predictions(np.array(content["preds"], np.float64), source, request)
        if "pos_pred_src" in content and (request.predictions or "pos_gt_src" not in content):
            return _predictions(_by_person(content["pos_pred_src"]), source, request)
        people = _released(content["RELEASE"]) if "RELEASE" in content else _validation(content)
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, AttributeError):
        raise source.refusal(
            "structure-invalid",
            "this MATLAB file is not MPII's: it has no RELEASE, pos_gt_src or preds of that shape.",
        ) from None
    if people.images is None:
        people = _twin(people, source, ".json")._replace(heads=people.heads)
    return _pose_table(people, source)


def _matlab(source: Source) -> Mapping[str, Any]:
    from scipy.io import matlab

    content = io.BytesIO(source.content)
    try:
        return dict(matlab.loadmat(content, struct_as_record=False))
    except (
        *(matlab.MatReadError, NotImplementedError, OSError, zlib.error),
        *(LookupError, ValueError, TypeError),
    ) as error:
        raise source.refusal(
            "file-unreadable",
            f"not a readable MATLAB file ({error}). Copy it again, or save it with -v7.",
        ) from None


def _listed(source: Source) -> _People:
    records = records_in(source.json(), source, "people")
    if not any("joints" in record for record in records):
        raise source.refusal(
            "no-annotations", "no person has joints. MPII withholds those of its test split."
        )
    if not all(record.get("image") for record in records):
        raise source.refusal("structure-invalid", "every person needs the name of its image.")

    def column(key: str, width: int) -> Floats:
        cells = Ragged.of_cells([record.get(key) for record in records])
        if len(wrong := np.flatnonzero(cells.counts != width)):
            raise source.refusal(
                "structure-invalid",
                f"person {wrong[0]} has no '{key}' of the usual size. Each needs {JOINTS} joints, "
                f"{JOINTS} joints_vis, a center and a scale.",
            )
        return cells.values.reshape(-1, width)

    points = column("joints", 3 * JOINTS).reshape(-1, JOINTS, 3).copy()
    points[:, :, 2] = 2 * (column("joints_vis", JOINTS) > 0)
    if len(lost := np.nonzero(np.isnan(points).any(axis=2) & (points[:, :, 2] > 0))[0]):
        raise source.refusal(
            "number-invalid",
            f"person {lost[0]} has a joint without x or y. Set its joints_vis to 0.",
        )
    places = np.hstack([column("center", 2), column("scale", 1)])
    return _People(points, [str(record["image"]) for record in records], places)


def _by_person(positions: Any) -> Floats:
    """Turn the evaluation file's (joint, axis, person) into (person, joint, axis)."""
    return np.asarray(positions, np.float64).reshape(JOINTS, 2, -1).transpose(2, 0, 1)


def _validation(content: Mapping[str, Any]) -> _People:
    xy = _by_person(content["pos_gt_src"])
    missing = np.asarray(content["jnt_missing"]).reshape(JOINTS, len(xy)).T
    boxes = np.asarray(content["headboxes_src"], np.float64).reshape(4, len(xy)).T
    return _People(np.dstack([xy, 2.0 * (missing == 0)]), heads=boxes)


def _released(release: Any) -> _People:
    """The original file, in which only the training images have joints."""
    poses, images, places, boxes = [], [], [], []
    for entry in _each(release.flat[0], "annolist"):
        for person in _each(entry, "annorect"):
            joints = [j for group in _each(person, "annopoints") for j in _each(group, "point")]
            if not joints:
                continue
            pose = np.zeros((JOINTS, 3))
            for joint in joints:
                flag = 1 if _scalar(joint, "is_visible") == 0 else 2
                pose[int(_scalar(joint, "id"))] = _scalar(joint, "x"), _scalar(joint, "y"), flag
            centre = next(iter(_each(person, "objpos")), None)
            poses.append(pose)
            images.append(str(entry.image.flat[0].name.flat[0]))
            places.append([_scalar(centre, "x"), _scalar(centre, "y"), _scalar(person, "scale")])
            boxes.append([_scalar(person, corner) for corner in ("x1", "y1", "x2", "y2")])
    return _People(
        np.array(poses).reshape(-1, JOINTS, 3), images, np.array(places), np.array(boxes)
    )


def _each(struct: Any, name: str) -> list[Any]:
    return list(np.ravel(getattr(struct, name, [])))


def _scalar(struct: Any, name: str) -> float:
    return float(next(iter(_each(struct, name)), np.nan))


def _twin(people: _People, source: Source, suffix: str) -> _People:
    """The same people in a file beside this one: the list names images, and MATLAB has heads."""
    paths = {path for name in _TWIN_NAMES[suffix] for path in source.path.parent.glob(name)}
    for file in map(Source, sorted(paths)):
        try:
            other = _validation(_matlab(file)) if suffix == ".mat" else _listed(file)
        except (LookupError, ValueError, TypeError):
            continue
        if other.points.shape == people.points.shape:
            both = (other.points[:, :, 2] > 0) & (people.points[:, :, 2] > 0)
            if both.any() and np.abs(other.points - people.points)[both][:, :2].max() <= 1:
                return other._replace(points=people.points)
    return people


def _pose_table(people: _People, source: Source, predicted: bool = False) -> PoseTable:
    if not len(people.points):
        raise source.refusal("no-annotations", "no person has joints.")
    points = people.points - (1, 1, 0)
    if not predicted:
        points[points[:, :, 2] == 0, :2] = np.nan
    images = people.images or [f"person {row:06d}" for row in range(len(points))]
    index = {name: position for position, name in enumerate(dict.fromkeys(images))}
    boxes = head_sizes = None
    if people.places is not None:
        sides = _PIXELS_PER_SCALE * people.places[:, [2, 2]]
        boxes = np.hstack([people.places[:, :2] - 1 - sides / 2, sides])
    if people.heads is not None:
        head_sizes = _HEAD_SHARE * np.hypot(*(people.heads[:, 2:] - people.heads[:, :2]).T)
    skeleton = Skeleton(Skeleton.preset("mpii").keypoints)
    folder = source.path.absolute().parent
    return PoseTable(
        source.name,
        [picture(name) for name in index],
        [index[name] for name in images],
        points,
        skeleton,
        predicted,
        boxes=boxes,
        categories=(Category(1, "person", skeleton),),
        annotation_ids=np.arange(len(points), dtype=np.int64),
        head_sizes=head_sizes,
        picture_folders=(folder / "images", folder.parent / "images"),
    )


def _predictions(poses: Floats, source: Source, request: Request) -> PoseTable | Predictions:
    """Read predictions from an array.

    They name no image: row by row, they are for the people of the ground truth.
    """
    if poses.shape[1:] not in ((JOINTS, 2), (JOINTS, 3)):
        raise ValueError
    points = np.dstack([poses, np.ones(poses.shape[:2])])[:, :, :3]
    table, truth = _pose_table(_People(points), source, predicted=True), request.truth
    if truth is None:
        return table
    if len(truth) != len(points):
        raise source.refusal(
            "structure-invalid",
            f"it has {len(points):,} poses and {truth.source} has {len(truth):,} people. They are "
            "paired row by row, so give the very list that the model ran on.",
        )
    return replace(
        table.predictions(), images=None, image_ids=truth.image_ids, annotation_ids=truth.ids
    )
