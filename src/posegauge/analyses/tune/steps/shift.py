"""Moving points that are always off in the same way.

A shift is a sum of terms. Each has a kind, which says what the move grows with, and two amounts.
A term is taken only where the labels show it clearly, so noise alone gives none.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Row, defined_mean
from posegauge._utils.text import counted, shorten
from posegauge.analyses.tune.batch import Batch, Points, as_points, as_xy, squared
from posegauge.analyses.tune.examples import Examples, evenly
from posegauge.analyses.tune.steps.step import Step
from posegauge.analyses.tune.stored import Entry
from posegauge.model.skeleton import Skeleton

_FOR_ALL = ("pixels", "size", "pose_scale", "image_scale")
_FOR_ONE = ("pixels", "size", "body", "sides")
# By how many variances a term must cut the squared error: for all keypoints, and for one.
_EVIDENCE_FOR_ALL, _EVIDENCE_FOR_ONE = 14, 18
_ROUNDS, _FEWEST_POSES, _MOST_POINTS = 4, 10, 40_000
# A term under so many pixels is rounding.
_SMALLEST = 0.005
_ADVICE = {
    "pixels": "An offset of all points usually comes from decoding heatmaps (a half-pixel slip), "
    "from the flip test, or from padding that is not undone.",
    "size": "An offset that grows with the instance usually comes from decoding heatmaps in the "
    "crop (a half-pixel slip), or from the flip test.",
    "pose_scale": "Poses of the wrong size usually come from mapping the crop back with another "
    "padding or aspect ratio than it was cut with.",
    "image_scale": "An error that grows across the image usually comes from undoing the resize "
    "with the wrong factor, such as W in place of W - 1.",
}


class Term(NamedTuple):
    """``keypoint`` is None for all of them."""

    kind: str
    keypoint: int | None
    amounts: Floats


@dataclass(frozen=True, eq=False)
class Shift(Step):
    """``usual_pose`` tells which way a body is turned."""

    skeleton: Skeleton
    terms: Sequence[Term]
    usual_pose: Points

    name = "shift"
    nothing = "The points have no steady offset."
    advice = (
        "An offset of single keypoints usually means that the training labels put those joints "
        "elsewhere than these labels do."
    )
    needs_sigmas = False

    @classmethod
    def fit(cls, batch: Batch, examples: Examples) -> Shift | None:
        poses, targets, tolerances = examples.paired(batch)
        if len(poses) < _FEWEST_POSES:
            return None
        chosen = evenly(len(poses), max(_MOST_POINTS // targets.shape[1], 300))
        poses, targets = poses.take(chosen), targets[chosen]
        tolerances = None if tolerances is None else tolerances[chosen]
        shift = cls(examples.skeleton, [], _usual_pose(targets))
        for kinds, each in ((_FOR_ALL, False), (_FOR_ONE, True)):
            moves = np.array([move for kind in kinds for move in shift._moves(kind, poses)])
            errors = targets - shift.apply(poses).points
            amounts = _evident_amounts(moves, errors, tolerances, each)
            found = [
                Term(kind, group if each else None, own[2 * place : 2 * place + 2])
                for group, own in enumerate(amounts)
                for place, kind in enumerate(kinds)
                if own[2 * place : 2 * place + 2].any()
            ]
            terms = [term for term in found if shift._pixels(term, poses) >= _SMALLEST]
            shift = replace(shift, terms=[*shift.terms, *terms])
        return shift if shift.terms else None

    def apply(self, batch: Batch) -> Batch:
        points = batch.points.copy()
        for kind, amounts in self._amounts.items():
            first, second = self._moves(kind, batch)
            points += first * amounts[0] + second * amounts[1]
        return replace(batch, points=points)

    def describe(self, batch: Batch) -> str:
        terms = sorted(self.terms, key=lambda term: -self._pixels(term, batch))
        common = [term for term in terms if term.keypoint is None]
        single = list(
            {term.keypoint: term for term in terms[::-1] if term.keypoint is not None}.values()
        )
        single.sort(key=terms.index)
        said = [self._finding(term, batch) for term in (*common[:2], *single[:1])]
        more = f"; so on for {counted(len(single) - 1, 'more keypoint')}" if single[1:] else ""
        text = "; ".join(said) + more + "."
        return text[0].upper() + text[1:] if common else text

    def remedy(self) -> str:
        common = [_ADVICE[term.kind] for term in self.terms if term.keypoint is None]
        single = [self.advice for term in self.terms if term.keypoint is not None]
        return " ".join([*common[:1], *single[:1]])

    def to_dict(self) -> Row:
        names = self.skeleton.keypoints
        terms = [
            {"kind": kind, "keypoint": None if k is None else names[k], "amounts": amounts.tolist()}
            for kind, k, amounts in self.terms
        ]
        return {"terms": terms, "usual_pose": as_xy(self.usual_pose).tolist()}

    @classmethod
    def read(cls, entry: Entry, skeleton: Skeleton) -> Shift:
        names, terms = skeleton.keypoints, []
        for term in entry["terms"].items():
            name = term["keypoint"]
            keypoint = None if name.value is None else names.index(name.text(names))
            kind = term["kind"].text(_FOR_ALL if keypoint is None else _FOR_ONE)
            terms.append(Term(kind, keypoint, term["amounts"].numbers(2)))
        return cls(skeleton, terms, as_points(entry["usual_pose"].numbers(len(names), 2)))

    @cached_property
    def _amounts(self) -> dict[str, Floats]:
        """For each kind in use, its (2, K) amounts."""
        amounts = {term.kind: np.zeros((2, len(self.usual_pose))) for term in self.terms}
        for kind, keypoint, own in self.terms:
            amounts[kind].T[slice(None) if keypoint is None else keypoint] += own
        return amounts

    def _moves(self, kind: str, batch: Batch) -> tuple[Points, Points]:
        """Give the (N, K) move that each of a kind's two amounts makes, if it is 1."""
        points = batch.points
        if kind in ("pose_scale", "image_scale"):
            points = points - (sum(batch.corners) / 2)[:, None] if kind == "pose_scale" else points
            return points.real + 0j, points.imag * 1j
        if kind == "body":
            along = _turn_and_scale(batch, self.usual_pose)
        elif kind == "sides":
            left, right = np.array(self.skeleton.flip_pairs, np.int64).reshape(-1, 2).T
            along = _mean(points[:, left] - points[:, right])
        else:
            along = batch.sizes + 0j if kind == "size" else np.ones(len(batch), np.complex128)
        along = np.broadcast_to(along[:, None], points.shape)
        return along, along * 1j

    def _move(self, term: Term, batch: Batch) -> Points:
        first, second = self._moves(term.kind, batch)
        moves = np.where(batch.present, first * term.amounts[0] + second * term.amounts[1], np.nan)
        return moves if term.keypoint is None else moves[:, term.keypoint]

    def _pixels(self, term: Term, batch: Batch) -> float:
        return float(np.nan_to_num(defined_mean(np.abs(self._move(term, batch)))))

    def _finding(self, term: Term, batch: Batch) -> str:
        x, y = term.amounts
        if term.kind in ("pose_scale", "image_scale"):
            # The amounts undo the fault, so its own factor is their inverse.
            x, y = -x / (1 + x), -y / (1 + y)
            if term.kind == "pose_scale":
                return f"poses are {_both(x, y, '.1%', 'too ', 'wide narrow tall short')}"
            return f"x is scaled by {1 + x:.4f} and y by {1 + y:.4f} across the image"
        names = self.skeleton.keypoints
        subject = "every point" if term.keypoint is None else shorten(names[term.keypoint], 36)
        pixels, sides = self._pixels(term, batch), "left right up down"
        if term.kind == "pixels":
            return f"{subject} lies {_both(x, y, '.1f', 'px too far ', sides)}"
        if term.kind == "size":
            offset = _both(x, y, ".1%", "too far ", sides)
            return f"{subject} lies {offset}, of the instance's size (about {pixels:.1f} px)"
        return f"{subject} lies about {pixels:.1f} px off, in a direction that turns with the body"


