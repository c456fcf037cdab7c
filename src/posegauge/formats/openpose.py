"""OpenPose: a file per image, with BODY_25 or COCO-18 points, of which COCO's 17 are kept."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from posegauge.formats.json_poses import files_in, objects, person_skeleton, points_of
from posegauge.formats.pose_table import Picture, PoseTable, picture
from posegauge.formats.source import Source

ENDING = "_keypoints.json"
_COCO_FROM = {
    25: [0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11],
    18: [0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10],
}
_VIDEO_FRAME = re.compile(r"(?:(.*)_)?([0-9]{12})")


def read(source: Source) -> PoseTable:
    files = files_in(source, ENDING)
    return pose_table_of([(_picture(file), file.json(), file) for file in files], source)


def pose_table_of(documents: Sequence[tuple[Picture, Any, Source]], source: Source) -> PoseTable:
    """AlphaPose can write the same documents, with other names for two fields."""
    rows, cells = [], []
    for index, (_, document, file) in enumerate(documents):
        fields = document if isinstance(document, Mapping) else {}
        for person in objects(fields.get("people", fields.get("bodies")), file, "people"):
            names = ("pose_keypoints_2d", "pose_keypoints", "joints")
            cells.append(next((person[name] for name in names if name in person), None))
            rows.append(index)
    points = points_of(cells, source)
    if cells:
        if points.shape[1] not in _COCO_FROM:
            raise source.refusal(
                "keypoint-count",
                f"poses have {points.shape[1]} points; OpenPose's BODY_25 and COCO-18 are read.",
            )
        points = points[:, _COCO_FROM[points.shape[1]]]
    pictures = [entry for entry, _, _ in documents]
    return PoseTable(source.name, pictures, rows, points, person_skeleton(17), predicted=True)


def _picture(file: Source) -> Picture:
    stem = re.sub(r"(?i)(_keypoints)?\.json(\.gz)?$", "", file.path.name)
    # Such a name may be a frame's or an image's; the ground truth decides.
    if numbered := _VIDEO_FRAME.fullmatch(stem):
        return picture(stem, video=numbered[1] or "", frame=int(numbered[2]))
    return picture(stem)
