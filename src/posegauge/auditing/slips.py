"""The slips of a labeller's hand that a pose's shape gives away, each with its correction."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.auditing.findings import Kind
from posegauge.auditing.shapes import Fit, Points, as_complex, as_xy

# The area in which a stray point may land, in squared radii of the pose.
_STRAY_AREA = 20.0


class Correction(NamedTuple):
    """The best correction of one kind for each pose.

    ``log_chance`` is that of this very slip among all of its kind; -inf where there is none.
    ``relief`` is the misfit that it takes away, if that is known without a new fit. ``blur`` is
    how far a corrected point may lie from where it belongs, in pixels.
    """

    poses: Points
    log_chance: Floats
    relief: Floats | None
    blur: Floats


class Slip(NamedTuple):
    kind: Kind
    correct: Callable[[Points, Fit, Ints], Correction]
    reason: Callable[[list[str], float], str]


def _mirror(poses: Points, _: Fit, mirror: Ints) -> Correction:
    sided = (~np.isnan(poses) & (mirror != np.arange(len(mirror)))).any(axis=1)
    return Correction(poses[:, mirror], np.where(sided, 0, -np.inf), None, np.zeros(len(poses)))


def _exchange(poses: Points, fit: Fit, _: Ints) -> Correction:
    count, size = poses.shape
    rows, (first, second) = np.arange(count), np.triu_indices(size, 1)
    shifts = as_xy(poses[:, second] - poses[:, first]) / fit.radius[:, None, None]
    blocks = fit.precision.transpose(0, 1, 3, 2, 4)
    stiffness = blocks[:, first, first] + blocks[:, second, second] - 2 * blocks[:, first, second]
    reliefs = -2 * (shifts * (fit.pull[:, first] - fit.pull[:, second])).sum(axis=2)
    reliefs -= np.einsum("npi,npij,npj->np", shifts, stiffness, shifts)
    possible = np.abs(shifts).sum(axis=2) > 0
    best = np.where(possible, reliefs, -np.inf).argmax(axis=1)
    one, other, corrected = first[best], second[best], poses.copy()
    corrected[rows, one], corrected[rows, other] = poses[rows, other], poses[rows, one]
    return Correction(
        corrected, -np.log(possible.sum(axis=1)), reliefs[rows, best], np.zeros(count)
    )


def _put_back(poses: Points, fit: Fit, _: Ints) -> Correction:
    rows, labelled = np.arange(len(poses)), ~np.isnan(poses)
    spreads = np.linalg.inv(np.einsum("nkikj->nkij", fit.precision))
    offsets = (spreads @ fit.pull[..., None])[..., 0]
    reliefs = (offsets * fit.pull).sum(axis=2)
    best = np.where(labelled, reliefs, -np.inf).argmax(axis=1)
    corrected, relief = poses.copy(), reliefs[rows, best]
    corrected[rows, best] -= as_complex(offsets[rows, best]) * fit.radius
    variance = np.sqrt(np.linalg.det(spreads[rows, best])) * fit.looseness(relief)
    chance = 2 * np.pi * variance / _STRAY_AREA / labelled.sum(axis=1)
    return Correction(corrected, np.log(chance), relief, np.sqrt(variance) * fit.radius)


SLIPS = (
    Slip(
        "mirrored",
        _mirror,
        lambda *_: "The pose fits better with left and right exchanged.",
    ),
    Slip(
        "exchanged",
        _exchange,
        lambda names, _: f"The pose fits better with {' and '.join(names)} exchanged.",
    ),
    Slip(
        "displaced",
        _put_back,
        lambda names, pixels: (
            f"{names[0]} lies {pixels:,.0f} px from where the other points put it."
        ),
    ),
)
