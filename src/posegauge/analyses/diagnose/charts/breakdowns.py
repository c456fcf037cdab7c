"""Scoring, false positives, false negatives, occlusion and size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, number, threshold_text
from posegauge.analyses.diagnose.analysis import CUMULATIVE
from posegauge.analyses.diagnose.charts.colours import TITLES, by_error
from posegauge.analyses.diagnose.charts.curves import UNFOLD
from posegauge.analyses.diagnose.charts.gains import label_bars
from posegauge.output.blocks import Figure, Spec
from posegauge.output.charts import (
    ACCENT,
    COLOURS,
    INK,
    amount,
    chart,
    fraction,
    grid_of,
    labelled_bars,
    named,
    tip,
)

Breakdown = dict[str, Any]
_AXES = {
    "score": ("score", "Original score"),
    "area": ("area", "Area in pixels"),
    "aspect_ratio": ("shape", "Width / height"),
    "instances_in_image": ("crowding", "Instances in image"),
    "labelled_keypoints": ("labelled keypoints", "Labelled keypoints"),
}


def scoring(breakdown: Breakdown) -> list[Figure]:
    rows = [
        {
            **row,
            "left": row["oks_low"] + 0.015,
            "right": row["oks_high"] - 0.015,
            "middle": row["oks_low"] + 0.05,
            "span": f"{row['oks_low']:.1f} to {row['oks_high']:.1f}",
        }
        for row in breakdown["table"]
        if row["count"]
    ]
    title, ends = "Best OKS with a truth", {"x2": {"field": "right"}}

    def y(field: str) -> Spec:
        return amount(field, "Score", scale={"zero": False})

    bar, tips = {"type": "rect"}, [tip("span", title), tip("count", "Predictions", ",")]
    layers = [
        {
            "mark": {"type": "rule", "color": INK},
            "encoding": {
                "x": fraction("middle", title),
                "y": y("score_p10"),
                "y2": {"field": "score_p90"},
            },
        },
        {
            "mark": {**bar, "color": COLOURS["score"]},
            "encoding": {
                "x": fraction("left", title),
                **ends,
                "y": y("score_p25"),
                "y2": {"field": "score_p75"},
                "tooltip": [*tips, tip("score_median", "Median score", ".3~g")],
            },
        },
        {
            "mark": {"type": "rule", "color": INK, "strokeWidth": 2},
            "encoding": {"x": fraction("left", title), **ends, "y": y("score_median")},
        },
    ]
    counts = {
        "x": fraction("left", title),
        **ends,
        "y": amount("count", "Predictions", axis={"tickMinStep": 1, "format": ",d"}),
        "y2": {"datum": 0},
        "tooltip": tips,
    }
    return [
        Figure(
            "score_against_oks",
            "Score against quality",
            "Good scores rise with OKS and overlap little. Boxes hold the middle half of the "
            "predictions, and whiskers 80%.",
            chart(rows, height=200, layer=layers),
        ),
        Figure(
            "oks_histogram",
            "Quality of the predictions",
            "How many predictions reach each OKS. Those near 0 are on nobody, or on an ignored "
            "instance.",
            chart(rows, height=200, mark={**bar, "color": ACCENT}, encoding=counts),
        ),
    ]


def unmatched(kind: str, breakdown: Breakdown) -> list[Figure]:
    """``kind`` is false_positive or false_negative."""
    whole = "predictions" if kind == "false_positive" else "truths"
    title, figures = f"{TITLES[kind]}s", []
    for by in dict.fromkeys(row["by"] for row in breakdown["table"]):
        rows = [row for row in breakdown["table"] if row["by"] == by]
        if not any(row["of"] for row in rows):
            continue
        if by == "position":
            cells = [
                {
                    "y": row["bin"].split()[0],
                    "x": row["bin"].split()[1],
                    "value": row["rate"],
                    "text": number(row["rate"], ".0%"),
                    "count": f"{row['count']:,} of {row['of']:,}",
                }
                for row in rows
            ]
            caption = "The share of the truths in each ninth of the image that stay unmatched."
            spec = _heat(cells, "Across the image", "Down the image", "#4dbb9d", 130)
            figures.append(Figure(f"{kind}s_by_position", f"{title} by position", caption, spec))
            continue
        bars = [
            {
                "name": row["bin"],
                "value": 100 * row["rate"],
                "label": f"{row['count']:,} of {row['of']:,}",
            }
            for row in rows
            if row["of"]
        ]
        spec = labelled_bars(
            bars,
            f"{title}, in % of the {whole}",
            _AXES[by][1],
            {"value": COLOURS[kind]},
            130 // max(len(bars), 4),
            most=100,
        )
        caption = f"A longer bar means that more of the {whole} in that group stay unmatched."
        figures.append(Figure(f"{kind}s_by_{by}", f"{title} by {_AXES[by][0]}", caption, spec))
    return figures


def occlusion(breakdown: Breakdown) -> list[Figure]:
    rows, at = breakdown["table"], f"OKS {threshold_text(breakdown['threshold'])}"
    cells = [
        {
            "x": row["labelled_keypoints"],
            "y": row["overlaps"],
            "value": row["cumulative"]["original"],
            "text": ap_text(row["cumulative"]["original"]),
            "count": f"n = {row['count']:,}",
        }
        for row in rows
    ]
    filled = [
        {**row, "name": f"{row['labelled_keypoints']} labelled, {row['overlaps']} overlaps"}
        for row in rows
        if row["count"]
    ]
    filled.sort(key=lambda row: row["overlaps"])
    return [
        Figure(
            "occlusion",
            f"AP by occlusion and crowding, at {at}",
            "Truths outside a cell are ignored, but every false positive counts in each, so cells "
            "with few truths score low. Overlap is a box IoU above 0.1.",
            _heat(cells, "Labelled keypoints", "Overlapping instances", "#8f84d0", 230)
            | {"title": f"AP at {at}"},
        ),
        *_cells("occlusion", "cell", filled, at),
    ]


def size(breakdown: Breakdown) -> list[Figure]:
    filled, at = (
        [{**row, "name": row["area"]} for row in breakdown["table"] if row["count"]],
        f"OKS {threshold_text(breakdown['threshold'])}",
    )
    bars = [
        {
            "name": row["name"],
            "value": row["cumulative"]["original"],
            "label": f"{ap_text(row['cumulative']['original'])}, n = {row['count']:,}",
        }
        for row in filled
    ]
    return [
        Figure(
            "size",
            f"AP by size, at {at}",
            "Each bar scores only the truths, and the false positives, of that area.",
            labelled_bars(bars, f"AP at {at}", "Area in pixels", {"value": ACCENT}, most=1),
        ),
        *_cells("size", "size", filled, at),
    ]


def _cells(name: str, what: str, rows: Sequence[Row], at: str) -> list[Figure]:
    curves = [
        {
            "cell": f"{row['name']} (n = {row['count']:,})",
            "place": place,
            "error": TITLES[step],
            "precision": row["precision"][step],
        }
        for place, row in enumerate(rows)
        for step in reversed(CUMULATIVE)
    ]
    ticks = {"values": [0, 0.5, 1]}
    panel = {
        "width": 205,
        "height": 110,
        "mark": {"type": "area", "opacity": 1},
        "encoding": {
            "x": fraction("recall", "Recall", **ticks),
            "y": {**fraction("precision", "Precision", **ticks), "stack": None},
            "color": by_error(list(CUMULATIVE), columns=8),
        },
    }
    facet = {
        **named("cell", None),
        "sort": {"field": "place", "op": "min"},
        "header": {"labelPadding": 3},
    }
    return [
        Figure(
            f"{name}_labels",
            f"Keypoint errors by {what}",
            "The share of each error among the labelled keypoints of the instances that were "
            "found.",
            label_bars(rows, what.capitalize()),
        ),
        Figure(
            f"{name}_curves",
            f"The curve as errors are corrected, by {what}, at {at}",
            "Each band is the AP gained by correcting that error on top of those before it in "
            "the legend.",
            grid_of(
                curves,
                transform=UNFOLD,
                facet=facet,
                columns=4,
                spacing=14,
                spec=panel,
                title=f"For {at}",
            ),
            wide=True,
        ),
    ]


def _heat(cells: Sequence[Row], x: str, y: str, colour: str, height: int) -> Spec:
    def order(axis: str) -> Spec:
        """Stated, because the order of the data loses cells that have no value."""
        return {"domain": list(dict.fromkeys(cell[axis] for cell in cells))}

    shade = amount(
        "value",
        None,
        scale={"range": ["#f7f8fa", colour], "zero": True, "interpolate": "rgb"},
        legend=None,
    )
    return chart(
        cells,
        height=height,
        encoding={
            "x": named("x", x, scale=order("x"), axis={"labelAngle": 0, "domain": False}),
            "y": named("y", y, scale=order("y"), axis={"domain": False}),
        },
        layer=[
            {
                "mark": {"type": "rect", "stroke": "white", "strokeWidth": 2},
                "encoding": {"color": shade},
            },
            {
                "mark": {"type": "text", "dy": -7, "fontWeight": "bold"},
                "encoding": {"text": {"field": "text"}},
            },
            {
                "mark": {"type": "text", "dy": 8, "fontSize": 11},
                "encoding": {"text": {"field": "count"}},
            },
        ],
    )
