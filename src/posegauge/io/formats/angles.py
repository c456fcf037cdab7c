"""Tables of joint angles: OpenSim's .mot and .sto, and any CSV file with a time or a frame."""

from __future__ import annotations

import re

import numpy as np

from posegauge._utils.ragged import as_number
from posegauge.io.formats import motion
from posegauge.io.formats.columns import Columns, is_number
from posegauge.io.formats.frame_columns import (
    SUFFIXES,
    TIME_WORDS,
    PlacedRows,
    roles_in,
    units_in,
    without_unit,
)
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.io.tables import refuse_repeats
from posegauge.model.recording import Recording, Trial
from posegauge.model.units import DEGREES

_WORD = rf"(?i){TIME_WORDS}|frame|fnum|sample|bild|seconds|\bt\b"
_OPENSIM = (".mot", ".sto")
# OpenSim's tables also hold translations, forces and speeds, whatever inDegrees says. Its
# patella follows the knee, and stays in radians.
_NO_ANGLES = re.compile(
    r"(?i)_t[xyz](_[lr])?$|translation|_beta$|force|torque|moment|activation|fiber|speed|velocity"
    r"|_u$|^(index|unnamed.*|subframe|sub frame|score|confidence|likelihood|visibility)$"
)
# As in /jointset/hip_r/hip_flexion_r/value.
_STATE = re.compile(r"(?:.*/)?([^/]+)/value")


def takes(source: Source) -> bool:
    if source.path.is_dir() or source.suffix not in (*_OPENSIM, *SUFFIXES):
        return False
    if source.suffix in _OPENSIM:
        return True
    # DeepLabCut's header may have a bodypart that is called like a clock.
    if re.search(r"(?im)^\W*(bodyparts|coords)\b", source.head):
        return False
    return Columns.find(source, source.head, _WORD, _is_header) is not None


def read(source: Source, request: Request) -> Recording:
    table = Columns.find(source, source.text(), _WORD, _is_header)
    if table is None or not table.first:
        raise source.refusal(
            "structure-invalid",
            "it has no rows under a header with 'time' and the angles' names. It is truncated, or "
            "no table of angles.",
        )
    units, names = units_in(table), _angles(table)
    rows = PlacedRows.read(table, list(names))
    stated = _stated(table)
    if len(rows.values) > 1 and len(rows.trials) == 1 and rows.trials[0].times is not None:
        # Rows that were taken out of its middle leave a file whole.
        spanned = int(np.ptp(rows.trials[0].numbers)) + 1 if table.ends_line else len(rows.values)
        wanted = as_number(stated.get("nrows", stated.get("datarows")))
        motion.refuse_missing_frames(source, spanned, np.nan_to_num(wanted, posinf=0), "nRows")
    usual = {"yes": "deg", "no": "rad"}.get(stated.get("indegrees", ""))
    own = [units[at] or usual for at in names]
    values, unit = rows.values, next(filter(None, own), None)
    if len(set(own) - {None}) > 1:
        values, unit = values * [DEGREES[word or "deg"] for word in own], "deg"
    trials = []
    for placed in rows.trials:
        if len(placed.rows) > len(placed.numbers):
            twice = np.bincount(placed.frames).argmax()
            when = placed.numbers[twice] if placed.times is None else f"{placed.times[twice]:g} s"
            raise source.refusal(
                "frame-repeated",
                f"several rows are for the frame at {when}. A table of angles has one person: "
                "write more decimals of the time, or a file for each person and trial.",
            )
        angles = values[placed.rows[np.argsort(placed.frames)]]
        trials.append(
            Trial(
                placed.name,
                angles[:, None, :, None],
                placed.numbers,
                placed.times,
                columns=placed.columns,
            )
        )
    return Recording(source.name, trials, tuple(names.values()), unit, warnings=rows.warnings)


def _is_header(cells: list[str]) -> bool:
    placed = roles_in(cells).keys() & {"frame", "time"}
    return bool(placed) and len(list(filter(None, cells))) > 1 and not any(map(is_number, cells))


def _angles(table: Columns) -> dict[int, str]:
    """Name the columns of angles, by their positions."""
    names: dict[int, str] = {}
    for at, (title, unit) in enumerate(zip(table.header, units_in(table), strict=True)):
        name = without_unit(title)[0]
        name = state[1] if (state := _STATE.fullmatch(name)) else name
        is_angle = unit in DEGREES if unit else not _NO_ANGLES.search(name)
        if name and is_angle and not roles_in([title]) and not table.holds_text(at):
            names[at] = name
    refuse_repeats(names.values(), "column", table.source)
    if not names:
        raise table.source.refusal(
            "no-instances",
            "it has no column of angles, and none of points. Points need columns such as nose_x "
            "and nose_y, or landmark, x and y.",
        )
    return names


def _stated(table: Columns) -> dict[str, str]:
    """Read the settings over an OpenSim table, such as inDegrees=yes."""
    lines = (" ".join(row).strip().lower() for row in table.above)
    found = (re.fullmatch(r"(\w+)\s*[=\s]\s*(\w+)", line) for line in lines)
    return {setting[1]: setting[2] for setting in found if setting}
