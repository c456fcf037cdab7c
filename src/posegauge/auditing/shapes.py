"""What the poses of a category usually look like, learned from its own labels.

A pose is a complex vector, NaN where unlabelled, so that one factor turns and scales it. Around
each pose, the references most like it give a mean and a covariance: where every point is
expected, and which points move together.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Flags, Floats, Ints

Points = NDArray[np.complex128]

_NEIGHBOURS = 50
# The weight of all references' covariance beside the neighbours', and a floor under both.
_POOLED, _FLOOR = 0.07, 0.015**2
# Degrees of freedom of Student's t: real poses are odd more often than a Gaussian allows.
_TAILS = 8
# Sizes that spread less than this, in logarithms, come from a fixed camera and are evidence.
_STEADY_SIZE = 0.25
# What another heading, and other unlabelled points, add to the distance between two shapes.
_TURN_COST, _GAP_COST = 0.4, 0.5
# How fast the weight of a neighbour falls with that distance.
_SHARPNESS = 2.0
# A variance under which any value is as good as another; poses have a radius near 1.
_FREE = 10.0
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


class Fit(NamedTuple):
    """Poses against their expected shapes, in units of each one's ``radius`` of pixels.

    ``precision`` is (N, K, 2, K, 2), and ``pull`` (N, K, 2) is its product with the deviation
    from the mean. ``misfit`` is the squared Mahalanobis distance.
    """

    radius: Floats
    precision: Floats
    pull: Floats
    misfit: Floats
    freedom: Floats
    log_volume: Floats

    @property
    def stiffness(self) -> Floats:
        """(N, K, 2, 2): the precision of each point, given all the others."""
        return np.asarray(np.einsum("nkikj->nkij", self.precision))

    def log_density(self, relief: Any = 0.0) -> Floats:
        """Per square pixel of each point; with the misfit lowered by ``relief``, if given."""
        misfit = np.maximum(self.misfit - relief, 0)
        spread = (_TAILS + self.freedom) / 2 * np.log1p(misfit / _TAILS)
        return np.asarray(-self.log_volume - spread)

    def looseness(self, relief: Any = 0.0) -> Floats:
        """By what factor the pose's variances exceed the usual ones."""
        return np.asarray((_TAILS + np.maximum(self.misfit - relief, 0)) / (_TAILS + self.freedom))


