"""Least-squares fits of estimated points to reference points: once, or in each frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from posegauge._utils.arrays import Floats, Ints, ratio
from posegauge.engine._alignment import fill_aligned, fill_moments, fill_summary

Alignment = Literal["none", "rigid", "root", "scale", "procrustes"]
ALIGNMENTS: tuple[Alignment, ...] = get_args(Alignment)
# Fewer points can be laid on their reference exactly, so such a frame has no Procrustes error.
FEWEST_TO_FIT = 3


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
    products = (reference - end).T @ centred
    rotation, spread = _best_rotation(products), float(np.vdot(centred, centred))
    scale = float(np.vdot(rotation, products)) / spread if scaled and spread else 1.0
    return Transform(rotation, scale, end - scale * rotation @ start)


def frame_moments(estimate: Floats, reference: Floats) -> Floats:
    """Give (frames, 4, 4) sums for (frames, K, 3) points, which add up to ``fit_moments``' input.

    So a long recording can be fitted piece by piece.
    """
    sums = np.empty((len(reference), 4, 4))
    fill_moments(np.ascontiguousarray(estimate), np.ascontiguousarray(reference), sums)
    return sums


def fit_moments(sums: Floats) -> Transform:
    """Find the rotation and shift, as ``fit_transform`` does, from summed ``frame_moments``."""
    if not (count := sums[3, 3]):
        return Transform(np.eye(3), 1.0, np.zeros(3))
    start, end = sums[3, :3] / count, sums[:3, 3] / count
    rotation = _best_rotation(sums[:3, :3] - count * np.outer(end, start))
    return Transform(rotation, 1.0, end - rotation @ start)


def _best_rotation(products: Floats) -> Floats:
    left, _, right = np.linalg.svd(products)
    left[:, -1] *= np.sign(np.linalg.det(left @ right))
    return np.asarray(left @ right)


class Aligned(NamedTuple):
    """The errors of some frames, each (frames, 5) in the order of ``ALIGNMENTS``.

    Attributes:
        counts, sums: the number of points that have a distance, and the sum of those distances.
        capped: that sum if no distance counts for more than the cap.
        shifts: (frames, K, 3) estimate less reference under the chosen alignment, or NaN.
    """

    counts: Floats
    sums: Floats
    capped: Floats
    shifts: Floats


class Aligner:
    """Measures 3D poses under all five alignments.

    Args:
        fits: the rigid fit of each recording.
        turned: for each recording, whether ``root`` and ``scale`` come after that fit.
        root: the keypoints whose mean is the root. Without any, those two have no errors.
    """

    def __init__(
        self, fits: Sequence[Transform], turned: Sequence[bool], root: Sequence[int], cap: float
    ) -> None:
        self._rotations = np.array([fit.rotation for fit in fits])
        self._moves = np.array([fit.shift for fit in fits])
        self._root_rotations = np.where(np.reshape(turned, (-1, 1, 1)), self._rotations, np.eye(3))
        self._root, self._cap = np.array(root, np.int64), cap

    def measure(
        self, estimate: Floats, reference: Floats, recordings: Ints, chosen: Alignment
    ) -> Aligned:
        """Measure (frames, K, 3) points, where ``recordings`` says which fit each frame takes."""
        totals, shifts = np.empty((len(reference), len(ALIGNMENTS), 3)), np.empty(reference.shape)
        fill_aligned(
            np.ascontiguousarray(estimate),
            np.ascontiguousarray(reference),
            recordings,
            self._rotations,
            self._moves,
            self._root_rotations,
            self._root,
            self._cap,
            ALIGNMENTS.index(chosen),
            totals,
            shifts,
        )
        return Aligned(totals[..., 0], totals[..., 1], totals[..., 2], shifts)


def summarize(shifts: Floats) -> tuple[Floats, Floats]:
    """Give the lengths of (frames, K, 3) shifts, and (3, K, 3) sums over the frames without NaN.

    The sums are of the shifts along each axis, of their sizes, and of their squares.
    """
    errors, sums = np.empty(shifts.shape[:2]), np.zeros((3, *shifts.shape[1:]))
    fill_summary(np.ascontiguousarray(shifts), errors, sums)
    return errors, sums


def procrustes_error(estimate: Floats, reference: Floats) -> float:
    """Give the mean distance of (frames, K, 3) points when each frame is fitted on its own."""
    aligner = Aligner([Transform(np.eye(3), 1.0, np.zeros(3))], [False], (), np.inf)
    aligned = aligner.measure(estimate, reference, np.zeros(len(reference), np.int64), "none")
    return float(ratio(aligned.sums[:, -1].sum(), aligned.counts[:, -1].sum()))
