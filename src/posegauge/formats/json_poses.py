"""What the readers of OpenPose, AlphaPose and OpenPifPaf share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.ragged import Ragged
from posegauge.formats.source import Source
from posegauge.model.skeleton import Skeleton


def files_in(source: Source, ending: str) -> list[Source]:
    """The source itself, or the files with this ending if it is a folder."""
    if not source.path.is_dir():
        return [source]
    paths = sorted(p for p in source.path.iterdir() if p.name.lower().endswith(ending))
    if not (visible := [path for path in paths if not path.name.startswith(".")]):
        raise source.refusal("no-instances", f"the folder holds no file ending in {ending}.")
    return [Source(path) for path in visible]


def objects(content: Any, source: Source, what: str) -> Sequence[Mapping[str, Any]]:
    if not isinstance(content, list) or not all(isinstance(item, dict) for item in content):
        raise source.refusal(
            "structure-invalid", f"expected a list of {what}. Is the format the right one?"
        )
    return content


def points_of(cells: Sequence[Any], source: Source) -> Floats:
    """(N, K, 3) from flat lists; a point of confidence 0 was not found."""
    column = Ragged.of_cells(cells)
    lengths = sorted(set(column.counts.tolist())) or [51]
    if len(lengths) > 1 or lengths[0] % 3 or not lengths[0]:
        raise source.refusal(
            "keypoint-count",
            f"poses have {' and '.join(map(str, lengths[:4]))} values. Every pose needs x, y and "
            "a confidence for each of the same keypoints.",
        )
    points = column.values.reshape(len(cells), lengths[0] // 3, 3).copy()
    points[points[:, :, 2] == 0, :2] = np.nan
    return points


def person_skeleton(count: int) -> Skeleton:
    """These tools write 17 points in COCO's order, and name none."""
    return Skeleton(Skeleton.preset("coco").keypoints if count == 17 else ())
