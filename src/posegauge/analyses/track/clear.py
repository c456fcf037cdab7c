"""The matching of CLEAR MOT (Bernardin and Stiefelhagen, 2008), behind MOTA and the switches."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import EPSILON, Flags, Floats, Ints, Value
from posegauge.analyses.track.candidates import THRESHOLD, Candidates, Side
from posegauge.analyses.video.identities import predecessors

# More than any gain in OKS, so that a pair of the frame before stays together.
_LOYALTY = 1000


@dataclass(frozen=True, eq=False, repr=False)
class ClearMatches(Value):
    """Matches in order of frame. ``before`` is the truth track's last match, or -1."""

    truths: Side
    predictions: Side
    truth: Ints
    prediction: Ints
    oks: Floats
    before: Ints
    switched: Flags
    resumed: Flags

    @property
    def frames(self) -> Ints:
        return self.truths.frames[self.truth]


def clear_matches(pairs: Candidates) -> ClearMatches:
    # Frames that lack truths or predictions take no turn.
    turns = np.searchsorted(
        np.intersect1d(pairs.truths.frames, pairs.predictions.frames), pairs.frames
    )
    chosen = np.flatnonzero(_chosen(pairs, turns))
    truth, prediction, turns = pairs.truth[chosen], pairs.prediction[chosen], turns[chosen]
    before, tracks = predecessors(pairs.truths.tracks[truth]), pairs.predictions.tracks[prediction]
    return ClearMatches(
        truths=pairs.truths,
        predictions=pairs.predictions,
        truth=truth,
        prediction=prediction,
        oks=pairs.oks[chosen],
        before=before,
        switched=(before >= 0) & (tracks[before] != tracks),
        resumed=(before >= 0) & (turns[before] != turns - 1),
    )


def _chosen(pairs: Candidates, turns: Ints) -> Flags:
    near = pairs.oks >= THRESHOLD - EPSILON
    weights = np.where(near, pairs.oks, 0.0)
    earlier = predecessors(pairs.links.of_pair)
    loyalty = _LOYALTY * (near & (earlier >= 0) & (turns[earlier] == turns - 1))
    chosen = near.copy()
    for frame in pairs.contested(near):
        bonus = loyalty[frame] * chosen[earlier[frame]]
        chosen[frame] = pairs.assigned_in(frame, weights[frame] + bonus)
    return chosen
