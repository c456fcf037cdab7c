from __future__ import annotations

from typing import Any, cast

import click

from posegauge._utils.text import counted, printable
from posegauge._utils.version import SCHEMA_VERSION, VERSION
from posegauge.cli import inputs, options
from posegauge.cli.output import GATE_FAILED, print_json, say
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.options import Options, resolve_options
from posegauge.dataset.stating import stated_settings
from posegauge.evaluation.evaluate import checked
from posegauge.model.problems import Problem


@click.command("check")
@inputs.sides("GT [PRED]", 0, 1, split="all")
@options.as_json
@options.shared()
def command(gt: Any, predictions: tuple[Any, ...], as_json: bool, **settings: Any) -> None:
    """List every problem in GT, and in PRED if given. Exits with 1 if there is any."""
    dataset, problems = checked(
        gt, next(iter(predictions), None), resolve_options(cast(Options, settings))
    )
    errors = [problem for problem in problems if problem.severity == "error"]
    warnings = [problem for problem in problems if problem.severity == "warning"]
    if as_json:
        print_json(
            {
                "schema_version": SCHEMA_VERSION,
                "posegauge_version": VERSION,
                "errors": [problem.to_dict() for problem in errors],
                "warnings": [problem.to_dict() for problem in warnings],
                "settings": stated_settings(dataset) if dataset else None,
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
    for category in dataset.categories:
        if len(category.truths):
            skeleton = category.skeleton
            sigmas = f"sigmas from {category.sigma_origin}" if skeleton.sigmas else "no sigmas"
            lines.append(
                f"  {category.name}: {counted(len(skeleton.keypoints), 'keypoint')}, "
                f"{counted(len(skeleton.flip_pairs), 'left/right pair')}, {sigmas}"
            )
    if predictions is not None:
        lines.append(f"{predictions.source}: {counted(len(predictions), 'prediction')}")
    return "\n".join(map(printable, lines))
