"""The confidence from which a keypoint keeps a promise: a share of its points is within reach."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Row, plain, ratio
from posegauge._utils.text import counted
from posegauge.engine.chance import RISK, Cuts, Units, fewest_needed, lower_bound
from posegauge.engine.errors import PointErrors


class Promise(NamedTuple):
    """At least ``precision`` of the kept points lie within ``max_error`` of a label."""

    max_error: float
    precision: float


def find_cutoff(
    labelled: PointErrors, unlabelled: PointErrors, promise: Promise, units: Units
) -> tuple[Row, None] | tuple[None, Row]:
    """Give one keypoint's cut-off, or else the reason why it has none."""
    confidences, errors, images = (
        np.concatenate([getattr(points, name) for points in (labelled, unlabelled)])
        for name in ("confidences", "errors", "images")
    )
    rated = np.isfinite(confidences)
    cuts = Cuts.of(
        confidences[rated], errors[rated] <= promise.max_error, units.of_images[images[rated]]
    )
    if (chosen := cuts.lowest_safe(promise.precision)) is None:
        return None, _reason(cuts, labelled, promise.precision, units)
    confidence, points, right, worth = (column[chosen].item() for column in cuts)
    kept = int((labelled.confidences >= confidence).sum())
    return {
        "cutoff": confidence,
        "precision": right / points,
        "precision_low": float(lower_bound(right * worth, points * worth)),
        "kept": plain(ratio(kept, len(labelled))),
        "right": right,
        "too_far": kept - right,
        "unlabelled": points - kept,
    }, None


def _reason(cuts: Cuts, labelled: PointErrors, precision: float, units: Units) -> Row:
    def reason(code: str, message: str, needed: int | None = None) -> Row:
        return {"reason": code, "labels_needed": needed, "message": message}

    points, right, fewest = cuts.counts, cuts.right, fewest_needed(precision)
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
        message = "All its points have the same confidence, and too few of them are right."
        return reason("no-confidences", message)
    # The very top can be all right by luck, so a tenth of the points have to speak for the model.
    telling = Cuts._make(column[points >= max(total / 10, min(total, 10))] for column in cuts)
    points, right = telling.counts, telling.right
    if not (right > precision * points).any():
        best = int((right / points).argmax())
        message = (
            f"Confidently wrong too often: at best, {right[best]:,} of its {points[best]:,} "
            f"most confident points are right ({right[best] / points[best]:.0%})."
        )
        return reason("confidently-wrong", message)
    best = int(telling.chances(precision).argmin())
    factors = 1.1 ** np.arange(1, 200)
    more = Cuts._make(np.full(len(factors), column[best]) for column in telling)
    chances = more._replace(worth=more.worth * factors).chances(precision)
    enough = factors[chances <= RISK / len(cuts.starts(precision))].min(initial=factors[-1])
    needed = math.ceil(len(labelled) * enough)
    message = (
        f"Too few labels: {right[best]:,} of its {points[best]:,} most confident predictions are "
        f"right, which may be luck. At that rate it takes about {needed:,} labels, and it has "
        f"{len(labelled):,}."
    )
    if units.kind != "image" and telling.worth[best] < 0.8:
        message += f" Its labels are from only {units.text()}, so take the new ones from others."
    return reason("too-few-labels", message, needed)
