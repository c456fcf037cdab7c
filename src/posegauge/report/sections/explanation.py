"""Why a tool's AP is not COCO's."""

from __future__ import annotations

from posegauge.analyses.explain.result import Explanation
from posegauge.output.blocks import Section
from posegauge.output.paths import ShortPaths


def explanation_section(explanation: Explanation, short: ShortPaths) -> Section:
    blocks = [short.block(block) for block in explanation.blocks()]
    return Section("rules", f"COCO's rules and those of {explanation.tool}", blocks)
