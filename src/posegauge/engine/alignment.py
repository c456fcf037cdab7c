"""Least-squares fits of estimated points to reference points: once, or in each frame."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats


class Transform(NamedTuple):
    """Points are turned by ``rotation``, multiplied by ``scale`` and then moved by ``shift``."""

    rotation: Floats
    scale: float
    shift: Floats

    def apply(self, points: Floats) -> Floats:
        """Transform (..., D) points; those that are NaN stay so."""
        moved = points.reshape(-1, len(self.shift)) @ (self.scale * self.rotation.T)
        moved += self.shift
        return np.asarray(moved.reshape(points.shape))

    @property
    def degrees(self) -> float:
        """The angle that it turns by, from 0 to 180."""
        cosine = (np.trace(self.rotation) - (len(self.shift) - 2)) / 2
        return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


def fit_transform(estimate: Floats, reference: Floats, *, scaled: bool = False) -> Transform:
    """Find the one rotation and shift, and scale if asked, that best lay points on their reference.

    Both are (..., D). The fit uses the points that neither side has as NaN, and never reflects.
    Without such points it changes nothing.
    """
    size = reference.shape[-1]
    estimate, reference = estimate.reshape(-1, size), reference.reshape(-1, size)
    shared = np.isfinite(np.einsum("nd,nd->n", estimate, reference))
    if not shared.any():
        return Transform(np.eye(size), 1.0, np.zeros(size))
    if not shared.all():
        estimate, reference = estimate[shared], reference[shared]
    start, end = (np.einsum("nd->d", side) / len(side) for side in (estimate, reference))
    centred = estimate - start
    left, strengths, right = np.linalg.svd((reference - end).T @ centred)
    signs = np.ones(size)
    signs[-1] = np.sign(np.linalg.det(left @ right))
    rotation, spread = (left * signs) @ right, float(np.vdot(centred, centred))
    scale = float(strengths @ signs) / spread if scaled and spread else 1.0
    return Transform(rotation, scale, end - scale * rotation @ start)
