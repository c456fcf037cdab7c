from __future__ import annotations

from typing import Any

import click

from posegauge.analyses.angles.api import OPTIONS, measure_angles
from posegauge.analyses.angles.result import Angles
from posegauge.cli import options
from posegauge.cli.limits import Limits, enforce, read, takes_limits
from posegauge.cli.output import Output, shows


@click.command("angles")
@options.sides("GT PRED", 1, 1)
@shows(Angles)
@takes_limits
@options.group_by
@options.slices
@options.shared(OPTIONS)
def command(paths: tuple[str, ...], output: Output, limits: Limits, **settings: Any) -> None:
    """Give the RMSE, bias and limits of agreement of joint angles, from points or tables."""
    angles = measure_angles(*options.first_and_rest(paths), **settings)
    names = angles.figures if limits else ()
    gates = read(limits, {name: angles.estimate(name).value for name in names})
    output.show(angles)
    enforce(gates)
