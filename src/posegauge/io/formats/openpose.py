"""OpenPose: a file per image, with BODY_25 or COCO-18 points."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from posegauge.io.formats.json_poses import files_in, heads, objects, paths_in, points_of, tracks_of
from posegauge.io.formats.pose_table import Picture, PoseTable, picture
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.names import are_numbers, positions
from posegauge.model.skeleton import Skeleton

ENDING = "_keypoints.json"
PEOPLE = re.compile(r'"(people|bodies)"\s*:\s*\[')
_VIDEO_FRAME = re.compile(r"(?:(.*)_)?([0-9]{12})")


def _of(sides: Sequence[str], *joints: str) -> list[str]:
    return [f"{side}_{joint}" for side in sides for joint in joints]


_SIDES = ("right", "left")
_ARMS = ["nose", "neck", *_of(_SIDES, "shoulder", "elbow", "wrist")]
_LEGS_AND_FACE = [*_of(_SIDES, "hip", "knee", "ankle"), *_of(_SIDES, "eye"), *_of(_SIDES, "ear")]
_FEET = _of(_SIDES[::-1], "big_toe", "small_toe", "heel")
_NAMES = {18: [*_ARMS, *_LEGS_AND_FACE], 25: [*_ARMS, "mid_hip", *_LEGS_AND_FACE, *_FEET]}


def takes(source: Source) -> bool:
    if source.path.is_dir():
        return bool(paths_in(source.path, ENDING))
    return any(map(PEOPLE.search, heads(source)))


def read(source: Source, request: Request) -> PoseTable:
    files = files_in(source, ENDING)
    return pose_table_of(((_picture(file), file.json(), file) for file in files), source, request)


def pose_table_of(
    documents: Iterable[tuple[Picture, Any, Source]], source: Source, request: Request
) -> PoseTable:
    """AlphaPose can write the same documents, with other names for two fields."""
    pictures, rows, cells, tracks = [], [], [], []
    for index, (entry, document, file) in enumerate(documents):
        fields = document if isinstance(document, Mapping) else {}
        pictures.append(entry)
        for person in objects(fields.get("people", fields.get("bodies")), file, "people"):
            keys = ("pose_keypoints_2d", "pose_keypoints", "joints")
            cells.append(next((person[key] for key in keys if key in person), None))
            tracks.append(person.get("person_id"))
            rows.append(index)
    points, kept = points_of(cells, source), Skeleton.preset("coco").keypoints
    if cells:
        if (names := _NAMES.get(points.shape[1])) is None:
            raise source.refusal(
                "keypoint-count",
                f"poses have {points.shape[1]} points; OpenPose's BODY_25 and COCO-18 are read.",
            )
        kept = _kept(names, request.keypoints())
        points = points[:, [names.index(name) for name in kept]]
    return PoseTable(
        source.name, pictures, rows, points, Skeleton(kept), True, tracks=tracks_of(tracks)
    )


def _kept(names: Sequence[str], wanted: Sequence[str]) -> tuple[str, ...]:
    """COCO's 17 points, and of the neck, mid-hip and feet those that the ground truth has."""
    if len(wanted) == len(names) and (are_numbers(wanted) or positions(names[:2], wanted[:2])):
        return tuple(names)
    usual = Skeleton.preset("coco").keypoints
    return (*usual, *(name for name in names if name not in usual and positions([name], wanted)))


def _picture(file: Source) -> Picture:
    stem = re.sub(r"(?i)(_keypoints)?\.json(\.gz)?$", "", file.path.name)
    # Such a name may be a frame's or an image's; the ground truth decides.
    if numbered := _VIDEO_FRAME.fullmatch(stem):
        return picture(stem, video=numbered[1] or "", frame=int(numbered[2]))
    return picture(stem)
