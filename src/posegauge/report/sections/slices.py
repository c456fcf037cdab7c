"""The figures for each video, and for each value of a field such as a camera."""

from __future__ import annotations

from posegauge.analyses.distances import display
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.scoring.charts import ap_by_slice
from posegauge.analyses.scoring.display import slice_table
from posegauge.analyses.scoring.slices import SliceRows
from posegauge.output.blocks import Abreast, Block, Lines, Section

_CAPPED = (
    "The worst comes first. The capped error counts a point that is missing, or further off, as "
    "{cap} off, so that finding fewer points cannot lower it."
)


def videos_section(distances: Distances) -> Section:
    noun = "trial" if distances.align else "video"
    note = _CAPPED.format(cap=distances.style.length(distances.limits.error_cap))
    return Section(f"{noun}s", f"Each {noun}", [*distances.video_blocks(), Lines("notes", [note])])


def slices_section(scored: SliceRows, measured: SliceRows, style: display.Style) -> Section:
    blocks: list[Block] = []
    for field, parts in scored.items():
        if any(row["instances"] for row in parts.values()):
            blocks += [Abreast([ap_by_slice(field, parts)]), slice_table(field, parts)]
    blocks += [display.slice_table(field, parts, style) for field, parts in measured.items()]
    return Section("slices", "Slices", blocks)
