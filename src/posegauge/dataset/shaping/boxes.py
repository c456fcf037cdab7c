"""Boxes that were written as two corners, where a corner and a size belong."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats

_SAMPLE = 200


def look_like_corners(boxes: Floats, bounds: Floats) -> bool:
    """Tell whether boxes fit the bounds of their poses better as two corners than as sizes."""
    with np.errstate(all="ignore"):
        return _fit_as_corners(boxes, bounds)


def _fit_as_corners(boxes: Floats, bounds: Floats) -> bool:
    some = slice(None, None, len(boxes) // _SAMPLE + 1)
    boxes, bounds = boxes[some], bounds[some]
    known = ~np.isnan(boxes + bounds).any(axis=1)
    boxes, bounds = boxes[known], bounds[known]
    if len(boxes) < 5 or (boxes[:, 2:] < boxes[:, :2]).any():
        return False
    far_corners = np.array([boxes[:, 2:], boxes[:, :2] + boxes[:, 2:]])
    margins, near_margins = far_corners - bounds[:, 2:], bounds[:, :2] - boxes[:, :2]
    as_corners, as_sizes = np.abs(margins).sum(axis=2)
    # A loose box, as for a crop, is wide of its pose but centred on it.
    off_centre, off_centre_as_sizes = np.abs(margins - near_margins).sum(axis=2)
    return bool(((as_corners < as_sizes / 2) & (off_centre < off_centre_as_sizes)).mean() > 0.5)


def from_corners(boxes: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
