from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge._utils.text import printable
from posegauge.cli import inputs, options
from posegauge.cli.output import say, show
from posegauge.formats.destination import protect_inputs


@click.command("calibrate")
@click.argument(
    "annotations", nargs=-1, required=True, metavar="GT_A GT_B [GT_C ...] | PROJECT ..."
)
@click.option("-o", "--output", metavar="FILE", help="Write the skeleton file, for --skeleton.")
@click.option("--report", metavar="FILE", help="Write a report: .html or .pdf.")
@click.option(
    "--seed", type=int, default=0, show_default=True, help="Of the resampling for the intervals."
)
@options.as_json
@options.shared("area", "skeleton", "sigmas", "protocol", "gt-format", "threads")
def command(
    annotations: tuple[str, ...],
    output: str | None,
    report: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Measure sigmas and annotator agreement from repeated annotation of the same images.

    With --skeleton or --sigmas, the agreement is stated under those instead of the measured ones.
    """
    for path in filter(None, (output, report)):
        protect_inputs(path, [*annotations, settings["skeleton"]])
    calibration = posegauge.calibrate(inputs.annotation_sets(annotations), **settings)
    for path in filter(None, (report, output)):
        if path == report or path.lower().endswith((".html", ".pdf")):
            posegauge.write_report(calibration, path=path)
        else:
            calibration.save(path)
    show(calibration, as_json)
    for path in filter(None, (output, report)):
        say(f"Wrote {printable(path)}", err=True)
