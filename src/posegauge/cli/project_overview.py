"""``posegauge evaluate PROJECT``: all runs, with their splits side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from posegauge.cli import options
from posegauge.cli.output import show
from posegauge.dataset.options import Options
from posegauge.projects.evaluate import project_evaluation
from posegauge.projects.project import Project


def suffices(settings: dict[str, Any]) -> bool:
    """False if an option, such as --per-keypoint, asks about a single run and split."""
    others = settings.keys() - {*Options.__annotations__, "as_json", "fail_under"}
    return all(settings[name] in (None, ()) or settings[name] is False for name in others)


def show_project(
    project: Project, runs: Sequence[str], split: str | None, settings: dict[str, Any]
) -> None:
    """--fail-under holds for every run that is shown, on its most held-out split."""
    shared = {name: value for name, value in settings.items() if name in Options.__annotations__}
    result = project_evaluation(project, runs, split, cast(Options, shared))
    gates = []
    for run in result.runs:
        name, row = list(run["splits"].items())[-1]
        for metric, value, least in options.gate_values(settings["fail_under"], row["metrics"]):
            gates.append((f"{metric} of {run['name']!r} on {name}", value, least))
    show(result, settings["as_json"])
    options.enforce(gates)
