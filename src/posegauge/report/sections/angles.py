"""Joint angles: their errors, curves and Bland–Altman plots."""

from __future__ import annotations

from posegauge.analyses.angles.display import angle_tables, interval_table, part_table
from posegauge.analyses.angles.result import Angles
from posegauge.analyses.compare.result import Comparison
from posegauge.output.blocks import Abreast, Block, Lines, Section, Table
from posegauge.report.sections.comparison import metric_blocks

_FROM_POINTS = "These are angles between segments, and no inverse kinematics."
_IN_THE_IMAGE = "These are angles between segments as the camera sees them."


def angle_overview(angles: Angles) -> list[Block]:
    """Give the answer and the table of the worst angles."""
    kind = {1: "", 2: _IN_THE_IMAGE, 3: _FROM_POINTS}[angles.dataset.dimensions]
    lines = [angles.headline(), angles.dataset.timing.sentence(), kind]
    return [Lines("findings", lines), *_filled([angle_tables(angles.angles)[0]])]


def angles_section(angles: Angles, comparison: Comparison | None, *, opens: bool) -> Section:
    """Lay out the angles. Where the report ``opens`` with them, the summary has their overview."""
    blocks: list[Block] = [] if opens else angle_overview(angles)
    if angles.metrics["rmse"] is not None:
        blocks.append(Abreast(angles.charts()))
    tables = [*angle_tables(angles.angles)[1], interval_table(angles.angles)]
    if "video" not in angles.slices:
        tables.append(part_table("trial", angles.per_trial))
    tables += [part_table(field, rows) for field, rows in angles.slices.items()]
    blocks += _filled(tables)
    if comparison is not None:
        blocks.append(Lines("findings", [comparison.answer()]))
        blocks += metric_blocks(comparison, "angle_difference")
    return Section("angles", angles.title, [*blocks, Lines("notes", angles.notes())])


def _filled(tables: list[Table]) -> list[Block]:
    return [table for table in tables if table.rows]