def _both(x: float, y: float, spec: str, words: str, sides: str) -> str:
    """Say two signed amounts in words, leaving out one that is slight beside the other."""
    names, largest = sides.split(), max(abs(x), abs(y))
    spec = spec.replace("1", "2") if largest < (0.001 if "%" in spec else 0.1) else spec
    return " and ".join(
        f"{abs(amount):{spec}} {words}{names[2 * axis + (amount < 0)]}"
        for axis, amount in enumerate((float(x), float(y)))
        if abs(amount) >= largest / 3
    )


def _mean(points: Points) -> Points:
    """Give the mean of each row's points, or 0 if it has none."""
    present = ~np.isnan(points)
    return np.asarray(np.where(present, points, 0).sum(axis=1) / present.sum(axis=1).clip(1))


def _centred(points: Points) -> Points:
    """Put each pose's centre at 0, and its absent points there."""
    return np.where(np.isnan(points), 0, points - _mean(points)[:, None])


def _turn_and_scale(batch: Batch, usual: Points) -> Points:
    """Find the factor that lays the usual pose over each pose best."""
    own = _centred(np.where(batch.present, usual, np.nan))
    overlap = (own.conj() * _centred(batch.points)).sum(axis=1)
    # The few points of a fragment say little of the whole body.
    return np.asarray(overlap / np.maximum(squared(own).sum(axis=1), 0.1))


