"""Removing predictions that repeat a better scored one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import Floats, Ints, Row
from posegauge.analyses.tune.batch import Batch
from posegauge.analyses.tune.examples import Examples
from posegauge.analyses.tune.steps.step import Step
from posegauge.analyses.tune.stored import Entry
from posegauge.model.skeleton import Skeleton

# The mildest comes first, and so wins a tie.
_THRESHOLDS = (0.9, 0.75, 0.6, 0.45, 0.3)


@dataclass(frozen=True, eq=False)
class Suppress(Step):
    """In order of score, a kept pose removes those whose OKS with it is over ``threshold``."""

    sigmas: Floats
    threshold: float

    name = "suppress"
    nothing = "Removing overlapping predictions gains nothing."
    advice = "Look for non-maximum suppression that is missing or too lenient."

    @classmethod
    def fit(cls, batch: Batch, examples: Examples) -> Suppress | None:
        overlaps = batch.overlaps(examples.sigmas)
        steps = [cls(examples.sigmas, t) for t in _THRESHOLDS if (overlaps[2] > t).any()]
        if not steps:
            return None
        figures = [examples.figure(step._without_repeats(batch, *overlaps)) for step in steps]
        best = int(np.argmax(figures))
        return steps[best] if examples.gains(examples.figure(batch), figures[best]) else None

    def apply(self, batch: Batch) -> Batch:
        return self._without_repeats(batch, *batch.overlaps(self.sigmas))

    def describe(self, batch: Batch) -> str:
        removed = len(batch) - len(self.apply(batch))
        return (
            f"{removed:,} of {len(batch):,} poses repeat a better one (OKS over "
            f"{self.threshold:g}), and are removed."
        )

    def to_dict(self) -> Row:
        return {"threshold": self.threshold}

    @classmethod
    def read(cls, entry: Entry, skeleton: Skeleton) -> Suppress:
        return cls(np.array(skeleton.sigmas), entry["threshold"].number(0, 1))

    def _without_repeats(self, batch: Batch, better: Ints, worse: Ints, oks: Floats) -> Batch:
        better, worse = better[oks > self.threshold], worse[oks > self.threshold]
        kept, before = np.ones(len(batch), bool), np.zeros(len(batch), bool)
        # Each round settles at least the best pose that is still open in each image.
        while len(worse) and (kept != before).any():
            kept, before = np.ones(len(batch), bool), kept
            kept[worse[before[better]]] = False
        return batch.take(kept) if len(worse) else batch
