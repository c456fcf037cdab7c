from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge.cli import options
from posegauge.cli.output import show


@click.command("evaluate-shards")
@click.argument("gt_dir")
@click.argument("pred_dir")
@click.option(
    "--scheduler", metavar="ADDRESS", help="Use this Dask cluster instead of local workers."
)
@options.as_json
@options.fail_under
@options.shared()
def command(
    gt_dir: str, pred_dir: str, as_json: bool, fail_under: options.Gates, **settings: Any
) -> None:
    """Print one exact result for many pairs of files, paired by name."""
    result = posegauge.evaluate_shards(gt_dir, pred_dir, **settings)
    gates = options.gate_values(fail_under, result.metrics)
    show(result, as_json)
    options.enforce(gates)
