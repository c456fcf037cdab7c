"""From the user's input to a checked dataset.

No step stops at a problem: it leaves out what it cannot use, so that ``check`` can list them all.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from posegauge._utils.arrays import Ints, offsets_of
from posegauge._utils.threads import alongside
from posegauge.dataset.checks import label_checks, prediction_checks, preset_checks, truth_checks
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.joining.categories import join_categories, keypoint_categories
from posegauge.dataset.joining.images import predicted_images, truth_images
from posegauge.dataset.joining.keypoints import left_out
from posegauge.dataset.options import Settings
from posegauge.dataset.shaping.category import with_keypoints, with_poses
from posegauge.dataset.shaping.truths import completed, truth_points, truths_of
from posegauge.dataset.skeletons import (
    ResolvedSkeleton,
    for_any_category,
    resolve_skeleton,
    unused_entries,
)
from posegauge.formats.loading import is_coco_file, opened, read_ground_truth, read_predictions
from posegauge.model.faults import noting
from posegauge.model.ids import find_ids
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.poses import Poses
from posegauge.model.problems import Problem, refusal
from posegauge.scoring.similarity import extents


def prepare(gt: Any, predictions: Any, settings: Settings) -> Dataset:
    """Load, join and check both sides; the ground truth is read while the results are."""
    predictions = opened(predictions)

    if settings.threads > 1 and is_coco_file(predictions, settings.pred_format):
        results = partial(read_predictions, predictions, "coco", settings.threads, None)
        return with_predictions(
            *alongside(partial(prepare_truth, gt, settings, settings.threads // 2), results)
        )
    return with_source(prepare_truth(gt, settings), predictions)


def with_source(dataset: Dataset, source: Any) -> Dataset:
    settings = dataset.settings
    return with_predictions(
        dataset, read_predictions(source, settings.pred_format, settings.threads, dataset.truth)
    )


def restricted_to(dataset: Dataset, keypoints: Mapping[str, Sequence[str]]) -> Dataset:
    """A dataset without predictions, cut to these keypoints of each named category."""
    categories, problems = [], list(dataset.problems)
    for category in dataset.categories:
        names = category.skeleton.keypoints
        kept = [at for at, name in enumerate(names) if name in keypoints.get(category.name, names)]
        if len(kept) < len(names):
            category = with_keypoints(category, dataset, kept)
            problems += left_out(dataset.truth.source, len(kept), category.left_out, ())
        categories.append(category)
    return replace(dataset, categories=tuple(categories), problems=tuple(problems))


def landmarks_of(dataset: Dataset) -> Dataset | None:
    """The scene's own points as a dataset of their own, if both sides have some."""
    truth, predictions = dataset.truth.landmarks, getattr(dataset.predictions, "landmarks", None)
    if truth is None or predictions is None:
        return None
    settings = replace(
        dataset.settings,
        skeletons={},
        sigmas={},
        keypoint_map=(),
        oks_nms=None,
        ignore_unknown_images=True,
    )
    landmarks = with_predictions(prepare_truth(truth, settings), predictions)
    return landmarks.within(
        find_ids(landmarks.images.ids, dataset.images.ids[dataset.included]) >= 0
    )


