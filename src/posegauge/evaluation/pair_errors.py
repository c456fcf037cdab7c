"""DeepLabCut's and SLEAP's figures over pairs, in a form that can be joined and resampled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Value, ratio
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.evaluation.tool_pairs import Paired, landmark_pairs
from posegauge.scoring.similarity import extents

_PERCENTILES = {"distance_p50": 50, "distance_p90": 90, "distance_p95": 95}
# mPCK is the mean share of points under 1, 2, ... this many pixels.
_PCK_PIXELS = 10


@dataclass(frozen=True, eq=False, repr=False)
class PairErrors(Value):
    """Most figures are a ratio of two sums over the pairs; ``terms`` holds both, (2, pair).

    ``distances`` is (pair, K) for the percentiles, and has no columns if none are reported.
    """

    images: Ints
    terms: Mapping[str, Floats]
    distances: Floats

    @staticmethod
    def joined(pieces: Sequence[PairErrors]) -> PairErrors:
        return PairErrors(
            np.concatenate([piece.images for piece in pieces]),
            {name: np.hstack([piece.terms[name] for piece in pieces]) for name in pieces[0].terms},
            np.concatenate([piece.distances for piece in pieces]),
        )

    def renumbered(self, places: Ints) -> PairErrors:
        """The same errors, with image ``i`` at ``places[i]``."""
        return replace(self, images=places[self.images])

    def figures(self, weights: Ints | None = None) -> dict[str, float]:
        """NaN where undefined. An image counts ``weights`` times."""
        counts = 1 if weights is None else weights[self.images]
        found = {name: ratio(*(t * counts).sum(axis=1)) for name, t in self.terms.items()}
        if self.distances.shape[1]:
            found |= zip(_PERCENTILES, self._percentiles(weights), strict=True)
        return found

    def _percentiles(self, weights: Ints | None) -> Floats:
        """With linear interpolation, as if each distance were there as often as its image."""
        if weights is None:
            ordered = np.sort(self.distances[~np.isnan(self.distances)])
            ends = np.arange(1, len(ordered) + 1)
        else:
            ordered, images = self._ordered
            ends = np.cumsum(weights[images])
        if not len(ends) or not ends[-1]:
            return np.full(len(_PERCENTILES), np.nan)
        places = (ends[-1] - 1) * np.array(list(_PERCENTILES.values())) / 100
        around = np.array([np.floor(places), np.ceil(places)], np.int64)
        low, high = ordered[np.searchsorted(ends, around, "right")]
        return np.asarray(low + (high - low) * (places % 1))

    @cached_property
    def _ordered(self) -> tuple[Floats, Ints]:
        pairs, keypoints = np.nonzero(~np.isnan(self.distances))
        distances = self.distances[pairs, keypoints]
        order = np.argsort(distances)
        return distances[order], self.images[pairs[order]]


def cutoff_of(dataset: Dataset) -> float | None:
    given = dataset.settings.cutoff
    return dataset.protocol.cutoff if given is None else given


def lenient_errors(dataset: Dataset, category: JoinedCategory, paired: Paired) -> PairErrors:
    """DeepLabCut's figures. Points that belong to no animal are pooled with the first category."""
    landmarks = landmark_pairs(dataset) if category is dataset.categories[0] else ()
    return PairErrors.joined([_mean_errors(dataset, pairs) for pairs in (paired, *landmarks)])


def _mean_errors(dataset: Dataset, paired: Paired) -> PairErrors:
    """DeepLabCut calls the mean distance "rmse"."""
    pixels = paired.pixels()
    confident = paired.poses.confidences(paired.predictions) >= (cutoff_of(dataset) or 0.0)
    measured = ~np.isnan(pixels)
    terms = {"rmse": _sums(pixels, measured), "rmse_pcutoff": _sums(pixels, measured & confident)}
    return PairErrors(paired.images, terms, np.empty((len(pixels), 0)))


def matched_errors(paired: Paired) -> PairErrors:
    """SLEAP's figures."""
    pixels = paired.pixels()
    summed, ones = _sums(pixels, ~np.isnan(pixels)), np.ones(len(pixels))
    passed = np.fmax(_PCK_PIXELS - np.floor(pixels), 0).sum(axis=1)
    found = extents(paired.poses.pool).counts[paired.poses.slots[paired.predictions]]
    labelled = extents(paired.truths.points, labelled_only=True).counts[paired.partners]
    terms = {
        "mOKS": np.array([paired.oks, ones]),
        "mPCK": np.array([passed, ones * pixels.shape[1] * _PCK_PIXELS]),
        "distance_mean": summed,
        "visibility_precision": np.array([summed[1], found]),
        "visibility_recall": np.array([summed[1], labelled]),
    }
    return PairErrors(paired.images, terms, pixels)


def _sums(pixels: Floats, chosen: Flags) -> Floats:
    return np.array([np.where(chosen, pixels, 0).sum(axis=1), chosen.sum(axis=1)])
