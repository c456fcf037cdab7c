"""From a dataset to the scenes that its protocol matches."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, run_offsets
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.engine.ordering import by_image, rank, rank_by_place
from posegauge.engine.scenes import Scenes, group, with_flat_truths
from posegauge.model.images import Images
from posegauge.model.poses import Poses, Truths
from posegauge.model.protocol import Protocol


def unlisted_frames(dataset: Dataset) -> Flags:
    """The labelled frames that the protocol skips. Only SLEAP's own file can tell which."""
    listing = dataset.predictions is not None and dataset.predictions.format.lists_seen_frames
    if not (listing and dataset.protocol.skips_unlisted_frames):
        return np.zeros(len(dataset.images), bool)
    return dataset.annotated() & ~dataset.seen


def bare_boxes(dataset: Dataset, category: JoinedCategory) -> Flags:
    """The truths that count as missed although none of their points is labelled."""
    counting = dataset.protocol.counts_bare_boxes and dataset.truth.format.counts_bare_boxes
    return np.asarray((category.truth_extents.counts == 0) & ~category.truths.crowd & counting)


def admitted(dataset: Dataset) -> list[tuple[Truths, Poses]]:
    """Each category's two sides, after the rules that look beyond one category."""
    if (unlisted := unlisted_frames(dataset)).any():
        dataset = dataset.within(dataset.included & ~unlisted)
    poses = [category.poses for category in dataset.categories]
    if dataset.protocol.ties_by_instance_score and dataset.predictions is not None:
        stated = np.nan_to_num(dataset.predictions.scores)
        poses = [side.take(rank(stated[side.rows])) for side in poses]
    if dataset.protocol.cap_spans_categories and len(poses) > 1:
        poses = _capped_together(poses, dataset.protocol.max_detections)
    truths = [_with_bare_boxes(c.truths, bare_boxes(dataset, c)) for c in dataset.categories]
    return list(zip(truths, poses, strict=True))


def build_scenes(
    dataset: Dataset, truths: Truths, poses: Poses, sigmas: Floats, floor: float
) -> Scenes:
    protocol = dataset.protocol
    scenes = group(truths, poses, sigmas, protocol.max_detections, dataset.settings.threads, floor)
    return with_flat_truths(scenes, protocol.flat_truths)


def tie_places(protocol: Protocol, images: Images) -> Ints | None:
    """Each image's place among tied scores; None where that is the order of their ids."""
    if not protocol.ties_by_label_order or not any("label_order" in r for r in images.records[:1]):
        return None
    return np.argsort(np.argsort(images.numbers("label_order"), kind="stable"))


def with_ties_by(scenes: Scenes, places: Ints | None) -> Scenes:
    if places is None:
        return scenes
    return replace(scenes, ranking=rank_by_place(scenes.poses.scores, places[scenes.poses.images]))


def _with_bare_boxes(truths: Truths, bare: Flags) -> Truths:
    if not bare.any():
        return truths
    # COCO's OKS accepts any pose near such a box, and none where there is no box.
    boxes = np.where(bare[:, None], np.nan, truths.boxes)
    return replace(truths, boxes=boxes, ignored=truths.ignored & ~bare)


def _capped_together(categories: list[Poses], cap: int) -> list[Poses]:
    images, scores, rows = (
        np.concatenate([getattr(poses, column) for poses in categories])
        for column in ("images", "scores", "rows")
    )
    if np.bincount(images).max(initial=0) <= cap:
        return categories
    kept = np.zeros(len(images), bool)
    kept[by_image(rank_by_place(scores, rows), images, cap)] = True
    starts = run_offsets(np.array([len(poses) for poses in categories]))[1:-1]
    return [p.take(chosen) for p, chosen in zip(categories, np.split(kept, starts), strict=True)]
