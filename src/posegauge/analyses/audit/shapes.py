"""What the poses of a category usually look like, learned from its own labels.

Around each pose, the references most like it give a mean and a covariance: where every point is
expected, and which points move together.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Bytes, Flags, Floats, Ints
from posegauge.analyses.audit._shapes import BLOCK, fill_fits, fill_neighbours
from posegauge.analyses.audit.points import FLOOR, FREE, ComplexPoints, centred, with_gaps_filled

# Degrees of freedom of Student's t: real poses are odd more often than a Gaussian allows.
_TAILS = 8
# The weight of all references' covariance beside the neighbours'.
_POOLED = 0.1
# With this many poses for each keypoint, the shapes count half.
_POSES_FOR_HALF_TRUST = 0.25
# What another heading, and other unlabelled points, add to the distance between two shapes. Gaps
# tell the view: someone seen from behind has no eyes to label.
_TURN_COST, _GAP_COST = 0.4, 3.0
# How fast the weight of a neighbour falls with that distance.
_SHARPNESS = 2.0
# So many poses choose the smoothing. The share that fits worst may be faulty, and has no say.
_TRIAL_POSES, _LEFT_OUT = 200, 0.05
# Neighbours that are chosen for their size foretell it, even where sizes are all over the place.
_SIZE_HANDICAP = 1.5
# For each halving of the neighbours. They are chosen for being like the pose, so fewer always seem
# to foretell it better, also where they only share its noise.
_NARROWNESS_HANDICAP = 0.7


class Smoothing(NamedTuple):
    """How the references are turned into an expectation."""

    neighbours: int = 50
    # A pose's size is evidence, as under a fixed camera.
    steady_size: bool = False
    # The share of each point's variance that it has by itself. Few poses cannot show which of many
    # points move together.
    independence: float = 0.0

    def narrowed(self, neighbours: int) -> Smoothing:
        return self._replace(neighbours=min(self.neighbours, neighbours))

    def neighbours_among(self, references: int) -> int:
        return min(self.neighbours, references // 2)

    def handicap(self, references: int) -> float:
        """Give the log density per pose that this choice must gain before it counts."""
        halvings = -math.log2(self.neighbours_among(references))
        return _SIZE_HANDICAP * self.steady_size + _NARROWNESS_HANDICAP * halvings


_CHOICES: dict[str, tuple[Any, ...]] = {
    "steady_size": (True,),
    "independence": (0.03, 0.1, 0.3, 1.0),
    "neighbours": (25, 100, 200),
}


@dataclass(frozen=True)
class Fit:
    """Poses against their expected shapes, in units of each one's ``radius`` of pixels.

    ``misfit`` is the squared Mahalanobis length of the deviation.
    """

    radius: Floats
    misfit: Floats
    freedom: Floats
    log_volume: Floats

    def log_density(self, relief: Any = 0.0) -> Floats:
        """Give it per square pixel of each point; with the misfit lowered by ``relief``."""
        misfit = np.maximum(self.misfit - relief, 0)
        spread = (_TAILS + self.freedom) / 2 * np.log1p(misfit / _TAILS)
        return np.asarray(-self.log_volume - spread)

    def looseness(self, relief: Any = 0.0) -> Floats:
        """Give the factor by which the pose's variances exceed the usual ones."""
        return np.asarray((_TAILS + np.maximum(self.misfit - relief, 0)) / (_TAILS + self.freedom))


class Slopes(NamedTuple):
    """How the misfit changes as points move; 0 for an unlabelled point.

    ``pull`` is (N, K, 2), half its gradient. ``stiffness`` is (N, K, 2, 2), the precision of each
    point given all the others. ``exchanges`` is (N, K, K): above the diagonal, the misfit that
    exchanging two points would take away.
    """

    pull: Floats
    stiffness: Floats
    exchanges: Floats

    @staticmethod
    def zeros(count: int, size: int) -> Slopes:
        return Slopes(*(np.zeros((count, size, *rest)) for rest in ((2,), (2, 2), (size,))))


