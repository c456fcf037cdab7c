"""DeepLabCut's triangulated points, as H5 or CSV, of one animal or many."""

from __future__ import annotations

import re

import numpy as np

from posegauge.io.formats import deeplabcut, hdf5, motion, pandas_store
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.ids import as_ids
from posegauge.model.problems import InputError
from posegauge.model.recording import Recording, Trial

_AXES = ("x", "y", "z", "likelihood")
_COORDS_WITH_Z = re.compile(r"(?im)^\W*coords\b[^\r\n]*\bz\b")
_MODEL_NAME = re.compile(r"_?DLC_3D.*")


def takes(source: Source) -> bool:
    if source.suffix not in hdf5.SUFFIXES:
        return not source.path.is_dir() and bool(_COORDS_WITH_Z.search(source.head))
    try:
        return any(cells[-1] == "z" for cells in pandas_store.column_labels(source))
    except InputError:
        # The reader of 2D files says what is wrong with it.
        return False


def read(source: Source, request: Request) -> Recording:
    table = deeplabcut.read_frame(source)
    named = deeplabcut.named_columns(table)
    deeplabcut.refuse_lacking_axes(named, "xyz", source)
    columns = {names: position for position, names in named.items()}
    animals, parts = (list(dict.fromkeys(key[level] for key in columns)) for level in (0, 1))
    numbers = as_ids(table.rows)
    if not len(numbers) or numbers.dtype == object or len(np.unique(numbers)) < len(numbers):
        raise source.refusal("structure-invalid", "each row needs a frame number of its own.")
    order = np.argsort(numbers)
    places = [[[columns.get((a, p, axis), -1) for axis in _AXES] for p in parts] for a in animals]
    points = np.c_[table.values, np.full(len(order), np.nan)][order][:, places]
    trial = Trial(
        _MODEL_NAME.sub("", motion.trial_name(source)) or motion.trial_name(source),
        points[..., :3],
        numbers[order],
        confidences=None if np.isnan(points[..., 3]).all() else points[..., 3],
        people=tuple(animals) if any(animals) else None,
    )
    return Recording(source.name, [trial], tuple(parts), warnings=table.warnings)
