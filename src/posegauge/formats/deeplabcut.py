"""DeepLabCut and Lightning Pose: labels or predictions, as CSV or H5, of one animal or many."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from posegauge._utils.text import counted, quoted
from posegauge.formats import pandas_store, spreadsheet
from posegauge.formats.pandas_store import Frame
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
    """``pictures`` has an entry for each row of the file, in its order, empty rows too."""
    table = (pandas_store if source.suffix in STORES else spreadsheet).read_frame(source)
    columns = {
        position: (cells[1] if len(cells) > 3 else "", cells[-2], cells[-1].lower())
        for position, cells in enumerate(table.columns)
        if len(cells) > 2 and cells[-1].lower() in _AXES
    }
    _refuse_repeats(["/".join(filter(None, c)) for c in columns.values()], "column", source)
    pictures = _pictures(table.rows, source)
    _refuse_repeats([record["file_name"] for _, record in pictures], "image", source)
    for (_, record), split in zip(pictures, table.sets or (), strict=False):
        record["set"] = split
    # The individual "single" holds landmarks of the scene, not an animal.
    unique = {p: ("", *c[1:]) for p, c in columns.items() if c[0].lower() == "single"}
    others = {p: c for p, c in columns.items() if p not in unique}
    animals = _instances(table, others, pictures, source)
    if not len(animals.points):
        raise source.refusal("no-instances", "no row has an animal with an x and a y.")
    empty = np.setdiff1d(np.arange(len(pictures)), animals.picture_of_row)
    return replace(
        animals,
        landmarks=_instances(table, unique, pictures, source) if unique else None,
        warnings=() if animals.predicted else _empty_rows([table.rows[r] for r in empty], source),
    )


def _instances(
    table: Frame, columns: dict[int, tuple[str, str, str]], pictures: list[Picture], source: Source
) -> PoseTable:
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
    rows, individuals = np.nonzero(present)
    return PoseTable(
        source.name,
        pictures,
        rows,
        points[present],
        Skeleton(tuple(parts)),
        predicted,
        tracks=np.array(animals, object)[individuals] if any(animals) else None,
        picture_folders=(source.path.absolute().parent,),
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
