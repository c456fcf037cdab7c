"""The usual causes of a very low AP. Each is undone on a sample, and named if AP then leaps."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, defined_mean
from posegauge._utils.text import listed
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.model.images import Images
from posegauge.model.problems import Problem
from posegauge.model.protocol import THRESHOLDS
from posegauge.model.skeleton import Skeleton, mirror_of
from posegauge.scoring.accumulation import accumulate, matched
from posegauge.scoring.matching import outside
from posegauge.scoring.scenes import Scenes, group
from posegauge.scoring.similarity import extents, similarities

LOW_AP = 0.1
# A good model with its sides exchanged still matches people who are seen from the side.
LOW_AP_IF_MIRRORED = 0.25
_SAMPLE_IMAGES, _SAMPLE_CAP, _SAMPLE_PAIRS = 200, 20, 20_000
_MOST_KEYPOINTS_TO_REORDER = 200


class Suspect(NamedTuple):
    code: str
    cause: str
    mended: Scenes


Cause = Callable[[Scenes, Skeleton, Images], Iterator[Suspect]]


def low_ap_cause(dataset: Dataset, ap: float | None) -> list[Problem]:
    category = max(dataset.categories, key=lambda s: min(len(s.truths), len(s.poses)))
    if ap is None or ap >= LOW_AP_IF_MIRRORED or not len(category.poses) or not dataset.predictions:
        return []
    scenes = _sample(category)
    best, named = _ap(scenes), None
    needed = max(2 * best, best + 0.05)
    # Simpler causes come first, and a later one has to do clearly better.
    for cause in _CAUSES if ap < LOW_AP else _CAUSES[:1]:
        with np.errstate(all="ignore"):
            suspects = list(cause(scenes, category.skeleton, dataset.images))
        for suspect in suspects:
            if (mended := _ap(suspect.mended)) > needed:
                best, named, needed = mended, suspect, 1.25 * mended
    if named is None:
        return []
    message = (
        f"{dataset.predictions.source}: AP is only {ap:.3f}. {named.cause} With that undone, AP "
        f"on {len(np.unique(scenes.truths.images))} sample images is {best:.3f}."
    )
    return [Problem(named.code, message)]


def _sample(category: JoinedCategory) -> Scenes:
    truths, poses = category.truths, category.poses
    counts = np.bincount(truths.images, minlength=poses.images.max() + 1)
    images = np.unique(poses.images)
    images = images[counts[images] > 0]
    images = images[:: len(images) // _SAMPLE_IMAGES + 1]
    images = images[np.cumsum(counts[images]) - counts[images] < _SAMPLE_PAIRS / _SAMPLE_CAP]
    poses = poses.take(np.isin(poses.images, images))
    truths = truths.take(np.isin(truths.images, images))
    return group(truths, poses, np.array(category.skeleton.sigmas), _SAMPLE_CAP)


def _ap(scenes: Scenes) -> float:
    ranked = matched(scenes, THRESHOLDS, [outside(scenes, 0, np.inf)])
    return float(np.nan_to_num(defined_mean(accumulate(ranked).precision)))


def _mirrored(scenes: Scenes, skeleton: Skeleton, _: Images) -> Iterator[Suspect]:
    yield Suspect(
        "left-right-exchanged",
        "Left and right look exchanged: the sides are the subject's own, and a flipped image "
        "needs its pairs exchanged.",
        scenes.with_keypoints(scenes.poses.xy()[:, mirror_of(skeleton)]),
    )


def _transposed(scenes: Scenes, *_: object) -> Iterator[Suspect]:
    yield Suspect(
        "x-y-exchanged",
        "x and y look exchanged: write the column first and then the row.",
        scenes.with_keypoints(scenes.poses.xy()[:, :, ::-1]),
    )


def _rescaled(scenes: Scenes, _: Skeleton, images: Images) -> Iterator[Suspect]:
    """One factor per axis: alone, or on top of each image's own size or longer side."""
    points = scenes.poses.xy()
    sizes = images.sizes()[scenes.poses.images]
    predictions, truths = scenes.pairs()
    targets = np.where(scenes.truths.labelled[:, :, None], scenes.truths.points[:, :, :2], np.nan)
    for base in (np.ones_like(sizes), sizes, sizes.max(axis=1, keepdims=True).repeat(2, axis=1)):
        scaled = points * base[:, None]
        logs = np.log(targets[truths] / scaled[predictions]).reshape(-1, 2)
        logs = logs[np.isfinite(logs).all(axis=1)]
        if not len(logs):
            continue
        x, y = np.exp(_densest(logs[:, 0])), np.exp(_densest(logs[:, 1]))
        how = (
            f"x needs multiplying by {x:.3g} and y by {y:.3g}"
            if (base == 1).all()
            else f"they seem to be for images resized to {1 / x:.3g} by {1 / y:.3g}"
        )
        yield Suspect(
            "scale-differs",
            f"The predictions look to be at another image scale: {how}. Map them back to the "
            "pixels of the original image.",
            scenes.with_keypoints(scaled * (x, y)),
        )


def _densest(values: Floats) -> float:
    """The middle of the shortest interval that holds a tenth of the values."""
    ordered, span = np.sort(values), max(len(values) // 10, min(len(values) - 1, 8))
    start = int(np.argmin(ordered[span:] - ordered[: len(ordered) - span]))
    return float(ordered[start + span // 2])


def _reordered(scenes: Scenes, skeleton: Skeleton, _: Images) -> Iterator[Suspect]:
    """Give each keypoint the predicted one that is most often near it."""
    count = len(skeleton.keypoints)
    if count > _MOST_KEYPOINTS_TO_REORDER:
        return
    predictions, truths = (side[: _SAMPLE_PAIRS * 300 // count**2] for side in scenes.pairs())
    points, targets = scenes.poses.xy(), scenes.truths.points[truths]
    paired, affinity = points[predictions], np.zeros((count, count))
    for k in range(count):
        used = targets[:, k, 2] > 0
        shifts = paired[used] - targets[used, k, None, :2]
        near = similarities(
            shifts, np.full(count, scenes.sigmas[k]), scenes.truths.areas[truths[used]]
        )
        affinity[k] = near.sum(axis=0) / max(int(used.sum()), 1)
    order = np.arange(count)
    for _step in range(count):
        wanted, found = np.unravel_index(affinity.argmax(), affinity.shape)
        order[wanted], affinity[wanted], affinity[:, found] = found, -1, -1
    places = (f"{name} at {place}" for name, place in zip(skeleton.keypoints, order, strict=True))
    yield Suspect(
        "keypoint-order-differs",
        f"The predictions look to have another keypoint order, with {listed(places, 17)} "
        "(counted from 0). Write them in the ground truth's order.",
        scenes.with_keypoints(points[:, order]),
    )


def _wrong_areas(scenes: Scenes, *_: object) -> Iterator[Suspect]:
    truths = scenes.truths
    spans = extents(truths.points, labelled_only=True).areas
    # Larger areas help any model, so they are a cause only if the present ones are implausible.
    if (truths.areas < spans / 8).sum() > (spans > 0).sum() / 2:
        yield Suspect(
            "area-differs",
            "The ground truth's areas look far too small for its poses. Store them in square "
            "pixels, or use --area box or --area keypoints.",
            group(replace(truths, areas=spans), scenes.poses, scenes.sigmas, _SAMPLE_CAP),
        )


_CAUSES: tuple[Cause, ...] = (_mirrored, _transposed, _rescaled, _wrong_areas, _reordered)
