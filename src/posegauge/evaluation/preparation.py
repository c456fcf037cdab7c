"""From the user's input to a checked dataset.

No step stops at a problem: it leaves out what it cannot use, so that ``check`` can list them all.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from posegauge.core.arrays import Ints, offsets_of
from posegauge.core.inputs import Category, GroundTruth, Predictions
from posegauge.core.poses import Poses
from posegauge.core.problems import Problem, refusal
from posegauge.core.threads import alongside
from posegauge.evaluation import joining
from posegauge.evaluation.checks import prediction_checks, truth_checks
from posegauge.evaluation.dataset import Dataset, Subject
from posegauge.evaluation.findings import noting
from posegauge.evaluation.options import Settings
from posegauge.evaluation.shaping.poses import keypoint_order, poses_of, predicted_points
from posegauge.evaluation.shaping.truths import completed, truth_points, truths_of
from posegauge.evaluation.skeletons import (
    Settled,
    for_any_category,
    settle_skeleton,
    unused_entries,
)
from posegauge.formats.loading import is_coco_file, opened, read_ground_truth, read_predictions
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


def prepare_truth(gt: Any, settings: Settings, threads: int | None = None) -> Dataset:
    truth = read_ground_truth(gt, settings.gt_format, threads or settings.threads)
    protocol = settings.protocol
    images, problems = joining.truth_images(truth)
    problems += truth.warnings
    kinds, others = _keypoint_categories(truth)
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
    categories, found = joining.categories_of(truth, kinds, others, settings.strict_categories)
    problems += found + unused_entries(settings, kinds)
    subjects = []
    for kind, rows in zip(kinds, _rows_by(categories, images, len(kinds)), strict=True):
        kind = completed(kind, truth, rows, protocol)
        settled = Settled(replace(kind.skeleton, sigmas=()), "refused", [])
        with noting(problems):
            settled = settle_skeleton(kind, settings, truth.source)
        count = len(kind.skeleton.keypoints)
        rows, points, found = truth_points(truth, rows, count, protocol)
        problems += settled.problems + found
        rule = settings.area or settled.skeleton.area or protocol.area or truth.area_rule
        truths, spans = truths_of(
            truth, rows, images, points, rule or _usual_area_rule(truth), protocol
        )
        none, pool = np.empty(0, np.int64), np.empty((0, count, 3))
        subjects.append(
            Subject(
                id=kind.id,
                name=kind.name,
                skeleton=settled.skeleton,
                sigma_origin=settled.origin,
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
        truth, None, settings, tuple(subjects), everywhere, ~everywhere, tuple(problems)
    )
    return replace(dataset, problems=(*problems, *truth_checks.run(dataset)))


def with_predictions(dataset: Dataset, predictions: Predictions) -> Dataset:
    settings, truth = dataset.settings, dataset.truth
    if truth.recast and _are_labels(predictions):
        message = (
            f"{truth.source} holds predictions and {predictions.source} holds labels, so the files "
            "look swapped. The order is ground truth, then predictions."
        )
        return replace(dataset, problems=(Problem("files-swapped", message, "error"),))
    (images, problems), covered = joining.predicted_images(
        predictions, truth.images, settings.ignore_unknown_images
    )
    kinds, others = _keypoint_categories(truth)
    categories, found = joining.categories_of(
        predictions, kinds, others, settings.strict_categories
    )
    problems += [*found, *predictions.warnings]
    seen = dataset.seen.copy()
    seen[covered] = True
    dataset = replace(dataset, predictions=predictions, seen=seen)
    subjects = []
    for subject, rows in zip(
        dataset.subjects, _rows_by(categories, images, len(kinds)), strict=True
    ):
        with noting(problems):
            subject = _with_poses(subject, dataset, predictions, rows, images, problems)
        subjects.append(subject)
    dataset = replace(dataset, subjects=tuple(subjects), problems=(*dataset.problems, *problems))
    return replace(dataset, problems=(*dataset.problems, *prediction_checks.run(dataset)))


def _are_labels(predictions: Predictions) -> bool:
    unscored = len(predictions) and not predictions.scoreless and np.isnan(predictions.scores).all()
    return predictions.recast or bool(unscored)


def _with_poses(
    subject: Subject,
    dataset: Dataset,
    predictions: Predictions,
    rows: Ints,
    images: Ints,
    problems: list[Problem],
) -> Subject:
    if not len(rows):
        return subject
    protocol, wanted = dataset.protocol, subject.skeleton.keypoints
    own = () if protocol.parts else _own_names(predictions, rows[0])
    # Names that are mere numbers give way to a preset's in the skeleton, but still tell the order.
    stated = next(c.skeleton.keypoints for c in dataset.truth.categories if c.id == subject.id)
    wanted = stated if own and sorted(own) == sorted(stated) else wanted
    order, found = keypoint_order(own, wanted, predictions.source)
    count = len(own if order else wanted)
    rows, points, more = predicted_points(predictions, rows, count, protocol)
    problems += found + more
    sizes = dataset.images.sizes() if predictions.normalized else None
    if sizes is not None and np.isnan(sizes[images[rows]]).any():
        raise refusal(
            "image-size-missing",
            f"{predictions.source} holds fractions of the image size, but {dataset.truth.source} "
            "does not give the width and height of every image. Add them.",
        )
    poses, spans = poses_of(
        predictions,
        rows,
        images,
        points[:, order] if order else points,
        sizes,
        dataset.score_rule == "keypoint-mean",
        protocol,
        dataset.settings.threads,
    )
    return replace(subject, poses=poses, pose_extents=spans)


def _usual_area_rule(truth: GroundTruth) -> str:
    """The area field, unless no annotation has one."""
    if not len(truth) or not np.isnan(truth.areas).all():
        return "annotation"
    return "keypoints" if np.isnan(truth.boxes).all() else "box"


def _own_names(predictions: Predictions, row: int) -> tuple[str, ...]:
    """The names that the predictions' source gives the keypoints of this row, if any."""
    ids, known = predictions.category_ids, predictions.categories
    own = [c for c in known if len(known) == 1 or (ids is not None and c.id == ids[row])]
    return own[0].skeleton.keypoints if own else ()


def _keypoint_categories(truth: GroundTruth) -> tuple[list[Category], list[Category]]:
    """The categories that have keypoints, and the others, such as Roboflow's placeholder."""
    kinds = [category for category in truth.categories if category.skeleton.keypoints]
    if len(kinds) < len(truth.categories) and (filled := truth.keypoints.counts > 0).any():
        used = set() if truth.category_ids is None else set(truth.category_ids[filled].tolist())
        kinds = [c for c in truth.categories if c.skeleton.keypoints or c.id in used]
        kinds = kinds or list(truth.categories[:1])
    ids = {kind.id for kind in kinds}
    return kinds, [category for category in truth.categories if category.id not in ids]


def _rows_by(categories: Ints, images: Ints, count: int) -> list[Ints]:
    """For each category its rows, in order, without those that have no image."""
    rows = np.flatnonzero((categories >= 0) & (images >= 0))
    if count == 1:
        return [rows]
    rows = rows[np.argsort(categories[rows], kind="stable")]
    return np.split(rows, offsets_of(np.bincount(categories[rows], minlength=count))[1:-1])
