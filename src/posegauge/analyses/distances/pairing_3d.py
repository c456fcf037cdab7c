"""Which estimated person is which in the reference, frame by frame."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, Ints, defined_mean, lengths, run_offsets
from posegauge.dataset.dataset import Dataset
from posegauge.engine.alignment import Transform, fit_transform
from posegauge.model.poses import Poses, Truths

_POINTS_AT_ONCE, _SAMPLE_FRAMES = 2**19, 300


def least_distant(
    dataset: Dataset, truths: Truths, free: Ints, poses: Poses, waiting: Ints
) -> Ints:
    """Give each of the ``free`` truths, in order of image, one of the ``waiting`` poses or -1."""
    waiting = waiting[np.argsort(poses.images[waiting], kind="stable")]
    labelled = np.bincount(truths.images[free], minlength=len(dataset.images))
    predicted = np.bincount(poses.images[waiting], minlength=len(dataset.images))
    first_label, first_pose = run_offsets(labelled), run_offsets(predicted)
    partners = np.full(len(free), -1, np.int64)
    alone = np.flatnonzero(labelled * predicted == 1)
    partners[first_label[alone]] = waiting[first_pose[alone]]
    if not len(crowded := np.flatnonzero(labelled * predicted > 1)):
        return partners

    def people(images: Ints) -> tuple[Ints, Ints]:
        """Give (frame, person) places among ``free`` and ``poses``, of frames with equal counts."""
        labels = first_label[images, None] + np.arange(labelled[images[0]])
        return labels, waiting[first_pose[images, None] + np.arange(predicted[images[0]])]

    def points(images: Ints) -> tuple[Floats, Floats]:
        labels, found = people(images)
        return poses.positions(found), truths.positions(free[labels])

    # Only recordings with times may have axes of their own.
    recordings = dataset.frames.video[crowded] if dataset.timing.in_time else 0 * crowded
    for recording in np.unique(recordings):
        own = crowded[recordings == recording]
        shapes = labelled[own] * (predicted.max() + 1) + predicted[own]
        groups = [own[shapes == shape] for shape in np.unique(shapes)]
        usual, fit = max(groups, key=len), None
        if dataset.timing.in_time:
            fit = _first_fit(*points(usual[:: len(usual) // _SAMPLE_FRAMES + 1]))
        for group in groups:
            work = len(group) * labelled[group[0]] * predicted[group[0]] * truths.points.shape[1]
            for images in np.array_split(group, min(work // _POINTS_AT_ONCE + 1, len(group))):
                (labels, found), (estimate, reference) = people(images), points(images)
                frames, one, other = _assigned(fit.apply(estimate) if fit else estimate, reference)
                partners[labels[frames, one]] = found[frames, other]
    return partners


def _assigned(estimate: Floats, reference: Floats) -> tuple[Ints, Ints, Ints]:
    """Give each pair's frame and its two people, for (frames, people, K, 3) points."""
    from scipy.optimize import linear_sum_assignment

    gaps = defined_mean(lengths(reference[:, :, None] - estimate[:, None]), axis=3)
    known = np.isfinite(gaps)
    costs = np.where(known, gaps, 1 + gaps.shape[1] * gaps.max(initial=0, where=known))
    one, other = np.array([linear_sum_assignment(frame) for frame in costs]).transpose(1, 0, 2)
    frames = np.broadcast_to(np.arange(len(costs))[:, None], one.shape)
    real = known[frames, one, other]
    return frames[real], one[real], other[real]


def _first_fit(estimate: Floats, reference: Floats) -> Transform:
    """Bring two systems into the same axes before it is known who is who.

    Each guess at a fit is improved once on the pairs that it gives, and the closest wins. The
    guesses are no fit, that of the mean person, and that of each two people in one frame.
    """
    middle = len(reference) // 2
    guesses = [
        Transform(np.eye(3), 1.0, np.zeros(3)),
        fit_transform(defined_mean(estimate, axis=1), defined_mean(reference, axis=1)),
        *(fit_transform(person, reference[middle, 0]) for person in estimate[middle]),
    ]
    fits, gaps = [], []
    for guess in guesses:
        frames, one, other = _assigned(guess.apply(estimate), reference)
        found, labels = estimate[frames, other], reference[frames, one]
        fits.append(fit_transform(found, labels))
        gaps.append(defined_mean(lengths(fits[-1].apply(found) - labels)))
    return fits[int(np.argmin(np.nan_to_num(gaps, nan=np.inf)))]
