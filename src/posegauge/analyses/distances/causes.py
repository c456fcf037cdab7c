"""The usual causes of a large 3D error. Each is undone on a sample, and named if the fit leaps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints, defined_mean, lengths, ratio
from posegauge._utils.text import counted, listed
from posegauge.analyses.distances.pairing import pair_all
from posegauge.dataset.checks.orders import best_order
from posegauge.dataset.dataset import Dataset
from posegauge.engine.alignment import Transform, fit_transform, procrustes_error
from posegauge.engine.pairs import Pairs
from posegauge.model.problems import Problem
from posegauge.model.skeleton import Skeleton, mirror_order

_SAMPLE_POINTS, _FEWEST_POINTS, _FEWEST_IN_A_POSE = 3000, 48, 4
_MOST_KEYPOINTS_TO_REORDER, _POSES_TO_REORDER = 150, 24
# Misfits are shares of the poses' radius. A pose that is unrelated to its reference has about 0.8.
_NEARLY_EXACT, _RECOGNISABLE = 0.02, 0.4
# A cause must leave at most this share of the misfit, and a less simple one this share of that.
_LEAP, _CLEARLY_BETTER = 0.65, 0.8
# A few poses may be one moment of a movement, which resembles its mirror image by chance.
_FEW_POSES, _LEAP_OF_FEW = 20, 0.3
# In frames: a slow stride at a high rate.
_LONGEST_SHIFT = 300
# A flipped walk fits about as well shifted as unflipped, so a shift must do better than that.
_SHIFT_BETTER = 0.9
_OTHER_SCALE, _OTHER_AXES_DEGREES = 1.8, 30
_UNITS = {
    1000: "metres and millimetres",
    100: "metres and centimetres",
    25.4: "inches and millimetres",
    10: "centimetres and millimetres",
}
_MIRROR = np.array([-1.0, 1.0, 1.0])


class Sample(NamedTuple):
    """Some (pose, K, 3) pairs, and the recording of each."""

    estimate: Floats
    reference: Floats
    recordings: Ints

    def centred(self) -> Sample:
        """Keep the points that both sides have, and put each pose's mean at the origin."""
        absent = np.isnan(self.estimate) | np.isnan(self.reference)
        sides = [np.where(absent, np.nan, side) for side in self[:2]]
        estimate, reference = (side - defined_mean(side, axis=1)[:, None] for side in sides)
        return Sample(estimate, reference, self.recordings)

    def with_estimate(self, estimate: Floats) -> Sample:
        return self._replace(estimate=estimate)


class Suspect(NamedTuple):
    code: str
    cause: str
    mended: Sample


def large_error_causes(dataset: Dataset, paired: Sequence[Pairs] | None = None) -> list[Problem]:
    """Name another joint order, exchanged sides, a mirror image, another unit or other axes."""
    if dataset.dimensions != 3 or not dataset.predictions:
        return []
    paired = paired or [pairing.pairs for pairing in pair_all(dataset)]
    pairs = max(paired, key=lambda own: int((own.partners >= 0).sum()))
    if (sample := _sample(dataset, pairs)) is None:
        return []
    skeleton = next(c.skeleton for c in dataset.categories if c.poses is pairs.poses)
    found, before = [], _misfit(sample)
    if before > _NEARLY_EXACT and (suspect := _best_suspect(sample, skeleton, before)):
        # Half a stride later, a walk is its own mirror image with the sides exchanged.
        suspect = _out_of_step(dataset, pairs, _misfit(suspect.mended)) or suspect
        sample, gain = suspect.mended, 1 - _misfit(suspect.mended) / before
        undone = f"With that undone, the poses fit {gain:.0%} closer."
        found.append((suspect.code, f"{suspect.cause} {undone}"))
    if _misfit(sample) < _RECOGNISABLE:
        found += _other_scale(sample.centred(), dataset.unit)
        # The rigid fit of recordings with times is there to undo other axes.
        undoes_axes = dataset.timing.in_time and dataset.settings.align != "none"
        if not undoes_axes and all(code != "mirror-image" for code, _ in found):
            found += _other_axes(sample.centred())
    return [Problem(code, f"{dataset.predictions.source}: {text}") for code, text in found]


