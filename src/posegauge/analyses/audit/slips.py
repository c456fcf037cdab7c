"""The slips of a labeller's hand that a pose's shape gives away, each with its correction."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints, ratio
from posegauge.analyses.audit.evidence import ModelPoses
from posegauge.analyses.audit.findings import Kind
from posegauge.analyses.audit.points import ComplexPoints, as_xy, centred
from posegauge.analyses.audit.shapes import Fit, Slopes

# The area in which a stray point may land, in squared radii of the pose.
_STRAY_AREA = 10.0
# The factor by which an exchange must raise the overlap with the usual shape to be worth a fit.
_CLOSER = 1.02
# In spans of the pose. Much shorter moves are the unsteadiness of any labeller, and no slips.
_SHORT_MOVE, _SHORT_EXCHANGE = 0.18, 0.15
# A stray point is the commonest slip: the log of its chance over that of another kind.
_STRAY_CHANCE = 1.5


class Batch(NamedTuple):
    """Some poses, with all that is known of them."""

    poses: ComplexPoints
    spans: Floats
    fit: Fit
    slopes: Slopes
    usual: ComplexPoints
    mirror: Ints
    models: Sequence[ModelPoses]
    box_evidence: Floats


class Correction(NamedTuple):
    """The best correction of one kind for each pose.

    ``log_chance`` is that of this very slip among all of its kind; -inf where there is none.
    ``relief`` is the misfit that it takes away, if that is known without a new fit. ``blur`` is
    how far a corrected point may lie from where it belongs, in pixels.
    """

    poses: ComplexPoints
    log_chance: Floats
    relief: Floats | None
    blur: Floats


class Slip(NamedTuple):
    """``reason`` takes the ``names`` of the keypoints that move, and by how many ``pixels``."""

    kind: Kind
    correct: Callable[[Batch], Correction]
    reason: str
    needs_model: bool = False


def _mirror(batch: Batch) -> Correction:
    corrected = batch.poses[:, batch.mirror]
    changed = (~np.isnan(batch.poses) & (corrected != batch.poses)).any(axis=1)
    return Correction(corrected, np.where(changed, 0, -np.inf), None, np.zeros(len(corrected)))


def _exchange_by_neighbours(batch: Batch) -> Correction:
    """The exchange that takes away most misfit, with the neighbours left where they lie."""
    first, second = _pairs(batch)
    correction, relief = _best_exchange(batch, batch.slopes.exchanges[:, first, second])
    return correction._replace(relief=relief)


def _exchange_by_outline(batch: Batch) -> Correction:
    """The exchange that brings the pose closest to the usual shape, at any heading.

    With snout and tail exchanged, the neighbours lie the wrong way round, and point to no cure.
    """
    poses, usual, (first, second) = batch.poses, batch.usual.conj(), _pairs(batch)
    overlap = (centred(poses)[0] * usual).sum(axis=1, keepdims=True)
    after = overlap + (poses[:, second] - poses[:, first]) * (usual[first] - usual[second])
    return _if_gainful(*_best_exchange(batch, np.abs(after) - _CLOSER * np.abs(overlap)))


def _exchange_by_models(batch: Batch) -> Correction:
    """The exchange that brings the pose closest to the models' poses."""
    poses, (first, second) = batch.poses, _pairs(batch)
    gains = np.zeros((len(poses), len(first)))
    for model in batch.models:
        apart = np.abs(poses[:, :, None] - model.poses[:, None])
        for one, other in ((first, second), (second, first)):
            gains += np.nan_to_num(apart[:, one, one] - apart[:, other, one])
    return _if_gainful(*_best_exchange(batch, gains))


def _pairs(batch: Batch) -> tuple[Ints, ...]:
    return np.triu_indices(batch.poses.shape[1], 1)


def _best_exchange(batch: Batch, gains: Floats) -> tuple[Correction, Floats]:
    """Of each pose's ``_pairs`` the one with the highest gain is exchanged; also that gain."""
    poses, rows, (first, second) = batch.poses, np.arange(len(gains)), _pairs(batch)
    possible = np.abs(poses[:, second] - poses[:, first]) > 0
    best = np.where(possible, gains, -np.inf).argmax(axis=1)
    one, other, corrected = first[best], second[best], poses.copy()
    corrected[rows, one], corrected[rows, other] = poses[rows, other], poses[rows, one]
    apart = np.abs(poses[rows, one] - poses[rows, other]) / batch.spans
    log_chance = _log_share_as_long(apart, _SHORT_EXCHANGE) - np.log(possible.sum(axis=1))
    return Correction(corrected, log_chance, None, np.zeros(len(poses))), gains[rows, best]


