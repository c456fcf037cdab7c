"""The comparison with a baseline."""

from __future__ import annotations

from dataclasses import replace

from posegauge.analyses.compare import charts
from posegauge.analyses.compare.result import Comparison
from posegauge.output.blocks import Abreast, Block, Lines, Section

_MOST_KEYPOINTS = 10


def comparison_section(comparison: Comparison) -> Section:
    blocks = [*metric_blocks(comparison), *comparison.slice_tables()]
    blocks += comparison.further_tables(_MOST_KEYPOINTS)
    blocks.append(Lines("notes", comparison.notes()[:1]))
    return Section("comparison", "Comparison with the baseline", blocks)


def metric_blocks(comparison: Comparison, name: str = "difference") -> list[Block]:
    """Give the differences as a chart and a table. Only AP's table fits beside its chart."""
    if (table := comparison.metric_table()) is None:
        return []
    chart = replace(charts.differences(comparison), name=name)
    if comparison.evaluations and comparison.dataset.protocol.tool is None:
        return [Abreast([chart, table, *charts.changes(comparison)])]
    return [Abreast([chart]), table] if chart.spec["data"]["values"] else [table]
