"""A plain table of 2D or 3D points, as people save MediaPipe, MoveNet, rtmlib and Anipose.

A wide one has columns such as nose_x or X_NOSE. A long one has a row for each point.
"""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Floats, Ints, defined_mean
from posegauge._utils.text import listed, quoted
from posegauge.io.formats import motion
from posegauge.io.formats.columns import Columns
from posegauge.io.formats.frame_columns import (
    SUFFIXES,
    Placed,
    PlacedRows,
    roles_in,
    units_in,
    without_unit,
)
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.io.tables import refuse_repeats
from posegauge.model.ids import as_id
from posegauge.model.names import fold, numbered, positions
from posegauge.model.recording import Recording, Trial
from posegauge.model.skeleton import Skeleton, preset_for, root_of
from posegauge.model.units import DEGREES, MILLIMETRES

_WORD = r"(?i)[xy]"
_CONFIDENCES = ("visibility", "vis", "v", "confidence", "conf", "c", "score", "likelihood")
_CHANNEL = "|".join(("x", "y", "z", *_CONFIDENCES, "presence", "error", "ncams"))
_WIDE = (
    re.compile(rf"(?P<name>.+?)(?:[\W_]+|(?<=\d)|(?<=[a-z])(?=[A-Z]))(?P<channel>(?i:{_CHANNEL}))"),
    re.compile(rf"(?P<channel>(?i:{_CHANNEL}))(?:[\W_]+|(?=\d)|(?<=[a-z])(?=[A-Z]))(?P<name>.+)"),
)
_POINT = "landmarks?|keypoints?|kpt?|lm|joints?|bodyparts?|nodes?|markers?|points?"
# The columns that may name a long table's point, from the most telling to the least.
_POINT_COLUMNS = (f"({_POINT})(name)?|name|part", f"({_POINT})(id|idx|index|num|number|no)", "id")
_NUMBERED_POINT = re.compile(rf"(?i)(?:pose|{_POINT})?[\W_]*(\d+)(?:\.0)?")
# The models with this many points. Several have 17 or 21, which therefore stay numbered.
_PRESET_BY_COUNT = {26: "halpe26", 33: "mediapipe33", 133: "coco-wholebody", 136: "halpe136"}
_HAND_POINTS = 21


class _Layout(NamedTuple):
    """The columns of x, y, z and the confidence, or -1: for each name, or once in a long table."""

    channels: list[list[int]]
    names: list[str]
    name_column: int | None = None


def takes(source: Source) -> bool:
    if source.suffix not in SUFFIXES or source.path.is_dir():
        return False
    table = Columns.find(source, source.head, _WORD, _is_header)
    if table is None or DEGREES.keys() & units_in(table):
        return False
    layout = _layout(table.header)
    return layout is not None and not any("angle" in fold(name) for name in layout.names)