def _if_gainful(correction: Correction, gains: Floats) -> Correction:
    return correction._replace(log_chance=np.where(gains > 0, correction.log_chance, -np.inf))


def _follow_shape(batch: Batch) -> Correction:
    (xx, xy), (_, yy) = np.moveaxis(batch.slopes.stiffness, (2, 3), (0, 1))
    x, y = np.moveaxis(batch.slopes.pull, 2, 0)
    inverse = ratio(1, xx * yy - xy * xy)
    offsets = (yy * x - xy * y + 1j * (xx * y - xy * x)) * inverse
    reliefs = offsets.real * x + offsets.imag * y
    variances = np.sqrt(inverse) * batch.fit.looseness(reliefs.T).T
    radius = batch.fit.radius[:, None]
    return _best_move(batch, batch.poses - offsets * radius, np.sqrt(variances) * radius)


def _follow_models(batch: Batch) -> Correction:
    points = np.stack([model.poses for model in batch.models])
    errors = np.stack([model.spans[:, None] * model.errors for model in batch.models])
    best = np.where(np.isnan(points), np.inf, errors).argmin(axis=0)[None]
    return _best_move(batch, *(np.take_along_axis(a, best, 0)[0] for a in (points, errors)))


def _best_move(batch: Batch, targets: ComplexPoints, blur: Floats) -> Correction:
    """The one point of each pose that most likely belongs at its target."""
    poses, fit, rows = batch.poses, batch.fit, np.arange(len(batch.poses))
    radius, possible = fit.radius[:, None], np.abs(targets - poses) > 0
    shifts = as_xy(np.where(possible, targets - poses, 0)) / radius[..., None]
    reliefs = _reliefs(shifts, batch.slopes.pull, batch.slopes.stiffness)
    places = 2 * np.pi * (blur / radius) ** 2 / _STRAY_AREA
    chances = np.log(places / (~np.isnan(poses)).sum(axis=1, keepdims=True)) + batch.box_evidence
    chances += (
        _log_share_as_long(np.abs(targets - poses) / batch.spans[:, None], _SHORT_MOVE)
        + _STRAY_CHANCE
    )
    chances[~possible] = -np.inf
    merits = fit.log_density(reliefs.T).T + chances
    for model in batch.models:
        merits += model.gains(poses, targets, blur) / len(batch.models)
    chosen = rows, merits.argmax(axis=1)
    corrected = poses.copy()
    corrected[chosen] = np.where(possible, targets, poses)[chosen]
    return Correction(corrected, chances[chosen], reliefs[chosen], np.nan_to_num(blur[chosen]))


def _log_share_as_long(lengths: Floats, short: float) -> Floats:
    """Discount corrections by how far they fall under ``short``; longer ones keep their chance."""
    return np.asarray(-np.log1p((short / np.fmax(lengths, 1e-9)) ** 8))


def _reliefs(shifts: Floats, pulls: Floats, stiffness: Floats) -> Floats:
    """The misfit that each shift would take away."""
    x, y = shifts[..., 0], shifts[..., 1]
    along_x = 2 * pulls[..., 0] + stiffness[..., 0, 0] * x + stiffness[..., 0, 1] * y
    along_y = 2 * pulls[..., 1] + stiffness[..., 1, 0] * x + stiffness[..., 1, 1] * y
    return np.asarray(-x * along_x - y * along_y)


_EXCHANGED = "The pose fits better with {names} exchanged."
_DISPLACED = "{names} lies {pixels} px from where "
SLIPS = (
    Slip("mirrored", _mirror, "The pose fits better with left and right exchanged."),
    Slip("exchanged", _exchange_by_neighbours, _EXCHANGED),
    Slip("exchanged", _exchange_by_outline, _EXCHANGED),
    Slip("exchanged", _exchange_by_models, _EXCHANGED, needs_model=True),
    Slip("displaced", _follow_shape, _DISPLACED + "the other points put it."),
    Slip("displaced", _follow_models, _DISPLACED + "a model puts it.", needs_model=True),
)
