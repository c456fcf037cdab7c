"""The account of lost AP, and the skeleton coloured by each keypoint's cost."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, Row
from posegauge._utils.text import ap_text, shorten_all
from posegauge.analyses.diagnose.charts.colours import TITLES, by_error
from posegauge.analyses.diagnose.errors import LOSSES, OVERLAP_NOTE
from posegauge.analyses.diagnose.result import Diagnosis, losses
from posegauge.model.skeleton import Skeleton
from posegauge.output.blocks import Figure
from posegauge.output.charts import AP_FORMAT, INK, WIDTH, amount, chart, labelled_bars, tip
from posegauge.output.mean_pose import guess_limbs, mean_pose

_HEIGHT, _NAMED, _LINE = 262, 5, 17
_FIGURE_WIDTH, _LEFT = 170, 8


def ap_lost(diagnosis: Diagnosis) -> Figure:
    rows = [
        {"name": TITLES[kind], "error": TITLES[kind], "value": lost, "label": ap_text(lost)}
        for kind, lost in losses(diagnosis)
    ]
    return Figure(
        "ap_lost",
        "Where the missing AP went",
        f"A longer bar costs more; together they are the distance from AP to 1. {OVERLAP_NOTE}",
        labelled_bars(rows, "AP lost", "Kind of error", by_error(LOSSES, disable=True), step=28),
    )


def skeleton(diagnosis: Diagnosis, name: str = "skeleton", whose: str = "") -> Figure:
    """The diagnosis must be of categories that share a skeleton."""
    largest = max(diagnosis.categories, key=lambda category: len(category.scenes.truths))
    shape: Skeleton = largest.category.skeleton
    xy = _fitted(mean_pose(largest.scenes.truths.points[~largest.scenes.truths.ignored]))
    gains = np.nan_to_num(np.array(diagnosis.keypoint_gain, np.float64))
    drawn = [k for k in np.argsort(gains, kind="stable").tolist() if not np.isnan(xy[k]).any()]
    dots: list[Row] = [
        {"part": "dot", "x": xy[k, 0], "y": xy[k, 1], "name": shape.keypoints[k], "gain": gains[k]}
        for k in drawn
    ]
    limbs = [
        {"part": "limb", "x": xy[a, 0], "y": xy[a, 1], "x2": xy[b, 0], "y2": xy[b, 1]}
        for a, b in guess_limbs(shape, xy)
        if a in drawn and b in drawn
    ]
    x = amount("x", None, scale={"domain": [0, WIDTH - 10], "nice": False}, axis=None)
    y = amount("y", None, scale={"domain": [_HEIGHT, 0], "nice": False}, axis=None)
    colour = amount(
        "gain",
        "AP it costs",
        scale={
            "range": ["#f1effa", "#9186cf", "#1d1160"],
            "domain": [0, max(gains.max(), 0.001)],
            "clamp": True,
        },
        legend={
            "orient": "none",
            "direction": "horizontal",
            "legendX": 200,
            "legendY": _HEIGHT - 48,
            "gradientLength": 180,
            "gradientThickness": 9,
            "format": AP_FORMAT,
        },
    )
    ends = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
    size = 130 if len(gains) <= 30 else 70 if len(gains) <= 60 else 22
    dot = {"type": "circle", "size": size, "opacity": 1, "stroke": INK, "strokeWidth": 0.5}
    tips = [tip("name", "Keypoint"), tip("gain", "AP it costs", AP_FORMAT)]
    layers = (
        (
            "limb",
            {"type": "rule", "color": "#b9bfc8", "strokeWidth": 2.5 if size > 30 else 1},
            ends,
        ),
        (
            "name",
            {"type": "rule", "color": "#8a919c", "strokeWidth": 0.6, "strokeDash": [2, 2]},
            ends,
        ),
        ("dot", dot, {"color": colour, "tooltip": tips}),
        ("name", {"type": "text", "align": "left", "dx": 4}, {"text": {"field": "name"}}),
    )
    return Figure(
        name,
        f"What each keypoint costs{whose}",
        "The mean labelled pose. A darker keypoint would add more AP if it alone were always "
        "right; the costliest are named.",
        chart(
            [*limbs, *dots, *_names(dots[-_NAMED:], shorten_all(shape.keypoints, 22))],
            height=_HEIGHT,
            layer=[
                {
                    "transform": [{"filter": {"field": "part", "equal": part}}],
                    # A screen reader would be told the drawing's own coordinates.
                    "mark": {**mark, "aria": False},
                    "encoding": {"x": x, "y": y, **more},
                }
                for part, mark, more in layers
            ],
        ),
    )


def _fitted(xy: Floats) -> Floats:
    """In the chart's pixels, with both axes at one scale."""
    if np.isnan(xy).all():
        return xy
    low, high = np.nanmin(xy, axis=0), np.nanmax(xy, axis=0)
    room = np.array([_FIGURE_WIDTH, _HEIGHT - 20])
    scale = (room / np.maximum(high - low, 1e-9)).min()
    return np.asarray((xy - (low + high) / 2) * scale + room / 2 + (_LEFT, 10))


def _names(dots: list[Row], short: dict[str, str]) -> list[Row]:
    """Names in a column beside the figure, each as level with its keypoint as there is room for."""
    rows, free = [], 10.0
    dots = sorted((dot for dot in dots if dot["gain"] > 0), key=lambda dot: dot["y"])
    for place, dot in enumerate(dots):
        y = min(max(dot["y"], free), _HEIGHT - 66 - _LINE * (len(dots) - 1 - place))
        name = f"{short[dot['name']]}  {ap_text(dot['gain'])}"
        rows.append(
            {"part": "name", "x": 196, "y": y, "x2": dot["x"], "y2": dot["y"], "name": name}
        )
        free = y + _LINE
    return rows
