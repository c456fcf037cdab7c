"""The truths of one category, as arrays."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.ragged import UNREADABLE
from posegauge._utils.text import quoted
from posegauge.dataset.shaping._plain import are_plain
from posegauge.dataset.shaping.boxes import from_corners, look_like_corners
from posegauge.dataset.shaping.fields import count_fault, keypoint_fields
from posegauge.engine.similarity import Extents, extents
from posegauge.model.faults import Fault
from posegauge.model.formats import COCO
from posegauge.model.inputs import Category, GroundTruth
from posegauge.model.limits import MAX_KEYPOINTS
from posegauge.model.names import numbered
from posegauge.model.poses import Truths
from posegauge.model.problems import Problem, refusal
from posegauge.model.protocol import Protocol
from posegauge.model.skeleton import Skeleton

BOX_TO_AREA = 0.53
_AT_ORIGIN = Fault(
    "zeros-unlabelled",
    "warning",
    "a keypoint at (0, 0)",
    "Such points are taken as not labelled. Remove them, or give them the flag 0.",
)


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
    """Give the rows that fit, and their (N, K, 3) points."""
    rows, points, problems = _written_points(truth, rows, count, protocol)
    # COCO's reference and the tools score such a label, and so must their figures.
    if truth.format.is_coco or truth.dimensions == 3 or protocol.tool:
        return rows, points, problems
    if (zeros := (points[..., 0] == 0) & (points[..., 1] == 0) & (points[..., 2] > 0)).any():
        points = np.where(zeros[..., None], 0.0, points)
        problems += _AT_ORIGIN.at(truth, rows[zeros.any(axis=1)])
    return rows, points, problems


def _written_points(
    truth: GroundTruth, rows: Ints, count: int, protocol: Protocol
) -> tuple[Ints, Floats, list[Problem]]:
    """Give the rows that fit, with their points. A record without keypoints is unlabelled."""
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
    sized = boxes
    if look_like_corners(boxes, spans.bounds):
        # A COCO file gets the reference's AP, which takes areas and ignored regions as written.
        as_written = truth.format == COCO
        boxes = np.where(as_written & (spans.counts == 0)[:, None], boxes, from_corners(boxes))
        sized = sized if as_written else boxes
    if protocol.boxes_from_extents:
        boxless = np.isnan(boxes).any(axis=1, keepdims=True)
        boxes, sized = (np.where(boxless, spans.boxes, own) for own in (boxes, sized))
    with np.errstate(invalid="ignore", over="ignore"):
        box_areas = sized[:, 2] * sized[:, 3] * BOX_TO_AREA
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
