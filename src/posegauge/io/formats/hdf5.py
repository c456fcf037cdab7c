"""HDF5 files, read through h5py so that nothing in them runs."""

from __future__ import annotations

import io
import math
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from posegauge._utils.progress import track
from posegauge.io.source import Source
from posegauge.model.limits import MAX_UNPACKED_BYTES
from posegauge.model.problems import InputError, require

SUFFIXES = (".h5", ".hdf5", ".hdf")
_BLOCK_BYTES = 2**24
# No compression does better than this, so a table that claims more holds nothing.
_BEST_PACKING = 1100
_DAMAGE = (
    *(OSError, EOFError, RuntimeError, pickle.PickleError),
    *(LookupError, ValueError, TypeError, AttributeError, OverflowError),
)


@contextmanager
def opened(source: Source, what: str, remedy: str = "Copy or save it again.") -> Iterator[Any]:
    """Open an HDF5 file. Whatever it lacks, or has in another shape, is then refused."""
    require("lab", "h5py")
    import h5py

    try:
        # As a stream it takes no lock, so it can be read while its tool has it open.
        with _stream(source) as stream, h5py.File(stream, "r") as store:
            yield store
    except InputError:
        raise
    except _DAMAGE as error:
        cause = f"a part is missing ({error})" if isinstance(error, KeyError) else error
        if "bad version number" in str(error):
            remedy = f"If a newer h5py than your {h5py.__version__} wrote it, upgrade that."
        raise source.refusal(
            "file-unreadable", f"not a readable {what}: {cause}. {remedy}"
        ) from None


def _stream(source: Source) -> BinaryIO:
    return source.open() if source.version else io.BytesIO(source.content)


def holds(source: Source, *names: str) -> bool:
    """Whether this is an HDF5 file with all these members."""
    if source.path.is_dir() or bytes(source.read(0, 4)) != b"\x89HDF":
        return False
    with opened(source, "HDF5 file") as store:
        return all(name in store for name in names)


def checked(dataset: Any) -> Any:
    """Give the dataset, unless reading it would read other files or fill the memory."""
    if dataset.external or dataset.is_virtual:
        raise ValueError(f"{dataset.name} is stored in other files, which are not opened")
    size = math.prod(dataset.shape) * dataset.dtype.itemsize
    if size > max(MAX_UNPACKED_BYTES, _BEST_PACKING * dataset.file.id.get_filesize()):
        raise ValueError(f"{dataset.name} claims {size >> 30:,} GiB, more than the file can hold")
    return dataset


def whole(dataset: Any) -> Any:
    return checked(dataset)[()]


def blocks(dataset: Any, axis: int = 0) -> Iterator[slice]:
    """Slices along an axis, to read a large dataset without holding it twice."""
    length = checked(dataset).shape[axis]
    row_bytes = dataset.dtype.itemsize * math.prod(dataset.shape) // max(length, 1)
    # A compressed chunk is unpacked whole for every slice that touches it.
    chunk = dataset.chunks[axis] if dataset.chunks else 1
    step = max(_BLOCK_BYTES // max(row_bytes * chunk, 1), 1) * chunk
    starts = range(0, length, step)
    return track((slice(s, min(s + step, length)) for s in starts), "Reading", len(starts))


def text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        value = value.tobytes() if value.dtype.kind in "iu" else value.item()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def texts(group: Any, name: str) -> list[str]:
    """The strings of a dataset; none if it is absent."""
    return [text(value) for value in np.ravel(whole(group[name]))] if name in group else []
