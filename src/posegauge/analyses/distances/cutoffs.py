"""The confidence from which a keypoint keeps a promise: a share of its points is within reach.

Trying every confidence against a 95% bound can break the promise more than 5% of the time, as
one of so many tries succeeds by luck. So the 5% is shared among a few starting points. From
each, the cut-off is lowered until the bound first fails, and a descent that reaches the next start
hands its share on. All tries together then err at most 5% of the time.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints, Row, concatenated, plain, ratio
from posegauge._utils.text import counted
from posegauge.engine.errors import PointErrors

RISK = 0.05


class Promise(NamedTuple):
    """At least ``precision`` of the kept points lie within ``max_error`` pixels of a label."""

    max_error: float
    precision: float


class Candidates(NamedTuple):
    """Each confidence that occurs, from the top, with the counts of points at or above it."""

    confidences: Floats
    points: Ints
    right: Ints
    labelled: Ints


def find_cutoff(
    labelled: PointErrors, unlabelled: PointErrors, promise: Promise
) -> tuple[Row, None] | tuple[None, Row]:
    """One keypoint's cut-off, or else the reason why it has none."""
    from scipy.special import betaincinv

    candidates = _candidates(concatenated([labelled, unlabelled]), promise.max_error)
    chosen = lowest_safe(candidates.points, candidates.right, promise.precision)
    if chosen is None:
        return None, _reason(candidates, labelled, promise)
    confidence, points, right, kept = (column[chosen].item() for column in candidates)
    return {
        "cutoff": confidence,
        "precision": right / points,
        "precision_low": float(betaincinv(right, points - right + 1, RISK)),
        "kept": plain(ratio(kept, len(labelled))),
        "right": right,
        "too_far": kept - right,
        "unlabelled": points - kept,
    }, None


def _candidates(points: PointErrors, max_error: float) -> Candidates:
    rated = np.flatnonzero(np.isfinite(points.confidences))
    order = rated[np.argsort(-points.confidences[rated])]
    confidences, errors = points.confidences[order], points.errors[order]
    ends = np.flatnonzero(np.diff(confidences, append=-np.inf))
    right, labelled = np.cumsum([errors <= max_error, ~np.isnan(errors)], 1, np.int64)[:, ends]
    return Candidates(confidences[ends], ends + 1, right, labelled)


def lowest_safe(points: Ints, right: Ints, precision: float) -> int | None:
    """The last candidate whose share right is shown to reach the precision."""
    if not len(points) or points[-1] < _fewest(precision, RISK):
        return None
    starts = np.unique(np.searchsorted(points, _starts(int(points[-1]), precision))).tolist()
    chances = _chance(right, points, precision)
    lowest, risk = None, 0.0
    for start, stop in zip(starts, [*starts[1:], len(points)], strict=True):
        risk += RISK / len(starts)
        passed = int(np.logical_and.accumulate(chances[start:stop] <= risk).sum())
        if passed:
            lowest = start + passed - 1
        if start + passed < stop:
            risk = 0.0
    return lowest


def _starts(points: int, precision: float) -> Floats:
    """Counts of kept points that about double, from the fewest that can pass up to all."""
    fewest = _fewest(precision, RISK)
    count = 1 + math.ceil(math.log2(points / fewest))
    if (first := _fewest(precision, RISK / count)) >= points:
        return np.array([fewest], np.float64)
    return np.geomspace(first, points, count).round()


def _fewest(precision: float, risk: float) -> int:
    """How many points prove the precision if every one is right."""
    return math.ceil(math.log(risk) / math.log(precision))


def _chance(right: Ints | Floats, points: Ints | Floats, precision: float) -> Floats:
    """Of so many right points or more, were the true share only ``precision``."""
    from scipy.special import betainc

    hopeful, chances = right > precision * points, np.ones(len(points))
    chances[hopeful] = betainc(right[hopeful], (points - right + 1)[hopeful], precision)
    return chances


def _reason(candidates: Candidates, labelled: PointErrors, promise: Promise) -> Row:
    def reason(code: str, message: str, needed: int | None = None) -> Row:
        return {"reason": code, "labels_needed": needed, "message": message}

    points, right, precision = candidates.points, candidates.right, promise.precision
    fewest = _fewest(precision, RISK)
    if not len(points) and labelled.covered.any():
        return reason("no-confidences", "The model gives its points no confidences.")
    total = int(points.max(initial=0))
    if total < fewest <= len(labelled):
        message = (
            f"The model predicts it too rarely: {counted(total, 'time')} for "
            f"{counted(len(labelled), 'label')}. It takes at least {fewest:,} points, all right."
        )
        return reason("rarely-predicted", message)
    if total < fewest:
        message = (
            f"Too few labels: it has {len(labelled):,}, and it takes at least {fewest:,} even if "
            f"every point is right. So far {right.max(initial=0):,} of {total:,} points are."
        )
        return reason("too-few-labels", message, fewest)
    if len(points) == 1 and right[0] <= precision * total:
        message = f"All its points have the same confidence, and {right[0] / total:.0%} are right."
        return reason("no-confidences", message)
    # The very top can be all right by luck, so a tenth of the points have to speak for the model.
    telling = points >= max(total / 10, min(total, 10))
    points, right = points[telling], right[telling]
    if not (right > precision * points).any():
        best = int((right / points).argmax())
        message = (
            f"Confidently wrong too often: at best, {right[best]:,} of its {points[best]:,} "
            f"most confident points are right ({right[best] / points[best]:.0%})."
        )
        return reason("confidently-wrong", message)
    best = int(_chance(right, points, precision).argmin())
    factors = 1.1 ** np.arange(1, 200)
    chances = _chance(right[best] * factors, points[best] * factors, precision)
    enough = factors[chances <= RISK / len(_starts(total, precision))].min(initial=factors[-1])
    needed = math.ceil(len(labelled) * enough)
    message = (
        f"Too few labels: {right[best]:,} of its {points[best]:,} most confident predictions are "
        f"right, which may be luck. At that rate it takes about {needed:,} labels, and it has "
        f"{len(labelled):,}."
    )
    return reason("too-few-labels", message, needed)
