"""What can be wrong with the predictions."""

from __future__ import annotations

from itertools import compress
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats
from posegauge._utils.text import listed, quoted
from posegauge.dataset.checks.registry import Checks, in_overfull_image
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.shaping.boxes import look_like_corners
from posegauge.dataset.shaping.parts import unseen
from posegauge.dataset.shaping.poses import sized_by_boxes
from posegauge.model.formats import COCO
from posegauge.model.ids import Ids
from posegauge.model.inputs import Predictions
from posegauge.model.limits import MAX_INSTANCES_PER_IMAGE
from posegauge.model.problems import Scope

# Enough scores to tell how often two are equal.
_SAMPLE, _FEW, _ENOUGH_POSES = 2000, 200, 30


def _predictions(dataset: Dataset) -> Predictions:
    assert dataset.predictions is not None
    return dataset.predictions


_checks = Checks(_predictions, lambda category: category.poses.rows)
run = _checks.run


def _scoreless(dataset: Dataset) -> bool:
    filled = (category.poses.scores for category in dataset.categories if len(category.poses))
    if (first := next(filled, None)) is None or not np.isnan(first[0]):
        return False
    return all(np.isnan(scores).all() for scores in (first, *filled))


@_checks.file("predictions-as-truth", Scope.STRUCTURE)
def _model_as_truth(dataset: Dataset) -> str | None:
    if not dataset.truth.recast:
        return None
    return (
        f"it is scored against {dataset.truth.source}, which holds a model's predictions and no "
        "labels. The figures measure agreement, not accuracy."
    )


