"""OpenPifPaf: a file per image, or a line per video frame."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from posegauge._utils.ragged import Ragged
from posegauge.io.formats.json_poses import (
    files_in,
    frame_number,
    heads,
    paths_in,
    person_skeleton,
    points_of,
    records_in,
    tracks_of,
)
from posegauge.io.formats.pose_table import Picture, PoseTable, frame, picture
from posegauge.io.request import Request
from posegauge.io.source import Source

ENDING = ".predictions.json"


def takes(source: Source) -> bool:
    if source.path.is_dir():
        return bool(paths_in(source.path, ENDING))
    per_image = re.search(r"\.\w+\.predictions\.json", source.path.name.lower())
    return any(
        per_image or (re.search(r'"frame"\s*:', head) and '"predictions"' in head)
        for head in heads(source)
    )


def read(source: Source, request: Request) -> PoseTable:
    pictures: list[Picture] = []
    rows: list[int] = []
    records: list[Any] = []
    for file in files_in(source, ENDING):
        for entry, content in _images(file):
            poses = records_in(content, file, "predictions")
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
        tracks=tracks_of([record.get("id_") for record in records]),
    )


def _images(file: Source) -> Iterator[tuple[Picture, Any]]:
    name = re.sub(r"(?i)(\.predictions|\.openpifpaf)?\.jsonl?(\.gz)?$", "", file.path.name)
    if not file.head.lstrip().startswith("{"):
        yield picture(name), file.json()
        return
    for line in records_in(file.json(lines=True), file, "frames"):
        number = frame_number(line, "frame", file)
        # OpenPifPaf counts frames from 1; the labelling tools count from 0.
        yield frame(PurePath(name).stem, number - 1), line.get("predictions")
