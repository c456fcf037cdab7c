"""Which instance of one annotator is which of another."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Value, pairs_by_image, ratio
from posegauge.analyses.calibrate.annotators import Labelling
from posegauge.engine.similarity import similarities

LEAST_OKS = 0.3
# By how much mirroring must help before a pair is reported; side views fit either way.
_CLEARLY_MIRRORED = 0.1
_PAIRS_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Pairing(Value):
    """``first[i]`` of ``a`` is ``second[i]`` of ``b``."""

    a: Labelling
    b: Labelling
    first: Ints
    second: Ints
    mirrored: Flags

    @property
    def images(self) -> Ints:
        return self.a.truths.images[self.first]

    @property
    def areas(self) -> Floats:
        return (self.a.truths.areas[self.first] + self.b.truths.areas[self.second]) / 2

    @property
    def shifts(self) -> Floats:
        return shifts_between(self.a.truths.points[self.first], self.b.truths.points[self.second])

    @property
    def q(self) -> Floats:
        """(pairs, K) d² / s², NaN unless both labelled the keypoint and the area is positive."""
        return np.asarray(ratio((self.shifts**2).sum(axis=2), self.areas[:, None]))

    def unpaired(self) -> list[tuple[Labelling, Ints]]:
        """Each side's instances, in images that both annotated, that found no partner."""
        lonely = []
        for side, other, paired in ((self.a, self.b, self.first), (self.b, self.a, self.second)):
            left = np.isin(side.truths.images, other.annotator.images)
            left[paired] = False
            lonely.append((side, np.flatnonzero(left)))
        return lonely


def shifts_between(one: Floats, other: Floats) -> Floats:
    """(N, K, 2) displacements, NaN unless both labelled the keypoint."""
    both = (one[:, :, 2:] > 0) & (other[:, :, 2:] > 0)
    return np.where(both, one[:, :, :2] - other[:, :, :2], np.nan)


def shared_oks(shifts: Floats, sigmas: Floats, areas: Floats, least: int = 1) -> Floats:
    """OKS over the keypoints that both labelled; 0 if they are fewer than ``least``."""
    counts = (~np.isnan(shifts[:, :, 0])).sum(axis=1)
    total = similarities(shifts, sigmas, areas).sum(axis=1)
    return np.where(counts >= least, total / np.maximum(counts, 1), 0.0)


def pair(a: Labelling, b: Labelling, sigmas: Floats, mirror: Ints) -> Pairing:
    """Pair the instances one to one, the most similar first, as they are or mirrored."""
    first, second = pairs_by_image(a.truths.images, b.truths.images)
    oks, least = np.empty((2, len(first))), min(3, len(sigmas))
    for start in range(0, len(first), _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        one, other = a.truths.points[first[some]], b.truths.points[second[some]]
        areas = (a.truths.areas[first[some]] + b.truths.areas[second[some]]) / 2
        for side, points in enumerate((other, other[:, mirror])):
            oks[side, some] = shared_oks(shifts_between(one, points), sigmas, areas, least)
    best = oks.max(axis=0)
    taken_a, taken_b, chosen = set(), set(), []
    for index in np.argsort(-best, kind="stable")[: (best >= LEAST_OKS).sum()].tolist():
        if first[index] not in taken_a and second[index] not in taken_b:
            taken_a.add(first[index])
            taken_b.add(second[index])
            chosen.append(index)
    kept = np.sort(np.array(chosen, np.int64))
    return Pairing(a, b, first[kept], second[kept], oks[1, kept] > oks[0, kept] + _CLEARLY_MIRRORED)
