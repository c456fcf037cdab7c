"""Poses as complex vectors, NaN where unlabelled, so that one factor turns and scales them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Flags, Floats

Points = NDArray[np.complex128]
# Variances for poses of radius 1: one that none is under, and one that allows any value.
FLOOR, FREE = 0.015**2, 10.0
_FILLING_ROUNDS = 8


def as_complex(xy: Floats) -> Points:
    return np.asarray(xy[..., 0] + 1j * xy[..., 1])


def as_xy(points: Points) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)


def centred(poses: Points) -> tuple[Points, Flags, Floats]:
    """The poses around their centres with 0 where unlabelled, what is labelled, and the radii."""
    labelled = ~np.isnan(poses)
    counts = labelled.sum(axis=1)
    poses = np.where(labelled, poses - (np.nansum(poses, axis=1) / counts)[:, None], 0)
    return poses, labelled, np.sqrt((np.abs(poses) ** 2).sum(axis=1) / counts)


def with_gaps_filled(poses: Points) -> tuple[Points, Floats, Floats, Points]:
    """The poses, centred and of radius 1, completed by expectation-maximisation.

    Also the variance of each point, the radii in pixels, and the (K, K) second moments.
    """
    known, labelled, radii = centred(poses)
    known /= radii[:, None]
    unit = np.eye(poses.shape[1])
    moments, centring = unit.astype(complex), unit - 1 / len(unit)
    # Poses with the same gaps share their regression.
    patterns, pattern_of = np.unique(labelled, axis=0, return_inverse=True)
    pattern_of, both = pattern_of.ravel(), patterns[:, :, None] & patterns[:, None]
    for _ in range(_FILLING_ROUNDS):
        prior = moments + FREE + FLOOR * unit
        inverse = np.linalg.inv(np.where(both, prior, unit)) * both
        regression = prior @ inverse
        filled = (regression[pattern_of] @ known[..., None])[..., 0] @ centring
        left = prior - regression @ prior
        sizes = np.sqrt((np.abs(filled) ** 2).mean(axis=1))
        filled /= sizes[:, None]
        unexplained = np.tensordot(np.bincount(pattern_of), left, 1)
        moments = (filled.T @ filled.conj() + centring @ unexplained @ centring) / len(poses)
    return filled, np.einsum("nkk->nk", left).real[pattern_of].clip(0), radii * sizes, moments
