"""The figures of a set of labelled points."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Row, defined_mean, plain, ratio
from posegauge.engine.errors import PointErrors

AUC_PIXELS = 30.0
_AUC_STEPS = np.arange(20) / 20


class Limits(NamedTuple):
    """The confidence of a confident point, PCK's threshold, and the cap on errors in pixels."""

    cutoff: float
    pck_threshold: float
    error_cap: float


def error_cap(sizes: Floats) -> float:
    """Half the median size of an instance. It depends on no model, so all get the same."""
    sizes = sizes[(sizes > 0) & np.isfinite(sizes)]
    return float(np.median(sizes)) / 2 if len(sizes) else AUC_PIXELS


def averaged(points: PointErrors, limits: Limits) -> dict[str, Floats]:
    """For each figure that is a mean over points, their values; NaN for those that it omits."""
    confident = points.confidences >= limits.cutoff
    unrated = points.covered.any() and np.isnan(points.confidences).all()
    return {
        "pixel_error": points.errors,
        "coverage": points.covered.astype(np.float64),
        "pixel_error_confident": np.where(confident, points.errors, np.nan),
        "kept": np.full(len(points), np.nan) if unrated else confident.astype(np.float64),
        # A point that is not covered costs as much as any error can, so omitting it never pays.
        "capped_error": np.fmin(points.errors, limits.error_cap),
    }


def keypoint_figures(points: PointErrors, limits: Limits) -> Row:
    scaled = ~np.isnan(points.scales)
    # How many of the thresholds an error is under; NaN sorts behind them all.
    passed = len(_AUC_STEPS) - np.searchsorted(_AUC_STEPS, points.errors / AUC_PIXELS, "right")
    return _pooled(points, limits) | {
        "pck": plain(ratio(within(points, limits.pck_threshold), scaled.sum())),
        "auc": plain(defined_mean(passed) / len(_AUC_STEPS)),
    }


def overall_figures(points: PointErrors, keypoints: Sequence[Row], limits: Limits) -> Row:
    """Distances are pooled over the keypoints, while PCK and AUC weigh each keypoint alike."""
    return _pooled(points, limits) | {
        name: plain(defined_mean([row[name] for row in keypoints])) for name in ("pck", "auc")
    }


def within(points: PointErrors, threshold: float) -> int:
    """How many errors are strictly under the threshold, in units of the normalizer."""
    return int((points.errors / points.scales < threshold).sum())


def _pooled(points: PointErrors, limits: Limits) -> Row:
    values = averaged(points, limits)
    figures = {name: defined_mean(column) for name, column in values.items()}
    for name in ("pixel_error", "pixel_error_confident"):
        figures[f"{name}_median"], figures[f"{name}_p90"] = _quantiles(values[name], [0.5, 0.9])
    figures["similarity"] = defined_mean(points.similarities)
    figures["nme"] = defined_mean(points.errors / points.scales)
    return {"points": len(points)} | {name: plain(value) for name, value in figures.items()}


def _quantiles(values: Floats, shares: list[float]) -> Floats:
    """As ``np.nanquantile``, in a fraction of its time."""
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return np.full(len(shares), np.nan)
    return np.interp(np.multiply(shares, len(ordered) - 1), np.arange(len(ordered)), ordered)
