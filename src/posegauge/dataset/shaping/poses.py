"""The predictions of one category, as arrays."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.ragged import Ragged
from posegauge.dataset.shaping.boxes import from_corners, look_like_corners
from posegauge.dataset.shaping.fields import count_fault, keypoint_fields
from posegauge.engine.similarity import Extents, extents
from posegauge.model.formats import COCO
from posegauge.model.inputs import Predictions
from posegauge.model.poses import Poses, are_found
from posegauge.model.problems import Problem
from posegauge.model.protocol import Protocol


def predicted_points(
    predictions: Predictions, rows: Ints, count: int, protocol: Protocol
) -> tuple[Ints, Floats, list[Problem]]:
    """The rows that fit, and their (N, K, 3) points: if all fit, without a copy."""
    fields = keypoint_fields(predictions, count, protocol)
    problems, fits = [], np.ones(len(rows), bool)
    for field, column, start, stop in fields:
        lengths = column.counts if len(rows) == len(predictions) else column.counts[rows]
        wrong = lengths != 3 * (stop - start)
        if (pairs := lengths == 2 * (stop - start)).any():
            wrong[pairs] = _are_triples(column.block(rows[pairs], 2 * (stop - start)))
        if wrong.any():
            problems += count_fault(field, lengths[wrong], stop - start).at(
                predictions, rows[wrong]
            )
        fits &= ~wrong
    rows = rows if fits.all() else rows[fits]
    blocks = [_triples(column, rows, stop - start) for _, column, start, stop in fields]
    return rows, blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1), problems


def shape_poses(
    predictions: Predictions,
    rows: Ints,
    images: Ints,
    points: Floats,
    sizes: Floats | None,
    score_rule: str,
    protocol: Protocol,
    threads: int,
) -> tuple[Poses, Extents]:
    """Give the predictions of these rows their scores and areas, and their extents.

    ``sizes`` turn fractions of the image into pixels.
    """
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
        # A COCO file gets the reference's size classes.
        if predictions.format != COCO and look_like_corners(boxes, spans.bounds):
            boxes = from_corners(boxes)
        sides = boxes[:, 2:] if sizes is None else boxes[:, 2:] * sizes[images]
        with np.errstate(invalid="ignore", over="ignore"):
            areas = np.where(np.isnan(sides).any(axis=1), areas, sides[:, 0] * sides[:, 1])
    elif predictions.mask_areas is not None:
        areas = np.where(
            np.isnan(predictions.mask_areas[rows]), areas, predictions.mask_areas[rows]
        )
    scores = predictions.scores[chosen]
    if score_rule == "keypoint-mean":
        scores = keypoint_means(points, zeros_count=protocol.score == "keypoint-mean")
    elif score_rule == "box-keypoint-mean":
        stated = predictions.box_scores
        scores = (
            scores if stated is None else np.where(np.isnan(stated[chosen]), scores, stated[chosen])
        )
        scores = scores * confident_means(points)
    return Poses(
        rows, images, scores, areas, rows if whole else np.arange(len(rows)), points
    ), spans


def sized_by_boxes(predictions: Predictions) -> bool:
    return not np.isnan(predictions.boxes[:1]).all()


def _are_triples(block: Floats) -> bool:
    """Whether x, y pairs are really fewer points with a confidence: 42 is 21 × 2 and 14 × 3."""
    if block.shape[1] % 3:
        return False
    thirds = block[:, 2::3]
    return not (np.abs(thirds) > 2).any() and bool((np.abs(block) > 2).any())


def _triples(column: Ragged, rows: Ints, count: int) -> Floats:
    full = (column.counts if len(rows) == len(column.counts) else column.counts[rows]) == 3 * count
    if full.all():
        return column.block(rows, 3 * count).reshape(-1, count, 3)
    points = np.full((len(rows), count, 3), np.nan)
    points[full] = column.block(rows[full], 3 * count).reshape(-1, count, 3)
    points[~full, :, :2] = column.block(rows[~full], 2 * count).reshape(-1, count, 2)
    return points


def keypoint_means(points: Floats, zeros_count: bool) -> Floats:
    """The mean confidence of the found points: 0 if there are none, NaN if none has one."""
    confidence = points[:, :, 2]
    found = are_found(points) & ((confidence != 0) | zeros_count)
    rated = found & ~np.isnan(confidence)
    with np.errstate(invalid="ignore"):
        means = np.where(rated, confidence, 0).sum(axis=1) / rated.sum(axis=1)
    return np.where(found.any(axis=1), means, 0.0)


def confident_means(points: Floats) -> Floats:
    """Give mmpose's mean of the confidences above 0.2: else 0, or NaN without any."""
    confidence = points[:, :, 2]
    confident = confidence > 0.2
    means = np.where(confident, confidence, 0).sum(axis=1) / np.maximum(confident.sum(axis=1), 1)
    return np.where(np.isnan(confidence).all(axis=1), np.nan, means)
