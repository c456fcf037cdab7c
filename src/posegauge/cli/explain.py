from __future__ import annotations

from typing import Any

import click

from posegauge._utils.text import printable
from posegauge.cli import inputs, options
from posegauge.cli.output import say, show
from posegauge.explanation.explain import TOOLS, explain
from posegauge.formats.destination import protect_inputs

_SHARED = (
    *("skeleton", "sigmas", "area", "score", "max-detections", "thresholds", "cutoff", "oks-nms"),
    *("keypoint-map", "only-predicted-images", "ignore-unknown-images", "gt-format", "pred-format"),
    "threads",
)


@click.command("explain")
@inputs.sides("GT PRED", 1, 1)
@click.option(
    "--protocol",
    type=click.Choice(TOOLS, case_sensitive=False),
    help="The tool whose figure to explain.  [default: the one that wrote the files]",
)
@click.option("-o", "--output", metavar="FILE.svg", help="Draw the steps, as .svg or .png.")
@options.as_json
@options.shared(*_SHARED)
def command(
    gt: Any, predictions: tuple[Any], output: str | None, as_json: bool, **settings: Any
) -> None:
    """Say why another tool's AP is not COCO's, rule by rule."""
    if output is not None:
        protect_inputs(output, [gt, *predictions, settings["skeleton"], settings["keypoint_map"]])
    explanation = explain(gt, *predictions, **settings)
    if output is not None:
        from posegauge.drawing.charts.waterfall import waterfall
        from posegauge.drawing.saving import write_chart

        write_chart(waterfall(explanation, titled=True), output)
    show(explanation, as_json)
    if output is not None:
        say(f"Wrote {printable(output)}", err=True)
