"""The errors of one category's 3D points under each alignment, and how they change in time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, lengths, picked, ratio, run_starts
from posegauge._utils.text import listed
from posegauge._utils.threads import in_threads
from posegauge.dataset.dataset import Dataset
from posegauge.engine.alignment import (
    ALIGNMENTS,
    FEWEST_TO_FIT,
    Aligner,
    Alignment,
    Transform,
    fit_moments,
    frame_moments,
    summarize,
)
from posegauge.engine.errors import Guarded, Totals
from posegauge.engine.pairs import Pairs
from posegauge.model.arguments import invalid
from posegauge.model.names import partners
from posegauge.model.problems import refusal
from posegauge.model.skeleton import Skeleton, root_of

# A rigid fit that turns by more has found other axes, which centring on the root does not undo.
OTHER_AXES_DEGREES = 20.0
CHANGES = ("velocity_error", "acceleration_error")
_POINTS_AT_ONCE, _WORST_POSES = 2**15, 4


class WorstPose(NamedTuple):
    """A pose with a large mean ``error``: its (K, 3) reference, and its aligned estimate."""

    error: float
    image: int
    reference: Floats
    estimate: Floats


class AlignedErrors(NamedTuple):
    """One category's errors. All but ``means`` are under the chosen alignment.

    Attributes:
        errors, counted: (labels, K) distances, and the labelled points that can have one.
        means: for each alignment, and for each of ``CHANGES``.
        axis_sums: (3, K, 3) the sums of the errors along each axis, their sizes and their squares.
        turns: how many degrees the rigid fit of each recording turns by.
    """

    errors: Floats
    counted: Flags
    means: dict[str, Guarded]
    axis_sums: Floats
    turns: list[float]
    worst: list[WorstPose]


def find_root(dataset: Dataset, skeleton: Skeleton) -> tuple[int, ...]:
    """Give the keypoints whose mean is the root: those that were asked for, or the skeleton's."""
    if (asked := dataset.settings.root) is None:
        return root_of(skeleton)
    given = asked.split(",") if isinstance(asked, str) else np.atleast_1d(asked).tolist()
    names, keypoints = [str(name).strip() for name in given], skeleton.keypoints
    found = [
        int(name) if place is None and name.isdecimal() and int(name) < len(keypoints) else place
        for name, place in zip(names, partners(names, keypoints), strict=True)
    ]
    if None in found or not found:
        wanted = f"one or more of the keypoints that both sides have: {listed(keypoints, 30)}"
        raise invalid("root", asked, wanted)
    return tuple(place for place in found if place is not None)


def choose_alignment(dataset: Dataset, *, has_root: bool) -> Alignment:
    """Give the alignment that was asked for, or else the usual one for such data."""
    asked = next((name for name in ALIGNMENTS if name == dataset.settings.align), None)
    if asked in ("root", "scale") and not has_root:
        raise refusal(
            "root-unknown",
            f"--align {asked} needs a root, and these keypoints name none. Give it as in --root "
            "pelvis, --root left_hip,right_hip or --root 0, or give a --skeleton.",
        )
    # Centred poses do not say where the body is, so their rigid error would be the way walked.
    placed = dataset.timing.in_time and not (has_root and dataset.timing.centred)
    return asked or ("rigid" if placed else "root" if has_root else "none")


