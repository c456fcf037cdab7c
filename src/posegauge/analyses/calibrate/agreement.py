"""How well annotators agree, beside what COCO's definition of OKS predicts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, as_rows, defined_mean, plain, ratio
from posegauge.analyses.calibrate.pairing import Pairing, shared_oks

_BINS, _GRID, _TYPICAL_KEYPOINTS = 50, 4000, 10


class Observed(NamedTuple):
    """Each pair's OKS with either side as the truth, and each label's distance in sigmas."""

    oks: Floats
    distances: Floats
    unpaired: int


def observe(pairing: Pairing, sigmas: Floats) -> Observed:
    shifts = pairing.shifts
    areas = (pairing.a.truths.areas[pairing.first], pairing.b.truths.areas[pairing.second])
    distances = np.sqrt(pairing.q) / sigmas
    return Observed(
        np.concatenate([shared_oks(shifts, sigmas, side_areas) for side_areas in areas]),
        distances[~np.isnan(distances)],
        sum(len(lonely) for _, lonely in pairing.unpaired()),
    )


@cache
def predicted_oks() -> tuple[Floats, Floats]:
    """The values and probabilities of the mean of 10 independent exp(-χ²₁ / 8)."""
    edges = (np.arange(_GRID) + 0.5) / _GRID
    below = [0.0, *(math.erfc(math.sqrt(-4 * math.log(edge))) for edge in edges), 1.0]
    size = _TYPICAL_KEYPOINTS * _GRID + 1
    spectrum = np.fft.rfft(np.diff(below), size) ** _TYPICAL_KEYPOINTS
    return np.linspace(0, 1, size, dtype=np.float64), np.fft.irfft(spectrum, size).clip(0)


def agreement(observed: Sequence[Observed], thresholds: Sequence[float]) -> dict[str, Any]:
    oks = np.concatenate([seen.oks for seen in observed])
    distances = np.concatenate([seen.distances for seen in observed])
    passed = (oks >= np.array(thresholds)[:, None]).sum(axis=1)
    recall = ratio(passed, len(oks) + sum(seen.unpaired for seen in observed))
    values, chances = predicted_oks()
    edges = np.linspace(0, 1, _BINS + 1)
    return {
        "median_oks": plain(np.median(oks)) if len(oks) else None,
        "AR": plain(recall.mean()),
        "thresholds": list(thresholds),
        "pass_rate": plain(ratio(passed, len(oks))),
        "recall": plain(recall),
        "within_sigmas": {str(n): plain(defined_mean(distances <= n)) for n in (1, 2, 3)},
        "predicted": {
            "median_oks": float(values[np.searchsorted(chances.cumsum(), 0.5)]),
            "pass_rate": [min(float(chances[values >= t].sum()), 1.0) for t in thresholds],
            "within_sigmas": {str(n): math.erf(n / math.sqrt(2)) for n in (1, 2, 3)},
        },
        "histogram": as_rows(
            low=edges[:-1].round(2),
            high=edges[1:].round(2),
            observed=ratio(np.histogram(oks, edges)[0], len(oks)),
            predicted=np.histogram(values, edges, weights=chances)[0],
        ),
    }
