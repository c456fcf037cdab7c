from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge.analyses.scoring.summary import Summary
from posegauge.cli import options
from posegauge.cli.limits import Limits, enforce, read, takes_limits
from posegauge.cli.output import Output, shows
from posegauge.dataset.options import SCORING


@click.command("evaluate-shards")
@click.argument("gt_dir")
@click.argument("pred_dir")
@click.option(
    "--scheduler", metavar="ADDRESS", help="Use this Dask cluster instead of local workers."
)
@shows(Summary)
@takes_limits
@options.shared(set(SCORING) - {"run", "split"})
def command(gt_dir: str, pred_dir: str, output: Output, limits: Limits, **settings: Any) -> None:
    """Print one exact result for many pairs of files, paired by name."""
    result = posegauge.evaluate_shards(gt_dir, pred_dir, **settings)
    gates = read(limits, result.metrics | result.scalars())
    output.show(result)
    enforce(gates)