@dataclass(frozen=True)
class Shapes:
    """Reference poses with their gaps filled, centred and of radius 1.

    ``sources`` are the ascending numbers of the poses, none of which may vouch for itself. Their
    mirror images may follow them. ``doubts`` are the variances of the filled points, and ``pooled``
    is the covariance around the ``usual`` shape.
    The share ``passed_over`` of the references, those most like a pose, may not vouch for it.
    """

    poses: ComplexPoints
    labelled: Flags
    doubts: Floats
    radii: Floats
    sources: Ints
    usual: ComplexPoints
    pooled: Floats
    uprightness: float
    smoothing: Smoothing
    passed_over: float = 0.0

    @staticmethod
    def learn(poses: ComplexPoints, sources: Ints, mirror: Ints, smoothing: Smoothing) -> Shapes:
        if (mirror != np.arange(len(mirror))).any():
            # Seen in a mirror, a pose is another that could occur.
            poses = np.vstack([poses, -poses[:, mirror].conj()])
        filled, doubts, radii, moments = with_gaps_filled(poses)
        variances, modes = np.linalg.eigh(moments)
        usual = modes[:, -1]
        turns = np.exp(1j * np.angle((filled * usual.conj()).sum(axis=1)))
        return Shapes(
            poses=np.ascontiguousarray(filled),
            labelled=~np.isnan(poses),
            doubts=doubts,
            radii=radii,
            sources=sources,
            usual=usual,
            pooled=_as_real(moments - variances[-1] * np.outer(usual, usual.conj())),
            uprightness=float(np.abs(turns.mean())),
            smoothing=smoothing,
        )

    def best_smoothed(self, poses: ComplexPoints, sources: Ints) -> Shapes:
        """Choose the smoothing under which these poses are likeliest, each without itself."""
        step = -(-len(poses) // _TRIAL_POSES)

        def likelihood(smoothing: Smoothing) -> float:
            fit = replace(self, smoothing=smoothing).fit(poses[::step], sources[::step])
            kept = np.sort(fit.log_density())[int(_LEFT_OUT * len(fit.misfit)) :]
            return float(kept.mean()) - smoothing.handicap(len(self.poses))

        best, highest = self.smoothing, likelihood(self.smoothing)
        for name, choices in _CHOICES.items():
            for choice in choices:
                tried = best._replace(**{name: choice})
                if (found := likelihood(tried)) > highest:
                    best, highest = tried, found
        return replace(self, smoothing=best)

    def fit(self, poses: ComplexPoints, sources: Ints, slopes: Slopes | None = None) -> Fit:
        """Hold poses against their neighbours, and fill the zeroed ``slopes`` if given."""
        poses, labelled, radius = centred(np.ascontiguousarray(poses))
        poses /= radius[:, None]
        flags, count = labelled.view(np.uint8), len(poses)
        nearest, weights, factors = self._nearest(poses, flags, radius, sources)
        misfit, log_volume, smoothing = np.empty(count), np.empty(count), self.smoothing
        fill_fits(
            poses.view(np.float64),
            flags,
            nearest,
            weights,
            factors,
            self.poses.view(np.float64),
            self.doubts,
            _POOLED * self.pooled,
            smoothing.steady_size,
            smoothing.independence,
            FLOOR,
            FREE,
            misfit,
            log_volume,
            *(slopes or (None, None, None)),
        )
        coordinates = 2.0 * labelled.sum(axis=1)
        # Shifting, turning and perhaps scaling a pose change no shape.
        freedom = coordinates - (3 if smoothing.steady_size else 4)
        return Fit(radius, misfit, freedom, log_volume + coordinates * np.log(radius))

    @cached_property
    def trust(self) -> float:
        """From 0 to 1, how far these shapes count. Many keypoints take many poses to learn."""
        poses = len(self.sources)
        return poses / (poses + _POSES_FOR_HALF_TRUST * len(self.usual))

    @cached_property
    def _blocks(self) -> tuple[NDArray[np.float32], ...]:
        """The references as the search reads them, the number of gaps in each, and their radii."""
        planes = np.dstack([self.poses.real, self.poses.imag, 2.0 * self.labelled - 1])
        padding = 0, -len(planes) % BLOCK
        planes = np.pad(planes, (padding, (0, 0), (0, 0)))
        blocks = planes.reshape(-1, BLOCK, *planes.shape[1:]).transpose(0, 2, 3, 1)
        tables = blocks, (planes[..., 2] < 0).sum(axis=1), np.pad(self.radii, padding)
        return tuple(np.ascontiguousarray(table, np.float32) for table in tables)

    def _own_references(self, sources: Ints) -> Ints:
        """Give the places of each pose and its mirror image among the references, or -1."""
        places = np.minimum(self.sources.searchsorted(sources), len(self.sources) - 1)[:, None]
        copies = places + np.arange(0, len(self.poses), len(self.sources))
        return np.where(self.sources[places] == sources[:, None], copies, -1)

    def _nearest(
        self, poses: ComplexPoints, labelled: Bytes, radius: Floats, sources: Ints
    ) -> tuple[Ints, Floats, Floats]:
        """Give each pose's neighbours, their weights, and the factors that lay them over it."""
        shape = len(poses), self.smoothing.neighbours_among(len(self.poses))
        nearest, apart = np.empty(shape, np.int64), np.empty(shape)
        factors = np.empty((shape[0], 2 * shape[1]))
        blocks, gap_counts, radii = self._blocks
        fill_neighbours(
            poses,
            labelled,
            radius,
            self._own_references(sources),
            blocks,
            gap_counts,
            radii,
            len(self.poses),
            self.smoothing.steady_size,
            _TURN_COST * self.uprightness**2,
            _GAP_COST,
            int(self.passed_over * len(self.poses)),
            nearest,
            apart,
            factors,
        )
        apart = apart.clip(1e-6)
        weights = np.exp(-_SHARPNESS * apart / apart.mean(axis=1, keepdims=True))
        return nearest, weights / weights.sum(axis=1, keepdims=True), factors


def _as_real(covariance: ComplexPoints) -> Floats:
    """The same covariance for x, y, x, y, ..."""
    real = np.kron(covariance.real, np.eye(2)) + np.kron(covariance.imag, [[0, -1], [1, 0]])
    return np.asarray(real / 2)
