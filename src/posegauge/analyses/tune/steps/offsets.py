"""Which steady offsets the errors show beyond doubt, and how large they are.

A move is linear in its amount, so this is least squares, with the weights that make it maximise
OKS: a far point counts for nothing. Moves come in pairs, called kinds, which are taken or left.
"""

from __future__ import annotations

from itertools import combinations
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge.analyses.tune.batch import Points
from posegauge.analyses.tune.products import summed_products

FEWEST_POSES = 10
_ROUNDS = 3
# By how many variances a kind must cut the squared error: for all keypoints; for one; and for one
# where most keypoints are off, which is when the median keypoint has the last figure.
_FOR_ALL, _FOR_ONE, _AMONG_MANY, _MOST_ARE_OFF = 14, 18, 6, 3.5
# The labels must show at least this share of what the predictions show.
_AGREEMENT = 0.6


class _Equations(NamedTuple):
    """The normal equations of each group of points."""

    gram: Floats
    pulls: Floats

    def of(self, columns: np.ndarray) -> _Equations:
        return _Equations(self.gram[:, columns[:, None], columns], self.pulls[:, columns])

    def solved(self, right: Floats | None = None) -> Floats:
        # A slight ridge settles kinds that the data cannot tell apart.
        ridge = np.diagonal(self.gram, axis1=1, axis2=2) * 1e-6 + 1e-30
        gram = self.gram + ridge[..., None] * np.eye(self.gram.shape[1])
        return np.asarray(np.linalg.solve(gram, self.pulls if right is None else right))

    def explained(self, amounts: Floats) -> Floats:
        """Give by how much these amounts cut the weighted squared error."""
        return np.asarray((amounts * (2 * self.pulls - self.gram @ amounts)).sum(axis=(1, 2)))


def evident_amounts(
    moves: Points, label_moves: Points, errors: Points, tolerances: Floats | None, *, each: bool
) -> Floats:
    """Fit (P, N, K) moves to the errors, for each keypoint or for all; give (K or 1, P) amounts.

    ``label_moves`` are the same moves, measured on the labels. Noise alone makes predicted poses
    look too large, and labelled ones too. Only a real fault shows on both.
    """
    usable, poses = ~np.isnan(errors), len(errors)
    if not usable.any():
        return np.zeros((0, len(moves)))

    def grouped(values: np.ndarray) -> np.ndarray:
        """Turn (..., N, K) into (group, ..., point)."""
        return np.moveaxis(values, -1, 0) if each else values.reshape(1, *values.shape[:-2], -1)

    design, on_labels, wanted = (
        np.ascontiguousarray(grouped(np.where(usable, points, 0))).view(np.float64)
        for points in (moves, label_moves, errors)
    )
    scales = np.ones(errors.shape) if tolerances is None else tolerances**2
    shares = grouped(usable / usable.sum(axis=1, keepdims=True).clip(1) / scales)
    usable, scales = grouped(usable), grouped(scales)

    def reweighted(columns: Floats) -> tuple[_Equations, Floats, Floats]:
        """Give the last equations, the errors that they leave times their weights, and a slope."""
        left = wanted
        for _ in range(_ROUNDS):
            squares = (left[:, ::2] ** 2 + left[:, 1::2] ** 2) / scales
            # Without sigmas, or with a large offset still to be found, the errors set the width.
            width = max(3 * float(np.median(squares[usable])), 1e-9 if tolerances is None else 0.5)
            closeness = shares * np.exp(-np.minimum(squares / width / 2, 50))
            weights = closeness.repeat(2, axis=1)
            weighted = columns * weights[:, None]
            fit = _Equations(
                summed_products(weighted, columns), summed_products(weighted, wanted[:, None])
            )
            left = wanted - np.einsum("gp,gpn->gn", fit.solved()[..., 0], columns)
        slope = (closeness * (1 - squares / width / 2)).sum() / closeness.sum()
        return fit, weights * left, slope.clip(0.3)

    own, pulls, slope = reweighted(design)
    # The points of one pose err together, so the noise is measured by pose.
    by_pose = (design * pulls[:, None]).reshape(*design.shape[:2], poses, -1).sum(axis=3)
    spread = np.trace(own.solved(summed_products(by_pose, by_pose)), axis1=1, axis2=2)
    fitted = np.trace(own.solved(own.gram), axis1=1, axis2=2).clip(1)
    counts = usable.reshape(len(usable), poses, -1).any(axis=2).sum(axis=1)
    # A weight falls as its error grows, so the amounts vary more than under fixed weights.
    noise = spread / fitted * counts / (counts - fitted).clip(1) / slope
    # Errors that are all alike have no noise, but for rounding.
    noise = np.maximum(noise, 1e-5 * own.explained(own.solved())).clip(1e-300)
    noise[counts < FEWEST_POSES] = np.inf
    return _best_kinds(own, reweighted(on_labels)[0], noise, each)


def _best_kinds(own: _Equations, on_labels: _Equations, noise: Floats, each: bool) -> Floats:
    """Give the amounts of the set of kinds that explains most, less a cost for each kind."""
    groups, kinds = len(noise), own.gram.shape[1] // 2
    sets = [chosen for size in range(kinds) for chosen in combinations(range(kinds), size + 1)]
    # The first row is for the empty set.
    amounts, evidence = (
        np.zeros((len(sets) + 1, groups, 2 * kinds)),
        np.zeros((len(sets) + 1, groups)),
    )
    for row, chosen in enumerate(sets, 1):
        columns = np.array([2 * kind + axis for kind in chosen for axis in (0, 1)])
        equations = own.of(columns)
        found, checked = equations.solved(), on_labels.of(columns).solved()
        real = np.where(found * (checked - _AGREEMENT * found) > 0, found, 0)
        amounts[row][:, columns] = real[..., 0]
        evidence[row] = equations.explained(real) / noise
    costs = np.full(kinds, _FOR_ONE if each else _FOR_ALL)
    if groups > 4:
        costs[np.median(evidence[1 : kinds + 1], axis=1) > _MOST_ARE_OFF] = _AMONG_MANY
    # Of two kinds that explain about as much, the first is the plainer.
    costs[0] -= 2
    merits = evidence - np.array([0, *(costs[list(chosen)].sum() for chosen in sets)])[:, None]
    return np.asarray(amounts[merits.argmax(axis=0), np.arange(groups)])
