"""Colours, and the pieces that charts are made of. Users' text enters charts only as data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.text import printable, shorten_all
from posegauge.output.blocks import Spec

FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
INK, MUTED, ACCENT = "#1c2330", "#5b6472", "#332288"
# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = {
    "original": "#dde1e7",
    "good": "#dde1e7",
    "miss": "#d55e00",
    "swap": "#cc79a7",
    "inversion": "#e69f00",
    "jitter": "#f0e442",
    "score": "#56b4e9",
    "false_positive": "#0072b2",
    "false_negative": "#009e73",
    "undetected": "#009e73",
    "residual": "#8a919c",
}
WIDTH, HEIGHT = 410, 270
MOST_ROWS = 26
LONGEST_NAME = 28
# As ap_text writes it.
AP_FORMAT = ".4f"
_CONFIG = {
    "font": FONT,
    "background": "white",
    "view": {"stroke": None},
    "axis": {
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "labelColor": INK,
        "titleColor": MUTED,
        "gridColor": "#eceef1",
        "domainColor": "#b9bfc8",
        "tickColor": "#b9bfc8",
        "labelLimit": 240,
        "titlePadding": 6,
    },
    "axisQuantitative": {"labelSeparation": 6},
    "axisBand": {"ticks": False, "labelPadding": 5},
    "legend": {
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleColor": MUTED,
        "labelColor": INK,
    },
    "header": {
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleColor": MUTED,
        "labelColor": INK,
    },
    "title": {"fontSize": 12, "fontWeight": "normal", "color": INK, "anchor": "start"},
    "text": {"fontSize": 12, "color": INK},
}


def chart(rows: Sequence[Row], *, height: int = HEIGHT, width: int = WIDTH, **body: Any) -> Spec:
    """Make a chart whose ``width`` includes axes and legend, so that neighbours have one scale."""
    fit = {"width": width, "height": height, "autosize": {"type": "fit-x", "contains": "padding"}}
    return {"data": _data(rows), **fit, **body, "config": _CONFIG}


def grid_of(rows: Sequence[Row], **body: Any) -> Spec:
    return {"data": _data(rows), **body, "config": _CONFIG}


def _data(rows: Sequence[Row]) -> Spec:
    return {"values": [{key: _compact(value) for key, value in row.items()} for row in rows]}


def _compact(value: Any) -> Any:
    if isinstance(value, list):
        return [None if item is None else round(item, 3) for item in value]
    if isinstance(value, float):
        return float(f"{value:.6g}") if value == value else None
    return printable(value) if isinstance(value, str) else value


def amount(field: str, title: str | None, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def fraction(field: str, title: str, **axis: Any) -> Spec:
    return amount(field, title, scale={"domain": [0, 1]}, axis={"tickCount": 5, **axis})


def named(field: str, title: str | None, **more: Any) -> Spec:
    """Categories, in the order of the data."""
    return {"field": field, "type": "nominal", "title": title, "sort": None, **more}


def tip(field: str, title: str, format: str | None = None) -> Spec:
    """A line of a tooltip. Without them Vega shows the fields that only place the mark."""
    return amount(field, title, format=format) if format else {"field": field, "title": title}


def with_short_names(rows: Sequence[Row]) -> list[Row]:
    """Shorten names in the middle, as Vega would cut the end. ``full_name`` keeps the whole."""
    short = shorten_all((row["name"] for row in rows), LONGEST_NAME)
    return [{**row, "name": short[row["name"]], "full_name": row["name"]} for row in rows]


def rows_height(count: int, step: int = 19) -> int:
    return max(count * step, 80)


def labelled_bars(
    rows: Sequence[Row],
    value: str,
    name: str,
    colour: Spec,
    step: int = 19,
    most: float | None = None,
) -> Spec:
    """Horizontal bars from the fields name, value and label; values may be negative.

    ``most`` ends the ticks, where the room for the labels would take them past what can be.
    """
    values = [row["value"] or 0 for row in rows]
    low, high = min([0, *values]), max([0, *values])
    room = ((high - low) or 1) * (0.035 * max([2, *(len(row["label"]) for row in rows)]) + 0.02)
    scale = {"domain": [low, high + room], "nice": False}
    ticks: Spec = {"tickCount": 5}
    if most is not None and high + room > most:
        ticks = {"values": [most * fifth / 5 for fifth in range(6)]}
    return chart(
        [{**row, "end": max(row["value"] or 0, 0)} for row in with_short_names(rows)],
        height=rows_height(len(rows), step),
        encoding={
            "y": named("name", name),
            "tooltip": [tip("full_name", name), tip("label", value)],
        },
        layer=[
            {
                "mark": {"type": "bar", "height": {"band": 0.85}},
                "encoding": {
                    "x": amount("value", value, scale=scale, axis=ticks),
                    "color": colour,
                },
            },
            {
                "mark": {"type": "text", "align": "left", "dx": 4},
                "encoding": {"x": amount("end", value), "text": {"field": "label"}},
            },
        ],
    )


def interval_bars(
    rows: Sequence[Row], value: str, name: str, step: int, format: str = AP_FORMAT
) -> Spec:
    """Draw points with their intervals, from the fields name, value, low and high."""
    y = named("name", name)
    tips = [
        tip("full_name", name),
        tip("value", value, format),
        tip("low", "95% interval from", format),
        tip("high", "to", format),
    ]
    return chart(
        with_short_names(rows),
        height=rows_height(len(rows), step),
        layer=[
            {
                "mark": {"type": "rule", "color": "#8a919c"},
                "encoding": {"x": {"datum": 0, "type": "quantitative"}},
            },
            {
                "mark": {"type": "rule", "color": ACCENT, "strokeWidth": 2},
                "encoding": {
                    "y": y,
                    "x": amount("low", value, axis={"tickCount": 4}),
                    "x2": {"field": "high"},
                },
            },
            {
                "mark": {
                    "type": "circle",
                    "color": ACCENT,
                    "size": 60,
                    "opacity": 1,
                },
                "encoding": {"y": y, "x": amount("value", value), "tooltip": tips},
            },
        ],
    )
