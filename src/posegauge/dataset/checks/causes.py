"""The usual causes of a very low AP. Each is undone on a sample, and named if that surely helps."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import defined_mean
from posegauge._utils.text import ap_text, counted, listed
from posegauge.dataset.checks.orders import best_order, mixed_orders
from posegauge.dataset.checks.scales import letterboxes, rescalings
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.engine.accumulation import accumulate, matched
from posegauge.engine.chance import lower_bound
from posegauge.engine.matching import outside
from posegauge.engine.scenes import Scenes, group
from posegauge.engine.similarity import extents, similarities
from posegauge.model.images import Images
from posegauge.model.problems import Problem
from posegauge.model.protocol import THRESHOLDS
from posegauge.model.skeleton import Skeleton, mirror_order

LOW_AP = 0.1
# A good model with its sides exchanged still matches people who are seen from the side.
LOW_AP_IF_MIRRORED = 0.25
_TOO_GOOD_TO_DOUBT = 0.85
_SAMPLE_IMAGES, _SAMPLE_CAP, _SAMPLE_PAIRS = 200, 20, 20_000
_MOST_KEYPOINTS_TO_REORDER = 200
_ANY_SIGMA = 0.1
# A fitted remedy must mend most of the images, within these bounds.
_FEWEST_IMAGES, _ENOUGH_IMAGES = 3, 8
# The share of the points whose error a wrong remedy may halve, and how sure we must be of more.
_BY_CHANCE, _CONFIDENCE = 0.45, 0.99


class Suspect(NamedTuple):
    code: str
    cause: str
    mended: Scenes
    # Whether the remedy was fitted to the sample, and so helps a few instances by chance.
    fitted: bool = True


Cause = Callable[[Scenes, Skeleton, Images], Iterator[Suspect]]


def low_ap_cause(dataset: Dataset, ap: float | None) -> list[Problem]:
    """Name the likely cause of a very low AP, or of a mixed order of keypoints."""
    category = _largest([c for c in dataset.categories if c.skeleton.sigmas])
    if ap is None or ap >= _TOO_GOOD_TO_DOUBT or category is None or not dataset.predictions:
        return []
    causes = _CAUSES if ap < LOW_AP else _CAUSES[:1] if ap < LOW_AP_IF_MIRRORED else ()
    if (named := _likeliest(category, dataset, causes)) is None:
        return mixed_orders(category, dataset)
    images = counted(len(np.unique(named.mended.truths.images)), "sample image")
    message = (
        f"{dataset.predictions.source}: AP is only {ap_text(ap)}. {named.cause} With that "
        f"undone, AP on {images} is {ap_text(_ap(named.mended))}."
    )
    return [Problem(named.code, message)]


def large_error_cause(dataset: Dataset) -> list[Problem]:
    """Name the likely cause of large errors in pixels. It needs no sigmas, areas or scores."""
    if (category := _largest(dataset.categories)) is None or not dataset.predictions:
        return []
    sigmas = (_ANY_SIGMA,) * len(category.skeleton.keypoints)
    category = replace(
        category,
        skeleton=replace(category.skeleton, sigmas=sigmas),
        truths=replace(category.truths, areas=category.truth_extents.areas),
        poses=replace(category.poses, scores=np.nan_to_num(category.poses.scores)),
    )
    if (named := _likeliest(category, dataset, _CAUSES)) is None:
        return []
    return [Problem(named.code, f"{dataset.predictions.source}: {named.cause}")]


def _largest(categories: Sequence[JoinedCategory]) -> JoinedCategory | None:
    filled = (c for c in categories if len(c.truths) and len(c.poses))
    return max(filled, key=lambda c: min(len(c.truths), len(c.poses)), default=None)


def _likeliest(
    category: JoinedCategory, dataset: Dataset, causes: Sequence[Cause]
) -> Suspect | None:
    if not causes or not len((scenes := _sample(category)).poses):
        return None
    before, named = _ap(scenes), None
    needed = max(2 * before, before + 0.05)
    # Simpler causes come first, and a later one has to do clearly better.
    for cause in causes:
        with np.errstate(all="ignore"):
            suspects = list(cause(scenes, category.skeleton, dataset.images))
        for suspect in suspects:
            if (mended := _ap(suspect.mended)) > needed and _beyond_chance(scenes, suspect):
                named, needed = suspect, 1.25 * mended
    return named


def _beyond_chance(scenes: Scenes, suspect: Suspect) -> bool:
    """Tell whether enough of the points that the remedy moves come much closer to their labels."""
    mended = suspect.mended
    if mended.poses.pool is scenes.poses.pool:
        return True
    predictions, truths = (side[mended.oks >= THRESHOLDS[0]] for side in mended.pairs())
    targets = scenes.truths.positions(truths)
    before, after = (
        np.linalg.norm(own.poses.positions(predictions) - targets, axis=2)
        for own in (scenes, mended)
    )
    moved, closer = np.abs(before - after) > 0, 2 * after < before
    shown = len(np.unique(scenes.truths.images[truths[closer.any(axis=1)]]))
    images = len(np.unique(scenes.truths.images))
    if suspect.fitted and shown < max(_FEWEST_IMAGES, min(0.7 * images, _ENOUGH_IMAGES)):
        return False
    return bool(lower_bound(closer.sum(), moved.sum(), _CONFIDENCE) > _BY_CHANCE)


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
        scenes.with_keypoints(scenes.poses.xy()[:, mirror_order(skeleton)]),
        fitted=False,
    )


def _transposed(scenes: Scenes, *_: object) -> Iterator[Suspect]:
    yield Suspect(
        "x-y-exchanged",
        "x and y look exchanged: write the column first and then the row.",
        scenes.with_keypoints(scenes.poses.xy()[:, :, ::-1]),
        fitted=False,
    )


def _rescaled(scenes: Scenes, _: Skeleton, images: Images) -> Iterator[Suspect]:
    for how, points in rescalings(scenes, scenes.poses.positions(), images):
        yield Suspect(
            "scale-differs",
            f"The predictions look to be at another image scale: {how}. Map them back to the "
            "pixels of the original image.",
            scenes.with_keypoints(points),
        )


def _transposed_and_rescaled(scenes: Scenes, _: Skeleton, images: Images) -> Iterator[Suspect]:
    for how, points in rescalings(scenes, scenes.poses.positions()[:, :, ::-1], images):
        yield Suspect(
            "x-y-exchanged",
            f"x and y look exchanged, and at another scale too: {how}. Write x first, then y, in "
            "the pixels of the original image.",
            scenes.with_keypoints(points),
        )


def _letterboxed(scenes: Scenes, _: Skeleton, images: Images) -> Iterator[Suspect]:
    for how, points in letterboxes(scenes, images):
        yield Suspect(
            "letterboxed",
            f"The predictions look letterboxed: {how}. Subtract the padding, and scale them back "
            "to the pixels of the original image.",
            scenes.with_keypoints(points),
        )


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
    order = best_order(affinity)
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


_CAUSES: tuple[Cause, ...] = (
    _mirrored,
    _transposed,
    _rescaled,
    _letterboxed,
    _transposed_and_rescaled,
    _wrong_areas,
    _reordered,
)
