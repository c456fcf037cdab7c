"""Labels that look like slips, so that they can be relabelled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints, Row
from posegauge.analyses.calibrate.annotators import Labelling
from posegauge.analyses.calibrate.pairing import Pairing
from posegauge.analyses.calibrate.sigmas import OUTLIER_FACTOR


def _both(pairing: Pairing, index: Any) -> Row:
    one, other = pairing.a.describe(pairing.first[index]), pairing.b.describe(pairing.second[index])
    return {
        "image_id": one["image_id"],
        "file_name": one["file_name"],
        "annotators": [one["annotator"], other["annotator"]],
        "truths": [one["truth"], other["truth"]],
        "truth_ids": [one["truth_id"], other["truth_id"]],
    }


def outliers(
    pairings: Sequence[Pairing], sigmas: Floats, mirror: Ints, names: Sequence[str]
) -> list[Row]:
    """The labels that the sigmas leave out, the farthest apart first."""
    rows = []
    for pairing in pairings:
        q, areas = pairing.q, pairing.areas
        for index, keypoint in np.argwhere(q > OUTLIER_FACTOR * sigmas**2).tolist():
            reach = OUTLIER_FACTOR * sigmas[keypoint] ** 2 * areas[index]
            ends = ((pairing.a, pairing.first[index]), (pairing.b, pairing.second[index]))
            kinds = {
                _kind(*side, *other, keypoint, mirror[keypoint], reach)
                for side, other in (ends, ends[::-1])
            }
            swapped = pairing.mirrored[index] and mirror[keypoint] != keypoint
            kind = "left_right" if swapped or "left_right" in kinds else max(kinds)
            sigmas_apart = float(np.sqrt(q[index, keypoint]) / sigmas[keypoint])
            rows.append(
                {
                    "kind": kind,
                    "keypoint": names[keypoint],
                    "sigmas_apart": sigmas_apart,
                    **_both(pairing, index),
                }
            )
    return sorted(rows, key=lambda row: -row["sigmas_apart"])


def _kind(
    side: Labelling,
    index: int,
    other: Labelling,
    partner: int,
    keypoint: int,
    twin: int,
    reach: float,
) -> str:
    """Name a slip by which of the other annotator's points lies where this one put it."""
    image = other.truths.images[partner]
    start, stop = np.searchsorted(other.truths.images, [image, image + 1])
    candidates = other.truths.points[start:stop][:, [keypoint, twin]]
    distances = ((candidates[:, :, :2] - side.truths.points[index, keypoint, :2]) ** 2).sum(axis=2)
    near = (distances <= reach) & (candidates[:, :, 2] > 0)
    return (
        "left_right" if near[partner - start].any() else "wrong_instance" if near.any() else "other"
    )


def exchanged(pairings: Sequence[Pairing]) -> list[Row]:
    """Pairs that fit better mirrored. The ``suspect`` is one whom two others contradict."""
    rows = [
        _both(pairing, index) for pairing in pairings for index in np.flatnonzero(pairing.mirrored)
    ]
    sides = [list(zip(row["annotators"], row["truths"], strict=True)) for row in rows]
    votes = Counter(side for both in sides for side in both)
    for row, (one, other) in zip(rows, sides, strict=True):
        row["suspect"] = (
            None if votes[one] == votes[other] else max(one, other, key=votes.__getitem__)[0]
        )
    return rows
