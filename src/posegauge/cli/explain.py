from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge.analyses.explain.api import TOOLS
from posegauge.analyses.explain.result import Explanation
from posegauge.cli import options
from posegauge.cli.output import Output, shows
from posegauge.dataset.options import SCORING


@click.command("explain")
@options.sides("GT PRED", 1, 1)
@click.option(
    "--protocol",
    type=click.Choice(TOOLS, case_sensitive=False),
    help="The tool whose figure to explain.  [default: the one that wrote the files]",
)
@shows(Explanation, "Save the steps, or draw them.")
@options.shared(set(SCORING) - {"protocol", "area_ranges"})
def command(paths: tuple[str, ...], output: Output, **settings: Any) -> None:
    """Say why another tool's AP is not COCO's, rule by rule."""
    output.show(posegauge.explain(*options.first_and_rest(paths), **settings))
