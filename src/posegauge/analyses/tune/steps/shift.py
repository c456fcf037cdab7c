"""Moving points that are always off in the same way.

A shift is a sum of terms. Each has a kind, which says what the move grows with, and two amounts.
A term is taken only where the labels show it clearly, so noise alone gives none.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Row, defined_mean
from posegauge._utils.text import shorten
from posegauge.analyses.tune.batch import Batch, Points, as_points, as_xy, squared
from posegauge.analyses.tune.examples import Examples, Paired, evenly
from posegauge.analyses.tune.steps.offsets import FEWEST_POSES, evident_amounts
from posegauge.analyses.tune.steps.step import Step
from posegauge.analyses.tune.stored import Entry
from posegauge.model.skeleton import Skeleton

_FOR_ALL = ("pixels", "size", "pose_scale", "image_scale")
_FOR_ONE = ("pixels", "size", "body", "sides")
_MOST_POINTS, _SPREAD = 40_000, 0.15
_SIDES = "left right up down"
# A term under so many pixels is rounding.
_SMALLEST = 0.005
_ADVICE = {
    "pixels": "Look for an offset, such as half a pixel, in decoding, the flip test or padding.",
    "size": "Look for a half-pixel slip in decoding the crop's heatmaps, or in the flip test.",
    "pose_scale": "Check that the crop is mapped back with the padding that it was cut with.",
    "image_scale": "Check the factor that undoes the resize, such as W against W - 1.",
}


class Term(NamedTuple):
    """One part of a shift. It moves one ``keypoint``, or all if that is None."""

    kind: str
    keypoint: int | None
    amounts: Floats


@dataclass(frozen=True, eq=False)
class Shift(Step):
    """Moves points back by their steady offset.

    ``usual_pose`` tells which way a body is turned.
    The ``terms`` mend faults. Once there is one, the ``polish`` also draws noisy poses in a little,
    which gains too, but is no fault to report.
    """

    skeleton: Skeleton
    terms: Sequence[Term]
    usual_pose: Points
    polish: Sequence[Term] = ()

    name = "shift"
    nothing = "The points have no steady offset."
    advice = "The training labels may put these joints elsewhere than these labels do."
    needs_sigmas = False

    @classmethod
    def fit(cls, batch: Batch, examples: Examples) -> Shift | None:
        poses, targets, tolerances = examples.paired(batch)
        if len(poses) < FEWEST_POSES:
            return None
        chosen = evenly(len(poses), max(_MOST_POINTS // targets.shape[1], 300))
        poses, targets = poses.take(chosen), targets[chosen]
        paired = Paired(poses, targets, None if tolerances is None else tolerances[chosen])
        blank = cls(examples.skeleton, [], _usual_pose(targets))
        common = blank._with_terms(paired, _kinds_for_all(poses))
        shift = common._with_terms(paired, _FOR_ONE, each=True)
        if common.terms and len(shift.terms) > len(common.terms):
            # A few keypoints that are far off must not pass for a fault of all.
            lengths = np.abs(shift.apply(poses).points - common.apply(poses).points)
            lengths = np.nan_to_num(defined_mean(lengths, axis=0))
            if (worst := lengths > lengths.max() / 2).mean() < 1 / 3:
                others = paired._replace(targets=np.where(worst, np.nan, targets))
                common = blank._with_terms(others, _kinds_for_all(poses))
                shift = common._with_terms(paired, _FOR_ONE, each=True)
        if not shift.terms:
            return None
        polished = shift._with_terms(paired, ["pose_scale"], faults_only=False)
        return replace(shift, polish=polished.terms[len(shift.terms) :])

    def apply(self, batch: Batch) -> Batch:
        points = batch.points.copy()
        for kind, amounts in self._amounts.items():
            first, second = self._moves(kind, batch)
            points += first * amounts[0] + second * amounts[1]
        return replace(batch, points=points)

    def describe(self, batch: Batch) -> str:
        common = [term for term in self.terms if term.keypoint is None]
        steady = [term for term in common if term.kind in ("pixels", "size")]
        if len(steady) == 2:
            # The two may partly cancel, so their sum is what the user can check.
            move = _mean(
                np.sum([self._move(term, batch) for term in steady], axis=0).reshape(1, -1)
            )
            common = [
                Term("pixels", None, as_xy(move)[0]),
                *(t for t in common if "scale" in t.kind),
            ]
        text = "; ".join(self._finding(term, batch) for term in common[:2]).capitalize()
        if single := [term for term in self.terms if term.keypoint is not None]:
            text += ("; " if text else "") + self._of_keypoints(single, batch)
        return f"{text}."

    def remedy(self) -> str:
        common = [_ADVICE[term.kind] for term in self.terms if term.keypoint is None]
        single = [self.advice for term in self.terms if term.keypoint is not None]
        return [*common, *single][0]

    def to_dict(self) -> Row:
        names = self.skeleton.keypoints
        terms = [
            {"kind": kind, "keypoint": None if k is None else names[k], "amounts": amounts.tolist()}
            for kind, k, amounts in (*self.terms, *self.polish)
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
        terms = (*self.terms, *self.polish)
        amounts = {term.kind: np.zeros((2, len(self.usual_pose))) for term in terms}
        for kind, keypoint, own in terms:
            amounts[kind].T[slice(None) if keypoint is None else keypoint] += own
        return amounts

    def _with_terms(
        self, paired: Paired, kinds: Sequence[str], *, each: bool = False, faults_only: bool = True
    ) -> Shift:
        """Add the terms that the remaining errors show, the largest first."""
        poses, targets, tolerances = paired
        errors = targets - self.apply(poses).points
        labels = replace(poses, points=np.where(np.isnan(errors), poses.points, targets))
        moves, label_moves = (
            np.array([move for kind in kinds for move in self._moves(kind, side)])
            for side in (poses, labels if faults_only else poses)
        )
        amounts = evident_amounts(moves, label_moves, errors, tolerances, each=each)
        found = [
            Term(kind, group if each else None, pair)
            for group, own in enumerate(amounts)
            for kind, pair in zip(kinds, own.reshape(-1, 2), strict=True)
            if pair.any()
        ]
        sizes = np.array([self._pixels(term, poses) for term in found])
        new = [found[place] for place in np.argsort(-sizes) if sizes[place] >= _SMALLEST]
        return replace(self, terms=[*self.terms, *new])

    def _moves(self, kind: str, batch: Batch) -> tuple[Points, Points]:
        """Give the (N, K) move that each of a kind's two amounts makes, if it is 1."""
        points = batch.points
        if kind in ("pose_scale", "image_scale"):
            if kind == "pose_scale":
                points = points - np.mean(batch.corners, axis=0)[:, None]
            return points.real.astype(np.complex128), points - points.real
        if kind == "body":
            along = _turn_and_scale(batch, self.usual_pose)
        elif kind == "sides":
            left, right = np.array(self.skeleton.flip_pairs, np.int64).reshape(-1, 2).T
            along = _mean(points[:, left] - points[:, right])
        else:
            along = (batch.sizes if kind == "size" else np.ones(len(batch))).astype(np.complex128)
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
        if term.kind == "pixels":
            return f"every point lies {_both(x, y, '.1f', 'px too far ', _SIDES)}"
        offset, pixels = (
            _both(x, y, ".1%", "of its pose's size too far ", _SIDES),
            self._pixels(term, batch),
        )
        return f"every point lies {offset} (about {pixels:.1f} px)"

    def _of_keypoints(self, terms: Sequence[Term], batch: Batch) -> str:
        """Say how far off the worst keypoint is, and how many others are."""
        moves = replace(self, terms=terms, polish=()).apply(batch).points - batch.points
        lengths = np.nan_to_num(defined_mean(np.abs(moves), axis=0))
        worst = int(lengths.argmax())
        mean = _mean(moves.T)[worst]
        offset = f"{lengths[worst]:.1f} px off, in a direction that turns with the body"
        if abs(mean) > 0.8 * lengths[worst]:
            offset = _both(mean.real, mean.imag, ".1f", "px too far ", _SIDES)
        others = len({term.keypoint for term in terms}) - 1
        more = f" (the worst of {others + 1} keypoints)" if others else ""
        return f"{shorten(self.skeleton.keypoints[worst], 36)} lies {offset}{more}"


def _kinds_for_all(poses: Batch) -> list[str]:
    # Poses that all lie in one spot cannot show how an error grows across the image.
    centres = as_xy(np.mean(poses.corners, axis=0))
    spread = (centres.std(axis=0) > _SPREAD * np.abs(centres.mean(axis=0))).all()
    return [kind for kind in _FOR_ALL if spread or kind != "image_scale"]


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
        usual = ((centred.conj() * usual).sum(axis=1, keepdims=True) * centred).sum(axis=0)
        usual /= max(np.sqrt(squared(usual).sum()), 1e-9)
    return np.asarray(usual.round(4))
