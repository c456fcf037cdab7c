"""mmpose's inferencer and demo scripts: a file for each image or video."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats
from posegauge._utils.ragged import Ragged
from posegauge._utils.text import counted
from posegauge.io.formats.json_poses import (
    files_in,
    frame_number,
    heads,
    points_of,
    records_in,
    tracks_of,
)
from posegauge.io.formats.pose_table import Picture, PoseTable, frame, picture
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.problems import Problem
from posegauge.model.recording import Grid, Recording, Trial
from posegauge.model.skeleton import Skeleton

_KEYS = re.compile(r'"keypoint_scores"\s*:|"instances"\s*:\s*\[')
_DEMO = re.compile(r'\{\s*"(meta|instance)_info"\s*:')
# Human3.6M's, which all of mmpose's lifters predict.
_LIFTED_JOINTS = 17


def takes(source: Source) -> bool:
    return any(
        _KEYS.search(head) if head[0] == "[" else _DEMO.match(head) for head in heads(source)
    )


def read(source: Source, request: Request) -> PoseTable | Recording:
    pictures: list[Picture] = []
    rows: list[int] = []
    records: list[Mapping[str, Any]] = []
    names: tuple[str, ...] = ()
    for file in files_in(source, ".json"):
        content = file.json()
        names = names or _keypoint_names(content)
        for entry, poses in _images(content, file):
            rows += [len(pictures)] * len(poses)
            records += poses
            pictures.append(entry)
    if (in_space := _points_3d(records)) is not None:
        return _recording(pictures, rows, records, in_space, names, source)
    points = _points(records, source)
    boxes = Ragged.of_cells([record.get("bbox") for record in records]).boxes().copy()
    # Two corners become a corner and a size. What is no number stays so, for the checks to name.
    boxes[:, 2:] -= np.where(np.isfinite(boxes[:, :2]), boxes[:, :2], 0)
    stated = Ragged.of_cells([record.get("bbox_score") for record in records]).scalars()
    whole = (stated == 1) & (boxes[:, :2] == 0).all(axis=1)
    # Without a detector every pose is of the whole image, which is no surprise.
    kept = ~whole | whole.all()
    scores = None if np.isnan(stated).all() else stated[kept]
    tracks = tracks_of([record.get("track_id") for record in compress(records, kept)])
    return PoseTable(
        source.name,
        pictures,
        list(compress(rows, kept)),
        points[kept],
        Skeleton(names if len(names) == points.shape[1] else ()),
        predicted=True,
        scores=scores,
        box_scores=scores,
        boxes=boxes[kept],
        tracks=tracks,
        warnings=_whole_images(~kept, source),
    )


def _points_3d(records: Sequence[Mapping[str, Any]]) -> Floats | None:
    """Give (N, K, 3) points if every pose has the same triples beside its keypoint_scores."""
    try:
        if not records or np.shape(records[0].get("keypoints", ()))[-1] != 3:
            return None
        points = np.array([record.get("keypoints") for record in records], np.float64)
    except (ValueError, TypeError, IndexError, OverflowError):
        return None
    return points.reshape(len(points), -1, 3) if points.ndim > 2 else None


def _recording(
    pictures: Sequence[Picture],
    rows: Sequence[int],
    records: Sequence[Mapping[str, Any]],
    points: Floats,
    names: tuple[str, ...],
    source: Source,
) -> Recording:
    """Make a trial of each video, and one of all single images in the order of their names."""
    count = points.shape[1]
    scores = Ragged.of_cells([record.get("keypoint_scores") for record in records])
    rated = (scores.counts == count).all()
    confidences = (
        scores.values.reshape(-1, count) if rated else np.full((len(points), count), np.nan)
    )
    warnings: tuple[Problem, ...] = ()
    if count == _LIFTED_JOINTS:
        # Its lifters turn the camera's (x, y, z) into (-x, z, -y) for drawing.
        points = points[..., [0, 2, 1]] * (-1, -1, 1)
        names = names if len(names) == count else Skeleton.preset("h36m17").keypoints
        message = (
            f"{source.name}: mmpose writes lifted poses as (-x, z, -y), which is a mirror image. "
            "They are turned back into the camera's x, y and z."
        )
        warnings = (Problem("mirror-undone", message),)
    tracks = tracks_of([record.get("track_id") for record in records])
    places: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for index, (_, stated) in enumerate(pictures):
        video = stated.get("video", source.path.stem)
        places[video].append((stated.get("frame", index), index))
    trials, picture_of_row = [], np.array(rows)
    for video, own in places.items():
        numbers, indices = np.array(sorted(own), np.int64).T
        frames = np.full(len(pictures), -1)
        frames[indices] = np.arange(len(indices))
        chosen = np.flatnonzero(frames[picture_of_row] >= 0)
        chosen = chosen[np.argsort(frames[picture_of_row[chosen]], kind="stable")]
        people = None if tracks is None else tracks[chosen]
        grid = Grid.of(frames[picture_of_row[chosen]], people, len(numbers))
        values, ratings = grid.filled(points[chosen]), grid.filled(confidences[chosen])
        trials.append(Trial(video, values, numbers, None, None, ratings, grid.people))
    return Recording(source.name, trials, names if len(names) == count else (), warnings=warnings)


def _whole_images(whole: Flags, source: Source) -> tuple[Problem, ...]:
    if not (count := int(whole.sum())):
        return ()
    message = (
        f"{source.name}: the box is the whole image, with a bbox_score of 1, in "
        f"{counted(count, 'prediction')}, first prediction {whole.argmax()}. mmpose writes such a "
        "pose where its detector found nobody. They are left out, and those images count as "
        "showing nobody."
    )
    return (Problem("whole-image-poses", message, count=count),)


def _keypoint_names(content: Any) -> tuple[str, ...]:
    meta = content.get("meta_info") if isinstance(content, dict) else None
    names = meta.get("keypoint_id2name") if isinstance(meta, dict) else None
    if not isinstance(names, dict):
        return ()
    return tuple(str(names.get(str(number), number)) for number in range(len(names)))


def _images(content: Any, file: Source) -> Iterator[tuple[Picture, Sequence[Mapping[str, Any]]]]:
    name = re.sub(r"(?i)\.json(\.gz)?$", "", file.path.name)
    if by_demo := isinstance(content, dict):
        name, content = name.removeprefix("results_"), content.get("instance_info")
    entries = records_in(content, file, "instances")
    if not entries or "instances" not in entries[0]:
        yield picture(name), entries
        return
    numbers = [frame_number(entry, "frame_id", file) for entry in entries]
    # The demo scripts count frames from 1.
    first = int(by_demo and min(numbers) > 0)
    for number, entry in zip(numbers, entries, strict=True):
        yield frame(name, number - first), records_in(entry.get("instances"), file, "instances")


def _points(records: Sequence[Mapping[str, Any]], source: Source) -> Floats:
    points = points_of([record.get("keypoints") for record in records], source)
    confidences = Ragged.of_cells([record.get("keypoint_scores") for record in records])
    if not np.isnan(points[:, :, 2]).all():
        raise source.refusal(
            "structure-invalid",
            "its points are neither all pairs of x and y, nor all the same triples of x, y and z.",
        )
    if (confidences.counts != points.shape[1]).any():
        raise source.refusal(
            "keypoint-count", "every instance needs one of keypoint_scores for each keypoint."
        )
    points[:, :, 2] = confidences.values.reshape(points.shape[:2])
    return points
