"""DeepLabCut and Lightning Pose: labels or predictions, as CSV or H5, of one animal or many."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.text import counted, quoted
from posegauge.io.formats import hdf5, pandas_store, spreadsheet
from posegauge.io.formats.deeplabcut_crops import shift_to_labels
from posegauge.io.formats.pandas_store import Frame
from posegauge.io.formats.pose_table import (
    FramePictures,
    Picture,
    PoseTable,
    have_position,
    picture,
)
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.io.tables import refuse_repeats
from posegauge.model.frames import Frames
from posegauge.model.ids import as_id
from posegauge.model.problems import Problem
from posegauge.model.skeleton import Skeleton

_AXES = {"x": 0, "y": 1, "likelihood": 2, "visible": 2}
# DeepLabCut names a video's predictions after the video and then the model.
_MODEL_NAME = re.compile(r"((DLC|DeepCut)_|_superanimal_).*")
_LEADING_ZEROS = re.compile(r"^0+(?=\d)")
_BLOCK_ROWS = 2**13

# By position in the table: the individual, the bodypart and the axis.
Columns = dict[int, tuple[str, str, str]]


def takes(source: Source) -> bool:
    if source.path.is_dir() or source.suffix in (".yaml", ".yml"):
        return False
    if source.suffix in (".csv", ".tsv", *hdf5.SUFFIXES):
        return True
    head = source.head.lstrip()
    return not head.startswith(("[", "{", "<")) and bool(spreadsheet.HEADER.search(head))


def read(source: Source, request: Request | None = None) -> PoseTable:
    """Read a table. ``pictures`` has an entry for each row, in its order, empty rows too."""
    table = read_frame(source)
    columns = _columns(table, source)
    pictures = _pictures(table, source)
    # The individual "single" holds landmarks of the scene, not an animal.
    unique = {p: ("", *c[1:]) for p, c in columns.items() if c[0].lower() == "single"}
    others = {p: c for p, c in columns.items() if p not in unique}
    landmarks = _instances(table, unique, pictures, source) if unique else None
    animals = _instances(table, others, pictures, source)
    # A model may well find nothing.
    if not len(animals.points) and not (animals.predicted and len(pictures)):
        raise source.refusal("no-instances", "no row has an animal with an x and a y.")
    warnings = (*table.warnings, *animals.warnings, *_empty_rows(animals))
    if animals.predicted and isinstance(pictures, FramePictures):
        truth = request.truth if request else None
        shift, doubts = shift_to_labels(source, pictures.frames.videos[0], truth)
        for side in filter(None, (animals, landmarks) if any(shift) else ()):
            side.points[..., :2] += shift
        warnings += doubts
    return replace(animals, landmarks=landmarks, warnings=warnings)


def read_frame(source: Source) -> Frame:
    """Read the rows, header cells and numbers of an H5 or CSV file."""
    if source.suffix in hdf5.SUFFIXES:
        return pandas_store.read_frame(source)
    return spreadsheet.read_frame(source)


def named_columns(table: Frame) -> Columns:
    """Give each column's individual, bodypart and axis. Without individuals, that is empty."""
    return {
        position: (cells[1] if len(cells) > 3 else "", cells[-2], cells[-1].lower())
        for position, cells in enumerate(table.columns)
        if len(cells) > 2
    }


def refuse_lacking_axes(columns: Columns, axes: str, source: Source) -> None:
    """Refuse a bodypart that lacks the column of one of these axes."""
    present = set(columns.values())
    for animal, part, _ in columns.values():
        if lacking := [axis for axis in axes if (animal, part, axis) not in present]:
            raise source.refusal(
                "structure-invalid",
                f"the bodypart {quoted(part)} has no column for {lacking[0]}. Restore the column, "
                "or remove the bodypart.",
            )


def _columns(table: Frame, source: Source) -> Columns:
    columns = {at: names for at, names in named_columns(table).items() if names[2] in _AXES}
    if not columns:
        raise source.refusal(
            "structure-invalid",
            "this table has no x and y columns for bodyparts. DeepLabCut's -results files hold "
            "figures, not poses: give the file that is named after the snapshot.",
        )
    if any(cells[-1] == "z" for cells in table.columns):
        raise source.refusal(
            "structure-invalid",
            "its points are three-dimensional. Give one camera's file, in pixels.",
        )
    refuse_repeats(["/".join(filter(None, c)) for c in columns.values()], "column", source)
    refuse_lacking_axes(columns, "xy", source)
    return columns


def _instances(
    table: Frame, columns: Columns, pictures: Sequence[Picture], source: Source
) -> PoseTable:
    animals = list(dict.fromkeys(animal for animal, _, _ in columns.values()))
    parts = list(dict.fromkeys(part for _, part, _ in columns.values()))
    predicted = any(axis == "likelihood" for _, _, axis in columns.values())
    points = _points(table.values, columns, animals, parts, predicted)
    warnings = _cleared(points, predicted, pictures, parts, source)
    present = have_position(points).any(axis=-1)
    rows, individuals = np.nonzero(present)
    return PoseTable(
        source.name,
        pictures,
        rows,
        _kept(points.reshape(present.size, len(parts), 3), np.flatnonzero(present)),
        Skeleton(tuple(parts)),
        predicted,
        tracks=np.array(animals, object)[individuals] if any(animals) else None,
        picture_folders=(source.path.absolute().parent,),
        warnings=warnings,
    )


