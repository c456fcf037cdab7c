"""The calibration of one category: pair, fit, and pair again until the pairs are stable."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.text import counted, listed, quoted
from posegauge.analyses.calibrate.annotators import Labelling
from posegauge.analyses.calibrate.pairing import Pairing, pair
from posegauge.analyses.calibrate.sigmas import sigma_of, sigmas_of
from posegauge.dataset.dataset import JoinedCategory
from posegauge.model.problems import Problem, refusal
from posegauge.model.skeleton import Skeleton, mirror_order

FEWEST_PAIRS, ENOUGH_LABELS = 5, 30
# Generous, because pairing with small sigmas keeps only the close pairs, which confirm them.
_FIRST_SIGMA, _MOST_ROUNDS = 0.1, 10


@dataclass(frozen=True, eq=False)
class Fit:
    category: JoinedCategory
    pairings: Sequence[Pairing]
    q: Floats
    sigmas: Floats

    @property
    def counts(self) -> list[int]:
        return [int(count) for count in (~np.isnan(self.q)).sum(axis=0)]

    @property
    def unpaired(self) -> int:
        """How many more pairs there could be: what one side alone labelled is no failure."""
        return sum(
            min(len(lonely) for _, lonely in pairing.unpaired()) for pairing in self.pairings
        )

    def pooled(self) -> Floats:
        """Give the sigmas with the labels of left and right together, as COCO has them."""
        mirror = mirror_order(self.category.skeleton)
        return np.array(
            [sigma_of(self.q[:, sorted({k, twin})].ravel()) for k, twin in enumerate(mirror)]
        )

    def skeleton(self) -> Skeleton:
        pooled = self.pooled()
        sigmas = np.where(np.isnan(pooled), np.nanmedian(pooled), pooled)
        return replace(self.category.skeleton, sigmas=tuple(sigmas), area=self.category.area_rule)


def fit(category: JoinedCategory, labellings: Sequence[Labelling]) -> Fit:
    mirror = mirror_order(category.skeleton)
    sigmas: Floats = np.full(len(mirror), _FIRST_SIGMA)
    before = None
    for _ in range(_MOST_ROUNDS):
        usable = np.where(sigmas > 0, sigmas, _FIRST_SIGMA)
        pairings = [pair(a, b, usable, mirror) for a, b in combinations(labellings, 2)]
        q = np.vstack([pairing.q for pairing in pairings])
        sigmas = sigmas_of(q)
        now = [(pairing.first.tobytes(), pairing.second.tobytes()) for pairing in pairings]
        if now == before:
            break
        before = now
    return Fit(category, pairings, q, sigmas)


def has_enough(fitted: Fit) -> bool:
    return int((~np.isnan(fitted.q)).any(axis=1).sum()) >= FEWEST_PAIRS


def doubts(fitted: Fit) -> list[Problem]:
    """Warnings about a fit; copied labels are refused."""
    names, category_name = (
        np.array(fitted.category.skeleton.keypoints),
        quoted(fitted.category.name),
    )
    problems = [problem for pairing in fitted.pairings for problem in _copies(pairing)]
    counts = np.array(fitted.counts)
    if (zero := fitted.sigmas == 0).any():
        raise refusal(
            "labels-copied",
            f"The sigma of {listed(names[zero].tolist())} in {category_name} is 0: the labels are "
            "identical, and so were copied. Label the images again from scratch.",
        )
    if (few := counts < ENOUGH_LABELS).any():
        message = (
            f"Fewer than {ENOUGH_LABELS} pairs of labels in {category_name} for "
            f"{listed(names[few].tolist())}, so their sigmas are rough. Labelling 100 instances "
            "twice gives about ±10%."
        )
        problems.append(Problem("few-pairs", message, count=int(few.sum())))
    if fitted.unpaired > len(fitted.q) / 2:
        message = (
            f"{fitted.unpaired:,} instances of {category_name} on each side found no partner, "
            f"against {counted(len(fitted.q), 'pair')}. Only the closer ones are measured, which "
            "makes sigmas too small. Check that the images have the same size, and the same names, "
            "in all files."
        )
        problems.append(Problem("many-unpaired", message, count=fitted.unpaired))
    if (never := np.isnan(fitted.pooled())).any():
        message = (
            f"No two annotators labelled {listed(names[never].tolist())} in {category_name}. The "
            "skeleton gives them the median of the other sigmas; label them to measure their own."
        )
        problems.append(Problem("sigmas-unmeasured", message, count=int(never.sum())))
    if flat := sum(int((pairing.areas == 0).sum()) for pairing in fitted.pairings):
        message = (
            f"Left out for an area of 0: {counted(flat, 'pair')} in {category_name}. Try "
            "another --area."
        )
        problems.append(Problem("area-zero", message, count=flat))
    return problems


def _copies(pairing: Pairing) -> list[Problem]:
    q = pairing.q[pairing.areas > 0]
    same = int((~(q > 0).any(axis=1)).sum())
    message = (
        f"{same:,} of {len(q):,} instances are identical in {pairing.a.annotator.name} and "
        f"{pairing.b.annotator.name}, so the labels were copied, which makes sigmas too small. "
        "Label them again from scratch."
    )
    if same > len(q) / 2:
        raise refusal("labels-copied", message)
    return [Problem("labels-copied", message, count=same)] if same > len(q) / 20 else []
