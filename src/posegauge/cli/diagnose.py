from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge.cli import inputs, options
from posegauge.cli.output import print_json, print_problems, say
from posegauge.diagnosis.display import breakdowns_text


@click.command("diagnose")
@inputs.sides("GT PRED", 1, 1)
@options.as_json
@click.option("--breakdowns", is_flag=True, help="Add the breakdown tables and their worst cases.")
@options.shared()
def command(
    gt: Any, predictions: tuple[Any], as_json: bool, breakdowns: bool, **settings: Any
) -> None:
    """Say which errors and keypoints cost the missing AP."""
    diagnosis = posegauge.diagnose(gt, *predictions, **settings)
    if as_json:
        print_json(diagnosis.to_dict(breakdowns=breakdowns))
    else:
        say(
            f"{diagnosis}\n\n{breakdowns_text(diagnosis.breakdowns())}" if breakdowns else diagnosis
        )
    print_problems(diagnosis.warnings)
