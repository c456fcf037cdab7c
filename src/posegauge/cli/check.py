from __future__ import annotations

from typing import Any, cast

import click

from posegauge.cli import options
from posegauge.cli.output import GATE_FAILED, print_json, say
from posegauge.core.problems import Problem
from posegauge.core.text import counted, printable
from posegauge.core.version import SCHEMA_VERSION
from posegauge.evaluation.dataset import Dataset
from posegauge.evaluation.evaluate import checked
from posegauge.evaluation.options import Options, settle


@click.command("check")
@click.argument("gt")
@click.argument("pred", required=False)
@options.as_json
@options.shared()
def command(gt: str, pred: str | None, as_json: bool, **settings: Any) -> None:
    """List every problem in GT, and in PRED if given. Exits with 1 if there is any."""
    dataset, problems = checked(gt, pred, settle(cast(Options, settings)))
    errors = [problem for problem in problems if problem.severity == "error"]
    warnings = [problem for problem in problems if problem.severity == "warning"]
    if as_json:
        print_json(
            {
                "schema_version": SCHEMA_VERSION,
                "errors": [problem.to_dict() for problem in errors],
                "warnings": [problem.to_dict() for problem in warnings],
                "settings": dataset.resolved() if dataset else None,
            }
        )
    else:
        total = f"{counted(len(errors), 'error')} and {counted(len(warnings), 'warning')}."
        blocks = [_contents(dataset)] if dataset else []
        say(
            "\n\n".join(
                [*blocks, *map(_listing, problems), total if problems else "No problems found."]
            )
        )
    if problems:
        raise click.exceptions.Exit(GATE_FAILED)


def _listing(problem: Problem) -> str:
    examples = problem.examples if problem.count > 1 else ()
    rest = [f"and {problem.count - len(examples):,} more"] * (0 < len(examples) < problem.count)
    return "\n    ".join(map(printable, [problem, *examples, *rest]))


def _contents(dataset: Dataset) -> str:
    truth, predictions = dataset.truth, dataset.predictions
    lines = [
        f"{truth.source}: {counted(len(truth), 'annotation')} in "
        f"{counted(len(truth.images), 'image')}"
    ]
    for subject in dataset.subjects:
        if len(subject.truths):
            skeleton = subject.skeleton
            sigmas = f"sigmas from {subject.sigma_origin}" if skeleton.sigmas else "no sigmas"
            lines.append(
                f"  {subject.name}: {counted(len(skeleton.keypoints), 'keypoint')}, "
                f"{counted(len(skeleton.flip_pairs), 'left/right pair')}, {sigmas}"
            )
    if predictions is not None:
        lines.append(f"{predictions.source}: {counted(len(predictions), 'prediction')}")
    return "\n".join(map(printable, lines))
