"""Evidence from the same animal in the labelled frames before and after, where it hardly moved."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.analyses.audit.pairing import closest
from posegauge.analyses.audit.points import ComplexPoints
from posegauge.model.frames import Frames

# The agreement from which a pose in the next frame may be the same animal.
_SAME = 0.2
# In spans, how far a resting animal's point usually moves; and the density of one that does move.
_DRIFT, _MOVED = 0.055, 0.3
# Points that move together are no separate evidence.
_WEIGHT = 0.5
# The log odds against a repeat, before the points are compared.
_NO_REPEAT = 4.0
# The repeat may be the faulty one, or have the same fault, so it never decides by itself.
_MOST_EVIDENCE = 3.0


@dataclass(frozen=True)
class Repeats:
    """For each truth, its (2, K) likeliest poses in the frames before and after; NaN for none."""

    poses: ComplexPoints
    spans: Floats

    @staticmethod
    def of(
        poses: ComplexPoints, spans: Floats, images: Ints, frames: Frames, mirror: Ints
    ) -> Repeats:
        """Find each pose's repeats. Images that are no video's frames keep their order."""
        ranks = np.argsort(np.lexsort((frames.numbers, frames.video)))
        places = np.unique(ranks[images], return_inverse=True)[1]
        spans = np.where(spans > 0, spans, np.nan)
        sides = [closest(poses, places + step, spans, poses, places, mirror) for step in (-1, 1)]
        found = [np.where(agreed[:, None] >= _SAME, poses[best], np.nan) for best, agreed in sides]
        return Repeats(np.stack(found, axis=1), spans)

    def support(self, truths: Ints, labelled: ComplexPoints, corrected: ComplexPoints) -> Floats:
        """Give the log of how much likelier the repeats of these truths are after a correction."""
        gains = np.zeros(len(truths))
        rows = np.flatnonzero(~np.isnan(self.poses[truths]).all(axis=(1, 2)))
        before, after = (self._log_odds(truths[rows], p[rows]) for p in (labelled, corrected))
        gains[rows] = (after - before).clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)
        return gains

    def _log_odds(self, truths: Ints, poses: ComplexPoints) -> Floats:
        apart = np.abs(self.poses[truths] - poses[:, None]) / self.spans[truths, None, None]
        densities = _DRIFT**2 / (np.pi * (_DRIFT**2 + apart**2) ** 2) + _MOVED
        sides = _WEIGHT * np.nansum(np.log(densities), axis=2)
        return np.asarray(np.logaddexp.reduce(sides, axis=1, initial=_NO_REPEAT))