def _sample(category: JoinedCategory) -> slice:
    return slice(None, None, len(category.poses) // _SAMPLE + 1)


def _third_values(dataset: Dataset) -> Floats:
    """Of the first few predictions: enough to tell what they stand for."""
    values = np.concatenate([c.poses.pool[:_FEW, :, 2].ravel() for c in dataset.categories])
    return np.asarray(values[np.isfinite(values)])


def _hold_labels(dataset: Dataset) -> bool:
    predictions = _predictions(dataset)
    if predictions.recast:
        return True
    if not len(predictions) or not np.isnan(predictions.scores[:_FEW]).all():
        return False
    thirds = _third_values(dataset)
    itself = predictions.path is not None and predictions.path == dataset.truth.path
    flags = (thirds == 2).any() and np.isin(thirds, (0, 1, 2)).all()
    return bool(flags or (itself and not dataset.truth.recast))


@_checks.file("labels-as-predictions", Scope.STRUCTURE)
def _labels_as_predictions(dataset: Dataset) -> str | None:
    if not _hold_labels(dataset):
        return None
    return (
        "this file holds labels and no model's predictions, so the figures say only how well two "
        "sets of labels agree, and against itself a file is perfect. Give the model's output "
        "second."
    )


@_checks.file("points-3d", Scope.STRUCTURE)
def _three_dimensional(dataset: Dataset) -> str | None:
    thirds = _third_values(dataset)
    # Confidences may be logits, percent or bytes.
    if 10 * ((thirds > 255) | (thirds < -100)).sum() <= len(thirds):
        return None
    return (
        f"the keypoints' third values run from {thirds.min():g} to {thirds.max():g}, so the points "
        "look three-dimensional. Only x and y are scored, and the depth is taken for a confidence. "
        "Write the image's x and y, and a confidence or nothing as the third value."
    )


@_checks.records(
    "coordinate-not-finite",
    Scope.STRUCTURE,
    "error",
    "a coordinate that is infinite or not a number",
    "Write finite coordinates, or null for a point that was not found.",
    in_3d=True,
)
def _infinite(category: JoinedCategory, _: Dataset) -> Any:
    infinite = np.isinf(category.pose_extents.bounds)
    return infinite.any() and infinite.any(axis=1)


@_checks.file("score-missing", Scope.SCORES, "error")
def _score_missing(dataset: Dataset) -> str | None:
    if not _scoreless(dataset):
        return None
    if _hold_labels(dataset):
        return "this file holds labels, which have no score. Give the model's output second."
    if dataset.score_rule == "box-keypoint-mean":
        return "this score rule needs a score or bbox_score, and the keypoints' confidences."
    if dataset.score_rule == "keypoint-mean":
        return (
            "the keypoints have no confidences to make a score of. Add them, or rank by each "
            "prediction's own score with --score instance."
        )
    return (
        "no prediction has a score, and AP needs one to rank them. Add it, or use the mean "
        "keypoint confidence with --score keypoint-mean."
    )


@_checks.records(
    "score-not-finite",
    Scope.SCORES,
    "error",
    "a score that is missing, infinite or not a number",
    "Give each a finite score, or use --score keypoint-mean.",
)
def _score_not_finite(category: JoinedCategory, dataset: Dataset) -> Any:
    poses, fields = category.poses, _predictions(dataset).part_fields
    wrong = ~np.isfinite(poses.scores)
    wrong &= wrong.any() and not _scoreless(dataset)
    for part in (dataset.protocol.whole, *dataset.protocol.parts):
        if part.score in fields and dataset.score_rule == "instance":
            column = fields[part.score]
            wrong |= ((column.counts > 0) & ~np.isfinite(column.scalars()))[poses.rows]
    return wrong


@_checks.records(
    "field-invalid",
    Scope.STRUCTURE,
    "error",
    "a bbox that is not four finite numbers",
    "Write [left, top, width, height], or leave the boxes out.",
)
def _box_invalid(category: JoinedCategory, dataset: Dataset) -> Any:
    predictions = _predictions(dataset)
    if not sized_by_boxes(predictions) or not np.isinf(predictions.boxes).any():
        return False
    return np.isinf(predictions.boxes[category.poses.rows]).any(axis=1)


@_checks.records(
    "limit-instances",
    Scope.MATCHING,
    "error",
    f"more than the limit of {MAX_INSTANCES_PER_IMAGE:,} scored predictions in one image",
    "Lower --max-detections.",
)
def _too_many(category: JoinedCategory, dataset: Dataset) -> Any:
    uncapped = dataset.protocol.max_detections > MAX_INSTANCES_PER_IMAGE
    return uncapped and in_overfull_image(category.poses.images, MAX_INSTANCES_PER_IMAGE)


@_checks.records(
    "point-not-found",
    Scope.PARITY | Scope.MATCHING,
    "warning",
    "a keypoint that is NaN or null",
    "Such a point counts as not found (pycocotools lets it match anything). Unlike 0, 0, 0 it does "
    "not stretch its pose to the image's corner, so without a bbox the figures by size differ "
    "between the two. If it is not meant, look for a division by zero in the model's decoding.",
)
def _not_found(category: JoinedCategory, dataset: Dataset) -> Any:
    return not _predictions(dataset).marks_missing and (
        category.pose_extents.counts < len(category.skeleton.keypoints)
    )


@_checks.records(
    "prediction-all-zero",
    Scope.MATCHING,
    "warning",
    "all keypoints at (0, 0)",
    "They count as false positives. Remove them; copies of unlabelled annotations look like this.",
)
def _all_zero(category: JoinedCategory, dataset: Dataset) -> Any:
    if dataset.protocol.missing_points == "absent":
        return False
    bounds = category.pose_extents.bounds
    return (bounds[:, 2] == 0).any() and (bounds == 0).all(axis=1)


@_checks.file("keypoint-never-placed", Scope.STRUCTURE)
def _never_placed(dataset: Dataset) -> str | None:
    for category in dataset.categories:
        poses = category.poses.take(slice(None, None, len(category.poses) // _FEW + 1))
        absent = (poses.xy() == 0).all(axis=(0, 2))
        # On a few images, a model may just not have found it. Then it has no confidence in it.
        claimed = (poses.confidences() > 0).all(axis=0)
        absent &= len(poses) >= np.where(claimed, 2, _ENOUGH_POSES)
        if absent.all() or not absent.any():
            continue
        if (absent := absent & category.truths.labelled.any(axis=0)).any():
            return (
                "these keypoints are never placed, as every prediction has them at (0, 0): "
                f"{listed(compress(category.skeleton.keypoints, absent))}. They count as not "
                "found, but a tool's own figures may measure them from there. Check the code that "
                "writes the predictions."
            )
    return None


@_checks.file("confidence-missing", Scope.STRUCTURE)
def _confidence_missing(dataset: Dataset) -> str | None:
    for category in dataset.categories:
        poses = category.poses.take(slice(None, None, len(category.poses) // _FEW + 1))
        unrated = np.asarray(np.isnan(poses.confidences()).all(axis=0))
        if unrated.all() or not unrated.any() or dataset.protocol.parts:
            continue
        found = ~np.isnan(poses.positions()[..., 0])
        if (unrated := unrated & found.any(axis=0)).any() and found[:, ~unrated].any():
            return (
                "these keypoints have no confidence, though the others do: "
                f"{listed(compress(category.skeleton.keypoints, unrated))}. Scores and figures "
                "that go by confidence cannot use theirs. Restore their columns."
            )
    return None


@_checks.records(
    "prediction-unseen",
    Scope.MATCHING,
    "warning",
    "no keypoint with a confidence above 0",
    "This protocol leaves them out, as its reference does. Write real confidences, or 1.",
)
def _unseen(category: JoinedCategory, dataset: Dataset) -> Any:
    return dataset.protocol.drops_unseen_predictions and unseen(category.poses)


@_checks.records(
    "boxes-mixed",
    Scope.MATCHING,
    "warning",
    "a bbox where the first prediction has none, or none where it has one,",
    "Boxes decide the size class only if the first has one, and else the keypoints do, which "
    "moves APm and APl. Give all a bbox, or none.",
)
def _boxes_mixed(category: JoinedCategory, dataset: Dataset) -> Any:
    boxless = np.isnan(_predictions(dataset).boxes[:, 2])
    sized = dataset.protocol.ignores
    return sized and 0 < boxless.sum() < len(boxless) and boxless[category.poses.rows] != boxless[0]


@_checks.file("box-corners", Scope.MATCHING)
def _box_corners(dataset: Dataset) -> str | None:
    predictions = _predictions(dataset)
    if not sized_by_boxes(predictions) or predictions.normalized or not dataset.protocol.ignores:
        return None
    boxes = np.vstack([predictions.boxes[c.poses.rows[:_FEW]] for c in dataset.categories])
    bounds = np.vstack([c.pose_extents.bounds[:_FEW] for c in dataset.categories])
    if not look_like_corners(boxes, bounds):
        return None
    if predictions.format != COCO:
        return "each bbox looks like two corners, and is read so. Write [left, top, width, height]."
    return (
        "each bbox looks like two corners. As in the reference they are taken as written, which "
        "gives predictions the wrong size class in APm and APl. Write [left, top, width, height]."
    )


@_checks.records(
    "box-scores-mixed",
    Scope.SCORES,
    "error",
    "no bbox_score, though others have one,",
    "Their score in its place would mix two scales in one ranking. Give all a bbox_score, or none.",
)
def _box_scores_mixed(category: JoinedCategory, dataset: Dataset) -> Any:
    stated = _predictions(dataset).box_scores
    if dataset.score_rule != "box-keypoint-mean" or stated is None or np.isnan(stated).all():
        return False
    return np.isnan(stated[category.poses.rows])


@_checks.file("coordinates-coarse", Scope.STRUCTURE)
def _coarse(dataset: Dataset) -> str | None:
    xy = np.concatenate([c.poses.take(slice(_FEW)).xy().ravel() for c in dataset.categories])
    xy = xy[np.isfinite(xy)].astype(np.float32)
    # A bfloat16 is the upper half of a float32. A heatmap's grid is coarse for small numbers too.
    if (xy.view(np.uint32) & 0xFFFF).any() or (xy >= 256).sum() < 20 or not (xy % 1).any():
        return None
    return (
        "the coordinates look rounded to bfloat16, which moves them by up to 1 px from 256 px, and "
        "by 2 px from 512. That lowers every figure. Decode the keypoints in float32."
    )


@_checks.file("coordinates-normalized", Scope.STRUCTURE)
def _normalized(dataset: Dataset) -> str | None:
    largest = max(
        np.fmax.reduce(s.pose_extents.bounds, None, initial=0) for s in dataset.categories
    )
    if not 0 < largest <= 1.5:
        return None
    return (
        "all keypoints lie between 0 and 1, so they look normalized. Multiply x by the image's "
        "width and y by its height to get pixels."
    )


@_checks.file("scores-tied", Scope.SCORES)
def _tied(dataset: Dataset) -> str | None:
    scores = np.concatenate([c.poses.scores[_sample(c)] for c in dataset.categories])
    values, counts = np.unique(scores[np.isfinite(scores)], return_counts=True)
    total = counts.sum()
    # Rounding ties many scores too, but rarely the same two.
    if counts[counts > 1].sum() <= total / 2 or (counts * (counts - 1)).sum() < 0.08 * total**2:
        return None
    other_rule = "keypoint-mean" if dataset.score_rule == "instance" else "instance"
    return (
        f"most scores are tied: {counts.max() / total:.0%} are "
        f"{quoted(values[counts.argmax()].item())}. AP then depends on the order of images and "
        f"records. Write the model's own confidence, or try --score {other_rule}."
    )


@_checks.records(
    "image-not-labelled",
    Scope.MATCHING,
    "warning",
    "an image whose is_labeled is false",
    "As in pycocotools they count as false positives, which PoseTrack's own scoring does not do. "
    "Remove those images from the ground truth, and use --ignore-unknown-images.",
)
def _on_unlabelled_image(category: JoinedCategory, dataset: Dataset) -> Any:
    images = dataset.images
    return (
        images.first_has("is_labeled") and images.numbers("is_labeled")[category.poses.images] == 0
    )


@_checks.file("predictions-empty", Scope.COMPLETENESS, in_3d=True)
def _empty(dataset: Dataset) -> str | None:
    if len(_predictions(dataset)):
        return None
    return "no predictions at all, so AP is 0. Check the model's score threshold."


@_checks.file("images-without-predictions", Scope.COMPLETENESS, in_3d=True)
def _few_images(dataset: Dataset) -> str | None:
    predictions = _predictions(dataset)
    skipped = dataset.protocol.skips_unlisted_frames and predictions.format.lists_seen_frames
    told = any(warning.code == "overlap-partial" for warning in predictions.warnings)
    if dataset.settings.only_predicted_images or skipped or told or not len(predictions):
        return None
    return few_images_predicted(dataset.images.ids, dataset.annotated(), dataset.seen)


def few_images_predicted(ids: Ids, annotated: Flags, seen: Flags) -> str | None:
    lacking = np.flatnonzero(annotated & ~seen)
    if not len(lacking) or 2 * len(lacking) < annotated.sum():
        return None
    return (
        f"no predictions for {len(lacking):,} of {annotated.sum():,} annotated images, first image "
        f"{quoted(ids[lacking[:1]].item())}. Their instances count as missed. If the model ran on "
        "a subset, use --only-predicted-images."
    )
