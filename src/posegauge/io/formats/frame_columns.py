"""The columns of a plain table that place each row: its frame, time, person and trial."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.text import counted
from posegauge.io.formats import motion
from posegauge.io.formats.columns import Columns
from posegauge.io.source import Source
from posegauge.model.names import fold
from posegauge.model.problems import Problem
from posegauge.model.units import unit_named

SUFFIXES = (".csv", ".tsv", ".txt")
_NUMBERED = "(id|idx|index|num|number|no|nr|count)?"
# A spreadsheet's first column is titled in the lab's own language.
TIME_WORDS = "time|zeit|temps|tiempo|tempo|tijd|tid|czas|aika|время|时间|時間|시간"
_TIME_UNITS = "s|secs?|seconds|sek|sekunden|ms|milliseconds"
_VIDEO_ENDING = re.compile(r"(?i)\.(mp4|avi|mov|mkv)$")
_ROLES = {
    "frame": f"frames?{_NUMBERED}|fnum|sample|bild(nr|nummer)?",
    "time": f"({TIME_WORDS}|timestamps?|t|elapsed(time)?)(in)?({_TIME_UNITS})?|seconds",
    "person": f"(person|people|track|individual|animal|instance|hand|handedness){_NUMBERED}",
    "trial": "(video|trial|recording)(name|id|file)?",
    "photo": "(image|img|photo|picture|file)(name|path|file|filename|id)?|path",
}
_UNIT_BEHIND = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]$|[\s_]+(px|pixels|mm|cm|m|deg|degrees|rad)$")


class Placed(NamedTuple):
    """The rows of one trial, with the place of each among that trial's frames."""

    name: str
    rows: Ints
    frames: Ints
    numbers: Ints
    times: Floats | None
    # The table's other columns of words, such as a condition, with a value for each frame.
    columns: dict[str, NDArray[Any]]


def roles_in(header: Sequence[str]) -> dict[str, int]:
    """Find the first column of each role."""
    folded = list(map(fold, header))
    found = {
        role: next((at for at, cell in enumerate(folded) if re.fullmatch(words, cell)), None)
        for role, words in _ROLES.items()
    }
    return {role: at for role, at in found.items() if at is not None}


def without_unit(cell: str) -> tuple[str, str | None]:
    """Split a title such as "knee (deg)" or "nose_x_mm" into its name and its unit."""
    found = _UNIT_BEHIND.search(cell)
    word = (found[1] or found[2] or "") if found else ""
    unit = "px" if word.lower() in ("px", "pixels") else unit_named(word)
    return (cell[: found.start()], unit) if found and unit else (cell, None)


def units_in(table: Columns) -> list[str | None]:
    """Give each column's unit, from its title or from a row of units under it."""
    units = [without_unit(cell)[1] for cell in table.header]
    for row in table.below:
        for at, cell in enumerate(row[: len(units)]):
            units[at] = units[at] or unit_named(cell.strip("()[]"))
    return units


