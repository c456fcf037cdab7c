"""From columns as read to the arrays of one category. Rows that do not fit are left out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posegauge.core.arrays import Flags, Floats, Ints
from posegauge.core.inputs import Category, GroundTruth, Instances, Predictions
from posegauge.core.limits import MAX_KEYPOINTS
from posegauge.core.names import are_numbers, clash, numbered, positions
from posegauge.core.poses import Poses, Truths
from posegauge.core.problems import Problem, refusal
from posegauge.core.protocol import Part, Protocol
from posegauge.core.ragged import UNREADABLE, Ragged
from posegauge.core.skeleton import Skeleton
from posegauge.core.text import listed, quoted
from posegauge.evaluation.findings import Fault
from posegauge.scoring.similarity import Extents, extents

BOX_TO_AREA = 0.53


def completed(category: Category, truth: GroundTruth, rows: Ints, protocol: Protocol) -> Category:
    """The category with a name for every keypoint that is scored."""
    skeleton = category.skeleton
    if protocol.parts and protocol.preset and len(skeleton.keypoints) != protocol.whole.stop:
        # WholeBody's files name the 17 body points alone.
        skeleton = Skeleton(Skeleton.preset(protocol.preset).keypoints)
    count = len(skeleton.keypoints)
    if not count:
        lengths = truth.keypoints.counts[rows]
        count = int(np.median(lengths[lengths > 0])) // 3 if lengths.any() else 0
    if count > MAX_KEYPOINTS:
        raise refusal(
            "limit-keypoints",
            f"{truth.source}: category {quoted(category.name)} has {count:,} keypoints, past the "
            f"limit of {MAX_KEYPOINTS:,}. Score a part of them.",
        )
    return replace(
        category, skeleton=replace(skeleton, keypoints=skeleton.keypoints or numbered(count))
    )


def truth_points(
    truth: GroundTruth, rows: Ints, count: int, protocol: Protocol
) -> tuple[Ints, Floats, list[Problem]]:
    """The rows that fit, and their (N, K, 3) points. A record without keypoints is unlabelled."""
    fields = _fields(truth, count, protocol)
    if len(fields) == 1 and count and (truth.keypoints.counts[rows] == 3 * count).all():
        points = truth.keypoints.block(rows, 3 * count).reshape(-1, count, 3)
        x, y, flags = points.reshape(-1, 3).T
        # Most files need no copy: their unlabelled points are zero already.
        if ((flags > 0) | ((x == 0) & (y == 0) & (flags == 0))).all():
            return rows, points, []
    points = np.zeros((len(rows), count, 3))
    fits = np.ones(len(rows), bool)
    problems = []
    for field, column, start, stop in fields:
        lengths = column.counts[rows]
        full = lengths == 3 * (stop - start)
        wrong = ~full & (lengths > 0)
        block = column.block(rows[full], 3 * (stop - start)).reshape(-1, stop - start, 3)
        points[slice(None) if full.all() else full, start:stop] = block
        problems += _count_fault(field, lengths[wrong], stop - start).at(truth, rows[wrong])
        fits &= ~wrong
    flags = points[:, :, 2]
    if (unflagged := np.isnan(flags)).any():
        # Coordinates without a flag might be a label or a placeholder.
        flags[unflagged & (np.nan_to_num(points[:, :, :2]) != 0).any(axis=2)] = UNREADABLE
    points.reshape(-1, 3)[np.flatnonzero(~(flags > 0))] = 0
    return (rows, points, problems) if fits.all() else (rows[fits], points[fits], problems)


def truths_of(
    truth: GroundTruth, rows: Ints, images: Ints, points: Floats, rule: str, protocol: Protocol
) -> tuple[Truths, Extents]:
    spans = extents(points, labelled_only=True)
    boxes = truth.boxes[rows]
    with np.errstate(invalid="ignore", over="ignore"):
        box_areas = boxes[:, 2] * boxes[:, 3] * BOX_TO_AREA
    # Each rule falls back on those behind it; the checks say when that happened.
    areas = spans.areas
    if rule != "keypoints":
        areas = np.where(np.isnan(box_areas), areas, box_areas)
    if rule == "annotation":
        areas = np.where(np.isnan(truth.areas[rows]), areas, truth.areas[rows])
    crowd = np.nan_to_num(truth.crowd[rows]) != 0
    stated = truth.stated_counts[rows]
    by_field = np.isfinite(stated) & protocol.ignores_by_stated_count
    ignored = crowd | (np.where(by_field, stated, spans.counts) == 0)
    return Truths(rows, images[rows], points, areas, boxes, crowd, ignored), spans


def predicted_points(
    predictions: Predictions, rows: Ints, count: int, protocol: Protocol
) -> tuple[Ints, Floats, list[Problem]]:
    """The rows that fit, and their (N, K, 3) points: if all fit, without a copy."""
    fields = _fields(predictions, count, protocol)
    problems, fits = [], np.ones(len(rows), bool)
    for field, column, start, stop in fields:
        lengths = column.counts if len(rows) == len(predictions) else column.counts[rows]
        wrong = lengths != 3 * (stop - start)
        if (pairs := lengths == 2 * (stop - start)).any():
            wrong[pairs] = _are_triples(column.block(rows[pairs], 2 * (stop - start)))
        if wrong.any():
            problems += _count_fault(field, lengths[wrong], stop - start).at(
                predictions, rows[wrong]
            )
        fits &= ~wrong
    rows = rows if fits.all() else rows[fits]
    blocks = [_triples(column, rows, stop - start) for _, column, start, stop in fields]
    return rows, blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1), problems


def keypoint_order(
    own: Sequence[str], wanted: Sequence[str], source: str
) -> tuple[list[int] | None, list[Problem]]:
    """Which of a source's own keypoints are the wanted ones; None if they are taken in order."""
    unnamed = (are_numbers(own) or are_numbers(wanted)) and sorted(own) != sorted(wanted)
    if unnamed or tuple(own) == tuple(wanted):
        return None, []
    if (order := positions(wanted, own)) is not None:
        return order, []
    lacking = listed(name for name in wanted if name not in own)
    if len(own) != len(wanted) or clash(own, wanted):
        raise refusal(
            "skeleton-mismatch",
            f"{source} has a different skeleton: it lacks the keypoints {lacking}, and has "
            f"{listed(own)}. Name the keypoints alike in both files.",
        )
    message = (
        f"{source} has no keypoints called {lacking}, so its {len(own)} are taken in order. "
        "Name the keypoints alike in both files."
    )
    return None, [Problem("keypoint-names-differ", message)]


