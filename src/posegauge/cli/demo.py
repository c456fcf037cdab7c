from __future__ import annotations

import shlex
from collections.abc import Callable
from pathlib import Path

import click

import posegauge
from posegauge._utils.text import printable
from posegauge.cli.output import say
from posegauge.cli.sample.files import write_sample
from posegauge.model.problems import MissingExtraError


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
    say("All data here is synthetic. Each command's output is cut to its answer, and a few rows.")
    say(f"\n$ cd {printable(shlex.quote(str(folder)))}")
    for words, lines, result in _tour(folder):
        say(f"\n$ posegauge {words}")
        try:
            say(_beginning(str(result()), lines))
        except MissingExtraError as error:
            say(str(error))
    say("\nTo look through the failures: posegauge view gt.json model_a.json model_b.json")
    say("To try the server: posegauge serve server.toml")
    say(_report(folder))


def _beginning(text: str, lines: int) -> str:
    """Give the first paragraph, and so many lines of the table that follows it."""
    answer, table, *_ = [*text.split("\n\n"), ""]
    return "\n\n".join(filter(None, [answer, "\n".join(table.splitlines()[:lines])]))


def _tour(folder: Path) -> list[tuple[str, int, Callable[[], object]]]:
    """Give each command as it is typed, the lines to show after its answer, and its call."""
    gt, a, b = folder / "gt.json", folder / "model_a.json", folder / "model_b.json"
    labelled, tracked = folder / "video_gt.json", folder / "video_model.json"
    motion = folder / "motion"

    def calibrate() -> object:
        calibration = posegauge.calibrate([gt, folder / "second_annotation.json"])
        calibration.save(folder / "skeleton.json")
        return calibration

    return [
        ("evaluate gt.json model_b.json", 4, lambda: posegauge.evaluate(gt, b)),
        ("diagnose gt.json model_b.json", 4, lambda: posegauge.diagnose(gt, b)),
        ("tune gt.json model_b.json", 0, lambda: posegauge.tune(gt, b)),
        (
            "explain gt.json model_b.json --protocol deeplabcut",
            0,
            lambda: posegauge.explain(gt, b, protocol="deeplabcut"),
        ),
        ("compare gt.json model_a.json model_b.json", 0, lambda: posegauge.compare(gt, a, b)),
        (
            "table gt.json model_a.json model_b.json --metrics AP,AP50,AR",
            4,
            lambda: posegauge.table(gt, a, b, metrics=["AP", "AP50", "AR"]),
        ),
        (
            "gate gt.json model_a.json model_b.json --min-score 0.3",
            0,
            lambda: posegauge.gate(gt, a, b, min_score=0.3),
        ),
        ("evaluate project", 0, lambda: posegauge.evaluate_project(folder / "project")),
        ("distances gt.json model_b.json", 0, lambda: posegauge.measure_distances(gt, b)),
        ("audit gt.json", 3, lambda: posegauge.audit(gt)),
        ("calibrate gt.json second_annotation.json -o skeleton.json", 3, calibrate),
        (
            "track video_gt.json video_model.json",
            0,
            lambda: posegauge.evaluate_tracks(labelled, tracked),
        ),
        ("screen video_model.json", 0, lambda: posegauge.screen(tracked)),
        (
            "distances motion/markers.trc motion/markerless.trc",
            0,
            lambda: posegauge.measure_distances(motion / "markers.trc", motion / "markerless.trc"),
        ),
        (
            "angles motion/reference motion/estimate",
            3,
            lambda: posegauge.measure_angles(motion / "reference", motion / "estimate"),
        ),
    ]


def _report(folder: Path) -> str:
    try:
        posegauge.write_report(
            folder / "gt.json",
            folder / "model_b.json",
            path=folder / "report.html",
            baseline=folder / "model_a.json",
            annotators=[folder / "second_annotation.json"],
            title="Synthetic sample",
        )
    except MissingExtraError as error:
        return f"No report was written. {error}"
    return printable(f"The report is {folder / 'report.html'}")
