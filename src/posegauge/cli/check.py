from __future__ import annotations

from typing import Any, cast

import click

from posegauge.analyses.check import Inspection, inspect
from posegauge.cli import options
from posegauge.cli.output import GATE_FAILED, Output, shows
from posegauge.dataset.options import ANY_RECORDING, SCORING, Options


@click.command("check")
@options.sides("GT [PRED]", 0, 1)
@shows(Inspection)
@options.shared((*SCORING, *ANY_RECORDING))
def command(paths: tuple[str, ...], output: Output, **settings: Any) -> None:
    """List every problem in GT, and in PRED if given. Exits with 1 if there is any."""
    inspection = inspect(*options.first_and_rest(paths), cast(Options, settings))
    output.show(inspection)
    if inspection.problems:
        raise click.exceptions.Exit(GATE_FAILED)
