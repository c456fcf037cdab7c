"""A data frame that pandas stored in HDF5, read without running anything.

pandas and PyTables unpickle parts of such a file, which can run code. Here the arrays come
through h5py, and the column names through an unpickler that knows no class or function.
"""

from __future__ import annotations

import io
import pickle
from typing import Any, NamedTuple, NoReturn

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge.formats.source import Source
from posegauge.model.problems import require


class Frame(NamedTuple):
    """A label per row, a tuple of header cells per column, and the numbers."""

    rows: list[str]
    columns: list[tuple[str, ...]]
    values: Floats
    # Lightning Pose's last column, which names each row's split.
    sets: list[str] | None = None


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it holds a pickled {module}.{name}, which is not loaded")


def read_frame(source: Source) -> Frame:
    require("formats", "h5py")
    import h5py

    content = io.BytesIO(source.content)
    try:
        with h5py.File(content, "r") as store:
            frames = [key for key in store if "pandas_type" in store[key].attrs]
            if not frames:
                raise ValueError("it holds no pandas table")
            group = store["df_with_missing" if "df_with_missing" in frames else frames[0]]
            return _table_form(group["table"]) if "table" in group else _fixed_form(group)
    except (OSError, LookupError, ValueError, TypeError, EOFError, pickle.PickleError) as error:
        raise source.refusal(
            "file-unreadable", f"not a readable DeepLabCut H5 file: {error}. Use its CSV instead."
        ) from None


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _table_form(table: Any) -> Frame:
    rows = table[()]
    blocks = [name for name in rows.dtype.names if name.startswith("values_block_")]
    columns = [
        tuple(map(_text, column))
        for block in blocks
        for column in _DataOnly(io.BytesIO(table.attrs[f"{block}_kind"]), encoding="utf-8").load()
    ]
    values = np.hstack([rows[block] for block in blocks]).astype(np.float64)
    return Frame([_text(label) for label in rows["index"]], columns, values)


def _fixed_form(group: Any) -> Frame:
    blocks = range(int(group.attrs["nblocks"]))
    columns = [column for block in blocks for column in _labels(group, f"block{block}_items")]
    arrays = [group[f"block{block}_values"] for block in blocks]
    if any(array.ndim != 2 for array in arrays):
        raise ValueError("its numbers are stored as pickled objects, which are not loaded")
    values = np.hstack([array[()] for array in arrays]).astype(np.float64)
    return Frame(["/".join(label) for label in _labels(group, "axis1")], columns, values)


def _labels(group: Any, axis: str) -> list[tuple[str, ...]]:
    if axis in group:
        return [(_text(label),) for label in _plain(group[axis])]
    levels = [
        map(_text, _plain(group[f"{axis}_level{level}"])[group[f"{axis}_label{level}"][()]])
        for level in range(int(group.attrs[f"{axis}_nlevels"]))
    ]
    return list(zip(*levels, strict=True))


def _plain(dataset: Any) -> Any:
    if dataset.dtype.kind == "O":
        raise ValueError("its labels are stored as pickled objects, which are not loaded")
    return dataset[()]
