"""A truth and a prediction drawn together, as SVG. Users' text is escaped."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.text import printable
from posegauge.model.skeleton import IndexPairs
from posegauge.output.charts import ACCENT, INK

SIDE = 200
TRUTH, PREDICTION, RIVAL = ("#ffffff", INK), (ACCENT, "#ffffff"), ("#56b4e9", INK)
NEIGHBOUR, UNSCORED = ("#b9bfc8", "none"), ("#33228830", "none")
# More keypoints than this run together in a small drawing.
MANY_KEYPOINTS = 40
_CLOSE_UP = 0.08


class Pose(NamedTuple):
    """(K, 2) points, NaN where there is none, and the colours of its line and its edge.

    With a ``role``, such as "Truth", each point tells its name and place in a tooltip.
    """

    points: Floats
    colours: tuple[str, str]
    role: str = ""


class Window(NamedTuple):
    left: float
    top: float
    side: float


def scored_apart(poses: Sequence[Pose]) -> tuple[list[Pose], list[Pose]]:
    """The poses cut down to the points of the first, a label; and the others whole, in pale."""
    unlabelled = np.isnan(poses[0].points)
    if unlabelled.all() or not unlabelled.any():
        return list(poses), []
    scored = [pose._replace(points=np.where(unlabelled, np.nan, pose.points)) for pose in poses]
    return scored, [pose._replace(colours=UNSCORED) for pose in poses[1:]]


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


def close_up(poses: Sequence[Pose], faulty: Sequence[int], whole: Window) -> Window:
    """A square on the densest group of the first pose's faulty keypoints, such as a hand."""
    places = poses[0].points[list(faulty)]
    near = np.hypot(*(places[:, None] - places).T) <= _CLOSE_UP * whole.side
    group = np.asarray(faulty)[near[near.sum(axis=1).argmax()]]
    left, top, side = window_around([p._replace(points=p.points[group]) for p in poses], None)
    # Room for the usual error there, or a lone point would be shown without where it went.
    usual = float(np.median(np.nan_to_num(np.hypot(*(poses[1].points - poses[0].points)[group].T))))
    least = max(1.5 * _CLOSE_UP * whole.side, min(2.4 * usual, whole.side))
    margin = max(least - side, 0.2 * side) / 2
    return Window(left - margin, top - margin, side + 2 * margin)


def drawing(
    poses: Sequence[Pose],
    limbs: IndexPairs,
    faulty: Sequence[int],
    colour: str,
    window: Window,
    photo: str | None,
    behind: Sequence[Pose] = (),
    names: Sequence[str] = (),
    *,
    first_on_top: bool = False,
) -> str:
    """Draw poses. ``faulty`` keypoints are marked on the second, and tied to the first."""
    poses = [*behind, *poses]
    placed = [
        np.clip((p.points - window[:2]) * SIDE / window.side, -1e4, 1e4).round(2) for p in poses
    ]
    in_sight = ((placed[len(behind)] >= 0) & (placed[len(behind)] <= SIDE)).all(axis=1).sum()
    thin = 1 if in_sight <= MANY_KEYPOINTS else 0.45 if in_sight > 2 * MANY_KEYPOINTS else 0.65
    parts = [f'<rect width="{SIDE}" height="{SIDE}" fill="#eceef1"/>']
    if photo:
        parts.append(f'<image width="{SIDE}" height="{SIDE}" opacity="0.8" href="{photo}"/>')
    layers = list(zip(placed, poses, strict=True))
    if first_on_top:
        layers.append(layers.pop(len(behind)))
    for points, pose in layers:
        line, edge = pose.colours
        path = "".join(_segment(points[a], points[b]) for a, b in limbs)
        parts += [_path(path, edge, 3.4 * thin), _path(path, line, 1.9 * thin)]
        parts += [
            _dot(point, 2.4 * thin, line, edge, 0.8 * thin, _tooltip(pose, keypoint, names))
            for keypoint, point in enumerate(points)
        ]
    truth, other = len(behind), len(behind) + 1
    for keypoint in faulty:
        right, wrong = placed[truth][keypoint], placed[other][keypoint]
        parts += [_path(_segment(right, wrong), colour, 1.6 * thin, ' stroke-dasharray="3 2.5"')]
        tooltip = "\n".join(_tooltip(pose, keypoint, names) for pose in poses[truth : other + 1])
        # A point that was not found, or lies out of sight, is marked where it should be.
        if ((wrong >= 0) & (wrong <= SIDE)).all():
            parts.append(_dot(wrong, 4 * thin**1.2, colour, INK, 0.8 * thin, tooltip))
        else:
            parts.append(_dot(right, 4.6 * thin, "none", colour, 1.9 * thin**1.5, tooltip))
    size = f'viewBox="0 0 {SIDE} {SIDE}" stroke-linecap="round"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{"".join(parts)}</svg>'


def _tooltip(pose: Pose, keypoint: int, names: Sequence[str]) -> str:
    if not (pose.role and names):
        return ""
    x, y = pose.points[keypoint]
    place = "no point" if np.isnan(x + y) else f"x {x:.1f}, y {y:.1f} px"
    return escape(printable(f"{pose.role}, {names[keypoint]}: {place}"))


def _segment(start: Floats, stop: Floats) -> str:
    return "" if np.isnan([start, stop]).any() else f"M{start[0]} {start[1]}L{stop[0]} {stop[1]}"


def _path(path: str, colour: str, width: float, more: str = "") -> str:
    return (
        f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width:.2f}"{more}/>'
        if path
        else ""
    )


def _dot(point: Floats, radius: float, fill: str, edge: str, width: float, tooltip: str) -> str:
    if np.isnan(point).any():
        return ""
    paint = f'fill="{fill}" stroke="{edge}" stroke-width="{width:.1f}"'
    circle = f'<circle cx="{point[0]}" cy="{point[1]}" r="{radius:.1f}" {paint}'
    return f"{circle}><title>{tooltip}</title></circle>" if tooltip.strip() else f"{circle}/>"
