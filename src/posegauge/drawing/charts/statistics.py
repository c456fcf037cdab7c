"""The comparison of two models, and the calibration."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text
from posegauge.calibration.result import Calibration
from posegauge.comparison.display import keypoint_changes
from posegauge.comparison.result import Comparison
from posegauge.diagnosis.errors import LOSSES
from posegauge.distances.result import measured_dataset
from posegauge.drawing.charts.style import (
    ACCENT,
    AP_FORMAT,
    INK,
    MOST_ROWS,
    TITLES,
    Figure,
    Spec,
    amount,
    by_error,
    chart,
    labelled_bars,
    named,
    rows_height,
    tip,
    with_short_names,
)

_CHANGE = "Change in AP lost, B minus A"
_MOST_CHANGES = 10


def intervals(
    rows: Sequence[Row], value: str, name: str, step: int, format: str = AP_FORMAT
) -> Spec:
    """From the fields name, value, low and high."""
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


def _bar(name: str, change: Row) -> Row:
    difference = change["difference"] or 0
    return {
        "name": name,
        "error": name,
        "value": difference,
        "label": ap_text(difference, signed=True),
    }


def differences(result: Comparison) -> Figure:
    """A tool's figures in pixels are left to the table: they have another unit and direction."""
    shares = {
        m.name for m in measured_dataset(result.distances[1]).protocol.metrics if m.kind != "pixels"
    }
    rows = [
        {"name": name, "value": row["difference"], "low": row["low"], "high": row["high"]}
        for name, row in result.metrics.items()
        if row["low"] is not None and name in shares
    ]
    return Figure(
        "difference",
        "B minus A, with 95% intervals",
        "To the right of 0, B is better. A line that crosses 0 leaves the question open.",
        intervals(rows, "B minus A", "Metric", 22),
    )


def changes(result: Comparison) -> list[Figure]:
    """By kind of error and by keypoint; none where the models were not diagnosed."""
    if not result.ap_lost:
        return []
    errors = [_bar(TITLES[kind], change) for kind, change in result.ap_lost.items()]
    keypoints = [_bar(*item) for item in keypoint_changes(result, _MOST_CHANGES).items()]
    return [
        Figure(
            "difference_by_error",
            "Change by kind of error",
            "To the left of 0, B loses less AP to this error than A does.",
            labelled_bars(errors, _CHANGE, "Kind of error", by_error(LOSSES, disable=True), 24),
        ),
        Figure(
            "difference_by_keypoint",
            "The keypoints that changed most",
            "To the left of 0, B loses less AP at this keypoint than A does.",
            labelled_bars(keypoints, _CHANGE, "Keypoint", {"value": ACCENT}),
        ),
    ]


def ap_by_slice(field: str, parts: Mapping[str, Row]) -> Figure:
    rows = [
        {"name": value, "value": row["metrics"]["AP"], "low": low, "high": high}
        for value, row in parts.items()
        for low, high in [row["intervals"]["AP"]]
        if row["metrics"]["AP"] is not None
    ]
    shown = (
        rows if len(rows) <= MOST_ROWS else sorted(rows, key=lambda row: row["value"])[:MOST_ROWS]
    )
    cut = f" These are the {len(shown)} lowest of {len(rows)}." * (len(shown) < len(rows))
    return Figure(
        f"ap_by_{field}",
        f"AP by {field}",
        f"Lines are 95% intervals; a slice of one image has none.{cut}",
        intervals(shown, "AP", "Slice", 22) | {"width": 640},
        wide=True,
    )


def sigmas(figures: Row, name: str, whose: str) -> Figure:
    """``figures`` are a calibration's for one category."""
    rows = [
        {"name": keypoint, "value": sigma, "low": low, "high": high}
        for keypoint, sigma, (low, high) in zip(
            figures["keypoints"], figures["sigmas"], figures["intervals"], strict=True
        )
        if sigma is not None
    ]
    step = -(-len(rows) // (2 * MOST_ROWS)) or 1
    return Figure(
        name,
        f"Measured sigmas{whose}",
        "A larger sigma means that annotators differ more, so OKS forgives more there. Lines are "
        "95% intervals."
        + (f" One keypoint in {step} is drawn; the table has all." if step > 1 else ""),
        intervals(rows[::step], "σ", "Keypoint", 16 if len(rows) <= MOST_ROWS else 13),
    )


def agreement(result: Calibration) -> Figure:
    bins = result.agreement["histogram"]
    start = min(next((row["low"] for row in bins if row["observed"]), 0.5), 0.5)
    rows = [
        {**row, "middle": (row["low"] + row["high"]) / 2} for row in bins if row["low"] >= start
    ]
    title, share = "OKS between two annotators", {"format": "%", "tickCount": 5}
    scale = {"domain": ["Observed", "Predicted by COCO"], "range": ["#9186cf", INK]}

    def colour(name: str) -> Spec:
        return {"datum": name, "scale": scale, "legend": {"orient": "top-left", "title": None}}

    bars = {
        "x": amount(
            "low", title, scale={"domain": [start, 1], "nice": False}, axis={"tickCount": 5}
        ),
        "x2": {"field": "high"},
        "y": amount("observed", "Share of pairs", axis=share),
        "y2": {"datum": 0},
        "color": colour("Observed"),
    }
    line = {
        "x": amount("middle", title),
        "y": amount("predicted", "Share of pairs"),
        "color": colour("Predicted by COCO"),
    }
    return Figure(
        "agreement",
        "How well annotators agree",
        "Bars are the pairs of annotations. The line is what normal errors on 10 keypoints would "
        "give; bars far to its left are slips.",
        chart(
            rows,
            layer=[
                {"mark": {"type": "rect", "stroke": "white", "strokeWidth": 0.5}, "encoding": bars},
                {"mark": {"type": "line", "interpolate": "monotone"}, "encoding": line},
            ],
        ),
    )