@dataclass(frozen=True)
class PlacedRows:
    """A table's numbers and texts in the columns that were asked for, and its trials."""

    values: Floats
    texts: list[NDArray[Any]]
    people: NDArray[Any] | None
    trials: list[Placed]
    warnings: tuple[Problem, ...]
    # The name or id of each frame's image, where the rows are of photos and not of a recording.
    photos: NDArray[Any] | None = None

    @staticmethod
    def read(table: Columns, numeric: Sequence[int], textual: Sequence[int] = ()) -> PlacedRows:
        roles, source = roles_in(table.header), table.source
        clocks = [role for role in ("frame", "time") if role in roles]
        whole = "photo" if not clocks and _names_photos(table, roles) else "trial"
        labels = [role for role in ("person", whole) if role in roles]
        numbers = [*numeric, *map(roles.__getitem__, clocks)]
        words = [*textual, *map(roles.__getitem__, labels)]
        unused = sorted(set(range(len(table.header))) - {*numbers, *words})
        others = {
            table.header[at]: at for at in unused if table.header[at] and table.holds_text(at)
        }
        values, texts = table.read(numbers, [*words, *others.values()])
        fields = dict(zip(others, texts[len(words) :], strict=True))
        clock = dict(zip(clocks, values[:, len(numeric) :].T, strict=True))
        label = dict(zip(labels, texts[len(textual) : len(words)], strict=True))
        warnings: tuple[Problem, ...] = ()
        if "time" in clock:
            at = roles["time"]
            title = " ".join("".join(row[at : at + 1]) for row in (table.header, *table.below))
            clock["time"], warnings = _in_seconds(clock["time"], title, source)
        photos = None
        if "photo" in label:
            photos, clock["frame"] = np.unique(label["photo"].astype(str), return_inverse=True)
        elif not clocks and "trial" not in label and table.vacant:
            clock["frame"] = table.row_places(len(values)).astype(np.float64)
            warnings = _vacant_rows_counted(table, int(clock["frame"][-1]) + 1 - len(values))
        trials = [
            _placed(name, rows, clock, fields, source)
            for name, rows in _trials(label.get("trial"), len(values), source)
        ]
        own = values[:, : len(numeric)]
        return PlacedRows(own, texts[: len(textual)], label.get("person"), trials, warnings, photos)


def _names_photos(table: Columns, roles: dict[str, int]) -> bool:
    return "photo" in roles and not _VIDEO_ENDING.search("".join(table.first[roles["photo"] :][:1]))


def _vacant_rows_counted(table: Columns, count: int) -> tuple[Problem, ...]:
    message = (
        f"{table.source.name} has no column 'frame' or 'time', so its rows are counted. That "
        f"includes {counted(count, 'empty row')}, first on line {table.vacant[0]}, taken for "
        "frames in which nobody was found. If they are no frames, remove them."
    )
    return (Problem("frames-assumed", message, count=count),) if count else ()


def _in_seconds(times: Floats, title: str, source: Source) -> tuple[Floats, tuple[Problem, ...]]:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower())
    if {"ms", "milliseconds"} & set(words):
        return times / 1000, ()
    steps = np.diff(np.unique(times[np.isfinite(times)]))
    if {"s", "sec", "secs", "seconds"} & set(words) or not len(steps) or np.median(steps) < 2:
        return times, ()
    message = (
        f"{source.name}: its times are {np.median(steps):.4g} apart, so they are taken as "
        "milliseconds. Call the column time_s or time_ms to say which they are."
    )
    return times / 1000, (Problem("time-unit-assumed", message),)


def _trials(names: NDArray[Any] | None, count: int, source: Source) -> Iterator[tuple[str, Ints]]:
    if names is None:
        yield motion.trial_name(source), np.arange(count)
        return
    distinct, places = np.unique(names.astype(str), return_inverse=True)
    parts = np.split(np.argsort(places, kind="stable"), np.cumsum(np.bincount(places))[:-1])
    for name, rows in zip(distinct.tolist(), parts, strict=True):
        yield _VIDEO_ENDING.sub("", name) or motion.trial_name(source), rows


def _placed(
    name: str, rows: Ints, clock: dict[str, Floats], fields: dict[str, NDArray[Any]], source: Source
) -> Placed:
    numbers, times = (clock[role][rows] if role in clock else None for role in ("frame", "time"))
    key = numbers if numbers is not None else times if times is not None else np.arange(len(rows))
    if not np.isfinite(key).all() or (numbers is not None and (numbers % 1).any()):
        wanted = "a time" if numbers is None else "a whole number as its frame"
        row = rows[(~np.isfinite(key) | (numbers is not None and key % 1 != 0)).argmax()]
        raise source.refusal("structure-invalid", f"row {row + 1} under the header needs {wanted}.")
    distinct, first, frames = np.unique(key, return_index=True, return_inverse=True)
    if times is not None:
        times = times[first]
        motion.refuse_disorder(times, source)
    if numbers is None and times is not None:
        distinct = motion.numbers_for(times)
    columns = {title: column[rows[first]] for title, column in fields.items()}
    return Placed(name, rows, frames, distinct.astype(np.int64), times, columns)