def _sample(dataset: Dataset, pairs: Pairs, shift: int = 0) -> Sample | None:
    """Take poses from all over, each with the reference that comes ``shift`` labels later."""
    rows = np.flatnonzero(pairs.partners >= 0)
    rows = rows[(rows + shift >= 0) & (rows + shift < len(pairs.truths))]
    poses = max(_SAMPLE_POINTS // max(pairs.truths.points.shape[1], 1), 2 * _FEW_POSES)
    rows = rows[:: len(rows) // poses + 1]
    estimate, reference = pairs.predicted_positions(rows), pairs.truths.positions(rows + shift)
    shared = np.isfinite(estimate + reference).all(axis=2).sum(axis=1)
    usable = shared >= _FEWEST_IN_A_POSE
    recordings = dataset.frames.video[pairs.truths.images[rows]] * dataset.timing.in_time
    sample = Sample(estimate[usable], reference[usable], recordings[usable])
    enough = shared[usable].sum() >= _FEWEST_POINTS
    return sample if enough and all(_radius(side) > 0 for side in sample.centred()[:2]) else None


def _out_of_step(dataset: Dataset, pairs: Pairs, rival_misfit: float) -> Suspect | None:
    """Suspect a shift in time, if that leaves a smaller misfit than another cause does."""
    most = min(2 * len(pairs.truths) // 3, _LONGEST_SHIFT)
    rows = np.flatnonzero(pairs.partners[: 4 * most] >= 0)
    rows = rows[:: len(rows) // (2 * _FEW_POSES) + 1]
    estimate = pairs.predicted_positions(rows)

    def error(shift: int) -> float:
        inside = (rows + shift >= 0) & (rows + shift < len(pairs.truths))
        found = procrustes_error(estimate[inside], pairs.truths.positions(rows[inside] + shift))
        return np.inf if np.isnan(found) else found

    shift = min(sorted(range(-most, most + 1), key=abs), key=error)
    sample = _sample(dataset, pairs, shift) if shift else None
    if sample is None or not _misfit(sample) < _SHIFT_BETTER * rival_misfit:
        return None
    cause = (
        f"The estimate looks out of step: it fits the reference {counted(abs(shift), 'frame')} "
        f"{'later' if shift > 0 else 'earlier'}. Cut both to the same frames, or correct --lag."
    )
    return Suspect("frames-shifted", cause, sample)


def _radius(centred: Floats) -> float:
    return float(defined_mean(lengths(centred)))


def _misfit(sample: Sample) -> float:
    """Give how unlike the poses are, whatever their place, scale and axes.

    A fit in each frame serves a model that does not know which way a body faces, and one fit for
    all frames tells a flat pose from its mirror image. So this is the geometric mean of both.
    """
    estimate, reference, recordings = sample.centred()
    turned = np.empty_like(estimate)
    for own in (recordings == recording for recording in np.unique(recordings)):
        turned[own] = fit_transform(estimate[own], reference[own], scaled=True).apply(estimate[own])
    both = _radius(turned - reference) * procrustes_error(estimate, reference)
    return float(ratio(np.sqrt(both), _radius(reference)))


def _best_suspect(sample: Sample, skeleton: Skeleton, misfit: float) -> Suspect | None:
    leap = _LEAP_OF_FEW if len(sample.estimate) < _FEW_POSES else _LEAP
    named, needed = None, min(leap * misfit, _RECOGNISABLE)
    for suspect in _suspects(sample, skeleton, misfit):
        if (mended := _misfit(suspect.mended)) < needed:
            named, needed = suspect, _CLEARLY_BETTER * mended - 1e-9
    return named


def _suspects(sample: Sample, skeleton: Skeleton, misfit: float) -> Iterator[Suspect]:
    """Yield each cause with the sample that undoes it, the simpler ones first."""
    mirror = (
        "The estimate looks like a mirror image of the reference, which no rotation undoes. One "
        "of its axes points the other way, or two are exchanged: negate that axis, often the depth."
    )
    sides = "Left and right look exchanged: the sides are the subject's own."
    yield Suspect("mirror-image", mirror, sample.with_estimate(sample.estimate * _MIRROR))
    if skeleton.flip_pairs:
        exchanged = sample.estimate[:, mirror_order(skeleton)]
        yield Suspect("left-right-exchanged", sides, sample.with_estimate(exchanged))
        both = (
            "The estimate looks like a mirror image with left and right exchanged, as from a "
            "flipped video. A steady walk looks so too when it is half a stride out of step."
        )
        yield Suspect("mirror-image", both, sample.with_estimate(exchanged * _MIRROR))
    if len(skeleton.keypoints) <= _MOST_KEYPOINTS_TO_REORDER and misfit > 5 * _NEARLY_EXACT:
        order = _best_order(sample)
        places = (
            f"{name} at {place}"
            for own, (name, place) in enumerate(zip(skeleton.keypoints, order, strict=True))
            if own != place
        )
        yield Suspect(
            "keypoint-order-differs",
            f"The estimate looks to have another keypoint order, with {listed(places, 17)} "
            "(counted from 0). Write it in the reference's order, or pair the keypoints with "
            "--keypoint-map.",
            sample.with_estimate(sample.estimate[:, order]),
        )


def _best_order(sample: Sample) -> Ints:
    """Give each keypoint the estimated one that lies nearest, under the likeliest axes.

    Neither the order nor the axes are known, so each quarter turn is tried and then refined.
    """
    own = np.flatnonzero(sample.recordings == sample.recordings[0])
    own = own[:: len(own) // _POSES_TO_REORDER + 1]
    sides = [side[own] - defined_mean(side[own], axis=1)[:, None] for side in sample[:2]]
    estimate, reference = (side / (_radius(side) or 1) for side in sides)

    as_given = np.arange(reference.shape[1])

    def ordered(fit: Transform) -> tuple[float, Ints]:
        gaps = defined_mean(lengths(reference[:, :, None] - fit.apply(estimate)[:, None]), axis=0)
        gaps = np.nan_to_num(gaps, nan=1.0)
        nearest = gaps.argmin(axis=1)
        order = nearest if (nearest == as_given).all() else best_order(1 / (1 + gaps))
        return float(gaps[np.arange(len(order)), order].mean()), order

    def refined(order: Ints) -> tuple[float, Ints]:
        for _ in range(3):
            gap, order = ordered(fit_transform(estimate[:, order], reference))
        return gap, order

    if ((first := refined(as_given))[1] == as_given).all() and first[0] < _RECOGNISABLE:
        return as_given
    starts = sorted((ordered(turn) for turn in _quarter_turns()), key=lambda found: found[0])
    return min([first, *(refined(order) for _, order in starts[:6])], key=lambda found: found[0])[1]


def _quarter_turns() -> Iterator[Transform]:
    for axes, signs in product(permutations(range(3)), product((1.0, -1.0), repeat=3)):
        if np.linalg.det(rotation := np.eye(3)[list(axes)] * signs) > 0:
            yield Transform(rotation, 1.0, np.zeros(3))


def _other_scale(centred: Sample, unit: str | None) -> Iterator[tuple[str, str]]:
    radii = (defined_mean(lengths(side), axis=1) for side in centred[:2])
    factor = float(np.nanmedian(ratio(*radii)))
    if not factor > 0 or (times := max(factor, 1 / factor)) < _OTHER_SCALE:
        return
    like = next((f", as between {u}" for f, u in _UNITS.items() if 0.8 < times / f < 1.25), "")
    stated = " Check the unit that each file states." if unit else ""
    yield (
        "unit-differs",
        f"The estimated poses are {times:,.{0 if times > 20 else 1}f} times "
        f"{'larger' if factor > 1 else 'smaller'} than the reference's{like}, so they look to be "
        f"in another unit or scale.{stated} Until both are in one unit, only the errors 'scale' "
        "and 'procrustes' mean anything.",
    )


def _other_axes(centred: Sample) -> Iterator[tuple[str, str]]:
    own = centred.recordings == centred.recordings[0]
    estimate, reference = centred.estimate[own], centred.reference[own]
    fit = fit_transform(estimate, reference, scaled=True)
    before, after = (
        _radius(side - reference) for side in (fit.scale * estimate, fit.apply(estimate))
    )
    if fit.degrees < _OTHER_AXES_DEGREES or after > min(
        before / 2, _RECOGNISABLE * _radius(reference)
    ):
        return
    nearest = np.abs(fit.rotation).argmax(axis=1)
    cosines = fit.rotation[np.arange(3), nearest]
    how = f"It is turned by {fit.degrees:.0f}°, as between a camera's axes and a room's."
    if (np.abs(cosines) > 0.9).all():
        axes = (f"{'-' if c < 0 else ''}{'xyz'[a]}" for a, c in zip(nearest, cosines, strict=True))
        how = f"Its ({', '.join(axes)}) is the reference's (x, y, z), as with another up axis."
    yield (
        "axes-differ",
        f"The estimate looks to have other axes. {how} Turn it into the reference's axes; until "
        "then only the errors 'rigid' and 'procrustes' mean anything.",
    )
