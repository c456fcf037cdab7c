"""OpenPose's file per image, which Pose2Sim and AlphaPose write for their models too."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge.io.formats.json_poses import (
    heads,
    paths_in,
    person_skeleton,
    points_of,
    records_in,
    tracks_of,
)
from posegauge.io.formats.pose_table import Picture, PoseTable, have_position, picture
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.names import are_numbers, positions
from posegauge.model.problems import Problem
from posegauge.model.skeleton import Skeleton

ENDING = "_keypoints.json"
PEOPLE = re.compile(r'"(people|bodies)"\s*:\s*\[')
_POINT_KEYS = ("pose_keypoints_2d", "pose_keypoints", "joints")
_EXTENSION = re.compile(r"(?i)(_keypoints)?\.json(\.gz)?$")
_OWN_FRAME = re.compile(r"(?:(.*)_)?([0-9]{12})")
_ANY_FRAME = re.compile(r"(.*?)[_. -]?([0-9]{1,12})")
_SAMPLED_POSES = 1000
# On real files the limbs of the right order are 0.4 to 0.5 as long as those of the wrong one.
_SHORTER = 0.85


def _of(sides: Sequence[str], *joints: str) -> list[str]:
    return [f"{side}_{joint}" for side in sides for joint in joints]


_COCO = Skeleton.preset("coco")
_SIDES = ("right", "left")
_ARMS = ["neck", *_of(_SIDES, "shoulder", "elbow", "wrist")]
_LEGS = _of(_SIDES, "hip", "knee", "ankle")
_FACE = [*_of(_SIDES, "eye"), *_of(_SIDES, "ear")]
_FEET = _of(_SIDES[::-1], "big_toe", "small_toe", "heel")
_BODY_25 = ("nose", *_ARMS, "mid_hip", *_LEGS, *_FACE, *_FEET)
_BODY_25B = (*_COCO.keypoints, "upper_neck", "head_top", *_FEET)
_HAND_AND_FACE_POINTS = (f"hand_or_face_{number}" for number in range(25, 135))
# OpenPose's own models, by their number of points.
_NAMES = {
    15: ("head_top", *_ARMS, *_LEGS, "chest"),
    18: ("nose", *_ARMS, *_LEGS, *_FACE),
    25: _BODY_25,
    135: (*_BODY_25B, *_HAND_AND_FACE_POINTS),
}


def takes(source: Source) -> bool:
    if source.path.is_dir() and paths_in(source.path, ENDING):
        return True
    return any(map(PEOPLE.search, heads(source)))


def holds_numbered_frames(folder: Path) -> bool:
    """Tell whether the folder's JSON files are of this format and have a number each."""
    numbered = (path for path in folder.glob("[!.]*.json") if _ANY_FRAME.fullmatch(path.stem))
    return any(PEOPLE.search(Source(path).head) for path in islice(numbered, 3))


def read(source: Source, request: Request) -> PoseTable:
    paths = _paths(source.path) if source.path.is_dir() else [source.path]
    if not paths:
        raise source.refusal("no-instances", "the folder holds no JSON file with 'people'.")
    files = map(Source, paths) if source.path.is_dir() else [source]
    entries = zip(_pictures(paths), files, strict=True)
    return pose_table_of(((entry, file.json(), file) for entry, file in entries), source, request)


def _paths(folder: Path) -> list[Path]:
    """List the files of poses. A numbered one that is damaged must be refused, and not skipped."""
    return paths_in(folder, ENDING) or [
        path
        for path in paths_in(folder, ".json")
        if _ANY_FRAME.fullmatch(path.stem) or PEOPLE.search(Source(path).head)
    ]