def poses_of(
    predictions: Predictions,
    rows: Ints,
    images: Ints,
    points: Floats,
    sizes: Floats | None,
    by_keypoints: bool,
    protocol: Protocol,
    threads: int,
) -> tuple[Poses, Extents]:
    """``sizes`` turn fractions of the image into pixels. ``by_keypoints`` is the score rule."""
    whole = len(rows) == len(images)
    chosen = slice(None) if whole else rows
    images = images[chosen]
    if sizes is not None:
        points = np.dstack([points[:, :, :2] * sizes[images, None], points[:, :, 2:]])
    spans = extents(points, threads=threads)
    body = protocol.parts[0] if protocol.parts else None
    areas = (extents(points[:, body.start : body.stop], threads=threads) if body else spans).areas
    # As in the reference, the first record decides whether boxes or masks give the size.
    if sized_by_boxes(predictions):
        boxes = predictions.boxes[chosen]
        sides = boxes[:, 2:] if sizes is None else boxes[:, 2:] * sizes[images]
        with np.errstate(invalid="ignore", over="ignore"):
            areas = np.where(np.isnan(sides).any(axis=1), areas, sides[:, 0] * sides[:, 1])
    elif predictions.mask_areas is not None:
        areas = np.where(
            np.isnan(predictions.mask_areas[rows]), areas, predictions.mask_areas[rows]
        )
    scores = _keypoint_means(points) if by_keypoints else predictions.scores[chosen]
    return Poses(
        rows, images, scores, areas, rows if whole else np.arange(len(rows)), points
    ), spans


