"""DeepLabCut's and SLEAP's figures over pairs, in a form that can be joined and resampled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Value, ratio, run_offsets
from posegauge.analyses.scoring.tool_pairs import ToolMatches, landmark_pairs
from posegauge.dataset.dataset import Dataset, JoinedCategory, keypoint_cutoffs
from posegauge.engine.similarity import extents

_PERCENTILES = {"distance_p50": 50, "distance_p90": 90, "distance_p95": 95}
_PERCENTS = list(_PERCENTILES.values())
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

    def figures(self) -> dict[str, float]:
        """NaN where undefined."""
        found = {name: ratio(*terms.sum(axis=1)) for name, terms in self.terms.items()}
        if self.distances.shape[1]:
            measured = self.distances[~np.isnan(self.distances)]
            values = np.percentile(measured if len(measured) else np.nan, _PERCENTS)
            found |= zip(_PERCENTILES, values, strict=True)
        return found


class StackedErrors:
    """The figures of many categories at once, for any weighting of the images."""

    def __init__(self, categories: Sequence[PairErrors]) -> None:
        self._count = len(categories)
        self._images = np.concatenate([errors.images for errors in categories])
        self._categories = np.arange(self._count).repeat([len(e.images) for e in categories])
        self._terms = {
            name: np.hstack([errors.terms[name] for errors in categories])
            for name in categories[0].terms
        }
        distances, images = zip(*map(_ordered, categories), strict=True)
        self._has_percentiles = bool(categories[0].distances.shape[1])
        # The NaN at the end is for a category without distances to point at.
        self._distances = np.concatenate([*distances, [np.nan]])
        self._distance_images = np.concatenate(images)
        self._starts = run_offsets(np.array([len(own) for own in distances]))

    def figures(self, weights: Ints) -> dict[str, Floats]:
        """By category, if an image counts ``weights`` times; NaN where undefined."""
        counts = weights[self._images]
        found = {
            name: ratio(*(np.bincount(self._categories, t * counts, self._count) for t in terms))
            for name, terms in self._terms.items()
        }
        if self._has_percentiles:
            found |= zip(_PERCENTILES, self._percentiles(weights), strict=True)
        return found

    def _percentiles(self, weights: Ints) -> Floats:
        """Interpolate the percentiles, as if each distance were there as often as its image."""
        passed = run_offsets(weights[self._distance_images])
        firsts, counts = passed[self._starts[:-1]], np.diff(passed[self._starts])
        places = np.outer(_PERCENTS, np.maximum(counts - 1, 0)) / 100
        around = firsts + np.array([np.floor(places), np.ceil(places)], np.int64)
        low, high = self._distances[np.searchsorted(passed[1:], around, "right")]
        return np.where(counts > 0, low + (high - low) * (places % 1), np.nan)


def _ordered(errors: PairErrors) -> tuple[Floats, Ints]:
    """The distances from the least, and the image of each."""
    pairs, keypoints = np.nonzero(~np.isnan(errors.distances))
    distances = errors.distances[pairs, keypoints]
    order = np.argsort(distances)
    return distances[order], errors.images[pairs[order]]


def lenient_errors(dataset: Dataset, category: JoinedCategory, paired: ToolMatches) -> PairErrors:
    """DeepLabCut's figures. Points that belong to no animal are pooled with the first category."""
    landmarks = landmark_pairs(dataset) if category is dataset.categories[0] else ()
    return PairErrors.joined(
        [
            _mean_errors(pairs, keypoint_cutoffs(dataset, own.skeleton.keypoints))
            for own, pairs in ((category, paired), *landmarks)
        ]
    )


def _mean_errors(paired: ToolMatches, cutoffs: Floats) -> PairErrors:
    """Sum the distances of each pair. DeepLabCut calls their mean "rmse"."""
    pixels = paired.pixels()
    confident = paired.poses.confidences(paired.predictions) >= cutoffs
    measured = ~np.isnan(pixels)
    terms = {"rmse": _sums(pixels, measured), "rmse_pcutoff": _sums(pixels, measured & confident)}
    return PairErrors(paired.images, terms, np.empty((len(pixels), 0)))


def matched_errors(paired: ToolMatches) -> PairErrors:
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
