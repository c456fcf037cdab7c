from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import posegauge
from posegauge._utils.text import printable
from posegauge.analyses.calibrate.result import Calibration
from posegauge.cli import options
from posegauge.cli.output import Output, say, shows
from posegauge.io.destination import guard_output


@click.command("calibrate")
@click.argument(
    "annotations", nargs=-1, required=True, metavar="GT_A GT_B [GT_C ...] | PROJECT ..."
)
@shows(Calibration, "Write the skeleton file (.json) for --skeleton, or the tables.")
@click.option("--report", metavar="FILE", help="Write a report: .html or .pdf.")
@click.option("--seed", type=int, default=0, help="Has no effect: nothing is drawn at random.")
@options.shared(("area", "skeleton", "sigmas", "protocol", "gt_format", "threads"))
def command(
    annotations: tuple[str, ...], output: Output, report: str | None, **settings: Any
) -> None:
    """Measure sigmas and annotator agreement from repeated annotation of the same images.

    With --skeleton or --sigmas, the agreement is stated under those instead of the measured ones.
    """
    pages = [path for path in output.files if path.lower().endswith((".html", ".pdf"))]
    reports = [*pages, *filter(None, [report])]
    for path in reports:
        guard_output(path, map(Path, annotations))
    calibration = posegauge.calibrate(annotations, **settings)
    for path in reports:
        posegauge.write_report(calibration, path=path)
    output._replace(files=tuple(p for p in output.files if p not in pages)).show(calibration)
    for path in reports:
        say(f"Wrote {printable(path)}", err=True)
