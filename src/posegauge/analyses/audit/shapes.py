"""What the poses of a category usually look like, learned from its own labels.

Around each pose, the references most like it give a mean and a covariance: where every point is
expected, and which points move together.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Flags, Floats, Ints
from posegauge.analyses.audit.points import FLOOR, FREE, ComplexPoints, centred, with_gaps_filled

_NEIGHBOURS = 50
# The weight of all references' covariance beside the neighbours'.
_POOLED = 0.1
# Degrees of freedom of Student's t: real poses are odd more often than a Gaussian allows.
_TAILS = 8
# Sizes that spread less than this, in logarithms, come from a fixed camera and are evidence.
_STEADY_SIZE = 0.25
# What another heading, and other unlabelled points, add to the distance between two shapes. Gaps
# tell the view: someone seen from behind has no eyes to label.
_TURN_COST, _GAP_COST = 0.4, 3.0
# How fast the weight of a neighbour falls with that distance.
_SHARPNESS = 2.0


@dataclass(frozen=True)
class Fit:
    """Poses against their expected shapes, in units of each one's ``radius`` of pixels.

    ``deviation`` is (N, 2K), as x, y, x, y, ...; ``misfit`` is its squared Mahalanobis length.
    """

    radius: Floats
    deviation: Floats
    covariance: Floats
    misfit: Floats
    freedom: Floats
    log_volume: Floats

    @cached_property
    def precision(self) -> Floats:
        """(N, K, 2, K, 2)."""
        count, size = len(self.deviation), self.deviation.shape[1] // 2
        return np.asarray(np.linalg.inv(self.covariance).reshape(count, size, 2, size, 2))

    @cached_property
    def pull(self) -> Floats:
        """(N, K, 2): half the gradient of the misfit."""
        precision = self.precision.reshape(self.covariance.shape)
        return (precision @ self.deviation[..., None]).reshape(self.precision.shape[:3])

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
    the variances of the filled points, and ``pooled`` is the covariance around the ``usual`` shape.
    The share ``passed_over`` of the references, those most like a pose, may not vouch for it.
    """

    poses: ComplexPoints
    labelled: Flags
    doubts: Floats
    radii: Floats
    sources: Ints
    usual: ComplexPoints
    pooled: Floats
    steady_size: bool
    uprightness: float
    passed_over: float = 0.0

    @staticmethod
    def learn(poses: ComplexPoints, sources: Ints, mirror: Ints) -> Shapes:
        if (mirror != np.arange(len(mirror))).any():
            # Seen in a mirror, a pose is another that could occur.
            poses, sources = np.vstack([poses, -poses[:, mirror].conj()]), np.tile(sources, 2)
        filled, doubts, radii, moments = with_gaps_filled(poses)
        variances, modes = np.linalg.eigh(moments)
        usual = modes[:, -1]
        turns = np.exp(1j * np.angle(filled @ usual.conj()))
        return Shapes(
            poses=filled,
            labelled=~np.isnan(poses),
            doubts=doubts,
            radii=radii,
            sources=sources,
            usual=usual,
            pooled=_as_real(moments - variances[-1] * np.outer(usual, usual.conj())),
            steady_size=_size_spread(filled, radii) < _STEADY_SIZE,
            uprightness=float(np.abs(turns.mean())),
        )

    def fit(self, poses: ComplexPoints, sources: Ints) -> Fit:
        poses, labelled, radius = centred(poses)
        poses /= radius[:, None]
        nearest, weights, factors = self._nearest(poses, labelled, radius, sources)
        laid = self.poses[nearest] * factors[..., None]
        laid -= laid @ (labelled / labelled.sum(axis=1, keepdims=True))[..., None]
        mean = (weights[:, None] @ laid)[:, 0]
        # Beside the neighbours' deviations stand the moves that change no shape.
        free = [np.ones_like(mean), np.full_like(mean, 1j), 1j * mean]
        free += [] if self.steady_size else [mean]
        deviations = (laid - mean[:, None]) * np.sqrt(weights)[..., None]
        moves = np.hstack([deviations, np.stack(free, axis=1) * np.sqrt(FREE)]).view(np.float64)
        scaled = weights * np.abs(factors) ** 2
        scale = scaled.sum(axis=1)[:, None]
        covariance = moves.transpose(0, 2, 1) @ moves + _POOLED * scale[..., None] * self.pooled
        doubts = (scaled[:, None] @ self.doubts[nearest])[:, 0] / 2 + FLOOR * scale
        # An unlabelled point is cut off from the others, with a variance of 1 that changes nothing.
        known, diagonal = labelled.repeat(2, axis=1), np.arange(len(self.pooled))
        covariance *= known[:, :, None] & known[:, None]
        covariance[:, diagonal, diagonal] += np.where(known, doubts.repeat(2, axis=1), 1)
        deviation = ((poses - mean) * labelled).view(np.float64)
        misfit, log_volume = _measured(deviation, covariance)
        counts = known.sum(axis=1)
        freedom, log_volume = counts - float(len(free)), log_volume + counts * np.log(radius)
        return Fit(radius, deviation, covariance, misfit, freedom, log_volume)

    @cached_property
    def _columns(self) -> tuple[NDArray[np.float32], ...]:
        """Single precision halves the time of the only step that meets every reference."""
        x, y = self.poses.real.T, self.poses.imag.T
        tables = x, y, x * x + y * y, np.vstack([x, y]), np.vstack([-y, x]), self.labelled.T - 0.5
        return tuple(np.ascontiguousarray(table, np.float32) for table in tables)

    def _nearest(
        self, poses: ComplexPoints, labelled: Flags, radius: Floats, sources: Ints
    ) -> tuple[Ints, Floats, ComplexPoints]:
        """Each pose's neighbours, their weights, and the factors that lay them over it."""
        x, y, lengths, straight, turned, signs = self._columns
        share = (labelled / labelled.sum(axis=1, keepdims=True)).astype(np.float32)
        weighted = np.hstack([poses.real * share, poses.imag * share], dtype=np.float32)
        along, across = weighted @ straight, weighted @ turned
        overlaps = np.sqrt(along * along + across * across + 1e-18)
        # The squared radius of each reference over the pose's points.
        squares = np.maximum(share @ lengths - (share @ x) ** 2 - (share @ y) ** 2, 1e-4)
        if self.steady_size:
            sizes = (self.radii / radius[:, None]).clip(0.02, 50).astype(np.float32)
        else:
            sizes = 1 / np.sqrt(squares)
        turn_cost = _TURN_COST * self.uprightness**2
        distances = sizes * (sizes * squares - 2 * overlaps) - turn_cost * along / overlaps
        distances -= ((labelled - 0.5) * (2 * _GAP_COST / len(x))).astype(np.float32) @ signs
        distances[sources[:, None] == self.sources] = np.inf
        most = min(_NEIGHBOURS, len(self.poses) // 2)
        first = int(self.passed_over * len(self.poses))
        nearest = np.argpartition(distances, first + most, axis=1)[:, : first + most]
        if first:
            order = np.argpartition(np.take_along_axis(distances, nearest, 1), first, axis=1)
            nearest = np.take_along_axis(nearest, order[:, first:], 1)
        chosen = np.arange(len(poses))[:, None], nearest
        # With the terms that are the same for all, a reference that equals the pose is at 0.
        apart = (distances[chosen].astype(float) + 1 + turn_cost + _GAP_COST / 2).clip(1e-6)
        weights = np.exp(-_SHARPNESS * apart / apart.mean(axis=1, keepdims=True))
        turns = np.exp(1j * np.arctan2(across[chosen], along[chosen]).astype(float))
        return nearest, weights / weights.sum(axis=1, keepdims=True), turns * sizes[chosen]


def _measured(deviation: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """The squared Mahalanobis length, and half the log determinant, without the slow inverse.

    With the deviation as one more row, the last row of the Cholesky factor is its whitened form.
    """
    size = deviation.shape[1]
    bordered = np.empty((len(deviation), size + 1, size + 1))
    bordered[:, :size, :size], bordered[:, size, size] = covariance, 1e30
    bordered[:, size, :size] = bordered[:, :size, size] = deviation
    factor, diagonal = np.linalg.cholesky(bordered), np.arange(size)
    whitened, deviations = factor[:, size, :size], factor[:, diagonal, diagonal]
    return (whitened**2).sum(axis=1), np.log(deviations).sum(axis=1)


def _size_spread(shapes: ComplexPoints, radii: Floats) -> float:
    """The standard deviation of the log of the steadiest length: a radius, or that of a limb."""
    first, second = np.triu_indices(shapes.shape[1], 1)
    lengths = np.abs(shapes[:, first] - shapes[:, second])
    lengths = np.c_[lengths, np.ones(len(shapes))].clip(1e-3) * radii[:, None]
    return float(np.ptp(np.percentile(np.log(lengths), [16, 84], axis=0), axis=0).min() / 2)


def _as_real(covariance: ComplexPoints) -> Floats:
    """The same covariance for x, y, x, y, ..."""
    real = np.kron(covariance.real, np.eye(2)) + np.kron(covariance.imag, [[0, -1], [1, 0]])
    return np.asarray(real / 2)
