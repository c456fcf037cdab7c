"""The figures for each value of a field, such as a camera or a video."""

from __future__ import annotations

from posegauge.analyses.distances.display import pixel_slice_table
from posegauge.analyses.evaluate.charts import ap_by_slice
from posegauge.analyses.evaluate.display import slice_table
from posegauge.analyses.evaluate.slices import SliceRows
from posegauge.output.blocks import Abreast, Block, Section


def slices_section(scored: SliceRows, measured: SliceRows) -> Section:
    blocks: list[Block] = []
    for field, parts in scored.items():
        if any(row["instances"] for row in parts.values()):
            blocks += [Abreast([ap_by_slice(field, parts)]), slice_table(field, parts)]
    blocks += [pixel_slice_table(field, parts) for field, parts in measured.items()]
    return Section("slices", "Slices", blocks)