@dataclass(frozen=True)
class Shapes:
    """Reference poses with their gaps filled, centred and of radius 1.

    ``sources`` says which pose each came from, since none may vouch for itself. ``doubts`` are
    the variances of the filled points, and ``pooled`` is the covariance around the usual shape.
    """

    poses: Points
    labelled: Flags
    doubts: Floats
    radii: Floats
    sources: Ints
    pooled: Points
    steady_size: bool
    uprightness: float

    @staticmethod
    def learn(poses: Points, sources: Ints, mirror: Ints) -> Shapes:
        if (mirror != np.arange(len(mirror))).any():
            # Seen in a mirror, a pose is another that could occur.
            poses, sources = np.vstack([poses, -poses[:, mirror].conj()]), np.tile(sources, 2)
        filled, doubts, radii, moments = _filled(poses)
        variances, modes = np.linalg.eigh(moments)
        usual = modes[:, -1]
        turns = np.exp(1j * np.angle(filled @ usual.conj()))
        return Shapes(
            poses=filled,
            labelled=~np.isnan(poses),
            doubts=doubts,
            radii=radii,
            sources=sources,
            pooled=moments - variances[-1] * np.outer(usual, usual.conj()),
            steady_size=_size_spread(filled, radii) < _STEADY_SIZE,
            uprightness=float(np.abs(turns.mean())),
        )

    def fit(self, poses: Points, sources: Ints) -> Fit:
        poses, labelled, radius = centred(poses)
        poses /= radius[:, None]
        count, size = poses.shape
        nearest, weights, factors = self._nearest(poses, labelled, radius, sources)
        share = labelled / labelled.sum(axis=1, keepdims=True)
        laid = self.poses[nearest] * factors[..., None]
        laid -= laid @ share[..., None]
        mean = (weights[:, None] @ laid)[:, 0]
        scaled = weights * np.abs(factors) ** 2
        scale = scaled.sum(axis=1)[:, None]
        # Beside the neighbours' deviations stand the moves that change no shape.
        free = [np.ones_like(mean), np.full_like(mean, 1j), 1j * mean]
        free += [] if self.steady_size else [mean]
        deviations = (laid - mean[:, None]) * np.sqrt(weights)[..., None]
        moves = np.hstack([deviations, np.stack(free, axis=1) * np.sqrt(_FREE)]).view(np.float64)
        covariance = moves.transpose(0, 2, 1) @ moves
        covariance += _POOLED * scale[..., None] * _as_real(self.pooled)
        doubts = (scaled[:, None] @ self.doubts[nearest])[:, 0] / 2 + _FLOOR * scale
        known = labelled.repeat(2, axis=1)
        covariance *= known[:, :, None] & known[:, None]
        diagonal = np.arange(2 * size)
        covariance[:, diagonal, diagonal] += np.where(known, doubts.repeat(2, axis=1), 1)
        precision = np.linalg.inv(covariance)
        deviation = ((poses - mean) * labelled).view(np.float64)
        pull = (precision @ deviation[..., None])[..., 0]
        freedom = known.sum(axis=1) - float(len(free))
        log_volume = np.log(np.linalg.cholesky(covariance)[:, diagonal, diagonal]).sum(axis=1)
        return Fit(
            radius=radius,
            precision=precision.reshape(count, size, 2, size, 2),
            pull=pull.reshape(count, size, 2),
            misfit=(pull * deviation).sum(axis=1),
            freedom=freedom,
            log_volume=log_volume + known.sum(axis=1) * np.log(radius),
        )

    def _nearest(
        self, poses: Points, labelled: Flags, radius: Floats, sources: Ints
    ) -> tuple[Ints, Floats, Points]:
        """Each pose's neighbours, their weights, and the factors that lay them over it."""
        # Single precision halves the time of the only step that meets every reference.
        shapes = self.poses.astype(np.complex64).T
        share = (labelled / labelled.sum(axis=1, keepdims=True)).astype(np.float32)
        overlaps = (poses * share).astype(np.complex64) @ shapes.conj()
        squares = share @ np.abs(shapes) ** 2 - (share @ shapes.real) ** 2
        squares = np.maximum(squares - (share @ shapes.imag) ** 2, 1e-6)
        lengths = np.abs(overlaps) + 1e-9
        if self.steady_size:
            sizes = self.radii.astype(np.float32) / radius.astype(np.float32)[:, None]
        else:
            sizes = 1 / np.sqrt(squares)
        distances = 1 + sizes * (sizes * squares - 2 * lengths)
        distances += _TURN_COST * self.uprightness**2 * (1 - overlaps.real / lengths)
        signs = 2 * self.labelled.T.astype(np.float32) - 1
        distances += (
            _GAP_COST * (1 - (2 * labelled.astype(np.float32) - 1) @ signs / len(signs)) / 2
        )
        distances[sources[:, None] == self.sources] = np.inf
        most = min(_NEIGHBOURS, len(self.poses) // 2)
        nearest = np.argpartition(distances, most, axis=1)[:, :most]
        rows = np.arange(len(poses))[:, None]
        distances = distances[rows, nearest].astype(np.float64)
        weights = np.exp(
            -_SHARPNESS * distances / (np.abs(distances).mean(axis=1, keepdims=True) + 1e-9)
        )
        factors = overlaps[rows, nearest] / lengths[rows, nearest] * sizes[rows, nearest]
        return nearest, weights / weights.sum(axis=1, keepdims=True), factors.astype(complex)


def _filled(poses: Points) -> tuple[Points, Floats, Floats, Points]:
    """Gaps filled by expectation-maximisation; their variances; radii; the second moments."""
    known, labelled, radii = centred(poses)
    known /= radii[:, None]
    unit = np.eye(poses.shape[1])
    moments, centring = unit.astype(complex), unit - 1 / len(unit)
    # Poses with the same gaps share their regression.
    patterns, pattern_of = np.unique(labelled, axis=0, return_inverse=True)
    pattern_of, both = pattern_of.ravel(), patterns[:, :, None] & patterns[:, None]
    for _ in range(_FILLING_ROUNDS):
        prior = moments + _FREE + _FLOOR * unit
        inverse = np.linalg.inv(np.where(both, prior, unit)) * both
        regression = prior @ inverse
        filled = (regression[pattern_of] @ known[..., None])[..., 0] @ centring
        left = prior - regression @ prior
        sizes = np.sqrt((np.abs(filled) ** 2).mean(axis=1))
        filled /= sizes[:, None]
        unexplained = np.tensordot(np.bincount(pattern_of), left, 1)
        moments = (filled.T @ filled.conj() + centring @ unexplained @ centring) / len(poses)
    return filled, np.einsum("nkk->nk", left).real[pattern_of].clip(0), radii * sizes, moments


def _size_spread(shapes: Points, radii: Floats) -> float:
    """The standard deviation of the log of the steadiest length: a radius, or that of a limb."""
    first, second = np.triu_indices(shapes.shape[1], 1)
    lengths = np.abs(shapes[:, first] - shapes[:, second])
    lengths = np.c_[lengths, np.ones(len(shapes))].clip(1e-3) * radii[:, None]
    return float(np.ptp(np.percentile(np.log(lengths), [16, 84], axis=0), axis=0).min() / 2)


def _as_real(covariance: Points) -> Floats:
    """The same covariance for x, y, x, y, ..."""
    return (
        np.asarray(
            np.kron(covariance.real, np.eye(2)) + np.kron(covariance.imag, [[0, -1], [1, 0]])
        )
        / 2
    )
