"""PoseTrack's ignore regions: polygons in which nobody was labelled."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats, ratio
from posegauge.analyses.video.order import FrameOrder
from posegauge.model.images import Images
from posegauge.model.poses import Poses
from posegauge.model.problems import refusal


def in_ignore_regions(poses: Poses, images: Images, frames: FrameOrder) -> Flags:
    """Find the poses, in order of frame, that have most of their points in an ignore region."""
    inside = np.zeros(len(poses), bool)
    for place in np.flatnonzero(images.values("ignore_regions_x", frames.images)).tolist():
        try:
            polygons = list(_polygons(images.records[frames.images[place]]))
        except (KeyError, TypeError, ValueError):
            raise refusal(
                "structure-invalid",
                f"The ignore regions of {frames.describe(place)} cannot be read. ignore_regions_x "
                "and ignore_regions_y must each hold a list of numbers for every region.",
            ) from None
        rows = np.arange(*poses.images.searchsorted((place, place + 1)))
        points = poses.positions(rows)
        covered = np.zeros(points.shape[:2], bool)
        for corners in polygons:
            covered |= _in_polygon(points, corners)
        inside[rows] = 2 * covered.sum(axis=1) > (~np.isnan(points[..., 0])).sum(axis=1)
    return inside


def _polygons(record: Mapping[str, Any]) -> Iterator[Floats]:
    for xs, ys in zip(record["ignore_regions_x"], record["ignore_regions_y"], strict=True):
        yield np.array([xs, ys], np.float64).reshape(2, -1)


def _in_polygon(points: Floats, corners: Floats) -> Flags:
    """A point is inside if a ray from it crosses an odd number of edges."""
    x, y = points[..., 0, None], points[..., 1, None]
    (x1, y1), (x2, y2) = corners, np.roll(corners, 1, axis=1)
    crossed = ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * ratio(x2 - x1, y2 - y1))
    return np.asarray(crossed.sum(axis=-1) % 2 == 1)
