"""The gain of each step, and whether a score can be read as a probability."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from posegauge._utils.arrays import Row
from posegauge.engine.chance import Quantity
from posegauge.output.blocks import Figure
from posegauge.output.charts import ACCENT, COLOURS, amount, chart, fraction, named, tip
from posegauge.output.waterfall import Measure, Step, waterfall


def gains(
    quantity: Quantity,
    before: float | None,
    after: float | None,
    steps: Sequence[Row],
    *,
    titled: bool,
) -> Figure:
    """Draw the waterfall from the figure as given to the cross-validated one."""
    sign = -1 if quantity.lower_is_better else 1
    reached = accumulate((sign * (step["gain"] or 0) for step in steps), initial=before or 0)
    bars = [
        Step(step["name"] + ("" if step["kept"] else " (not kept)"), step["description"], value)
        for step, value in zip(steps, list(reached)[1:], strict=True)
    ]
    name = "Capped error (px)" if quantity.lower_is_better else "AP"
    lines = [
        "Each bar is what a step changes on images that it was not fitted on, after those above."
    ]
    if any(step["name"] == "fill" and step["kept"] for step in steps):
        lines.append("The gain of fill comes from guessed points.")
    return waterfall(
        "What each step wins back",
        lines,
        Step("As given", "The model's own predictions", before),
        bars,
        Step("Tuned", "Cross-validated", after),
        titled=titled,
        measure=Measure(name, quantity.spec, quantity.lower_is_better),
        name="tuning_gains",
    )


def reliability(bins: Sequence[Row]) -> Figure:
    """Draw how often predictions match against their score, before and after rescoring."""
    scaled = any(row["scaled"] for row in bins)
    titles = {"before": "As given, scaled to 0–1" if scaled else "As given", "after": "Tuned"}
    rows = [{**row, "scores": titles[row["stage"]]} for row in bins]
    scale = {"domain": list(titles.values()), "range": [COLOURS["inversion"], ACCENT]}
    encoding = {
        "x": fraction("score", "Score"),
        "y": fraction("matched", "Share that match a label"),
        "color": named("scores", None, scale=scale, legend={"orient": "bottom"}),
    }
    tips = [
        tip("score", "Score", ".2f"),
        tip("matched", "Match", ".0%"),
        tip("count", "Poses", ","),
    ]
    size = amount("count", None, scale={"range": [25, 220], "zero": False}, legend=None)
    zero = {"datum": 0, "type": "quantitative"}
    diagonal = {
        "data": {"values": [{}]},
        "mark": {"type": "rule", "color": COLOURS["residual"], "strokeDash": [4, 4], "aria": False},
        "encoding": {"x": zero, "y": zero, "x2": {"datum": 1}, "y2": {"datum": 1}},
    }
    layers = [
        {"mark": {"type": "line", "strokeWidth": 2}, "encoding": encoding},
        {
            "mark": {"type": "circle", "opacity": 1},
            "encoding": encoding | {"size": size, "tooltip": tips},
        },
        diagonal,
    ]
    return Figure(
        "tuning_reliability",
        "The score as a probability",
        "How often the predictions of each score match a label, as a mean over the OKS thresholds. "
        "On the diagonal, the score is that probability. Larger dots hold more predictions.",
        chart(rows, layer=layers),
    )
