"""The comparison with a baseline."""

from __future__ import annotations

from posegauge.analyses.compare import charts
from posegauge.analyses.compare.result import Comparison, difference_table, method_text
from posegauge.output.blocks import Abreast, Block, Section, Text

_MOST_KEYPOINTS = 10


def comparison_section(comparison: Comparison) -> Section:
    blocks: list[Block] = [Text(method_text(comparison))]
    if comparison.metrics:
        metrics = difference_table("Metric", comparison.metrics)
        blocks.append(
            Abreast([charts.differences(comparison), metrics, *charts.changes(comparison)])
        )
    blocks += comparison.further_tables(_MOST_KEYPOINTS)
    return Section("comparison", "Comparison with the baseline", blocks)
