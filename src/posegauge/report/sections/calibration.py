"""Sigmas, and how well annotators agree."""

from __future__ import annotations

from collections.abc import Sequence

from posegauge.analyses.calibrate import charts
from posegauge.analyses.calibrate.result import (
    Calibration,
    agreement_lines,
    annotator_table,
    sigma_table,
    slip_lines,
    threshold_table,
)
from posegauge.output.blocks import Abreast, Block, Lines, Section, Text


def calibration_section(calibration: Calibration, lead: Sequence[Block] = ()) -> Section:
    several = len(calibration.per_category) > 1
    figures = [
        charts.sigmas(
            measured, "sigmas" if n == 1 else f"sigmas_{n}", f": {name}" if several else ""
        )
        for n, (name, measured) in enumerate(calibration.per_category.items(), 1)
    ]
    blocks: list[Block] = [
        Text(" ".join(agreement_lines(calibration))),
        *lead,
        Abreast([figures[0], charts.agreement(calibration), *figures[1:]]),
        Lines("findings", slip_lines(calibration)),
        threshold_table(calibration),
        annotator_table(calibration),
        *(sigma_table(calibration, name) for name in calibration.per_category),
    ]
    return Section("calibration", calibration.title, blocks)
