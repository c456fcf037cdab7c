"""Ids are integers of any size or strings; 11, 11.0 and "11" are one id."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Ints, on_host

Id = int | str
# int64 where every id fits, else Python objects, with None for an absent id.
Ids = NDArray[Any]

_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,999})(\.0*)?")


def as_id(value: Any) -> Id | None:
    if type(value) is int or value is None:
        return value
    if isinstance(value, str):
        whole = _INTEGER.fullmatch(value.strip())
        return int(whole[1]) if whole else str(value)
    if hasattr(value, "tolist"):
        return as_id(value.tolist())
    if isinstance(value, list | tuple) and len(value) < 2:
        return as_id(value[0]) if value else None
    if isinstance(value, int | float) and float(value).is_integer():
        return int(value)
    return str(value)


def as_ids(values: Iterable[Any]) -> Ids:
    values = on_host(values)
    if isinstance(values, np.ndarray) and values.dtype.kind == "i" and values.ndim == 1:
        return values.astype(np.int64)
    ids = list(values)
    if set(map(type, ids)) - {int}:
        ids = [as_id(value) for value in ids]
    small = not set(map(type, ids)) - {int} and max(map(abs, ids), default=0) < 2**63
    return np.array(ids, np.int64 if small else object)


def id_order(value: Id) -> tuple[bool, Id]:
    """Sort key: numbers by size, then strings."""
    return isinstance(value, str), value


def find_ids(wanted: Ids, known: Ids) -> Ints:
    """Where each wanted id stands among the sorted known ones, or -1."""
    if wanted.dtype == object or known.dtype == object or not len(known):
        index = {value: position for position, value in enumerate(known.tolist())}
        return np.array([index.get(value, -1) for value in wanted.tolist()], np.int64)
    # Rows come in runs of one image or category, so one search serves a whole run.
    starts = np.flatnonzero(np.append(len(wanted) > 0, wanted[1:] != wanted[:-1]))
    found = np.minimum(np.searchsorted(known, wanted[starts]), len(known) - 1)
    found[known[found] != wanted[starts]] = -1
    return np.repeat(found, np.diff(starts, append=len(wanted)))