def _points(
    values: Floats, columns: Columns, animals: list[str], parts: list[str], predicted: bool
) -> Floats:
    """(rows, animals, parts, 3): the table's own memory, where it is laid out so."""
    shape = len(values), len(animals), len(parts), 3
    animal_at, part_at = ({name: i for i, name in enumerate(names)} for names in (animals, parts))
    slots = [
        (animal_at[a] * len(parts) + part_at[p]) * 3 + _AXES[x] for a, p, x in columns.values()
    ]
    if slots == list(range(values.shape[1])) and len(slots) == np.prod(shape[1:]):
        return values.reshape(shape)
    points = np.full(shape, np.nan)
    points[..., 2] = np.nan if predicted else 2
    flat, positions = points.reshape(len(values), np.prod(shape[1:])), list(columns)
    for start in range(0, len(values), _BLOCK_ROWS):
        flat[start : start + _BLOCK_ROWS, slots] = values[start : start + _BLOCK_ROWS, positions]
    return points


def _kept(points: Floats, rows: Ints) -> Floats:
    """The ascending rows, moved to the front in place."""
    if len(rows) < len(points):
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = rows[start : start + _BLOCK_ROWS]
            points[start : start + len(block)] = points[block]
    return points[: len(rows)]


def _cleared(
    points: Floats, predicted: bool, pictures: Sequence[Picture], parts: list[str], source: Source
) -> tuple[Problem, ...]:
    """Empties the points that are none, and says where a file is not as its tool wrote it."""
    x, y, third = points[..., 0], points[..., 1], points[..., 2]
    padding = (x == -1) & (y == -1)
    zeros = (x == 0) & (y == 0) & (~(third > 0) if predicted else third != 0)
    halves = np.isnan(x) != np.isnan(y)
    for axis in (x, y):
        np.copyto(axis, np.nan, where=padding | zeros | halves)

    def where(chosen: Any) -> str:
        row, _, part = np.unravel_index(chosen.argmax(), chosen.shape)
        name = pictures[int(row)][1]["file_name"]
        return f"{counted(chosen.sum(), 'point')}, first {quoted(parts[part])} of {quoted(name)}"

    problems = []
    if zeros.any() and not predicted:
        message = (
            f"{source.name}: x and y are both 0 in {where(zeros)}. They are taken as not "
            "labelled. Leave the cells of such points empty, and do not fill them with zeros."
        )
        problems.append(Problem("zeros-unlabelled", message, count=int(zeros.sum())))
    if halves.any():
        message = (
            f"{source.name}: only one of x and y is given in {where(halves)}. They are taken as "
            "absent. Check that no cell was lost, which would shift the rest of its row."
        )
        problems.append(Problem("point-incomplete", message, count=int(halves.sum())))
    return tuple(problems)


def _empty_rows(table: PoseTable) -> tuple[Problem, ...]:
    if table.predicted:
        return ()
    if not len(empty := np.setdiff1d(np.arange(len(table.pictures)), table.picture_of_row)):
        return ()
    message = (
        f"{table.source}: no label in {counted(len(empty), 'frame')}, first "
        f"{quoted(table.pictures[empty[0]][1]['file_name'])}. They count as showing no animal, so "
        "predictions there are false positives. Remove the rows of frames that were not labelled."
    )
    return (Problem("frames-empty", message, count=len(empty)),)


def _pictures(table: Frame, source: Source) -> Sequence[Picture]:
    pictures: Sequence[Picture]
    if (numbers := _frame_numbers(table.rows)) is None:
        pictures = [picture(str(label)) for label in table.rows]
        refuse_repeats([record["file_name"] for _, record in pictures], "image", source)
    else:
        ordered = np.sort(numbers)
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        refuse_repeats(numbers[np.isin(numbers, repeated[:1])].tolist(), "frame", source)
        video = _MODEL_NAME.sub("", source.path.name.removesuffix(".gz").rpartition(".")[0])
        pictures = FramePictures(Frames.of_video(video, numbers))
    if table.sets is None:
        return pictures
    return [(i, {**r, "set": split}) for (i, r), split in zip(pictures, table.sets, strict=True)]


def _frame_numbers(index: list[str] | Ints) -> Ints | None:
    if not isinstance(index, list):
        return index
    numbers = [as_id(_LEADING_ZEROS.sub("", label.replace(",", "."))) for label in index]
    whole = all(isinstance(number, int) and abs(number) < 2**63 for number in numbers)
    return np.array(numbers, np.int64) if whole else None
