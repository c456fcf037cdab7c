"""The figures for each value of a field, such as a camera or a video."""

from __future__ import annotations

from collections.abc import Mapping

from posegauge._utils.arrays import Row as Figures
from posegauge._utils.text import interval_text, number, shorten_all
from posegauge.distances.display import PIXELS, SHARE
from posegauge.drawing.charts.statistics import ap_by_slice
from posegauge.evaluation.slice_display import slice_table
from posegauge.evaluation.slices import SliceRows
from posegauge.report.blocks import Block, Row, Section, Table


def slices_section(scored: SliceRows, measured: SliceRows) -> Section:
    blocks: list[Block] = []
    for field, parts in scored.items():
        if any(row["instances"] for row in parts.values()):
            blocks += [Row([ap_by_slice(field, parts)]), Table(*slice_table(field, parts))]
    blocks += [_pixel_table(field, parts) for field, parts in measured.items()]
    return Section("slices", "Slices", blocks)


def _pixel_table(field: str, parts: Mapping[str, Figures]) -> Table:
    short = shorten_all(parts, 40)
    rows = [
        [
            short[value],
            *(f"{row[count]:,}" for count in ("images", "instances")),
            number(row["pixel_error"], PIXELS),
            interval_text(row["intervals"]["pixel_error"], PIXELS),
            number(row["coverage"], SHARE),
        ]
        for value, row in parts.items()
    ]
    return Table([field, "images", "instances", "mean error, px", "95% interval", "covered"], rows)
