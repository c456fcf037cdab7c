"""The checks of the gate. Each takes the evidence, and gives what it reads there."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, defined_mean, ratio, run_offsets
from posegauge.analyses.gate.evidence import Evidence, Instances, Points
from posegauge.engine.chance import Mean, OfSums, Quantile, Quantity

_SHARE, _OF_ERROR, _OF_SIZE, _OF_SCORE, _OF_SPREAD = 0.01, 0.05, 0.005, 0.1, 0.9
# In pixels: the least tolerance for an error, and the least size that a shift is measured against.
_LEAST_TOLERANCE, _LEAST_SIZE = 0.1, 20.0
# Scores or confidences that vary by less than this say nothing that could be lost.
_LEAST_SPREAD = 0.03
# The share of the instances whose score may jump.
_JUMPS = 0.02
# B may lose this share of one keypoint's points, or so many of a rare one's.
_OF_KEYPOINT, _FEW_POINTS = 0.1, 3
_CHANGE = Quantity("change", "the change", "number", lower_is_better=False)


class Reading(NamedTuple):
    """One figure of A and of B, with the change that is allowed.

    ``worse`` is the sign of a harmful change. A tolerance in percent is of ``whole``.
    """

    a: float
    b: float
    change: float
    tolerance: float
    worse: Literal[1, -1]
    # How the change follows from the images, if it has an interval.
    statistic: Mean | OfSums | Quantile | None
    unit: Literal["share", "length", "size", "score"] = "share"
    whole: float = 1.0
    subject: str | None = None


Reader = Callable[[Evidence], Iterator[Reading]]


class Check(NamedTuple):
    """One way in which B can be worse than A. Of its readings the worst counts.

    It runs with labels or without only if it has a description for that case. ``fault`` says what
    B does when it fails.
    """

    name: str
    with_labels: str | None
    without_labels: str | None
    fault: str
    read: Reader


CHECKS: list[Check] = []


def _check(
    name: str, *, fault: str, with_labels: str | None = None, without_labels: str | None = None
) -> Callable[[Reader], None]:
    return lambda read: CHECKS.append(Check(name, with_labels, without_labels, fault, read))


@_check(
    "found",
    with_labels="labels found",
    without_labels="A's instances found",
    fault="loses instances",
)
def _found(evidence: Evidence) -> Iterator[Reading]:
    yield _means(evidence.instances.found, evidence.instances.images, _SHARE, worse=-1)


@_check(
    "extra",
    with_labels="extra ones per label",
    without_labels="extra ones per A's",
    fault="makes extra predictions",
)
def _extra(evidence: Evidence) -> Iterator[Reading]:
    instances = np.bincount(evidence.instances.images, minlength=len(evidence.extra))
    yield _counts(evidence.extra, instances)


@_check("position", with_labels="capped error", fault="places points worse")
def _error(evidence: Evidence) -> Iterator[Reading]:
    yield _capped(evidence.points, evidence)


@_check("worst_keypoint", with_labels="error of {}", fault="places {} worse")
def _keypoint_errors(evidence: Evidence) -> Iterator[Reading]:
    for name, points in _by_keypoint(evidence):
        yield _capped(points, evidence)._replace(subject=name)


@_check("position", without_labels="mean shift over size", fault="moves points")
def _shift(evidence: Evidence) -> Iterator[Reading]:
    yield _mean_shift(evidence.points, evidence)


@_check("position_p95", without_labels="its 95th percentile", fault="moves some points far")
def _large_shifts(evidence: Evidence) -> Iterator[Reading]:
    shifts, images = _shifts(evidence.points, evidence)
    far = _quantile(shifts, 0.95)
    yield Reading(0.0, far, far, 2 * _OF_SIZE, 1, Quantile(_CHANGE, shifts, images, 0.95), "size")


@_check("worst_keypoint", without_labels="shift of {}", fault="moves {}")
def _keypoint_shifts(evidence: Evidence) -> Iterator[Reading]:
    for name, points in _by_keypoint(evidence):
        yield _mean_shift(points, evidence)._replace(subject=name)


@_check(
    "kept",
    with_labels="labelled points kept",
    without_labels="A's points kept",
    fault="keeps fewer points",
)
def _kept(evidence: Evidence) -> Iterator[Reading]:
    yield _means(~np.isnan(evidence.points.errors), evidence.points.images, _SHARE, worse=-1)


@_check("keypoint_kept", without_labels="{} kept", fault="loses {}")
def _keypoints_kept(evidence: Evidence) -> Iterator[Reading]:
    """See a keypoint that B loses, which has no shift and is little of a large skeleton."""
    for name, points in _by_keypoint(evidence):
        tolerance = max(_OF_KEYPOINT, min(_FEW_POINTS / len(points.images), 0.5))
        yield _means(~np.isnan(points.errors), points.images, tolerance, worse=-1)._replace(
            subject=name
        )


@_check(
    "invented",
    with_labels="unlabelled points kept",
    without_labels="points only B keeps",
    fault="invents points",
)
def _invented(evidence: Evidence) -> Iterator[Reading]:
    # Only on instances that both find, so that finding more of them is never held against B.
    instances, count = evidence.instances, len(evidence.extra)
    on_both = instances.invented * instances.found.all(axis=1, keepdims=True)
    by_image = np.column_stack([np.bincount(instances.images, own, count) for own in on_both.T])
    yield _counts(by_image, np.bincount(evidence.points.images, minlength=count))


@_check("scores", with_labels="median score", without_labels="median score", fault="changes scores")
def _scores(evidence: Evidence) -> Iterator[Reading]:
    instances = evidence.instances
    if not (rated := _rated(instances)).any():
        return
    a, b = instances.scores[rated].T
    usual, changes = _quantile(a, 0.5), b - a
    # With labels a higher score is no harm in itself. Without, any change is.
    worse: Literal[1, -1] = -1 if evidence.labelled or not changes.sum() > 0 else 1
    changes = changes if evidence.labelled else worse * np.abs(changes)
    yield Reading(
        usual,
        _quantile(b, 0.5),
        _quantile(changes, 0.5),
        _OF_SCORE * abs(usual),
        worse,
        Quantile(_CHANGE, changes, instances.images[rated]),
        "score",
        abs(usual),
    )


@_check(
    "score_jumps",
    with_labels="scores that jump",
    without_labels="scores that jump",
    fault="changes some scores far",
)
def _score_jumps(evidence: Evidence) -> Iterator[Reading]:
    """See what a median hides: scores that are shuffled, or wrong on a minority of instances."""
    instances = evidence.instances
    if not (rated := _rated(instances)).any():
        return
    a, b = instances.scores[rated].T
    far = max(_OF_SCORE * abs(_quantile(a, 0.5)), a.std(), _LEAST_SPREAD)
    if not evidence.labelled:
        jumps = np.abs(b - a) > far
    elif _places_better(evidence) or _ranks_better(instances.scores[rated], instances.costs[rated]):
        return
    else:
        # A higher score is no harm, unless it is on another scale than A's.
        jumps = (b < a - far) | (b > max(a.max(), 1) + far)
    both = np.column_stack([np.zeros_like(jumps), jumps])
    yield _means(both, instances.images[rated], _JUMPS, worse=1)


@_check(
    "spread",
    with_labels="spread of {}",
    without_labels="spread of {}",
    fault="gives all {} nearly one value",
)
def _spread(evidence: Evidence) -> Iterator[Reading]:
    # A model that makes fewer mistakes has less for its scores to tell apart.
    if evidence.labelled and not evidence.extra[:, 1].any() and _places_better(evidence):
        return
    for name, (a, b) in evidence.spreads.items():
        if a > _LEAST_SPREAD and not math.isnan(b):
            yield Reading(a, b, b - a, _OF_SPREAD * a, -1, None, "score", a, name)


def _rated(instances: Instances) -> Flags:
    """Mark the instances that both find, and that A gives a score."""
    return np.asarray(instances.found.all(axis=1) & ~np.isnan(instances.scores[:, 0]))


def _places_better(evidence: Evidence) -> bool:
    """Tell whether B's errors are clearly smaller, on the points that both keep."""
    errors = np.minimum(evidence.points.errors, evidence.cap)
    a, b = errors[~np.isnan(errors).any(axis=1)].sum(axis=0)
    return bool(b < (1 - _OF_ERROR) * a)


