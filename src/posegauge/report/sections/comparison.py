"""The comparison with a baseline."""

from __future__ import annotations

from posegauge.comparison import display
from posegauge.comparison.result import Comparison
from posegauge.drawing.charts import statistics
from posegauge.report.blocks import Block, Points, Row, Section, Table, Text

_MOST_KEYPOINTS = 10


def comparison_section(comparison: Comparison) -> Section:
    blocks: list[Block] = [Text(display.method_text(comparison))]
    if comparison.metrics:
        metrics = Table(*display.metric_table("Metric", comparison.metrics))
        blocks.append(
            Row([statistics.differences(comparison), metrics, *statistics.changes(comparison)])
        )
    if len(categories := comparison.per_category) > 1:
        each = {name: figures["metrics"]["AP"] for name, figures in categories.items()}
        blocks.append(Table(*display.metric_table("AP of", each)))
    blocks += [
        Table(*display.pixel_table(comparison)),
        Points("notes", [display.pixel_text(comparison)]),
    ]
    if not categories and len(comparison.pixels_per_category) > 1:
        blocks.append(Table(*display.pixel_changes("Category", comparison.pixels_per_category)))
    if not comparison.ap_lost:
        changed = display.pixel_changes(
            "Keypoint that changed most", comparison.pixels_per_keypoint, _MOST_KEYPOINTS
        )
        blocks.append(Table(*changed))
    if comparison.slices:
        blocks += [Table(*display.slice_table(comparison, field)) for field in comparison.slices]
        blocks.append(Points("notes", [display.SLICE_NOTE]))
    if comparison.images:
        blocks += [
            Text("Counts per image are means over the thresholds."),
            Table(*display.image_table(comparison)),
        ]
    return Section("comparison", "Comparison with the baseline", blocks)
