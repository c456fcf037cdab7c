"""The comparison with a baseline."""

from __future__ import annotations

from posegauge.comparison import display as comparison_text
from posegauge.comparison.result import Comparison
from posegauge.drawing.charts import statistics
from posegauge.report.blocks import Block, Row, Section, Table, Text


def comparison_section(comparison: Comparison) -> Section:
    difference, *changes = statistics.comparison(comparison)
    blocks: list[Block] = [
        Text(comparison_text.method_text(comparison)),
        Row(
            [
                difference,
                Table(*comparison_text.metric_table("Metric", comparison.metrics)),
                *changes,
            ]
        ),
    ]
    if len(comparison.per_category) > 1:
        each = {
            name: measured["metrics"]["AP"] for name, measured in comparison.per_category.items()
        }
        blocks.append(Table(*comparison_text.metric_table("AP of", each)))
    if comparison.images:
        blocks += [
            Text("Counts per image are means over the thresholds."),
            Table(*comparison_text.image_table(comparison)),
        ]
    return Section("comparison", "Comparison with the baseline", blocks)
