"""TRC: marker trajectories as text, from OpenSim, Pose2Sim, OpenCap and motion capture."""

from __future__ import annotations

import re
from itertools import pairwise

import numpy as np

from posegauge.io.formats import motion
from posegauge.io.formats.columns import Columns
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.io.tables import cell_number
from posegauge.model.names import fold
from posegauge.model.recording import Recording, Trial
from posegauge.model.units import length_unit


def takes(source: Source) -> bool:
    if source.path.is_dir():
        return False
    return source.suffix == ".trc" or bool(re.match(r"(?i)\W*PathFileType", source.head))


def read(source: Source, request: Request) -> Recording:
    table = Columns.find(source, source.text(), "(?i)frame", _is_header)
    if table is None or not table.first:
        raise source.refusal(
            "file-truncated" if takes(source) and table else "structure-invalid",
            "it has no frames under a row of 'Frame#', 'Time' and the markers' names. It is "
            "truncated, or no TRC file.",
        )
    stated, lead = _stated(table.above), list(map(fold, table.header)).index("frame")
    names = motion.marker_names([cell for cell in table.header[lead + 2 :] if cell])
    if not names:
        raise source.refusal("structure-invalid", "its row 'Frame#' names no markers.")
    # Markers without a name follow the others, in the frames that have some.
    cells, _ = table.read(range(lead, lead + 2 + 3 * len(names)), ragged=table.separator != ",")
    numbers = cells[:, 0]
    if not np.isfinite(numbers).all() or (np.diff(numbers) < 1).any():
        numbers = np.arange(len(cells), dtype=np.float64)
    frames = numbers.astype(np.int64)
    # Rows that were taken out of its start or middle leave a file whole.
    start = min(frames[0], np.nan_to_num(_number(stated, "origdatastartframe"), nan=frames[0]))
    found = len(frames) if not table.ends_line else int(frames[-1] - start + 1)
    motion.refuse_missing_frames(source, found, _number(stated, "numframes"), "NumFrames")
    times, rate = motion.exact_times(cells[:, 1], frames, _number(stated, "datarate"))
    motion.refuse_disorder(times, source)
    values = cells[:, 2:].reshape(len(cells), 1, len(names), 3)
    motion.clear_zeros(values)
    trial = Trial(motion.trial_name(source), values, frames, times, rate)
    return Recording(source.name, [trial], names, length_unit(stated.get("units", "")))


def _is_header(cells: list[str]) -> bool:
    return [fold(cell) for cell in cells if cell][:2] == ["frame", "time"]


def _stated(rows: list[list[str]]) -> dict[str, str]:
    """Read the row of settings, whose values stand in the row under their names."""
    rows = [row if len(row) > 1 else row[0].split() for row in rows]
    for names, values in pairwise(rows):
        if "datarate" in map(fold, names):
            return dict(zip(map(fold, names), values, strict=False))
    return {}


def _number(stated: dict[str, str], name: str) -> float:
    number = cell_number(stated.get(name, ""))
    return number if np.isfinite(number) else np.nan
