"""The measured sigmas, and how well annotators agree."""

from __future__ import annotations

from posegauge._utils.arrays import Row
from posegauge.analyses.calibrate.result import Calibration
from posegauge.output.blocks import Figure, Spec
from posegauge.output.charts import INK, MOST_ROWS, amount, chart, interval_bars


def sigmas(figures: Row, name: str, whose: str) -> Figure:
    """Draw the sigmas of one category's ``figures``, with their intervals."""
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
        interval_bars(rows[::step], "σ", "Keypoint", 16 if len(rows) <= MOST_ROWS else 13),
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
