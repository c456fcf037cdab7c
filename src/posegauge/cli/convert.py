from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge._utils.text import printable
from posegauge.cli import inputs, options
from posegauge.cli.output import print_problems, say


@click.command("convert")
@inputs.convertible
@click.option("-o", "--output", required=True, metavar="FILE", help="The COCO JSON file to write.")
@click.option(
    "--predictions", is_flag=True, help="Write the predictions of a file that has labels too."
)
@click.option(
    "--gt",
    metavar="GT",
    help="Write predictions with this ground truth's image ids and keypoint order.",
)
@options.shared(
    "protocol",
    "skeleton",
    "sigmas",
    "area",
    "score",
    "oks-nms",
    "keypoint-map",
    "ignore-unknown-images",
    "gt-format",
    "pred-format",
    "threads",
)
def command(source: Any, output: str, **settings: Any) -> None:
    """Write a file of any supported format as COCO ground truth or results."""
    print_problems(posegauge.convert(source, output, **settings))
    say(f"Wrote {printable(output)}", err=True)