def _ranks_better(scores: Floats, costs: Floats) -> bool:
    """Tell whether B's scores go with its errors more closely than A's do, beyond chance."""
    scores, costs = (both - both.mean(axis=0) for both in (scores, costs))
    spreads = np.sqrt((scores**2).sum(axis=0) * (costs**2).sum(axis=0))
    a, b = np.nan_to_num(ratio(-(scores * costs).sum(axis=0), spreads))
    # Three standard errors of a difference between two correlations.
    return bool(b - a > 3 * math.sqrt(2 / len(scores)))


def _means(both: Floats | Flags, images: Ints, tolerance: float, worse: Literal[1, -1]) -> Reading:
    """Compare the means of (items, 2) values."""
    a, b = both[:, 0].astype(np.float64), both[:, 1].astype(np.float64)
    changes = Mean(_CHANGE, b - a, images)
    return Reading(a.mean(), b.mean(), changes.values.mean(), tolerance, worse, changes)


def _counts(both: Floats | Ints, of: Ints) -> Reading:
    """Compare (images, 2) counts of mistakes, as shares of what the images hold."""
    images = np.flatnonzero((of > 0) | both.any(axis=1))
    (a, b), added = ratio(both.sum(axis=0), of.sum()), both[images, 1] - both[images, 0]
    changes = OfSums(_CHANGE, [of[images].astype(np.float64), added.astype(np.float64)], images)
    return Reading(a, b, ratio(added.sum(), of.sum()), _SHARE, 1, changes)


