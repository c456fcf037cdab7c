"""OpenPifPaf: a file per image, or a line per video frame."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from posegauge._utils.ragged import Ragged
from posegauge.formats.json_poses import files_in, objects, person_skeleton, points_of
from posegauge.formats.pose_table import Picture, PoseTable, frame, picture
from posegauge.formats.source import Source
from posegauge.model.ids import as_id

ENDING = ".predictions.json"


def read(source: Source) -> PoseTable:
    pictures: list[Picture] = []
    rows: list[int] = []
    records: list[Any] = []
    for file in files_in(source, ENDING):
        for entry, content in _images(file):
            poses = objects(content, file, "predictions")
            rows += [len(pictures)] * len(poses)
            records += poses
            pictures.append(entry)
    points = points_of([record.get("keypoints") for record in records], source)
    return PoseTable(
        source.name,
        pictures,
        rows,
        points,
        person_skeleton(points.shape[1]),
        predicted=True,
        scores=Ragged.of_cells([record.get("score") for record in records]).scalars(),
        boxes=Ragged.of_cells([record.get("bbox") for record in records]).boxes(),
    )


def _images(file: Source) -> Iterator[tuple[Picture, Any]]:
    name = re.sub(r"(?i)(\.predictions|\.openpifpaf)?\.jsonl?(\.gz)?$", "", file.path.name)
    if not file.head.lstrip().startswith("{"):
        yield picture(name), file.json()
        return
    for line in objects(file.json(lines=True), file, "frames"):
        number = as_id(line.get("frame"))
        if not isinstance(number, int):
            raise file.refusal("structure-invalid", "each line needs a whole number as 'frame'.")
        # OpenPifPaf counts frames from 1; the labelling tools count from 0.
        yield frame(PurePath(name).stem, number - 1), line.get("predictions")