def measure_aligned(
    dataset: Dataset, pairs: Pairs, align: Alignment, root: tuple[int, ...], cap: float
) -> AlignedErrors:
    """Measure a few thousand frames at a time, so that a long recording is never copied whole."""
    truths, threads = pairs.truths, dataset.settings.threads
    count, keypoints = truths.points.shape[:2]
    videos = dataset.frames.video[truths.images]
    recordings = (np.cumsum(np.bincount(videos + 1) > 0) - 1)[videos + 1]
    step = max(_POINTS_AT_ONCE // max(keypoints, 1), 8)
    starts = range(0, count, step)
    fits = _rigid_fits(pairs, recordings, step, threads)
    turned = [dataset.timing.in_time and fit.degrees > OTHER_AXES_DEGREES for fit in fits]
    aligner, labelled = Aligner(fits, turned, root, cap), truths.labelled
    possible = _measurable(labelled, root)
    counted = labelled & (possible[align] > 0)[:, None]
    order, rates = _in_time_order(dataset, pairs)
    # Most recordings are, and slices are much faster than lists of rows.
    in_order = bool((order[1:] > order[:-1]).all())
    names = (*ALIGNMENTS, *(CHANGES if np.isfinite(rates).any() else ()))
    means = {name: _empty(count) for name in names}
    # By keypoint, as the table of point errors lists them.
    errors = np.empty((keypoints, count)).T

    def measure(start: int) -> Floats:
        # The two frames before a piece are measured again, for its first differences in time.
        before = min(start, len(CHANGES))
        piece = slice(start - before, start + step)
        rows: Ints | slice = piece if in_order else order[piece]
        own: Ints | slice = slice(start, start + step) if in_order else order[piece][before:]
        estimate, reference = pairs.predicted_positions(rows), truths.positions(rows)
        aligned = aligner.measure(estimate, reference, recordings[rows], align)
        for at, name in enumerate(ALIGNMENTS):
            counts, sums, capped = (column[before:, at] for column in aligned[:3])
            labels = possible[name][own]
            _fill(means[name], own, sums, counts, capped + (labels - counts) * cap, labels)
        if CHANGES[0] in means:
            changes = _changes(aligned.shifts, counted[rows], rates[piece], cap)
            for change, columns in zip(CHANGES, changes, strict=True):
                _fill(means[change], own, *(column[before:] for column in columns))
        errors[own], sums_by_axis = summarize(aligned.shifts[before:])
        return sums_by_axis

    axis_sums = sum(in_threads(measure, starts, threads), np.zeros((3, keypoints, 3)))
    by_pose = ratio(*means[align].found)
    rows = order[_worst_apart(by_pose[order], count // 10 if CHANGES[0] in means else 0)]
    reference = truths.positions(rows)
    moved = aligner.measure(pairs.predicted_positions(rows), reference, recordings[rows], align)
    images, estimate = truths.images[rows].tolist(), reference + moved.shifts
    worst = list(map(WorstPose, by_pose[rows].tolist(), images, reference, estimate))
    return AlignedErrors(errors, counted, means, axis_sums, [fit.degrees for fit in fits], worst)


def _worst_apart(errors: Floats, gap: int) -> Ints:
    """Pick the largest errors more than ``gap`` places apart, as neighbouring frames look alike."""
    left, picks = np.nan_to_num(errors), list[int]()
    while len(picks) < _WORST_POSES and left.any():
        picks.append(worst := int(left.argmax()))
        left[max(worst - gap, 0) : worst + gap + 1] = 0
    return np.array(picks, np.int64)


def _rigid_fits(pairs: Pairs, recordings: Ints, step: int, threads: int) -> list[Transform]:
    sums = np.zeros((recordings.max(initial=0) + 1, 4, 4))

    def moments(start: int) -> tuple[Ints, Floats]:
        rows = slice(start, start + step)
        found = frame_moments(pairs.predicted_positions(rows), pairs.truths.positions(rows))
        runs = run_starts(recordings[rows])
        return recordings[rows][runs], np.add.reduceat(found, runs)

    for own, found in in_threads(moments, range(0, len(recordings), step), threads):
        np.add.at(sums, own, found)
    return [fit_moments(recording) for recording in sums]


def _measurable(labelled: Flags, root: tuple[int, ...]) -> dict[Alignment, Ints]:
    """Count the points of each label that an alignment can measure, whatever the model finds."""
    points = labelled.sum(axis=1)
    rooted = points * (labelled[:, list(root)].all(axis=1) & bool(root))
    counts = (points, points, rooted, rooted, points * (points >= FEWEST_TO_FIT))
    return dict(zip(ALIGNMENTS, counts, strict=True))


def _in_time_order(dataset: Dataset, pairs: Pairs) -> tuple[Ints, Floats]:
    """Order the labels by recording, person and frame.

    With each goes the rate if it directly follows the one before it, and else NaN.
    """
    truths, frames, tracks = pairs.truths, dataset.frames, dataset.truth.tracks
    rates = np.array([rate or np.nan for rate in dataset.timing.rates], np.float64)
    if not np.isfinite(rates).any():
        return np.arange(len(truths)), np.full(len(truths), np.nan)
    # Among several people, one without a track cannot be followed.
    known = np.bincount(truths.images)[truths.images] == 1
    people = np.zeros(len(truths), np.int64)
    if tracks is not None:
        numbers: dict[object, int] = {None: 0}
        people[:] = [numbers.setdefault(who, len(numbers)) for who in tracks[truths.rows].tolist()]
        known |= people > 0
    videos, frame_numbers = frames.video[truths.images], frames.numbers[truths.images]
    order = np.lexsort((frame_numbers, people, videos))
    follows = (np.diff(frame_numbers[order], prepend=0) == 1) & known[order]
    follows &= np.roll(known[order], 1)
    follows[run_starts(videos[order], people[order])] = False
    return order, np.where(follows, picked(rates, videos[order], np.nan), np.nan)


def _changes(
    shifts: Floats, counted: Flags, rates: Floats, cap: float
) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
    """Give each frame's ``Guarded`` columns, for the first and then the second difference."""
    caps = np.where(counted, cap, np.nan)
    for _ in CHANGES:
        shifts = np.diff(shifts, axis=0, prepend=np.nan) * rates[:, None, None]
        caps = np.minimum(caps, np.roll(caps, 1, axis=0)) * rates[:, None]
        sizes = lengths(shifts)
        found, capped = Totals.of(sizes), Totals.of(np.minimum(np.fmin(sizes, caps), caps))
        yield found.sums.sum(1), found.counts.sum(1), capped.sums.sum(1), capped.counts.sum(1)


def _empty(count: int) -> Guarded:
    return Guarded(*(Totals(np.zeros(count), np.zeros(count)) for _ in range(2)))


def _fill(mean: Guarded, rows: Ints | slice, *columns: Floats | Ints) -> None:
    for target, column in zip((*mean.found, *mean.capped), columns, strict=True):
        target[rows] = column
