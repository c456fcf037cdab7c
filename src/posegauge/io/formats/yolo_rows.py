"""The rows of YOLO's text files, as numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints
from posegauge._utils.text import counted, quoted
from posegauge.io.formats import yolo_dataset as dataset
from posegauge.io.source import Source

# A point may lie a little outside its image, but not a whole image's width.
_LARGEST_FRACTION = 2


def read_rows(files: Sequence[Path | None], source: Source) -> tuple[Ints, Floats, list[int]]:
    """Give the file and the numbers of each distinct row, and the file of each repeated one."""
    repeats: list[int] = []
    rows: list[int] = []
    table: list[tuple[float, ...]] = []
    for index, path in enumerate(files):
        found = [] if path is None else _rows(Source(path), len(table[0]) if table else None)
        distinct = dict.fromkeys(found)
        repeats += [index] * (len(found) - len(distinct))
        rows += [index] * len(distinct)
        table += distinct
    if not table:
        raise source.refusal("no-instances", "no YOLO text file with an instance was found.")
    return np.array(rows), np.array(table), repeats


def _rows(file: Source, width: int | None) -> list[tuple[float, ...]]:
    rows = []
    for line, text in enumerate(file.lines(), 1):
        if not (cells := text.partition("#")[0].split()):
            continue
        try:
            rows.append(tuple(float(cell.replace(",", ".")) for cell in cells))
        except ValueError:
            raise file.refusal(
                "number-invalid", f"line {line} is not numbers parted by spaces: {quoted(text)}."
            ) from None
        width = width or len(cells)
        if len(cells) != width or not (rows[-1][0].is_integer() and 0 <= rows[-1][0] < 2**31):
            raise file.refusal(
                "structure-invalid",
                f"line {line} has {len(cells)} values and begins with {cells[0]}. Every row needs "
                f"a class number first, and as many values as the rows before it ({width}).",
            )
    return rows


def shape_of(
    table: Floats, settings: Mapping[str, Any], keypoints: int, source: Source
) -> tuple[int, int]:
    """The number of keypoints, and of values for each."""
    values = table.shape[1] - 5
    if values < 2:
        raise source.refusal(
            "keypoints-missing",
            "its rows hold only boxes and no keypoints, as those of a detection data set or model "
            "do. Give the files of a pose data set, and of a pose model such as yolo11n-pose.",
        )
    stated = [int(number) for number in dataset.numbers(settings, "kpt_shape")]
    count = stated[0] if stated else keypoints or values // 3
    for axes in dict.fromkeys([*stated[1:], 3, 2] if stated or keypoints else [3]):
        if count > 0 and 0 <= values - count * axes <= 2:
            flags = table[:, 7 : 5 + count * 3 : 3]
            # Labels without flags could pass for fewer points with them.
            plain = stated or keypoints or not (flags % 1).any() or values % 2
            if plain or _in_box(table, count, 3) > _in_box(table, values // 2, 2) + 0.1:
                return count, axes
    raise source.refusal(
        "keypoint-count",
        f"rows have {values} values behind the box, which does not fit "
        + (f"{count} keypoints. " if stated or keypoints else "one keypoint shape alone. ")
        + "Put a data.yaml with the right kpt_shape beside the files.",
    )


def _in_box(table: Floats, count: int, axes: int) -> float:
    """Give the share of the points that lie in their boxes, if the rows have this shape."""
    xy = points_of(table, count, axes, third=1.0)[:, :, :2]
    inside = (np.abs(xy - table[:, None, 1:3]) <= 0.6 * table[:, None, 3:5]).all(axis=2)
    return float(inside.sum() / max((xy != 0).any(axis=2).sum(), 1))


def points_of(table: Floats, count: int, axes: int, third: float) -> Floats:
    points = np.full((len(table), count, 3), third)
    points[:, :, :axes] = table[:, 5 : 5 + count * axes].reshape(-1, count, axes)
    return points


def boxes_of(table: Floats) -> Floats:
    return np.hstack([table[:, 1:3] - table[:, 3:5] / 2, table[:, 3:5]])


def outside_image(table: Floats, axes: int) -> Flags:
    """Find the rows of labels for which Ultralytics skips a whole image as corrupt.

    It allows a point 1% outside the image, and does not ask whether the point is labelled.
    """
    table = table.astype(np.float32)
    xy = table[:, 5:].reshape(len(table), -1, axes)[:, :, :2]
    beyond = ~(xy <= np.float32(1.01)).all(axis=(1, 2))
    negative = ~(table >= np.float32(-0.01)).all(axis=1) | (table[:, 3:5] < 0).any(axis=1)
    return np.asarray(beyond | negative)


def refuse_pixels(
    table: Floats, count: int, axes: int, files: Sequence[Path], rows: Ints, source: Source
) -> None:
    points = points_of(table, count, axes, third=1.0)
    xy = np.where(points[:, :, 2:] != 0, points[:, :, :2], 0).reshape(len(table), -1)
    numbers = np.hstack([table[:, 1:5], xy])
    if len(wrong := np.flatnonzero((numbers > _LARGEST_FRACTION).any(axis=1))):
        raise source.refusal(
            "coordinates-in-pixels",
            f"there are pixels in place of fractions of the image in "
            f"{counted(len(set(rows[wrong])), 'file')}, first {files[rows[wrong[0]]]}, which has "
            f"{np.nanmax(numbers[wrong[0]]):g}. Divide x by the image's width and y by its height, "
            "so that they are normalised to 0..1.",
        )
