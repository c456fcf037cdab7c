"""What can be won back without training."""

from __future__ import annotations

from dataclasses import replace

from posegauge.analyses.tune.result import Tuning
from posegauge.output.blocks import Abreast, Figure, Section, Text
from posegauge.output.charts import HEIGHT, WIDTH

_RECIPE = "to keep these steps, run 'posegauge tune' on the same files with -o recipe.json."


def tuning_section(tuning: Tuning) -> Section:
    blocks = [_side_by_side(b) if isinstance(b, Abreast) else b for b in tuning.blocks()]
    # The command's next step is to save the recipe, which a report cannot do.
    if step := _RECIPE if tuning.recipe else tuning.next_step():
        blocks.append(Text(f"Next: {step}"))
    return Section("tuning", tuning.title, blocks)


def _side_by_side(row: Abreast) -> Abreast:
    """Narrow the waterfall, where the reliability chart can stand beside it."""
    first, *others = row.items
    if not others or not isinstance(first, Figure):
        return row
    size = {"width": WIDTH, "height": HEIGHT}
    return Abreast([replace(first, wide=False, spec=first.spec | size), *others])