def _capped(points: Points, evidence: Evidence) -> Reading:
    """Compare errors in which a point that is not kept costs as much as any can."""
    errors, lacking = np.fmin(points.errors, evidence.cap), np.isnan(points.errors)
    reading = _means(errors, points.images, 0.0, worse=1)
    missed = evidence.cap * lacking[:, 0].mean()
    # A point past the cap is as good as lost. Otherwise deleting it would buy tolerance.
    lost = ((errors[:, 1] - errors[:, 0]) * (errors >= evidence.cap).any(axis=1)).mean()
    # What A misses makes room only for more misses. Otherwise it would hide noise in the rest.
    tolerance = _OF_ERROR * (reading.a - missed) + np.clip(lost, 0, _OF_ERROR * missed)
    # The mean of a few points moves by chance with every one of them.
    least = evidence.grain * max(_LEAST_TOLERANCE, 1 / math.sqrt(len(errors)))
    rounding = (errors[:, 1] - np.fmin(points.unrounded, evidence.cap)).mean()
    tolerance = max(tolerance, least, rounding)
    return reading._replace(tolerance=tolerance, unit="length", whole=reading.a)


def _shifts(points: Points, evidence: Evidence) -> tuple[Floats, Ints]:
    """Give the shift of each point that both keep, as a share of the size, and its image."""
    kept = ~np.isnan(points.unrounded)
    sizes = np.fmax(points.sizes[kept], _LEAST_SIZE * evidence.grain)
    return np.minimum(points.unrounded[kept] / sizes, 0.5), points.images[kept]


def _mean_shift(points: Points, evidence: Evidence) -> Reading:
    shifts, images = _shifts(points, evidence)
    mean = defined_mean(shifts)
    return Reading(0.0, mean, mean, _OF_SIZE, 1, Mean(_CHANGE, shifts, images), "size")


def _by_keypoint(evidence: Evidence) -> Iterator[tuple[str, Points]]:
    points = evidence.points
    order = np.argsort(points.keypoints, kind="stable")
    ends = run_offsets(np.bincount(points.keypoints, minlength=len(evidence.keypoints)))
    for name, own in zip(evidence.keypoints, np.split(order, ends[1:-1]), strict=True):
        if len(own):
            yield name, points.take(own)


def _quantile(values: Floats, share: float) -> float:
    return float(np.quantile(values, share)) if len(values) else math.nan
