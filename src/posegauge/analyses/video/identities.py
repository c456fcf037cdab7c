"""Tracks as numbers."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Ints
from posegauge.model.ids import Ids

UNTRACKED = -1


def track_codes(tracks: Ids | None, rows: Ints) -> tuple[Ints, list[str]]:
    """For each of these rows its track's place among the names, or ``UNTRACKED``."""
    if tracks is None:
        return np.full(len(rows), UNTRACKED, np.int64), []
    stated = tracks[rows].tolist()
    names = [name for name in dict.fromkeys(stated) if name is not None]
    codes = {None: UNTRACKED, **{name: code for code, name in enumerate(names)}}
    return np.fromiter(map(codes.__getitem__, stated), np.int64, len(rows)), list(map(str, names))


def track_name(tracks: Ids | None, row: int) -> str | None:
    name = None if tracks is None else tracks.item(row)
    return None if name is None else str(name)


def predecessors(groups: Ints) -> Ints:
    """For each entry the last one before it of the same group, or -1."""
    order = np.argsort(groups, kind="stable")
    alike = groups[order[1:]] == groups[order[:-1]]
    before = np.full(len(groups), -1, np.int64)
    before[order[1:][alike]] = order[:-1][alike]
    return before
