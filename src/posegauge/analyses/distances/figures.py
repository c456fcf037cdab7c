"""The figures of a set of labelled points."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Row, defined_mean, plain, ratio
from posegauge.engine.errors import PointErrors

AUC_PIXELS = 30.0
_AUC_STEPS_2D, _AUC_STEPS_3D = 20, 31
QUANTILES = {"median": 0.5, "p90": 0.9}
_SAMPLE, _MARGIN = 20_000, 0.01


class Limits(NamedTuple):
    """What the figures measure against.

    Attributes:
        cutoffs: for each keypoint, the confidence from which its points are confident.
        pck_threshold: in normalizers; for 3D points a length, or None without a unit.
        error_cap: the most that a point counts for in the capped error.
        rated: whether the model gives confidences, or covers nothing that would need one.
    """

    cutoffs: Floats
    pck_threshold: float | None
    error_cap: float
    dimensions: int
    rated: bool

    @property
    def means(self) -> list[str]:
        """The ones of ``POINT_VALUES`` that such points have."""
        if self.dimensions == 2:
            return list(POINT_VALUES)
        absent = ("similarity", "nme", *(() if self.rated else ("error_confident", "kept")))
        return [name for name in POINT_VALUES if name not in absent]

    def key(self, name: str) -> str:
        """Give a figure's name in results, where the errors of 2D points are pixel errors."""
        return f"pixel_{name}" if self.dimensions == 2 and name.startswith("error") else name

    def by_keypoint(self, name: str) -> bool:
        """Tell whether a figure weighs each keypoint alike, as mmpose's 2D PCK and AUC do."""
        return self.dimensions == 2 and name in ("pck", "auc")


def error_cap(sizes: Floats) -> float:
    """Give half the median size of an instance. It depends on no model, so all get the same."""
    sizes = sizes[(sizes > 0) & np.isfinite(sizes)]
    return float(np.median(sizes)) / 2 if len(sizes) else AUC_PIXELS


def are_confident(points: PointErrors, limits: Limits) -> Flags:
    return np.asarray(points.confidences >= limits.cutoffs[points.keypoints])


def _kept(points: PointErrors, limits: Limits) -> Floats:
    return np.where(limits.rated, are_confident(points, limits), np.nan)


def _pck(points: PointErrors, limits: Limits) -> Floats:
    if limits.pck_threshold is None:
        return np.broadcast_to(np.nan, len(points))
    if limits.dimensions == 3:
        return (points.errors < limits.pck_threshold).astype(np.float64)
    scales = points.scales
    return np.where(np.isnan(scales), np.nan, points.errors / scales < limits.pck_threshold)


def _auc(points: PointErrors, limits: Limits) -> Floats:
    """Give the share of the thresholds that each error is under; NaN sorts behind them all."""
    if limits.dimensions == 2:
        steps = np.arange(_AUC_STEPS_2D) / _AUC_STEPS_2D
        return 1 - np.searchsorted(steps, points.errors / AUC_PIXELS, "right") / len(steps)
    if limits.pck_threshold is None:
        return np.broadcast_to(np.nan, len(points))
    step = limits.pck_threshold / (_AUC_STEPS_3D - 1)
    passed: Floats = np.fmax(_AUC_STEPS_3D - 1 - np.floor(points.errors / step), 0)
    return passed / _AUC_STEPS_3D


# For each figure that is a mean over points, their values; NaN for those that it omits.
POINT_VALUES: dict[str, Callable[[PointErrors, Limits], Floats]] = {
    "error": lambda points, _: points.errors,
    "coverage": lambda points, _: points.covered.astype(np.float64),
    "error_confident": lambda p, limits: np.where(are_confident(p, limits), p.errors, np.nan),
    "kept": _kept,
    # A point that is not covered costs as much as any error can, so omitting it never pays.
    "capped_error": lambda points, limits: np.fmin(points.errors, limits.error_cap),
    "similarity": lambda points, _: points.similarities,
    "nme": lambda points, _: points.errors / points.scales,
    "pck": _pck,
    "auc": _auc,
}


def describe(points: PointErrors, keypoints: int, limits: Limits) -> tuple[list[Row], Row]:
    """Give the figures of each of so many keypoints, and of all together."""
    parts = points.split(points.keypoints, keypoints)
    means, together = _means(parts, limits)
    rows = [_row(part, own, limits) for part, own in zip(parts, means, strict=True)]
    return rows, _row(points, together, limits)


def overall(points: PointErrors, limits: Limits) -> Row:
    """Give the figures of all the points together."""
    present, keypoints = np.unique(points.keypoints, return_inverse=True)
    return _row(points, _means(points.split(keypoints, len(present)), limits)[1], limits)


def _means(keypoints: Sequence[PointErrors], limits: Limits) -> tuple[Floats, Floats]:
    names = limits.means
    totals = [[_total(POINT_VALUES[name](own, limits)) for name in names] for own in keypoints]
    sums, counts = np.reshape(totals, (len(keypoints), len(names), 2)).transpose(2, 0, 1)
    means, pooled = ratio(sums, counts), ratio(sums.sum(axis=0), counts.sum(axis=0))
    by_keypoint = [limits.by_keypoint(name) for name in names]
    return means, np.where(by_keypoint, defined_mean(means, axis=0), pooled)


def _total(values: Floats) -> tuple[float, int]:
    if not np.isnan(total := values.sum()):
        return total, len(values)
    known = values[~np.isnan(values)]
    return known.sum(), len(known)


def _row(points: PointErrors, means: Floats, limits: Limits) -> Row:
    figures = dict(zip(limits.means, means, strict=True))
    for name in (name for name in ("error", "error_confident") if name in figures):
        found = _quantiles(POINT_VALUES[name](points, limits), list(QUANTILES.values()))
        figures |= {f"{name}_{key}": value for key, value in zip(QUANTILES, found, strict=True)}
    return {"points": len(points)} | {limits.key(name): plain(v) for name, v in figures.items()}


def _quantiles(values: Floats, shares: Sequence[float]) -> list[float]:
    """Give what ``np.nanquantile`` does, without sorting or copying millions of values."""
    if not (count := len(values) - np.count_nonzero(np.isnan(values))):
        return [np.nan] * len(shares)
    sample = np.sort(values[:: len(values) // _SAMPLE + 1])
    sample = np.r_[-np.inf, sample[~np.isnan(sample)], np.inf]

    def quantile(share: float, margin: float) -> float:
        """Sort only the values that the sample puts near it, and more if it is not among them."""
        ends = np.clip([share - margin, share + margin], 0, 1) * (len(sample) - 1)
        low, high = sample[math.floor(ends[0])], sample[math.ceil(ends[1])]
        near = np.sort(values[(values >= low) & (values <= high)])
        place = share * (count - 1) - np.count_nonzero(values < low)
        if not 0 <= place <= len(near) - 1:
            return quantile(share, 4 * margin)
        return float(np.interp(place, np.arange(len(near)), near))

    return [quantile(share, _MARGIN) for share in shares]
