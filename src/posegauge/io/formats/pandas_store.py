"""A data frame that pandas stored in HDF5, read without running anything.

pandas and PyTables unpickle parts of such a file, which can run code. Here the arrays come
through h5py, and the column names through an unpickler that knows no class or function.
"""

from __future__ import annotations

import io
import pickle
from typing import Any, NamedTuple, NoReturn

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.io.formats import hdf5
from posegauge.io.source import Source
from posegauge.model.problems import Problem


class Frame(NamedTuple):
    """A label or a frame number per row, a tuple of header cells per column, and the numbers."""

    rows: list[str] | Ints
    columns: list[tuple[str, ...]]
    values: Floats
    # Lightning Pose's last column, which names each row's split.
    sets: list[str] | None = None
    warnings: tuple[Problem, ...] = ()


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it holds a pickled {module}.{name}, which is not loaded")


def read_frame(source: Source) -> Frame:
    with hdf5.opened(source, "DeepLabCut H5 file", "Use its CSV instead.") as store:
        frames = [key for key in store if "pandas_type" in store[key].attrs]
        if not frames:
            raise source.refusal(
                "structure-invalid",
                "this HDF5 file holds no DeepLabCut table, SLEAP tracks or NWB poses. Give the "
                "file of labels or predictions that the tool wrote, not a model or a video.",
            )
        group = store["df_with_missing" if "df_with_missing" in frames else frames[0]]
        return _table_form(group["table"]) if "table" in group else _fixed_form(group)


def column_labels(source: Source) -> list[tuple[str, ...]]:
    """Give the header cells of the first block of columns; none if this is no stored data frame."""
    with hdf5.opened(source, "HDF5 file") as store:
        for group in (store[key] for key in store if "pandas_type" in store[key].attrs):
            if "table" in group:
                return _block_labels(group["table"], "values_block_0")
            return _labels(group, "block0_items")
    return []


def _block_labels(table: Any, block: str) -> list[tuple[str, ...]]:
    labels = _DataOnly(io.BytesIO(table.attrs[f"{block}_kind"]), encoding="utf-8").load()
    return [tuple(map(hdf5.text, column)) for column in labels]


def _table_form(table: Any) -> Frame:
    names = [name for name in hdf5.checked(table).dtype.names if name.startswith("values_block_")]
    columns = [column for name in names for column in _block_labels(table, name)]
    index = np.empty(len(table), table.dtype["index"])
    values = np.empty((len(table), len(columns)))
    for block in hdf5.blocks(table):
        rows = table[block]
        index[block] = rows["index"]
        np.concatenate([rows[name] for name in names], axis=1, out=values[block])
    return Frame(_row_labels(index), columns, values)


def _fixed_form(group: Any) -> Frame:
    blocks = range(int(group.attrs["nblocks"]))
    columns = [column for block in blocks for column in _labels(group, f"block{block}_items")]
    arrays = [group[f"block{block}_values"] for block in blocks]
    if any(array.ndim != 2 for array in arrays):
        raise ValueError("its numbers are stored as pickled objects, which are not loaded")
    parts = [hdf5.whole(array) for array in arrays]
    values = np.asarray(parts[0] if len(parts) == 1 else np.hstack(parts), np.float64)
    rows = (
        _row_labels(_plain(group["axis1"]))
        if "axis1" in group
        else ["/".join(label) for label in _labels(group, "axis1")]
    )
    return Frame(rows, columns, values.reshape(len(rows), len(columns)))


def _row_labels(index: Any) -> list[str] | Ints:
    return index.astype(np.int64) if index.dtype.kind in "iu" else list(map(hdf5.text, index))


def _labels(group: Any, axis: str) -> list[tuple[str, ...]]:
    if axis in group:
        return [(hdf5.text(label),) for label in _plain(group[axis])]
    levels = [
        map(hdf5.text, _plain(group[f"{axis}_level{level}"])[_plain(group[f"{axis}_label{level}"])])
        for level in range(int(group.attrs[f"{axis}_nlevels"]))
    ]
    return list(zip(*levels, strict=True))


def _plain(dataset: Any) -> Any:
    if dataset.dtype.kind == "O":
        raise ValueError("its labels are stored as pickled objects, which are not loaded")
    return hdf5.whole(dataset)
