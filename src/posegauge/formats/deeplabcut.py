"""DeepLabCut and Lightning Pose: labels or predictions, as CSV or H5, of one animal or many."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np

from posegauge._utils.text import counted, quoted
from posegauge.formats import pandas_store, spreadsheet
from posegauge.formats.pose_table import Picture, PoseTable, frame, picture
from posegauge.formats.source import Source
from posegauge.model.ids import as_id
from posegauge.model.problems import Problem
from posegauge.model.skeleton import Skeleton

STORES = (".h5", ".hdf5", ".hdf")
_AXES = {"x": 0, "y": 1, "likelihood": 2, "visible": 2}
# DeepLabCut names a video's predictions after the video and then the model.
_MODEL_NAME = re.compile(r"(DLC|DeepCut)_.*")


def read(source: Source) -> PoseTable:
    table = (pandas_store if source.suffix in STORES else spreadsheet).read_frame(source)
    # The individual "single" holds landmarks of the scene, not an animal.
    columns = {
        position: (cells[1] if len(cells) > 3 else "", cells[-2], cells[-1].lower())
        for position, cells in enumerate(table.columns)
        if len(cells) > 2
        and cells[-1].lower() in _AXES
        and not (len(cells) > 3 and cells[1].lower() == "single")
    }
    _refuse_repeats(["/".join(filter(None, c)) for c in columns.values()], "column", source)
    animals = list(dict.fromkeys(animal for animal, _, _ in columns.values()))
    parts = list(dict.fromkeys(part for _, part, _ in columns.values()))
    predicted = any(axis == "likelihood" for _, _, axis in columns.values())
    points = np.full((len(table.rows), len(animals), len(parts), 3), np.nan)
    points[..., 2] = np.nan if predicted else 2
    for position, (animal, part, axis) in columns.items():
        points[:, animals.index(animal), parts.index(part), _AXES[axis]] = table.values[:, position]
    # Unused individuals may be padded with -1.
    points[(points[..., :2] == -1).all(axis=-1), :2] = np.nan
    present = (~np.isnan(points[..., :2]).any(axis=-1)).any(axis=-1)
    if not present.any():
        raise source.refusal("no-instances", "no row has an animal with an x and a y.")
    pictures = _pictures(table.rows, source)
    _refuse_repeats([record["file_name"] for _, record in pictures], "image", source)
    rows, individuals = np.nonzero(present)
    empty = [table.rows[row] for row in np.flatnonzero(~present.any(axis=1))]
    warnings = () if predicted else _empty_rows(empty, source)
    skeleton = Skeleton(tuple(parts))
    return PoseTable(
        source.name,
        pictures,
        rows,
        points[present],
        skeleton,
        predicted,
        tracks=np.array(animals, object)[individuals] if any(animals) else None,
        warnings=warnings,
    )


def _empty_rows(names: list[str], source: Source) -> tuple[Problem, ...]:
    if not names:
        return ()
    message = (
        f"{source.name}: no label in {counted(len(names), 'frame')}, first {quoted(names[0])}. "
        "They count as showing no animal, so predictions there are false positives. Remove the "
        "rows of frames that were not labelled."
    )
    return (Problem("frames-empty", message, count=len(names)),)


def _pictures(index: list[str], source: Source) -> list[Picture]:
    numbers = [as_id(label.replace(",", ".").lstrip("0") or "0") for label in index]
    if all(isinstance(number, int) for number in numbers):
        video = _MODEL_NAME.sub("", source.path.name.removesuffix(".gz").rpartition(".")[0])
        return [frame(video, int(number or 0)) for number in numbers]
    return [picture(label) for label in index]


def _refuse_repeats(names: list[str], what: str, source: Source) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise source.refusal(
                "id-conflict", f"the {what} {quoted(name)} occurs {count} times. Keep one of them."
            )
