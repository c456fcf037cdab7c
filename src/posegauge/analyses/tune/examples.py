"""The labels of one category that steps learn from, and are judged by."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, defined_mean
from posegauge.analyses.tune.batch import Batch, Points, as_points, as_xy
from posegauge.engine.accumulation import RankedOutcomes, accumulate, matched
from posegauge.engine.matching import HIT, IGNORED, outside
from posegauge.engine.scenes import Scenes, group
from posegauge.model.poses import Poses, Truths
from posegauge.model.protocol import NO_CAP, Protocol
from posegauge.model.skeleton import Skeleton

# Less is no gain: of AP, and as a share of the capped error.
_LEAST_AP, _LEAST_SHARE = 0.0003, 0.002


class Paired(NamedTuple):
    """Predictions with the (N, K) points of their labels.

    ``tolerances`` are OKS's 2σ√area in pixels, or None without sigmas.
    """

    batch: Batch
    targets: Points
    tolerances: Floats | None


@dataclass(frozen=True, eq=False, repr=False)
class Examples:
    """One category's labels, which score a batch of predictions.

    ``partners`` has each label's row among the predictions as they were given, or -1.
    The figure is AP, unless there is an ``error_cap`` for the capped error.
    """

    skeleton: Skeleton
    protocol: Protocol
    truths: Truths
    partners: Ints
    error_cap: float | None

    @property
    def sigmas(self) -> Floats:
        return np.array(self.skeleton.sigmas)

    def on(self, images: Flags) -> Examples:
        chosen = images[self.truths.images]
        return replace(self, truths=self.truths.take(chosen), partners=self.partners[chosen])

    def poses(self) -> Points:
        """Give the labelled poses."""
        return as_points(self.truths.positions(~self.truths.ignored))

    def paired(self, batch: Batch) -> Paired:
        places = self._places(batch)
        labels = np.flatnonzero(places >= 0)
        tolerances = None
        if self.error_cap is None:
            tolerances = 2 * self.sigmas * np.sqrt(self.truths.areas[labels, None].clip(1e-6))
        targets = as_points(self.truths.positions(labels))
        return Paired(batch.take(places[labels]), targets, tolerances)

    def figure(self, batch: Batch) -> float:
        """Give AP or the capped error; NaN without labels."""
        if self.truths.ignored.all():
            return np.nan
        if self.error_cap is None:
            scenes = self._scenes(batch, self.protocol.max_detections)
            return float(accumulate(self._matched(scenes)).precision.mean())
        places, counting = self._places(batch), self.truths.labelled & ~self.truths.crowd[:, None]
        errors = np.full(counting.shape, np.nan)
        errors[places >= 0] = np.abs(self.paired(batch).targets - batch.points[places[places >= 0]])
        return float(defined_mean(np.fmin(errors[counting], self.error_cap)))

    def gains(self, before: float, after: float) -> bool:
        """Tell whether one figure is better than another by enough to be worth a step."""
        if self.error_cap is None:
            return after - before >= _LEAST_AP
        return after < before * (1 - _LEAST_SHARE)

    def hits(self, batch: Batch) -> tuple[Floats, Floats]:
        """Give the shares of the thresholds at which each prediction matches, and counts at all."""
        scenes = self._scenes(batch, NO_CAP)
        outcomes = self._matched(scenes).outcomes[0]
        hits, counted = np.zeros((2, len(batch)))
        hits[scenes.poses.rows] = (outcomes == HIT).mean(axis=0)
        counted[scenes.poses.rows] = (outcomes != IGNORED).mean(axis=0)
        return hits, counted

    def _places(self, batch: Batch) -> Ints:
        """Find each label's prediction in the batch, or -1."""
        places = np.full(max(batch.rows.max(initial=0), self.partners.max(initial=0)) + 2, -1)
        places[batch.rows] = np.arange(len(batch))
        return np.asarray(places[self.partners])

    def _scenes(self, batch: Batch, cap: int) -> Scenes:
        rows, areas = np.arange(len(batch)), np.zeros(len(batch))
        poses = Poses(
            rows, batch.images.copy(), batch.scores.copy(), areas, rows, as_xy(batch.points)
        )
        return group(self.truths, poses, self.sigmas, cap, floor=min(self.protocol.thresholds))

    def _matched(self, scenes: Scenes) -> RankedOutcomes:
        ignore = outside(scenes, *self.protocol.area_ranges["all"])
        return matched(scenes, self.protocol.thresholds, [ignore])


def evenly(count: int, most: int) -> Ints:
    """Choose at most so many of ``count`` rows, evenly spread."""
    return np.linspace(0, count, min(count, most), endpoint=False).astype(np.int64)
