"""Poses as complex vectors, NaN where unlabelled, so that one factor turns and scales them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Flags, Floats, Ints

ComplexPoints = NDArray[np.complex128]
# Variances for poses of radius 1: one that none is under, and one that allows any value.
FLOOR, FREE = 0.015**2, 10.0
_FILLING_ROUNDS = 8


def as_complex(xy: Floats) -> ComplexPoints:
    return np.asarray(xy[..., 0] + 1j * xy[..., 1])


def as_xy(points: ComplexPoints) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)


def centred(poses: ComplexPoints) -> tuple[ComplexPoints, Flags, Floats]:
    """The poses around their centres with 0 where unlabelled, what is labelled, and the radii."""
    labelled = ~np.isnan(poses)
    counts = labelled.sum(axis=1)
    poses = np.where(labelled, poses - (np.nansum(poses, axis=1) / counts)[:, None], 0)
    return poses, labelled, np.sqrt((np.abs(poses) ** 2).sum(axis=1) / counts)


def with_gaps_filled(poses: ComplexPoints) -> tuple[ComplexPoints, Floats, Floats, ComplexPoints]:
    """The poses, centred and of radius 1, completed by expectation-maximisation.

    Also the variance of each point, the radii in pixels, and the (K, K) second moments.
    """
    known, labelled, radii = centred(poses)
    known /= radii[:, None]
    unit = np.eye(poses.shape[1])
    moments, centring = unit.astype(complex), unit - 1 / len(unit)
    groups = _by_number_of_gaps(~labelled)
    doubts = np.zeros(poses.shape)
    for _ in range(_FILLING_ROUNDS):
        precision = np.linalg.inv(moments + FREE + FLOOR * unit)
        filled, pulls, unexplained = (
            known.copy(),
            _times(known, precision.T),
            np.zeros_like(moments),
        )
        # Given the labelled points, the gaps have their block of the precision as their own.
        for rows, gaps in groups:
            block = gaps[:, :, None], gaps[:, None]
            covariance = np.linalg.inv(precision[block])
            filled[rows, gaps] = -(covariance @ pulls[rows, gaps, None])[..., 0]
            doubts[rows, gaps] = np.einsum("nkk->nk", covariance).real
            np.add.at(unexplained, block, covariance)
        filled -= filled.mean(axis=1, keepdims=True)
        sizes = np.sqrt((np.abs(filled) ** 2).mean(axis=1))
        filled /= sizes[:, None]
        moments = (
            np.einsum("ni,nj->ij", filled, filled.conj()) + centring @ unexplained @ centring
        ) / len(poses)
    return filled, doubts, radii * sizes, moments


def _times(rows: ComplexPoints, matrix: ComplexPoints) -> ComplexPoints:
    """Multiply row by row: one large product wakes BLAS's threads, which then spin beside ours."""
    return np.asarray((rows[:, None] @ matrix)[:, 0])


def _by_number_of_gaps(gaps: Flags) -> list[tuple[Ints, Ints]]:
    """Groups that can be solved at once: their (N, 1) rows, and (N, G) unlabelled keypoints."""
    counts = gaps.sum(axis=1)
    groups = [np.flatnonzero(counts == count) for count in np.unique(counts[counts > 0])]
    return [(rows[:, None], np.nonzero(gaps[rows])[1].reshape(len(rows), -1)) for rows in groups]