def pose_table_of(
    documents: Iterable[tuple[Picture, Any, Source]], source: Source, request: Request
) -> PoseTable:
    """Read the people of each image. AlphaPose has other names for two fields."""
    pictures, rows, cells, tracks = [], [], [], []
    for index, (entry, document, file) in enumerate(documents):
        fields = document if isinstance(document, Mapping) else {}
        pictures.append(entry)
        # Pose2Sim keeps the place of a person whom it has lost, as {} or with NaN for all points.
        for person in filter(
            None, records_in(fields.get("people", fields.get("bodies")), file, "people")
        ):
            cells.append(next((person[key] for key in _POINT_KEYS if key in person), None))
            tracks.append(person.get("person_id"))
            rows.append(index)
    points = points_of(cells, source)
    present = np.flatnonzero(have_position(points).any(axis=1))
    points, names, warnings = _named(points[present], request.keypoints(), source)
    return PoseTable(
        source.name,
        pictures,
        np.array(rows, np.int64)[present],
        points,
        Skeleton(names),
        True,
        tracks=tracks_of([tracks[row] for row in present.tolist()]),
        warnings=warnings,
    )


def _named(
    points: Floats, wanted: Sequence[str], source: Source
) -> tuple[Floats, tuple[str, ...], tuple[Problem, ...]]:
    """Name the points by their count and shape, and keep those that are wanted.

    The files name neither their model nor its points.
    """
    count = points.shape[1]
    if count not in _NAMES:
        return points, person_skeleton(count).keypoints, ()
    names, warnings = _NAMES[count], []
    if count == len(_BODY_25B) and _is_body_25b(points):
        names = _BODY_25B
        message = (
            f"{source.name}: the 25 points are read as OpenPose's BODY_25B, as they make a body "
            "in that order, and not in the order of BODY_25."
        )
        warnings.append(Problem("skeleton-assumed", message))
    kept = _kept(names, wanted)
    return points[:, [names.index(name) for name in kept]], kept, tuple(warnings)


def _is_body_25b(points: Floats) -> bool:
    """Tell whether 25 points are in the order of BODY_25B.

    In the wrong order limbs join far parts of the body, so most are much longer.
    """
    sample = points[:: len(points) // _SAMPLED_POSES + 1, :, :2]
    usual, other = (_typical_limb(sample, names) for names in (_BODY_25, _BODY_25B))
    return bool((other < _SHORTER * usual).sum() > (other >= _SHORTER * usual).sum())


def _typical_limb(points: Floats, names: Sequence[str]) -> Floats:
    """Give each pose's geometric mean of the lengths of COCO's limbs; NaN if it has none."""
    ends = np.array([names.index(name) for name in _COCO.keypoints])[np.array(_COCO.limbs)]
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(points[:, ends[:, 0]] - points[:, ends[:, 1]], axis=2)
        logs, known = np.log(lengths), np.isfinite(lengths) & (lengths > 0)
        return np.asarray(np.exp(logs.sum(axis=1, where=known) / known.sum(axis=1)))


def _kept(names: Sequence[str], wanted: Sequence[str]) -> tuple[str, ...]:
    """Keep COCO's points, and of the others those that the ground truth has."""
    if len(wanted) == len(names) and (are_numbers(wanted) or positions(names[:2], wanted[:2])):
        return tuple(names)
    usual = [name for name in _COCO.keypoints if name in names]
    return (*usual, *(name for name in names if name not in usual and positions([name], wanted)))


def _pictures(paths: Sequence[Path]) -> list[Picture]:
    """Make the image or frame of each file.

    A numbered name may be a frame's or an image's; the ground truth decides.
    """
    stems = [_EXTENSION.sub("", path.name) for path in paths]
    own = [_OWN_FRAME.fullmatch(stem) for stem in stems]
    if any(own):
        return [
            picture(stem, video=found[1] or "", frame=int(found[2])) if found else picture(stem)
            for stem, found in zip(stems, own, strict=True)
        ]
    places = [(found[1], int(found[2])) for stem in stems if (found := _ANY_FRAME.fullmatch(stem))]
    if len(set(places)) < len(stems):
        return list(map(picture, stems))
    # OpenPose itself gives such names only to images. Pose2Sim gives them to a video's frames.
    doubt = {"frame_in_doubt": True} if paths[0].name.lower().endswith(ENDING) else {}
    return [
        picture(stem, video=video, frame=number, **doubt)
        for stem, (video, number) in zip(stems, places, strict=True)
    ]
