"""One category: its labels, and then its predictions, on the keypoints that both sides share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Ints
from posegauge._utils.text import listed
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.joining.keypoints import KeypointJoin, in_unknown_order, join_keypoints
from posegauge.dataset.settings import Settings
from posegauge.dataset.shaping.poses import predicted_points, shape_poses
from posegauge.dataset.shaping.suppression import suppression_areas, survivors
from posegauge.dataset.shaping.truths import completed, shape_truths, truth_points
from posegauge.dataset.skeletons import ResolvedSkeleton, resolve_skeleton, skeleton_of_motion
from posegauge.engine.similarity import extents
from posegauge.model.faults import noting
from posegauge.model.ids import find_ids
from posegauge.model.inputs import Category, GroundTruth, Predictions, stated_category
from posegauge.model.names import positions
from posegauge.model.poses import Poses
from posegauge.model.problems import Problem, refusal
from posegauge.model.skeleton import selected


def labelled_category(
    kind: Category,
    truth: GroundTruth,
    rows: Ints,
    images: Ints,
    settings: Settings,
    problems: list[Problem],
) -> JoinedCategory:
    """Make a category of these rows of the labels, and add what is wrong to ``problems``."""
    protocol = settings.protocol
    kind = completed(kind, truth, rows, protocol)
    resolved = ResolvedSkeleton(replace(kind.skeleton, sigmas=()), "refused", [])
    with noting(problems):
        resolve = resolve_skeleton if truth.dimensions == 2 else skeleton_of_motion
        resolved = resolve(kind, settings, truth.source)
    count = len(kind.skeleton.keypoints)
    rows, points, found = truth_points(truth, rows, count, protocol)
    problems += resolved.problems + found
    chosen = settings.area or resolved.skeleton.area or protocol.area or truth.area_rule
    rule = chosen or _usual_area_rule(truth)
    depths = None if truth.depths is None else truth.depths.block(rows, count)
    truths, spans = shape_truths(truth, rows, images, points, depths, rule, protocol)
    none, pool = np.empty(0, np.int64), np.empty((0, count, 3))
    return JoinedCategory(
        id=kind.id,
        name=kind.name,
        skeleton=resolved.skeleton,
        sigma_origin=resolved.origin,
        area_rule=rule,
        area_chosen=chosen is not None,
        truths=truths,
        truth_extents=spans,
        poses=Poses(none, none, np.empty(0), np.empty(0), none, pool),
        pose_extents=extents(pool),
    )


def with_poses(
    category: JoinedCategory, dataset: Dataset, rows: Ints, images: Ints, problems: list[Problem]
) -> JoinedCategory:
    """Add the predictions to a category.

    ``rows`` are the category's among the predictions, and ``images`` is for all of those.
    """
    predictions, settings = dataset.predictions, dataset.settings
    if predictions is None or not len(rows):
        return category
    join = _join(category, dataset, predictions, rows)
    rows, points, faults = predicted_points(predictions, rows, join.total, dataset.protocol)
    problems += join.problems + faults
    if None in join.places:
        shared = [keypoint for keypoint, place in enumerate(join.places) if place is not None]
        category = with_keypoints(category, dataset, shared)
    order = [place for place in join.places if place is not None]
    if reordered := order != list(range(join.total)):
        points = points[:, order]
    sizes = dataset.images.sizes() if predictions.normalized else None
    if sizes is not None and np.isnan(sizes[images[rows]]).any():
        raise refusal(
            "image-size-missing",
            f"{predictions.source} holds fractions of the image size, but {dataset.truth.source} "
            "does not give the width and height of every image. Add them.",
        )
    poses, spans = shape_poses(
        predictions,
        rows,
        images,
        points,
        sizes,
        dataset.score_rule,
        dataset.protocol,
        settings.threads,
    )
    if predictions.depths is not None:
        depths = predictions.depths.block(rows, join.total)
        poses = replace(poses, depths=depths.take(order, axis=1) if reordered else depths)
    if settings.min_score is not None:
        if np.isnan(poses.scores).any():
            raise refusal(
                "score-missing",
                f"{predictions.source}: --min-score needs a score for every prediction. Add it, or "
                "use the mean keypoint confidence with --score keypoint-mean.",
            )
        kept = poses.scores >= settings.min_score
        poses, spans = poses.take(kept), spans.take(kept)
    sigmas = category.skeleton.sigmas
    # A category without truths is not scored, unless there are none at all, as in convert.
    if settings.oks_nms is not None and (sigmas or len(category.truths) or not len(dataset.truth)):
        if not sigmas:
            raise refusal("sigmas-missing", "--oks-nms needs sigmas. Give --skeleton or --sigmas.")
        kept = survivors(
            poses,
            suppression_areas(predictions, poses, spans, sizes),
            np.array(sigmas),
            settings.oks_nms,
        )
        poses, spans = poses.take(kept), spans.take(kept)
    return replace(category, poses=poses, pose_extents=spans)


def with_keypoints(
    category: JoinedCategory, dataset: Dataset, kept: Sequence[int]
) -> JoinedCategory:
    """Cut a category without predictions to these keypoints, as if it had no others."""
    truth, rows = dataset.truth, category.truths.rows
    # The stated counts are of all keypoints; only a count of 0 still says something.
    truth = replace(truth, stated_counts=np.where(truth.stated_counts == 0, 0.0, np.nan))
    images = find_ids(truth.image_ids, truth.images.ids)
    points = category.truths.points[:, list(kept)]
    depths = None if (own := category.truths.depths) is None else own[:, list(kept)]
    truths, spans = shape_truths(
        truth, rows, images, points, depths, category.area_rule, dataset.protocol
    )
    pool = np.empty((0, len(kept), 3))
    return replace(
        category,
        skeleton=selected(category.skeleton, kept),
        truths=truths,
        truth_extents=spans,
        poses=replace(category.poses, pool=pool),
        pose_extents=extents(pool),
        left_out=(*category.left_out, *np.delete(category.skeleton.keypoints, list(kept)).tolist()),
    )


def _join(
    category: JoinedCategory, dataset: Dataset, predictions: Predictions, rows: Ints
) -> KeypointJoin:
    wanted, settings = category.skeleton.keypoints, dataset.settings
    given = () if dataset.protocol.parts else _predicted_names(predictions, rows[0])
    # Names that are mere numbers give way to a preset's in the skeleton, but still tell the order.
    stated = stated_category(dataset.truth, category.id).skeleton.keypoints
    wanted = (
        stated if given and sorted(given) == sorted(stated) and not category.left_out else wanted
    )
    count = None
    if (length := int(predictions.keypoints.counts[rows[0]])) != 3 * len(wanted) and not length % 3:
        alike = (predictions.keypoints.counts[rows] == length).all() and length != 2 * len(wanted)
        count = length // 3 if alike and not dataset.protocol.parts else None
    if not given and category.left_out and count == len(stated):
        given = stated
    join = join_keypoints(
        given,
        count,
        wanted,
        settings.keypoint_map,
        predictions.source,
        dimensions=dataset.dimensions,
    )
    if not given and not settings.keypoint_map and not dataset.truth.format.keeps_keypoint_order:
        join = in_unknown_order(
            join, wanted, _skeleton_order(dataset, wanted), dataset.truth.source
        )
    if settings.every_keypoint and None in join.places:
        lacking = (name for name, place in zip(wanted, join.places, strict=True) if place is None)
        raise refusal(
            "skeleton-mismatch",
            f"{predictions.source} lacks the keypoints {listed(lacking)}, and all are needed here. "
            "To pair keypoints whose names differ, use --keypoint-map.",
        )
    return join


def _skeleton_order(dataset: Dataset, names: Sequence[str]) -> list[int] | None:
    """Where each keypoint stands in a skeleton that was given for just these."""
    fitting = (
        s.keypoints for s in dataset.settings.skeletons.values() if len(s.keypoints) == len(names)
    )
    return next(filter(None, (positions(names, keypoints) for keypoints in fitting)), None)


def _predicted_names(predictions: Predictions, row: int) -> tuple[str, ...]:
    """The names that the predictions' source gives the keypoints of this row, if any."""
    ids, known = predictions.category_ids, predictions.categories
    fitting = [c for c in known if len(known) == 1 or (ids is not None and c.id == ids[row])]
    return fitting[0].skeleton.keypoints if fitting else ()


def _usual_area_rule(truth: GroundTruth) -> str:
    """The area field, unless no annotation has one."""
    if not len(truth) or not np.isnan(truth.areas).all():
        return "annotation"
    return "keypoints" if np.isnan(truth.boxes).all() else "box"
