from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge._utils.text import printable
from posegauge.cli import options
from posegauge.cli.output import print_problems, say
from posegauge.dataset.options import JOINING


@click.command("convert")
@click.argument("source", metavar="INPUT | PROJECT")
@click.option("-o", "--output", required=True, metavar="FILE", help="The COCO JSON file to write.")
@click.option(
    "--predictions", is_flag=True, help="Write the predictions of a file that has labels too."
)
@click.option(
    "--gt",
    metavar="GT",
    help="Write predictions with this ground truth's image ids and keypoint order.",
)
@click.option("--recipe", metavar="FILE", help="Apply this recipe of 'posegauge tune' first.")
@options.shared((*JOINING, "score", "min_score", "oks_nms"))
def command(source: str, output: str, **settings: Any) -> None:
    """Write a file of any supported format as COCO ground truth or results."""
    print_problems(posegauge.convert(source, output, **settings))
    say(f"Wrote {printable(output)}", err=True)
