"""The truths and predictions that are near each other, and the best assignment between them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Value, run_offsets

THRESHOLD = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Side(Value):
    """Instances by frame, then as in the source, of which ``rows`` are the positions.

    ``tracks`` are numbered from 0, and no track is in two videos.
    """

    rows: Ints
    frames: Ints
    videos: Ints
    tracks: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Flags) -> Side:
        return Side(**{name: column[chosen] for name, column in vars(self).items()})


@dataclass(frozen=True, eq=False, repr=False)
class Links(Value):
    """The pairs of tracks that meet: each one's two tracks, and which of them a pair is."""

    truth_tracks: Ints
    predicted_tracks: Ints
    of_pair: Ints

    def __len__(self) -> int:
        return len(self.truth_tracks)


@dataclass(frozen=True, eq=False, repr=False)
class Candidates(Value):
    """One category's near pairs, by frame, then prediction, then truth.

    ``truth`` and ``prediction`` are places in the two sides.
    """

    truths: Side
    predictions: Side
    truth: Ints
    prediction: Ints
    oks: Floats

    def among(self, truths: Flags, predictions: Flags) -> Candidates:
        if truths.all() and predictions.all():
            return self
        kept = truths[self.truth] & predictions[self.prediction]
        return Candidates(
            self.truths.take(truths),
            self.predictions.take(predictions),
            run_offsets(truths.astype(np.int64))[self.truth[kept]],
            run_offsets(predictions.astype(np.int64))[self.prediction[kept]],
            self.oks[kept],
        )

    @cached_property
    def frames(self) -> Ints:
        return self.truths.frames[self.truth]

    @cached_property
    def links(self) -> Links:
        width = int(self.predictions.tracks.max(initial=0)) + 1
        keys = self.truths.tracks[self.truth] * width + self.predictions.tracks[self.prediction]
        distinct, of_pair = np.unique(keys, return_inverse=True)
        return Links(distinct // width, distinct % width, of_pair)

    def contested(self, wanted: Flags) -> Iterator[slice]:
        """Give the pairs of each frame in which wanted pairs share an instance."""
        truth, prediction = self.truth[wanted], self.prediction[wanted]
        rivals = (np.bincount(truth)[truth] > 1) | (np.bincount(prediction)[prediction] > 1)
        frames = np.unique(self.truths.frames[truth[rivals]])
        starts, stops = np.searchsorted(self.frames, [frames, frames + 1])
        return map(slice, starts.tolist(), stops.tolist())

    def assigned(self, weights: Floats) -> Flags:
        """Choose the pairs that give each frame its greatest total weight; none of weight 0."""
        best = np.zeros(len(self.truths))
        np.maximum.at(best, self.truth, weights)
        # Where every truth can have its one favourite, nothing is better.
        chosen: Flags = (weights == best[self.truth]) & (weights > 0)
        for frame in self.contested(chosen):
            chosen[frame] = self.assigned_in(frame, weights[frame])
        return chosen

    def assigned_in(self, pairs: slice, weights: Floats) -> Flags:
        """Solve one frame, on TrackEval's whole table so that ties end alike."""
        from scipy.optimize import linear_sum_assignment

        frame = self.frames[pairs.start]
        top, bottom = self.truths.frames.searchsorted((frame, frame + 1))
        left, right = self.predictions.frames.searchsorted((frame, frame + 1))
        cells = self.truth[pairs] - top, self.prediction[pairs] - left
        costs = np.zeros((bottom - top, right - left))
        costs[cells] = -weights
        chosen = np.zeros(costs.shape, bool)
        chosen[linear_sum_assignment(costs)] = True
        return np.asarray(chosen[cells] & (weights > 0))
