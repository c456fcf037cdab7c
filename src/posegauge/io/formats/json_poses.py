"""What the readers of JSON files with a list of poses per image share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.ragged import Ragged
from posegauge.io.source import Source
from posegauge.model.ids import Ids, as_id, as_ids
from posegauge.model.skeleton import Skeleton

# The models of these tools that have this many points, none of which they name.
PRESET_BY_COUNT = {17: "coco", 26: "halpe26", 133: "coco-wholebody", 136: "halpe136"}
_SAMPLED_FILES = 20


def paths_in(folder: Path, ending: str, *, deep: bool = False) -> list[Path]:
    paths = folder.rglob("*") if deep else folder.iterdir()
    return sorted(p for p in paths if p.name.lower().endswith(ending) and p.name[0] != ".")


def files_in(source: Source, ending: str, *, deep: bool = False) -> Iterator[Source]:
    """Yield the source itself, or the files with this ending if it is a folder."""
    if not source.path.is_dir():
        return iter([source])
    if not (paths := paths_in(source.path, ending, deep=deep)):
        raise source.refusal("no-instances", f"the folder holds no file ending in {ending}.")
    return map(Source, paths)


def heads(source: Source, *, deep: bool = False) -> Iterator[str]:
    """Yield the beginning of the file, or of some JSON files of the folder that are not just []."""
    files: Iterator[Source] = iter([source])
    if source.path.is_dir():
        paths = paths_in(source.path, ".json", deep=deep)
        files = (Source(path) for path in paths if path.is_file() and path.stat().st_size > 8)
    texts = (file.head.lstrip() for file in islice(files, _SAMPLED_FILES))
    return (text for text in texts if text.startswith(("[", "{")))


def records_in(content: Any, source: Source, what: str) -> Sequence[Mapping[str, Any]]:
    """Give parsed JSON as a list of objects, or refuse it as no list of ``what``."""
    if not isinstance(content, list) or not all(isinstance(item, dict) for item in content):
        raise source.refusal(
            "structure-invalid", f"expected a list of {what}. Is the format the right one?"
        )
    return content


def frame_number(record: Mapping[str, Any], key: str, source: Source) -> int:
    if not isinstance(number := as_id(record.get(key)), int):
        raise source.refusal("structure-invalid", f"each frame needs a whole number as '{key}'.")
    return number


def points_of(cells: Sequence[Any], source: Source) -> Floats:
    """Make (N, K, 3) points from flat or nested lists; a point of confidence 0 was not found."""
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


def tracks_of(cells: Sequence[Any]) -> Ids | None:
    """Read the tracks, where -1 stands for an instance that was not tracked."""
    ids = [None if (track := as_id(cell)) == -1 else track for cell in cells]
    return as_ids(ids) if any(track is not None for track in ids) else None


def person_skeleton(count: int) -> Skeleton:
    if count not in PRESET_BY_COUNT:
        return Skeleton(())
    return Skeleton(Skeleton.preset(PRESET_BY_COUNT[count]).keypoints)
