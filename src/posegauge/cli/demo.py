from __future__ import annotations

import shlex
from pathlib import Path

import click

import posegauge
from posegauge._utils.text import printable
from posegauge.cli.output import say
from posegauge.model.problems import MissingExtraError
from posegauge.sample.files import write_sample


@click.command("demo")
@click.option(
    "-o",
    "--output",
    "folder",
    default="posegauge-demo",
    show_default=True,
    metavar="DIR",
    type=Path,
    help="Where to leave the files.",
)
def command(folder: Path) -> None:
    """Run on a built-in synthetic sample, and leave its files and report."""
    write_sample(folder)
    gt, second, a, b = (
        folder / f"{n}.json" for n in ("gt", "second_annotation", "model_a", "model_b")
    )
    diagnosis, calibration = posegauge.diagnose(gt, b), posegauge.calibrate([gt, second])
    comparison = posegauge.compare(posegauge.diagnose(gt, a), diagnosis)
    calibration.save(folder / "skeleton.json")
    ending = f"The report is {folder / 'report.html'}"
    try:
        posegauge.write_report(
            gt,
            b,
            path=folder / "report.html",
            baseline=a,
            annotators=[second],
            title="Synthetic sample",
        )
    except MissingExtraError as error:
        ending = f"No report was written. {error}"
    say("All data here is synthetic: generated stick figures, models and annotators.")
    for words, result in (
        (("evaluate", gt, b), diagnosis.evaluation),
        (("diagnose", gt, b), diagnosis),
        (("compare", gt, a, b), comparison),
        (("calibrate", gt, second, "-o", folder / "skeleton.json"), calibration),
    ):
        say(f"\n$ posegauge {printable(shlex.join(map(str, words)))}\n\n{result}")
    say(
        "\nTo try the server: posegauge serve "
        f"{printable(shlex.quote(str(folder / 'server.toml')))}"
    )
    say(printable(ending))
