"""Pixel errors, each beside the share of the labels that it covers."""

from __future__ import annotations

from posegauge._utils.text import number
from posegauge.analyses.distances.display import PIXELS, SHARE
from posegauge.analyses.distances.result import Distances
from posegauge.output.blocks import Figure
from posegauge.output.charts import ACCENT, COLOURS, MOST_ROWS, labelled_bars


def by_keypoint(distances: Distances) -> list[Figure]:
    """Of a large skeleton, the keypoints with the largest errors."""
    labelled = [(name, row) for name, row in distances.per_keypoint.items() if row["points"]]
    # A keypoint that is never found has no error, and is the worst of all.
    labelled.sort(
        key=lambda item: (item[1]["pixel_error"] is not None, -(item[1]["pixel_error"] or 0))
    )
    shown = labelled[:MOST_ROWS]
    cut = (
        f" These are the {len(shown)} worst of {len(labelled)}."
        if len(shown) < len(labelled)
        else ""
    )
    errors, coverage = (
        [{"name": name, "value": row[key], "label": number(row[key], spec)} for name, row in shown]
        for key, spec in (("pixel_error", PIXELS), ("coverage", SHARE))
    )
    percent = [{**row, "value": 100 * row["value"]} for row in coverage]
    return [
        Figure(
            "pixel_error",
            "Mean error of each keypoint",
            f"The distance from label to prediction, where the model found the point.{cut}",
            labelled_bars(errors, "Mean error in pixels", "Keypoint", {"value": ACCENT}),
        ),
        Figure(
            "coverage",
            "How often each keypoint was found",
            f"A small error says little where this bar is short: the rest is in no mean.{cut}",
            labelled_bars(
                percent,
                "Labels covered, in %",
                "Keypoint",
                {"value": COLOURS["undetected"]},
                most=100,
            ),
        ),
    ]
