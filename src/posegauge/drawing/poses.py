"""A truth and a prediction drawn together, as SVG. It holds numbers only, never users' text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge.drawing.charts.style import ACCENT, INK
from posegauge.model.skeleton import Pairs

SIDE = 200
TRUTH, PREDICTION, RIVAL = ("#ffffff", INK), (ACCENT, "#ffffff"), ("#56b4e9", INK)
NEIGHBOUR = ("#b9bfc8", "none")


class Pose(NamedTuple):
    """(K, 2) points, NaN where there is none, and the colours of its line and its edge."""

    points: Floats
    colours: tuple[str, str]


class Window(NamedTuple):
    left: float
    top: float
    side: float


def window_around(poses: Sequence[Pose], box: Floats | None) -> Window:
    """A square on the first pose, which stray points of the others can widen only so far."""
    main = (
        poses[0].points if box is None else np.vstack([poses[0].points, box[:2], box[:2] + box[2:]])
    )
    if np.isnan(main).all():
        return Window(0, 0, SIDE)
    low, high = np.nanmin(main, axis=0), np.nanmax(main, axis=0)
    reach = 0.4 * (high - low).max()
    every = np.clip(np.vstack([main, *(pose.points for pose in poses)]), low - reach, high + reach)
    low, high = np.nanmin(every, axis=0), np.nanmax(every, axis=0)
    side = float((high - low).max()) * 1.16 or 1.0
    left, top = ((low + high - side) / 2).tolist()
    return Window(left, top, side)


def drawing(
    poses: Sequence[Pose],
    limbs: Pairs,
    faulty: Sequence[int],
    colour: str,
    window: Window,
    photo: str | None,
    behind: Sequence[Pose] = (),
) -> str:
    """``faulty`` keypoints are marked on the second pose, and tied to their place on the first."""
    poses = [*behind, *poses]
    placed = [
        np.clip((p.points - window[:2]) * SIDE / window.side, -1e4, 1e4).round(1) for p in poses
    ]
    thin = 1 if len(placed[0]) <= 40 else 0.45
    parts = [f'<rect width="{SIDE}" height="{SIDE}" fill="#eceef1"/>']
    if photo:
        parts.append(f'<image width="{SIDE}" height="{SIDE}" opacity="0.8" href="{photo}"/>')
    for points, (_, (line, edge)) in zip(placed, poses, strict=True):
        path = "".join(_segment(points[a], points[b]) for a, b in limbs)
        parts += [_path(path, edge, 3.4 * thin), _path(path, line, 1.9 * thin)]
        parts += [_dot(point, 2.4 * thin, line, edge) for point in points]
    for keypoint in faulty:
        right, wrong = (points[keypoint] for points in placed[len(behind) :][:2])
        parts += [_path(_segment(right, wrong), colour, 1.6 * thin, ' stroke-dasharray="3 2.5"')]
        # A point that was not found, or lies out of sight, is marked where it should be.
        seen = bool(((wrong >= 0) & (wrong <= SIDE)).all())
        parts += [_dot(wrong, 4 * thin, colour, INK) if seen else _ring(right, 4.6 * thin, colour)]
    size = f'viewBox="0 0 {SIDE} {SIDE}" stroke-linecap="round"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{"".join(parts)}</svg>'


def _segment(start: Floats, stop: Floats) -> str:
    return "" if np.isnan([start, stop]).any() else f"M{start[0]} {start[1]}L{stop[0]} {stop[1]}"


def _path(path: str, colour: str, width: float, more: str = "") -> str:
    return (
        f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width:.2f}"{more}/>'
        if path
        else ""
    )


def _dot(point: Floats, radius: float, fill: str, edge: str, width: float = 0.8) -> str:
    if np.isnan(point).any():
        return ""
    paint = f'fill="{fill}" stroke="{edge}" stroke-width="{width:.1f}"'
    return f'<circle cx="{point[0]}" cy="{point[1]}" r="{radius:.1f}" {paint}/>'


def _ring(point: Floats, radius: float, colour: str) -> str:
    return _dot(point, radius, "none", colour, radius / 2.4)
