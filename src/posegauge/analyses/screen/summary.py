"""The figures of one video."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Row
from posegauge.analyses.screen.evidence import Evidence
from posegauge.analyses.screen.findings import EXCHANGE_SCORE, SUSPECT
from posegauge.analyses.screen.recording import LONGEST_STRIDE, Recording

# In body sizes. A longer leap is a mistake of its own, and one of them must not decide the mean.
_LONGEST_SHAKE = 0.5


class PointCounts(NamedTuple):
    """Sums over the points of one category. Those with a confidence are ``rated``.

    ``shakes`` has, by keypoint, the sum of its shakes and how many were measured.
    """

    points: int
    found: int
    rated: int
    doubted: int
    shakes: dict[str, tuple[float, int]]


def count_points(evidence: Evidence) -> PointCounts:
    rated = doubted = 0
    for part in evidence.pieces():
        confidences = evidence.instances.confidences(evidence.paths.rows[part])
        rated += int((evidence.found[part] & ~np.isnan(confidences)).sum())
        doubted += int((evidence.found[part] & (confidences < evidence.cutoffs)).sum())
    found = evidence.found
    return PointCounts(found.size, int(found.sum()), rated, doubted, _shakes(evidence))


def _shakes(evidence: Evidence) -> dict[str, tuple[float, int]]:
    """Measure each point against the middle of its last and next places: steady travel is 0."""
    rows, starts = evidence.paths.rows, evidence.paths.starts
    inner = evidence.sample()
    inner = inner[inner < len(rows) - 1]
    inner = inner[~starts[inner] & ~starts[inner + 1]]
    last, now, coming = (evidence.instances.points(rows[inner + shift]) for shift in (-1, 0, 1))
    shakes = np.minimum(np.abs(now - (last + coming) / 2) / evidence.size, _LONGEST_SHAKE)
    sums, counts = np.nansum(shakes, axis=0, dtype=float), (~np.isnan(shakes)).sum(axis=0)
    totals = zip(sums.tolist(), counts.tolist(), strict=True)
    return dict(zip(evidence.instances.skeleton.keypoints, totals, strict=True))


def _jitter_per_keypoint(categories: Sequence[PointCounts]) -> dict[str, float | None]:
    sums, counts = dict[str, float](), Counter[str]()
    for category in categories:
        for name, (total, count) in category.shakes.items():
            sums[name] = sums.get(name, 0) + total
            counts[name] += count
    return {name: total / counts[name] if counts[name] else None for name, total in sums.items()}


def _absent(recording: Recording) -> float:
    """Give the share of frames that lack an individual, even if that is most of them."""
    present = recording.individuals_by_frame()
    usual = np.percentile(present[present > 0], 80, method="lower") if present.any() else 1
    return float((present < usual).mean())


def summarise(recording: Recording, scores: Floats, categories: Sequence[PointCounts]) -> Row:
    points, found = sum(c.points for c in categories), sum(c.found for c in categories)
    rated, doubted = sum(c.rated for c in categories), sum(c.doubted for c in categories)
    numbers, jitters = recording.numbers, _jitter_per_keypoint(categories)
    measured = [jitter for jitter in jitters.values() if jitter is not None]
    exchanges = int((np.diff((scores >= EXCHANGE_SCORE).astype(int), prepend=0) > 0).sum())
    return {
        "source": recording.predictions.source,
        "frames": len(numbers),
        "frames_not_listed": max(int(np.ptp(numbers)) // recording.stride + 1 - len(numbers), 0),
        "tracks": sum(len(instances.track_names) for instances in recording.categories),
        "suspect_frames": int((scores >= SUSPECT).sum()),
        "suspect": float((scores >= SUSPECT).mean()),
        "exchanges": exchanges if exchanges or recording.stride <= LONGEST_STRIDE else None,
        "absent": _absent(recording),
        "missing": 1 - found / points if points else None,
        "doubted": doubted / rated if rated else None,
        # Each keypoint counts alike, so that losing a shaky one in most frames does not help.
        "jitter": sum(measured) / len(measured) if measured else None,
        "jitter_per_keypoint": jitters,
        "worst_frame": int(numbers[scores.argmax()]),
    }
