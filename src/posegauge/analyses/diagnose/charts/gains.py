"""The AP that each error and each keypoint holds back."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from posegauge._utils.arrays import Floats, Row
from posegauge._utils.text import ap_text
from posegauge.analyses.diagnose.charts.colours import TITLES, by_error
from posegauge.analyses.diagnose.errors import KEYPOINT_ERRORS, STEPS
from posegauge.analyses.diagnose.result import Diagnosis
from posegauge.output.blocks import Figure, Spec
from posegauge.output.charts import (
    ACCENT,
    AP_FORMAT,
    INK,
    MOST_ROWS,
    amount,
    chart,
    labelled_bars,
    named,
    rows_height,
    tip,
    with_short_names,
)

_GAIN = "AP gained"
_TIPS = [tip("error", "Error"), tip("gain", _GAIN, AP_FORMAT)]


def _gains(diagnosis: Diagnosis, area: str, step: str) -> Floats:
    isolated = diagnosis.isolated[area]
    base = (
        isolated["false_positive"]
        if step == "false_negative"
        else diagnosis.cumulative[area]["original"]
    )
    return np.array(isolated[step], np.float64) - np.array(base, np.float64)


def by_threshold(diagnosis: Diagnosis) -> Figure:
    rows = [
        {"threshold": threshold, "error": TITLES[step], "gain": gain}
        for step in STEPS
        for threshold, gain in zip(
            diagnosis.thresholds, _gains(diagnosis, "all", step).tolist(), strict=True
        )
    ]
    x = amount(
        "threshold",
        "OKS threshold",
        scale={"zero": False, "nice": False, "padding": 8},
        axis={"tickCount": 5},
    )
    dot = {
        "type": "circle",
        "size": 40,
        "opacity": 1,
        "stroke": INK,
        "strokeWidth": 0.4,
    }
    return Figure(
        "gain_by_threshold",
        "Gain from each error alone, by threshold",
        "How far AP rises if only this error is corrected. False negatives are measured with false "
        "positives corrected, and include poses too imprecise for the threshold.",
        chart(
            rows,
            height=230,
            encoding={
                "x": x,
                "y": amount("gain", _GAIN),
                "color": by_error(STEPS),
                "tooltip": [tip("threshold", "OKS threshold"), *_TIPS],
            },
            layer=[{"mark": {"type": "line", "strokeWidth": 2}}, {"mark": dot}],
        ),
    )


def by_area(diagnosis: Diagnosis) -> Figure:
    rows = [
        {"area": area, "error": TITLES[step], "gain": float(_gains(diagnosis, area, step).mean())}
        for area in diagnosis.area_ranges
        for step in STEPS
    ]
    encoding = {
        "x": named("area", "Area range", axis={"labelAngle": 0}),
        "xOffset": named("error", None),
        "y": amount("gain", _GAIN),
        "color": by_error(STEPS),
        "tooltip": [tip("area", "Area range"), *_TIPS],
    }
    return Figure(
        "gain_by_area",
        "Gain from each error alone, by area",
        "The same gains, averaged over the thresholds. They overlap, so they do not add up.",
        chart(rows, height=230, mark="bar", encoding=encoding),
    )


def label_bars(rows: Sequence[Row], title: str) -> Spec:
    """Stacked shares of the four errors, from rows with a name and a share for each."""
    stacked = [
        {"name": row["name"], "error": TITLES[error], "share": row[error] or 0, "order": order}
        for row in rows
        for order, error in enumerate(KEYPOINT_ERRORS)
    ]
    # The legend begins behind the names, and would be cut off beside long ones.
    roomy = max((len(row["name"]) for row in rows), default=0) <= 16
    encoding = {
        "y": named("name", title),
        "x": amount("share", "Share of labelled keypoints", axis={"format": "%", "tickCount": 5}),
        "color": by_error(KEYPOINT_ERRORS, columns=4 if roomy else 2),
        "order": amount("order", None),
        "tooltip": [tip("full_name", title), tip("error", "Error"), tip("share", "Share", ".1%")],
    }
    return chart(
        with_short_names(stacked),
        height=rows_height(len(rows)),
        mark={"type": "bar", "height": {"band": 0.85}},
        encoding=encoding,
    )


def keypoints(rows: Sequence[Row]) -> list[Figure]:
    """From rows in order of cost; of a large skeleton, the costliest."""
    shown = rows[:MOST_ROWS]
    cut = f" These are the {len(shown)} costliest of {len(rows)}." if len(shown) < len(rows) else ""
    bars = [
        {"name": row["keypoint"], "value": row["gain"] or 0, "label": ap_text(row["gain"] or 0)}
        for row in shown
    ]
    return [
        Figure(
            "keypoint_gain",
            "Gain from each keypoint alone",
            f"How far AP rises if all errors of just this keypoint are corrected.{cut}",
            labelled_bars(bars, _GAIN, "Keypoint", {"value": ACCENT}),
        ),
        Figure(
            "keypoint_labels",
            "Errors of each keypoint",
            f"What goes wrong with it on instances that were found; the rest to 100% is good.{cut}",
            label_bars([{"name": row["keypoint"], **row} for row in shown], "Keypoint"),
        ),
    ]