def _usual_pose(poses: Points) -> Points:
    """Find the shape that the poses have most in common, however they are turned."""
    centred = _centred(poses)
    centred /= np.sqrt(squared(centred).sum(axis=1, keepdims=True)).clip(1e-9)
    usual = centred[(~np.isnan(poses)).sum(axis=1).argmax()]
    for _ in range(10):
        usual = (centred @ usual.conj()).conj() @ centred
        usual /= max(np.sqrt(squared(usual).sum()), 1e-9)
    return np.asarray(usual.round(4))


def _evident_amounts(
    moves: Points, errors: Points, tolerances: Floats | None, each: bool
) -> Floats:
    """Fit (P, N, K) moves to the errors, for each keypoint or for all; give (K or 1, P) amounts.

    The weights are those that make least squares maximise OKS, so far points count for nothing.
    """
    usable = ~np.isnan(errors)
    if not usable.any():
        return np.zeros((0, len(moves)))
    scales = np.ones(errors.shape) if tolerances is None else tolerances**2
    shares = usable / usable.sum(axis=1, keepdims=True).clip(1) / scales

    def grouped(values: np.ndarray) -> np.ndarray:
        """Turn (..., N, K) into (group, ..., point)."""
        return np.moveaxis(values, -1, 0) if each else values.reshape(1, *values.shape[:-2], -1)

    poses = len(errors)
    design = np.ascontiguousarray(grouped(np.where(usable, moves, 0))).view(np.float64)
    wanted = np.ascontiguousarray(grouped(np.where(usable, errors, 0))).view(np.float64)
    usable, scales, shares, left = grouped(usable), grouped(scales), grouped(shares), wanted
    for _ in range(_ROUNDS):
        squares = (left[:, ::2] ** 2 + left[:, 1::2] ** 2) / scales
        # Without sigmas, and while a large offset is still to be found, the errors set the width.
        width = max(3 * float(np.median(squares[usable])), 1e-9 if tolerances is None else 0.5)
        closeness = np.exp(-np.minimum(squares / width / 2, 50))
        weighted = design * (shares * closeness).repeat(2, axis=1)[:, None]
        gram, pulls = weighted @ design.transpose(0, 2, 1), weighted @ wanted[..., None]
        amounts = _solved(gram, pulls)
        left = wanted - (amounts.transpose(0, 2, 1) @ design)[:, 0]
    # The points of one pose err together, so the noise is measured by pose.
    by_pose = (weighted * left[:, None]).reshape(*design.shape[:2], poses, -1).sum(axis=3)
    spread = _solved(gram, by_pose @ by_pose.transpose(0, 2, 1))
    fitted = np.trace(_solved(gram, gram), axis1=1, axis2=2).clip(1)
    counts = usable.reshape(len(usable), poses, -1).any(axis=2).sum(axis=1)
    noise = np.trace(spread, axis1=1, axis2=2) / fitted * counts / (counts - fitted).clip(1)
    # A weight falls as its error grows, so the amounts vary more than under fixed weights.
    slopes = (shares * closeness * (1 - squares / width / 2)).sum() / (shares * closeness).sum()
    costs = noise / max(slopes, 0.3) * (_EVIDENCE_FOR_ONE if each else _EVIDENCE_FOR_ALL)
    return np.asarray(_best_kinds(gram, pulls, costs) * (counts >= _FEWEST_POSES)[:, None])


def _best_kinds(gram: Floats, pulls: Floats, costs: Floats) -> Floats:
    """Give the amounts of the set of kinds that explains most, less a cost for each kind."""
    kinds = gram.shape[1] // 2
    best, merits = np.zeros(gram.shape[:2]), np.zeros(len(gram))
    explained = (_solved(gram, pulls) * pulls).sum(axis=(1, 2))
    costs = np.maximum(costs, 1e-4 * explained)
    for chosen in (own for size in range(kinds) for own in combinations(range(kinds), size + 1)):
        columns = np.array([2 * kind + axis for kind in chosen for axis in (0, 1)])
        amounts = _solved(gram[:, columns[:, None], columns], pulls[:, columns])
        merit = (amounts * pulls[:, columns]).sum(axis=(1, 2)) - costs * len(chosen)
        if (won := np.flatnonzero(merit > merits)).size:
            best[won], merits[won] = 0, merit[won]
            best[won[:, None], columns] = amounts[won, :, 0]
    return best


def _solved(gram: Floats, right: Floats) -> Floats:
    """Solve each system. A slight ridge settles kinds that the data cannot tell apart."""
    ridge = np.diagonal(gram, axis1=1, axis2=2) * 1e-6 + 1e-30
    return np.asarray(np.linalg.solve(gram + ridge[..., None] * np.eye(gram.shape[1]), right))