def read(source: Source, request: Request) -> Recording:
    table = Columns.find(source, source.text(), _WORD, _is_header)
    if table is None or (layout := _layout(table.header)) is None:
        raise source.refusal(
            "structure-invalid",
            "no header row was found. It needs columns such as frame, nose_x and nose_y, or "
            "frame, landmark, x and y.",
        )
    _refuse_gaps(layout, table)
    used = sorted({at for own in layout.channels for at in own} - {-1})
    rows = PlacedRows.read(table, used, [] if layout.name_column is None else [layout.name_column])
    places = [[used.index(at) if at >= 0 else -1 for at in own] for own in layout.channels]
    points = np.c_[rows.values, np.full(len(rows.values), np.nan)][:, places]
    names, keypoints = _keypoints(layout.names if layout.name_column is None else rows.texts[0])
    if not names:
        raise source.refusal("no-instances", "no row names a point.")
    if layout.name_column is None:
        points, keypoints = points[:, np.argsort(keypoints)], None
    grids = [_grid(points, keypoints, len(names), rows.people, own) for own in rows.trials]
    every = np.concatenate([grid.reshape(-1, len(names), 4) for grid, _ in grids])
    stated = units_in(table)
    units = [unit for unit in MILLIMETRES if any(stated[own[0]] == unit for own in layout.channels)]
    if len(units) > 1:
        raise source.refusal("structure-invalid", f"it mixes the units {listed(units)}.")
    sample, has_unit = every[:: len(every) // 1000 + 1], bool(units or request.units)
    dimensions, normalized = _kind_of_points(sample, names, has_unit)
    rated = not np.isnan(every[..., 3]).all()
    trials, warnings = [], [*rows.warnings]
    for own, (grid, people) in zip(rows.trials, grids, strict=True):
        values, confidences = grid[..., :dimensions], grid[..., 3] if rated else None
        warnings += motion.clear_placeholders(values, names, source)
        trials.append(
            Trial(own.name, values, own.numbers, own.times, None, confidences, people, own.columns)
        )
    unit = next(iter(units), None) if dimensions == 3 else None
    photos = None if rows.photos is None else _photos(rows.photos.tolist(), table.header)
    problems = tuple(dict.fromkeys(warnings))
    return Recording(source.name, trials, names, unit, normalized, problems, photos)


def _photos(names: list[str], header: list[str]) -> list[dict[str, Any]]:
    """Make the records of images, of which bare numbers are the ids."""
    title = fold(header[roles_in(header)["photo"]])
    if title.endswith("id") or (
        all(map(str.isdecimal, names)) and not re.search("file|name|path", title)
    ):
        return [{"id": as_id(name)} for name in names]
    return [{"file_name": name} for name in names]


def _is_header(cells: list[str]) -> bool:
    return _layout(cells) is not None


def _layout(header: list[str]) -> _Layout | None:
    titles = [without_unit(cell)[0] for cell in header]
    folded = list(map(fold, titles))
    if "x" in folded or "y" in folded:
        naming = (
            at for words in _POINT_COLUMNS for at, t in enumerate(folded) if re.fullmatch(words, t)
        )
        name_column, placed = (
            next(naming, None),
            roles_in(header).keys() & {"frame", "time", "photo"},
        )
        if name_column is not None and placed:
            channels = _channels({title: at for at, title in enumerate(folded)})
            return _Layout([channels], [], name_column)
    readings = []
    for pattern in _WIDE:
        found: dict[str, dict[str, int]] = defaultdict(dict)
        for at, title in enumerate(titles):
            if match := pattern.fullmatch(title):
                found[match["name"]].setdefault(match["channel"].lower(), at)
        readings.append({name: own for name, own in found.items() if own.keys() & {"x", "y"}})
    points = max(readings, key=lambda own: sum(c.keys() >= {"x", "y"} for c in own.values()))
    points = {name: own for name, own in points.items() if not re.search("(?i)box", name)}
    whole = sum(len(own) for own in points.values() if own.keys() >= {"x", "y"})
    # Anipose adds 13 columns of its own to those of the points.
    others = [t for t in folded if t and not re.fullmatch(r"m\d\d|center\d", t)]
    if not whole or 2 * whole < len(others) - len(roles_in(header)):
        return None
    return _Layout(list(map(_channels, points.values())), list(points))


def _channels(columns: dict[str, int]) -> list[int]:
    confidence = next((columns[word] for word in _CONFIDENCES if word in columns), -1)
    return [*(columns.get(axis, -1) for axis in "xyz"), confidence]


def _refuse_gaps(layout: _Layout, table: Columns) -> None:
    axes = "xyz" if any(own[2] >= 0 for own in layout.channels) else "xy"
    for name, own in zip(layout.names or [""], layout.channels, strict=True):
        if lacking := [axis for axis, at in zip(axes, own, strict=False) if at < 0]:
            raise table.source.refusal(
                "structure-invalid",
                f"{f'the point {quoted(name)}' if name else 'it'} has no column for "
                f"{lacking[0]}. Restore that column.",
            )
    refuse_repeats(filter(None, table.header), "column", table.source)


def _keypoints(labels: Any) -> tuple[tuple[str, ...], Any]:
    """Give the keypoints' names, and the place of each label among them; -1 for a blank one."""
    labels = [str(label).removeprefix("PoseLandmark.") for label in labels]
    distinct = [label for label in dict.fromkeys(labels) if label]
    numbers = [_NUMBERED_POINT.fullmatch(label) for label in distinct]
    names: tuple[str, ...] = tuple(distinct)
    places = {label: place for place, label in enumerate(distinct)}
    if all(numbers) and len({int(own[1]) for own in numbers if own}) == len(distinct):
        values = {label: int(own[1]) for label, own in zip(distinct, numbers, strict=True) if own}
        order = sorted(values.values())
        places = {label: order.index(value) for label, value in values.items()}
        names = tuple(map(str, order))
        if order in (list(range(len(order))), list(range(1, len(order) + 1))):
            preset = _PRESET_BY_COUNT.get(len(order))
            names = Skeleton.preset(preset).keypoints if preset else numbered(len(order))
    return names, np.array([places.get(label, -1) for label in labels], np.int64)


def _grid(
    points: Floats, keypoints: Ints | None, count: int, people: NDArray[Any] | None, trial: Placed
) -> tuple[Floats, tuple[Any, ...] | None]:
    """Lay a trial's rows out as (frames, people, K, 4). ``keypoints`` is for a long table."""
    rows, frames = trial.rows, trial.frames
    if keypoints is not None:
        rows, frames = (own[keypoints[rows] >= 0] for own in (rows, frames))
    # Rows that repeat a frame, or a point in it, are of further people.
    cells = frames if keypoints is None else frames * count + keypoints[rows]
    order = np.argsort(cells, kind="stable")
    slots, names = np.empty(len(rows), np.int64), None
    slots[order] = np.arange(len(rows)) - np.searchsorted(cells[order], cells[order])
    if people is not None:
        distinct, own = np.unique(people[rows].astype(str), return_inverse=True)
        if len(np.unique(cells * len(distinct) + own)) == len(rows):
            slots, names = own, tuple(as_id(name) if name else None for name in distinct.tolist())
    grid = np.full((len(trial.numbers), slots.max(initial=0) + 1, count, 4), np.nan)
    if keypoints is None:
        grid[frames, slots] = points[rows]
    else:
        grid[frames, slots, keypoints[rows]] = points[rows, 0]
    return grid, names


def _kind_of_points(points: Floats, names: tuple[str, ...], has_unit: bool) -> tuple[int, bool]:
    """Give the dimensions of some (poses, K, 4) points, and whether they are image fractions."""
    found = points[np.isfinite(points[..., :2]).all(axis=2) & (points[..., :2] != 0).any(axis=2)]
    if not len(found):
        return 2, False
    low, middle, high = np.quantile(found[:, :2], [0.1, 0.5, 0.75], axis=0)
    fractions = bool(low.min() >= 0 and middle.max() <= 1.25 and high.max() <= 2)
    if not np.nan_to_num(found[:, 2]).any():
        return 2, fractions
    # MediaPipe's z in an image is counted from the root, and is no depth in the unit of x and y.
    # Its world landmarks have the root at the origin in x and y too.
    preset = preset_for(names)
    whole = preset[0].startswith("mediapipe") if preset else names == numbered(_HAND_POINTS)
    if whole and low.min() >= 0:
        centre = np.abs(defined_mean(points[:, list(root_of(Skeleton(names)) or [0]), :3], axis=1))
        if defined_mean(centre[:, 2]) < 0.01 * defined_mean(centre[:, :2]):
            return 2, fractions
    some = (
        not preset and len(names) > 2 and positions(names, Skeleton.preset("mediapipe").keypoints)
    )
    return (2, True) if fractions and (whole or some) and not has_unit else (3, False)
