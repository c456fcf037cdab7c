"""How far each keypoint is from where the animal has it at similar moments."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Ints, ranges
from posegauge.analyses.screen.geometry import as_pairs, as_points, sampled_rows
from posegauge.analyses.screen.recording import Amounts, FramePoints

_NEIGHBOURS, _REFERENCES = 5, 600
# The frames around a mistake share it, and must not vouch for it.
_TOO_NEAR = 15
_DETOUR_WEIGHT = 0.5
_LEAST_SPREAD = 0.02
_FAR = 1e30
_DIRECTIONS, _AT_ONCE = 24, 256


def coordinate_spreads(points: FramePoints) -> Amounts:
    """(2K,) the spread of each coordinate. Clipped, or mistakes would widen their own limits."""
    pairs = as_pairs(points[sampled_rows(len(points))])
    clipped = np.clip(pairs, *np.percentile(pairs, [2, 98], axis=0))
    return np.asarray(np.maximum(clipped.std(axis=0), _LEAST_SPREAD), np.float32)


def in_spreads(points: FramePoints, spreads: Amounts) -> Amounts:
    """(N, K) lengths, with each coordinate in units of its spread."""
    return np.abs(as_points(as_pairs(points) / spreads))


class KnownPoses:
    """A sample of one animal's moments: its poses, and how those stray from their paths."""

    def __init__(self, places: FramePoints, detours: FramePoints) -> None:
        self._places, self._detours = places, detours
        self.place_spreads, self.detour_spreads = (
            coordinate_spreads(places),
            coordinate_spreads(detours),
        )
        self._rows = sampled_rows(len(places), _REFERENCES)
        self._known = as_pairs(places[self._rows])
        self._origin = self._known.mean(axis=0)
        # Dealt into hands, each of which gives one neighbour: that needs no sorting.
        self._hand = -(-len(self._rows) // _NEIGHBOURS)
        dealt = np.arange(self._hand * _NEIGHBOURS).reshape(-1, _NEIGHBOURS).T.ravel()
        self._dealt = dealt % len(self._rows)
        self._columns = np.argsort(dealt)
        features = self._features(self._rows)
        # The main directions are enough to tell which moments are alike.
        self._axes = np.linalg.svd(features, full_matrices=False)[2][:_DIRECTIONS].T
        features = features[self._dealt] @ self._axes
        squares = np.where(dealt < len(self._rows), (features**2).sum(axis=1), _FAR)
        # One product with these gives the squared distances, less what is the same for all.
        self._weights = np.vstack([-2 * features.T, squares], dtype=np.float32)

    def novelty(self, rows: Ints) -> Amounts:
        """(N, K) how far each point is from its place in the most similar poses, in spreads."""
        features = np.insert(self._features(rows) @ self._axes, self._axes.shape[1], 1, axis=1)
        neighbours = np.concatenate(
            [
                self._nearest(features[start : start + _AT_ONCE], rows[start : start + _AT_ONCE])
                for start in range(0, len(rows), _AT_ONCE)
            ]
        )
        usual = as_points(self._known[neighbours.T].mean(axis=0))
        return in_spreads(self._places[rows] - usual, self.place_spreads)

    def _features(self, rows: Ints) -> Amounts:
        places = (as_pairs(self._places[rows]) - self._origin) / self.place_spreads
        detours = as_pairs(self._detours[rows]) * (_DETOUR_WEIGHT / self.detour_spreads)
        return np.hstack([places, detours])

    def _nearest(self, features: Amounts, rows: Ints) -> Ints:
        distances = features @ self._weights
        reach = min(_TOO_NEAR, len(self._places) // 4)
        firsts, stops = np.searchsorted(self._rows, [rows - reach, rows + reach + 1])
        row = np.repeat(np.arange(len(rows)), stops - firsts)
        distances[row, self._columns[ranges(firsts, stops - firsts)]] = np.inf
        best = distances.reshape(len(rows), _NEIGHBOURS, self._hand).argmin(axis=2)
        return np.asarray(self._dealt[best + self._hand * np.arange(_NEIGHBOURS)])