def sized_by_boxes(predictions: Predictions) -> bool:
    return not np.isnan(predictions.boxes[:1]).all()


def part_of(
    truths: Truths, poses: Poses, part: Part, scores: Ragged | None, protocol: Protocol
) -> tuple[Truths, Poses]:
    """Both sides cut to a part's keypoints, and ranked by its score where it has one."""
    if protocol.parts:
        points = truths.points[:, part.start : part.stop]
        unlabelled = ~(points[:, :, 2] > 0).any(axis=1)
        truths = replace(truths, points=points, ignored=truths.crowd | unlabelled)
        poses = replace(poses, pool=poses.pool[:, part.start : part.stop])
        if scores is not None:
            own = scores.scalars()[poses.rows]
            poses = replace(poses, scores=np.where(np.isnan(own), poses.scores, own))
    if protocol.drops_unseen_predictions:
        poses = poses.take(~unseen(poses))
    return truths, poses


def unseen(poses: Poses) -> Flags:
    """Predictions that give every point a confidence of 0 or less."""
    return np.asarray((poses.pool[:, :, 2] <= 0).all(axis=1))[poses.slots]


def _fields(
    instances: Instances, count: int, protocol: Protocol
) -> list[tuple[str, Ragged, int, int]]:
    """Which fields hold which keypoints. WholeBody's may also come as one list."""
    if not protocol.parts or instances.keypoints.counts.max(initial=0) >= 2 * count:
        return [("keypoints", instances.keypoints, 0, count)]
    columns = {"keypoints": instances.keypoints, **instances.part_fields}
    absent = Ragged.absent(len(instances))
    return [
        (p.field, columns.get(p.field, absent), p.start, p.stop or count) for p in protocol.parts
    ]


def _count_fault(field: str, lengths: Ints, count: int) -> Fault:
    length = int(lengths[0]) if len(lengths) else 0
    if not length:
        remedy = f"Each needs x, y and a third value for {count} keypoints; boxes are not scored."
        return Fault("keypoints-missing", "error", f"no '{field}'", remedy)
    points = f" ({length // 3} points)" if length % 3 == 0 else ""
    return Fault(
        "keypoint-count",
        "error",
        f"{length} values{points} under '{field}'",
        f"The skeleton has {count} keypoints, which take {3 * count} values. Write those "
        "keypoints in the ground truth's order, or choose the right --protocol.",
    )


def _are_triples(block: Floats) -> bool:
    """Whether x, y pairs are really fewer points with a confidence: 42 is 21 × 2 and 14 × 3."""
    if block.shape[1] % 3:
        return False
    thirds = block[:, 2::3]
    return not (np.abs(thirds) > 2).any() and bool((np.abs(block) > 2).any())


def _triples(column: Ragged, rows: Ints, count: int) -> Floats:
    full = (column.counts == 3 * count)[rows]
    if full.all():
        return column.block(rows, 3 * count).reshape(-1, count, 3)
    points = np.full((len(rows), count, 3), np.nan)
    points[full] = column.block(rows[full], 3 * count).reshape(-1, count, 3)
    points[~full, :, :2] = column.block(rows[~full], 2 * count).reshape(-1, count, 2)
    return points


def _keypoint_means(points: Floats) -> Floats:
    """The mean confidence of the found points: 0 if there are none, NaN if none has one."""
    confidence = points[:, :, 2]
    found = ~np.isnan(points[:, :, :2]).any(axis=2) & (confidence != 0)
    rated = found & ~np.isnan(confidence)
    with np.errstate(invalid="ignore"):
        means = np.where(rated, confidence, 0).sum(axis=1) / rated.sum(axis=1)
    return np.where(found.any(axis=1), means, 0.0)
