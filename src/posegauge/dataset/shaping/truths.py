"""The truths of one category, as arrays."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.ragged import UNREADABLE
from posegauge._utils.text import quoted
from posegauge.dataset.shaping._plain import are_plain
from posegauge.dataset.shaping.fields import count_fault, keypoint_fields
from posegauge.engine.similarity import Extents, extents
from posegauge.model.inputs import Category, GroundTruth
from posegauge.model.limits import MAX_KEYPOINTS
from posegauge.model.names import numbered
from posegauge.model.poses import Truths
from posegauge.model.problems import Problem, refusal
from posegauge.model.protocol import Protocol
from posegauge.model.skeleton import Skeleton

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
    fields = keypoint_fields(truth, count, protocol)
    if len(fields) == 1 and count and (truth.keypoints.counts[rows] == 3 * count).all():
        points = truth.keypoints.block(rows, 3 * count).reshape(-1, count, 3)
        # Most files need no copy: their unlabelled points are zero already.
        if are_plain(points):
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
        problems += count_fault(field, lengths[wrong], stop - start).at(truth, rows[wrong])
        fits &= ~wrong
    flags = points[:, :, 2]
    if (unflagged := np.isnan(flags)).any():
        # Coordinates without a flag might be a label or a placeholder.
        flags[unflagged & (np.nan_to_num(points[:, :, :2]) != 0).any(axis=2)] = UNREADABLE
    points.reshape(-1, 3)[np.flatnonzero(~(flags > 0))] = 0
    return (rows, points, problems) if fits.all() else (rows[fits], points[fits], problems)


def shape_truths(
    truth: GroundTruth,
    rows: Ints,
    images: Ints,
    points: Floats,
    depths: Floats | None,
    rule: str,
    protocol: Protocol,
) -> tuple[Truths, Extents]:
    spans = extents(points, labelled_only=True)
    boxes = truth.boxes.take(rows, axis=0)
    if protocol.boxes_from_extents:
        boxes = np.where(np.isnan(boxes).any(axis=1, keepdims=True), spans.boxes, boxes)
    with np.errstate(invalid="ignore", over="ignore"):
        box_areas = boxes[:, 2] * boxes[:, 3] * BOX_TO_AREA
    # Each rule falls back on those behind it; the checks say when that happened.
    areas = spans.areas
    if rule != "keypoints":
        areas = np.where(np.isnan(box_areas), areas, box_areas)
    if rule == "annotation":
        areas = np.where(np.isnan(truth.areas[rows]), areas, truth.areas[rows])
    crowd = np.abs(truth.crowd[rows]) > 0
    stated = truth.stated_counts[rows]
    by_field = np.isfinite(stated) & protocol.ignores_by_stated_count
    ignored = crowd | (np.where(by_field, stated, spans.counts) == 0)
    return Truths(rows, images[rows], points, areas, boxes, crowd, ignored, depths), spans
