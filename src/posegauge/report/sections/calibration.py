"""Sigmas, and how well annotators agree."""

from __future__ import annotations

from collections.abc import Sequence

from posegauge.calibration import display as calibration_text
from posegauge.calibration.result import Calibration
from posegauge.drawing.charts import statistics
from posegauge.report.blocks import Block, Points, Row, Section, Table, Text
from posegauge.report.privacy import ShortPaths


def calibration_section(
    calibration: Calibration, short: ShortPaths, lead: Sequence[Block] = ()
) -> Section:
    several = len(calibration.per_category) > 1
    categories = list(enumerate(calibration.per_category.items(), 1))
    figures = [
        statistics.sigmas(measured, "sigmas" if n == 1 else f"sigmas_{n}", f": {name}" * several)
        for n, (name, measured) in categories
    ]
    header, annotators = calibration_text.annotator_table(calibration)
    blocks: list[Block] = [
        Text(short(" ".join(calibration_text.agreement_lines(calibration)))),
        *lead,
        Row([figures[0], statistics.agreement(calibration), *figures[1:]]),
        *(
            [Points("findings", list(map(short, slips)))]
            if (slips := calibration_text.slip_lines(calibration))
            else []
        ),
        Table(*calibration_text.threshold_table(calibration)),
        Table(header, [list(map(short, row)) for row in annotators], left=3),
    ]
    for _, (name, measured) in categories:
        blocks += [
            Text(f"The sigmas of {name}, from {measured['pairs']:,} pairs of instances:"),
            Table(*calibration_text.sigma_table(measured)),
        ]
    return Section("calibration", "Sigmas and annotator agreement", blocks)