def prepare_truth(gt: Any, settings: Settings, threads: int | None = None) -> Dataset:
    truth = read_ground_truth(gt, settings.gt_format, threads or settings.threads)
    protocol = settings.protocol
    images, problems = truth_images(truth)
    problems += truth.warnings
    kinds, others = keypoint_categories(truth)
    if not kinds:
        raise refusal(
            "no-annotations",
            f"{truth.source}: no annotations with keypoints, so nothing to score against. A "
            "withheld test split has none; COCO's are in person_keypoints_*.json. A shard without "
            "annotations must name its categories' keypoints.",
        )
    settings = replace(
        settings,
        skeletons=for_any_category(settings.skeletons, kinds),
        sigmas=for_any_category(settings.sigmas, kinds),
    )
    kind_of_row, found = join_categories(truth, kinds, others, settings.strict_categories)
    problems += found + unused_entries(settings, kinds)
    categories = []
    for kind, rows in zip(kinds, _rows_by(kind_of_row, images, len(kinds)), strict=True):
        kind = completed(kind, truth, rows, protocol)
        resolved = ResolvedSkeleton(replace(kind.skeleton, sigmas=()), "refused", [])
        with noting(problems):
            resolved = resolve_skeleton(kind, settings, truth.source)
        count = len(kind.skeleton.keypoints)
        rows, points, found = truth_points(truth, rows, count, protocol)
        problems += resolved.problems + found
        rule = settings.area or resolved.skeleton.area or protocol.area or truth.area_rule
        truths, spans = truths_of(
            truth, rows, images, points, rule or _usual_area_rule(truth), protocol
        )
        none, pool = np.empty(0, np.int64), np.empty((0, count, 3))
        categories.append(
            JoinedCategory(
                id=kind.id,
                name=kind.name,
                skeleton=resolved.skeleton,
                sigma_origin=resolved.origin,
                area_rule=rule or _usual_area_rule(truth),
                area_chosen=rule is not None,
                truths=truths,
                truth_extents=spans,
                poses=Poses(none, none, np.empty(0), np.empty(0), none, pool),
                pose_extents=extents(pool),
            )
        )
    everywhere = np.ones(len(truth.images), bool)
    dataset = Dataset(
        truth, None, settings, tuple(categories), everywhere, ~everywhere, tuple(problems)
    )
    return replace(
        dataset, problems=(*problems, *truth_checks.run(dataset), *label_checks.run(dataset))
    )


def with_predictions(dataset: Dataset, predictions: Predictions) -> Dataset:
    settings, truth = dataset.settings, dataset.truth
    if truth.recast and _are_labels(predictions):
        message = (
            f"{truth.source} holds predictions and {predictions.source} holds labels, so the files "
            "look swapped. The order is ground truth, then predictions."
        )
        return replace(dataset, problems=(Problem("files-swapped", message, "error"),))
    (images, problems), covered = predicted_images(
        predictions, truth, settings.ignore_unknown_images
    )
    kinds, others = keypoint_categories(truth)
    kind_of_row, found = join_categories(predictions, kinds, others, settings.strict_categories)
    problems += [*found, *predictions.warnings]
    seen = dataset.seen.copy()
    seen[covered] = True
    dataset = replace(dataset, predictions=predictions, seen=seen)
    categories = []
    for category, rows in zip(
        dataset.categories, _rows_by(kind_of_row, images, len(kinds)), strict=True
    ):
        with noting(problems):
            category = with_poses(category, dataset, rows, images, problems)
        categories.append(category)
    dataset = replace(
        dataset, categories=tuple(categories), problems=(*dataset.problems, *problems)
    )
    return replace(
        dataset,
        problems=(*dataset.problems, *prediction_checks.run(dataset), *preset_checks.run(dataset)),
    )


def _are_labels(predictions: Predictions) -> bool:
    unscored = len(predictions) and not predictions.scoreless and np.isnan(predictions.scores).all()
    return predictions.recast or bool(unscored)


def _usual_area_rule(truth: GroundTruth) -> str:
    """The area field, unless no annotation has one."""
    if not len(truth) or not np.isnan(truth.areas).all():
        return "annotation"
    return "keypoints" if np.isnan(truth.boxes).all() else "box"


def _rows_by(kind_of_row: Ints, images: Ints, count: int) -> list[Ints]:
    """For each category its rows, in order, without those that have no image."""
    rows = np.flatnonzero((kind_of_row >= 0) & (images >= 0))
    if count == 1:
        return [rows]
    rows = rows[np.argsort(kind_of_row[rows], kind="stable")]
    return np.split(rows, offsets_of(np.bincount(kind_of_row[rows], minlength=count))[1:-1])
