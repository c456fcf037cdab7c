"""What changed between two models: by kind of error, by keypoint and by image."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from posegauge._utils.arrays import Floats, Row, as_rows
from posegauge.analyses.diagnose.result import Diagnosis, keypoint_rows
from posegauge.analyses.scoring.instances import image_columns
from posegauge.analyses.scoring.result import Evaluation
from posegauge.engine.matching import FALSE_POSITIVE, HIT

_MOST_IMAGES = 20


def change(a: float | None, b: float | None) -> Row:
    return {"a": a, "b": b, "difference": None if a is None or b is None else b - a}


def in_distance(a: Mapping[str, Row], b: Mapping[str, Row]) -> dict[str, Row]:
    """Give the changes in the figures of ``Distances``, by keypoint or by category."""
    figures = ("pixel_error", "error", "coverage", "capped_error")
    return {
        name: {key: change(row[key], b[name][key]) for key in figures if key in row}
        for name, row in a.items()
        if name in b
    }


def by_error(a: Diagnosis | None, b: Diagnosis | None) -> dict[str, Row]:
    if a is None or b is None:
        return {}
    return {kind: change(lost, b.ap_lost[kind]) for kind, lost in a.ap_lost.items()}


def by_keypoint(a: Diagnosis | None, b: Diagnosis | None) -> list[Row] | None:
    """Give the AP that each keypoint's errors cost, and the share of it that is labelled good."""
    if a is None or b is None:
        return None
    rows = [
        {
            "keypoint": one["keypoint"],
            "gain": change(one["gain"], other["gain"]),
            "good": change(one["good"], other["good"]),
        }
        for one, other in zip(keypoint_rows(a), keypoint_rows(b), strict=True)
    ]
    return rows or None


def by_image(a: Evaluation, b: Evaluation) -> list[Row]:
    """List the images whose matches changed most, then whose false positives did."""
    found = [_per_image(model, HIT) for model in (a, b)]
    wrong = [_per_image(model, FALSE_POSITIVE) for model in (a, b)]
    gained, added = (found[1] - found[0]).round(9), (wrong[1] - wrong[0]).round(9)
    order = np.lexsort((-np.abs(added), -np.abs(gained)))[:_MOST_IMAGES]
    order = order[(gained[order] != 0) | (added[order] != 0)]
    return as_rows(
        **image_columns(a.dataset, order),
        matched_a=found[0][order],
        matched_b=found[1][order],
        difference=gained[order],
        false_positives_a=wrong[0][order],
        false_positives_b=wrong[1][order],
    )


def _per_image(evaluation: Evaluation, outcome: int) -> Floats:
    """Count the predictions with the outcome in each image, as a mean over the thresholds."""
    dataset, matchings = evaluation.dataset, evaluation.matchings
    total = np.zeros(len(dataset.images))
    for matching in matchings:
        counts = (matching.matches.outcomes[0] == outcome).sum(axis=0)
        total += np.bincount(matching.scenes.poses.images, counts, len(total))
    return total / len(dataset.protocol.thresholds)
