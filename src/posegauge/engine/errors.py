"""Every labelled point with its error: the one table that all distances are taken from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Flags, Floats, Ints, Value, concatenated, lengths, ratio
from posegauge.engine.pairs import Pairs
from posegauge.engine.similarity import similarities

_POINTS_AT_ONCE = 2**19
_COLUMNS = ("owners", "keypoints", "errors", "confidences", "visibility", "similarities")


class Totals(NamedTuple):
    """A mean that is kept as a sum and a count for each row, so that rows can be pooled."""

    sums: Floats
    counts: Floats

    @staticmethod
    def of(values: Floats) -> Totals:
        """Give each value a row, which is empty for NaN."""
        absent = np.isnan(values)
        return Totals(np.where(absent, 0, values), (~absent).astype(np.float64))

    @staticmethod
    def joined(parts: Iterable[Totals]) -> Totals:
        return Totals(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))

    @property
    def mean(self) -> float:
        return float(ratio(self.sums.sum(), self.counts.sum()))

    def take(self, chosen: Any) -> Totals:
        return Totals(self.sums[chosen], self.counts[chosen])

    def pooled(self, groups: NDArray[Any], count: int) -> Totals:
        """Add up the rows of each group from 0 to ``count``."""
        return Totals(*(np.bincount(groups, column, count).astype(np.float64) for column in self))


class Guarded(NamedTuple):
    """A mean over what the model found, by instance, and the same where omitting cannot pay.

    ``capped`` is over all that is labelled: what is missing or too far off counts as the cap.
    """

    found: Totals
    capped: Totals


@dataclass(frozen=True, eq=False, repr=False)
class LabelledInstances(Value):
    """A row per labelled instance. ``truths`` and ``predictions`` are rows of the sources.

    An instance without a prediction has -1, and a scale is NaN where the normalizer has no length.
    """

    categories: Ints
    images: Ints
    truths: Ints
    predictions: Ints
    scales: Floats

    def __len__(self) -> int:
        return len(self.truths)


@dataclass(frozen=True, eq=False, repr=False)
class PointErrors(Value):
    """A row per point. ``owners`` are their places among the ``instances``.

    An error is NaN where the point is not covered, and a confidence also where the model gives
    none. ``visibility`` is the label's flag. A similarity is OKS's term for the point: 0 where it
    is not covered, and NaN without sigmas.

    A table may have ten million rows. So the columns of the instances are spread over their points
    only on request, and a column with one value throughout takes no memory.
    """

    instances: LabelledInstances
    owners: NDArray[np.int32]
    keypoints: NDArray[Any]
    errors: Floats
    confidences: Floats
    visibility: Floats
    similarities: Floats

    @staticmethod
    def joined(tables: Sequence[PointErrors]) -> PointErrors:
        """Put the tables of different instances, such as those of each category, in one."""
        if len(tables) == 1:
            return tables[0]
        starts = np.cumsum([0, *(len(table.instances) for table in tables[:-1])]).tolist()
        moved = [replace(t, owners=t.owners + at) for t, at in zip(tables, starts, strict=True)]
        columns = (np.concatenate([getattr(table, name) for table in moved]) for name in _COLUMNS)
        return PointErrors(concatenated([table.instances for table in tables]), *columns)

    def __len__(self) -> int:
        return len(self.errors)

    @property
    def covered(self) -> Flags:
        return ~np.isnan(self.errors)

    @property
    def categories(self) -> Ints:
        return self.instances.categories[self.owners]

    @property
    def images(self) -> Ints:
        return self.instances.images[self.owners]

    @property
    def truths(self) -> Ints:
        return self.instances.truths[self.owners]

    @property
    def predictions(self) -> Ints:
        return self.instances.predictions[self.owners]

    @property
    def scales(self) -> Floats:
        return self.instances.scales[self.owners]

    def take(self, chosen: Any) -> PointErrors:
        return PointErrors(self.instances, *(getattr(self, name)[chosen] for name in _COLUMNS))

    def split(self, groups: Ints, count: int) -> list[PointErrors]:
        """Give the points of each group from 0 to ``count``."""
        if (groups[1:] < groups[:-1]).any():
            order = np.argsort(groups, kind="stable")
            return self.take(order).split(groups[order], count)
        ends = np.searchsorted(groups, np.arange(count + 1, dtype=groups.dtype)).tolist()
        return [self.take(slice(ends[group], ends[group + 1])) for group in range(count)]

    def pieces(self) -> Iterator[PointErrors]:
        """Go through the table in parts, which keeps what is computed from them small."""
        for start in range(0, len(self), _POINTS_AT_ONCE):
            yield self.take(slice(start, start + _POINTS_AT_ONCE))


def point_errors(
    pairs: Pairs,
    category: int = 0,
    keypoints: Ints | None = None,
    scales: Floats | None = None,
    sigmas: Sequence[float] = (),
) -> tuple[PointErrors, PointErrors]:
    """Measure the labelled points, and list those that are predicted where none is labelled.

    Both are in an order that the labels alone decide, so models line up.

    Args:
        category, keypoints: the numbers under which the table knows the category and its keypoints.
        scales: for each label, the length that its errors are measured against.
    """
    truths = pairs.truths
    shifts, near = pairs.predicted_positions() - truths.positions(), None
    if sigmas and truths.depths is None:
        near = similarities(shifts, np.array(sigmas), truths.areas)
    return tabulated(pairs, lengths(shifts), truths.labelled, category, keypoints, scales, near)


def tabulated(
    pairs: Pairs,
    errors: Floats,
    counted: Flags,
    category: int = 0,
    keypoints: Ints | None = None,
    scales: Floats | None = None,
    near: Floats | None = None,
) -> tuple[PointErrors, PointErrors]:
    """Give ``point_errors``' tables for (labels, K) errors, of the points that are ``counted``."""
    truths = pairs.truths
    sizes = np.full(len(truths), np.nan) if scales is None else scales
    instances = LabelledInstances(
        categories=np.full(len(truths), category, np.int64),
        images=truths.images,
        truths=truths.rows,
        predictions=pairs.prediction_rows[: len(truths)],
        scales=np.where((sizes > 0) & np.isfinite(sizes), sizes, np.nan),
    )
    invented = ~truths.labelled
    incomplete = np.flatnonzero(invented.any(axis=1))
    for rows in np.array_split(
        incomplete, len(incomplete) * errors.shape[1] // _POINTS_AT_ONCE + 1
    ):
        invented[rows] &= ~np.isnan(pairs.predicted_positions(rows)[:, :, 0])
    owners = np.arange(len(truths), dtype=np.int32)[:, None]
    numbers = (np.arange(errors.shape[1]) if keypoints is None else keypoints).astype(np.int32)
    confidences = _confidences(pairs, invented | ~np.isnan(errors))
    matrices = (owners, numbers, errors, confidences, truths.visibility, near)

    def table(flags: Flags) -> PointErrors:
        columns = (_by_keypoint(np.nan if m is None else m, flags) for m in matrices)
        return PointErrors(instances, *columns)

    return table(counted), table(invented)


def _confidences(pairs: Pairs, found: Flags) -> Floats | None:
    if np.isnan(pairs.poses.pool[:, :, 2]).all():
        return None
    confidences = pairs.poses.confidences(np.maximum(pairs.partners, 0)) if found.any() else np.nan
    return np.where(found, confidences, np.nan)


def _by_keypoint(values: Any, flags: Flags) -> Any:
    """List the flagged ones of (labels, K) values, keypoint by keypoint."""
    count, matrix = int(np.count_nonzero(flags)), np.broadcast_to(values, flags.shape)
    if count and (np.ndim(values) == 0 or values.min() == values.max()):
        return np.broadcast_to(matrix[0, 0], count)
    return np.ascontiguousarray(matrix.T).ravel() if count == flags.size else matrix.T[flags.T]
