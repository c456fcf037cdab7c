"""The line of one video."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Row
from posegauge.analyses.screen.animal_checks import EXCHANGE_SCORE
from posegauge.analyses.screen.evidence import Evidence
from posegauge.analyses.screen.findings import SUSPECT
from posegauge.analyses.screen.recording import Recording


class Tally(NamedTuple):
    """Sums over the points of one category. Those with a confidence are ``rated``."""

    points: int
    found: int
    rated: int
    doubted: int
    jitter: float


def tally_evidence(evidence: Evidence) -> Tally:
    rated = doubted = 0
    for part in evidence.pieces():
        confidences = evidence.instances.confidences(evidence.paths.rows[part])
        rated += int((evidence.found[part] & ~np.isnan(confidences)).sum())
        doubted += int((evidence.found[part] & (confidences < evidence.cutoff)).sum())
    points = evidence.found.size
    return Tally(points, int(evidence.found.sum()), rated, doubted, _jitter(evidence) * points)


def _jitter(evidence: Evidence) -> float:
    """A median, which leaves out the mistakes; and of bends, which leaves out steady movement."""
    rows, starts = evidence.paths.rows, evidence.paths.starts
    inner = evidence.sample()
    inner = inner[inner < len(rows) - 1]
    inner = inner[~starts[inner] & ~starts[inner + 1]]
    last, now, coming = (evidence.instances.points(rows[inner + shift]) for shift in (-1, 0, 1))
    bends = np.abs(now - (last + coming) / 2) / evidence.size
    return np.nan if np.isnan(bends).all() else float(np.nanmedian(bends))


def _absent(recording: Recording) -> float:
    """The share of frames that lack an animal, even if that is most of them."""
    frames = np.concatenate([instances.frames for instances in recording.categories])
    present = np.bincount(frames, minlength=len(recording.numbers))
    return float((present < np.percentile(present[present > 0], 80, method="lower")).mean())


def summary_of(recording: Recording, scores: Floats, tallies: Sequence[Tally]) -> Row:
    total = Tally(*np.sum(tallies, axis=0).tolist())
    numbers, exchanged = recording.numbers, scores >= EXCHANGE_SCORE
    return {
        "source": recording.predictions.source,
        "frames": len(numbers),
        "frames_not_listed": max(int(np.ptp(numbers)) // recording.stride + 1 - len(numbers), 0),
        "tracks": sum(len(instances.track_names) for instances in recording.categories),
        "suspect_frames": int((scores >= SUSPECT).sum()),
        "suspect": float((scores >= SUSPECT).mean()),
        "exchanges": int((np.diff(exchanged.astype(int), prepend=0) > 0).sum()),
        "absent": _absent(recording),
        "missing": 1 - total.found / total.points,
        "doubted": total.doubted / total.rated if total.rated else None,
        "jitter": None if np.isnan(total.jitter) else total.jitter / total.points,
        "worst_frame": int(numbers[scores.argmax()]),
    }
