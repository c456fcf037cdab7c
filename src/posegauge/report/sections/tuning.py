"""What can be won back without training."""

from __future__ import annotations

from posegauge.analyses.tune.result import Tuning
from posegauge.output.blocks import Section, Text

_RECIPE = "To keep these steps, run 'posegauge tune' on the same files with -o recipe.json."


def tuning_section(tuning: Tuning) -> Section:
    blocks = tuning.blocks()
    if tuning.recipe:
        # The command's last line says how to save the recipe, which a report cannot do.
        blocks[-1] = Text(_RECIPE)
    return Section("tuning", tuning.title, blocks)
