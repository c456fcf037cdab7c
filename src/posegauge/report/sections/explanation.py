"""Why a tool's AP is not COCO's."""

from __future__ import annotations

from posegauge.analyses.explain.result import Explanation
from posegauge.output.blocks import Lines, Section


def explanation_section(explanation: Explanation) -> Section:
    blocks = [Lines("caveats", [borrowed_sigmas(explanation)]), *explanation.blocks()]
    return Section("rules", f"COCO's rules and those of {explanation.tool}", blocks)


def borrowed_sigmas(explanation: Explanation) -> str:
    if not explanation.borrows_sigmas:
        return ""
    return (
        f"AP borrows the default sigmas of {explanation.tool} here, as none were given for this "
        "skeleton. The errors in pixels need no sigmas."
    )
