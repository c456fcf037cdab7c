"""Ids are integers of any size or strings; 11, 11.0 and "11" are one id."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Ints, objects, on_host, run_starts

Id = int | str
# int64 where every id fits, else Python objects, with None for an absent id.
Ids = NDArray[Any]

_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,999})(\.0*)?")
_NUMBER_LINE = re.compile(r"\n[^\S\n]*-?[0-9][0-9.]*[^\S\n]*\n")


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
    ids = values.tolist() if isinstance(values, np.ndarray) and values.ndim == 1 else list(values)
    kinds = set(map(type, ids))
    if kinds - {int} and not (kinds == {str} and _are_words(ids)):
        ids = [as_id(value) for value in ids]
        kinds = set(map(type, ids))
    small = not kinds - {int} and max(map(abs, ids), default=0) < 2**63
    return np.array(ids, np.int64) if small else objects(ids)


def _are_words(texts: list[str]) -> bool:
    """Tell quickly that none of the texts spells a number."""
    return not _NUMBER_LINE.search("\n" + "\n".join(texts) + "\n")


def id_order(value: Id) -> tuple[bool, Id]:
    """Sort key: numbers by size, then strings."""
    return isinstance(value, str), value


def in_order(ids: Ids) -> Ints:
    """The positions of the ids, by ``id_order``."""
    if ids.dtype != object:
        return np.argsort(ids)
    keys = ids.tolist()
    keys = keys if len(set(map(type, keys))) == 1 else list(map(id_order, keys))
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)


def find_ids(wanted: Ids, known: Ids) -> Ints:
    """Where each wanted id stands among the sorted known ones, or -1."""
    # Rows come in runs of one image or category, so one search serves a whole run.
    starts = run_starts(wanted)
    if wanted.dtype == object or known.dtype == object or not len(known):
        index = dict(zip(known.tolist(), range(len(known)), strict=True))
        found = np.fromiter(map(index.get, wanted[starts].tolist(), repeat(-1)), np.int64)
    else:
        found = np.minimum(np.searchsorted(known, wanted[starts]), len(known) - 1, dtype=np.int64)
        found[known[found] != wanted[starts]] = -1
    return np.repeat(found, np.diff(starts, append=len(wanted)))
