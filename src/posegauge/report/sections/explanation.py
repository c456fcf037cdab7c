"""Why a tool's AP is not COCO's."""

from __future__ import annotations

from posegauge.drawing.charts.waterfall import waterfall
from posegauge.explanation import display
from posegauge.explanation.result import Explanation
from posegauge.report.blocks import Block, Points, Row, Section, Table, Text
from posegauge.report.privacy import ShortPaths


def explanation_section(explanation: Explanation, short: ShortPaths) -> Section:
    header, rows = display.steps_table(explanation)
    # Words stand to the left of numbers in a report's tables.
    header, *rows = [
        (rule, short(sentence), *figures) for rule, *figures, sentence in (header, *rows)
    ]
    blocks: list[Block] = [
        Text(display.headline(explanation)),
        Row([waterfall(explanation)]),
        Table(header, rows, left=2),
        Points("findings", display.conclusions(explanation)),
    ]
    return Section("rules", f"COCO's rules and those of {explanation.tool}", blocks)
