from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge.analyses.diagnose.result import Diagnosis
from posegauge.cli import options
from posegauge.cli.output import Output, shows
from posegauge.dataset.options import SCORING


@click.command("diagnose")
@options.sides("GT PRED", 1, 1)
@shows(Diagnosis)
@click.option("--breakdowns", is_flag=True, help="Add the breakdown tables and their worst cases.")
@options.shared(SCORING)
def command(paths: tuple[str, ...], output: Output, breakdowns: bool, **settings: Any) -> None:
    """Say which errors and keypoints cost the missing AP."""
    diagnosis = posegauge.diagnose(*options.first_and_rest(paths), **settings)
    diagnosis.shows_breakdowns = breakdowns
    output.show(diagnosis)
