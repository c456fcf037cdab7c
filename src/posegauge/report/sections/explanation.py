"""Why a tool's AP is not COCO's."""

from __future__ import annotations

from posegauge.analyses.explain.result import Explanation
from posegauge.output.blocks import Lines, Section


def explanation_section(explanation: Explanation) -> Section:
    borrowed = (
        f"The skeleton has no sigmas, so each AP here borrows the default of {explanation.tool}."
    )
    blocks = [Lines("caveats", [borrowed] if explanation.borrows_sigmas else [])]
    title = f"COCO's rules and those of {explanation.tool}"
    return Section("rules", title, [*blocks, *explanation.blocks()])
