"""Array types, immutable values, and index arithmetic for ragged data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Row = dict[str, Any]

EPSILON = 2.0**-52


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    """Base of the pipeline's values: once made, their arrays cannot be written to."""

    def __post_init__(self) -> None:
        for member in vars(self).values():
            if isinstance(member, np.ndarray):
                member.flags.writeable = False


Columns = TypeVar("Columns", bound=Value)


def concatenated(values: Sequence[Columns]) -> Columns:
    """Join values whose members are arrays with a row for each item, or None in all."""
    if len(values) == 1:
        return values[0]
    names = [name for name, column in vars(values[0]).items() if column is not None]
    return type(values[0])(**{n: np.concatenate([vars(v)[n] for v in values]) for n in names})


def picked(values: Any, indices: Ints, absent: Any) -> Any:
    """Give ``values[indices]``, with ``absent`` for the index -1."""
    filler = np.full((1, *values.shape[1:]), absent, values.dtype)
    return np.concatenate([values, filler])[indices]


def on_host(values: Any) -> Any:
    """Turn a tensor on any device into a NumPy array, without importing its library."""
    if not hasattr(values, "detach"):
        return values
    tensor = values.detach().cpu()
    # NumPy has no bfloat16.
    return (tensor.double() if tensor.is_floating_point() else tensor).numpy()


def objects(values: Sequence[Any]) -> NDArray[Any]:
    """An array of the values themselves, be they lists or text."""
    return np.fromiter(values, object, len(values))


def rows_at(column: NDArray[Any], chosen: Any) -> NDArray[Any]:
    """``column[chosen]``; for positions, ``take`` copies whole rows and is twice as fast."""
    if isinstance(chosen, np.ndarray) and chosen.dtype.kind == "i" and column.flags.c_contiguous:
        return np.asarray(column.take(chosen, axis=0))
    rows: NDArray[Any] = column[chosen]
    return rows


def run_starts(*columns: NDArray[Any]) -> Ints:
    """The rows that differ from the one before in some column, and the first."""
    differs = np.zeros(len(columns[0]), bool)
    differs[:1] = True
    for column in columns:
        differs[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(differs)


def run_offsets(counts: Ints) -> Ints:
    """Where each of several runs starts, followed by where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def ranges(starts: Ints, counts: Ints) -> Ints:
    """The concatenation of ``range(start, start + count)`` over both arrays."""
    offsets = run_offsets(counts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)


def pairs_by_image(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Index pairs of all rows that share an image; ``second`` must be sorted."""
    starts = np.searchsorted(second, first)
    counts = np.searchsorted(second, first, side="right") - starts
    return np.repeat(np.arange(len(first)), counts), ranges(starts, counts)


def pairs_in_blocks(
    first: Ints, second: Ints, keypoints: int, points_at_once: int
) -> Iterator[tuple[Ints, Ints]]:
    """Give the pairs of rows that share an image, for some of the first rows at a time.

    Neither side needs to be sorted. A block's pairs have about ``points_at_once`` points.
    """
    order = np.argsort(second, kind="stable")
    ordered = second[order]
    step = max(points_at_once // max(keypoints * np.bincount(ordered).max(initial=1), 1), 1)
    for start in range(0, len(first), step):
        own, other = pairs_by_image(first[start : start + step], ordered)
        yield own + start, order[other]


def plain(values: Any) -> Any:
    """Numbers or arrays as JSON can hold them, with None for what is undefined."""
    array = np.asarray(values)
    if array.dtype.kind == "f" and not (finite := np.isfinite(array)).all():
        return np.where(finite, array.astype(object), np.array(None)).tolist()
    return array.tolist()


def as_rows(**columns: Any) -> list[Row]:
    """Columns of one length as a list of dicts, which pandas and JSON both accept."""
    lists = [plain(c) if isinstance(c, np.ndarray) else c for c in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def ratio(numerator: Any, denominator: Any) -> Any:
    """A quotient that is NaN, without a warning, where the denominator is 0."""
    return numerator / np.where(np.asarray(denominator) == 0, np.nan, denominator)


def defined_mean(values: Any, axis: int | None = None) -> Any:
    """The mean of the entries that are not NaN; NaN if there are none."""
    array = np.asarray(values, np.float64)
    return ratio(np.nansum(array, axis=axis), (~np.isnan(array)).sum(axis=axis))


def typical_least(values: Floats, groups: Ints, count: int) -> float:
    """Give the lower quartile of the least value of each of so many groups; infinity for none."""
    least = np.full(count, np.inf)
    np.fmin.at(least, groups, values)
    known = least[np.isfinite(least)]
    return float(np.quantile(known, 0.25)) if len(known) else np.inf


def lengths(vectors: Floats) -> Floats:
    """Give the length of each vector along the last axis, in any number of dimensions."""
    if vectors.shape[-1] == 2:
        return np.asarray(np.hypot(vectors[..., 0], vectors[..., 1]))
    return np.asarray(np.sqrt(np.einsum("...d,...d->...", vectors, vectors)))
