"""Which figures a table has, and which of them it shows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from posegauge.analyses.figures import Figures, deciding_figure
from posegauge.analyses.table.models import Model
from posegauge.engine.chance import Estimate

# Where AP cannot decide, a table shows those of these that its models have.
_WITHOUT_AP = (
    *("pixel_error", "error", "root", "procrustes", "rmse", "mae"),
    *("capped_error", "coverage", "pck"),
)


class Columns(NamedTuple):
    """``estimates`` has each row's by figure. The answer rests on the ``leading`` figure."""

    estimates: dict[str, list[Estimate]]
    shown: list[str]
    leading: str
    # Whether the protocol's metrics are among them.
    scored: bool


def names_in(metrics: str | Iterable[str] | None) -> list[str]:
    names = re.split(r"\s*[,;]\s*|\s+", metrics) if isinstance(metrics, str) else metrics or ()
    return [str(name) for name in names if name]


def choose_columns(models: Sequence[Model], asked: Sequence[str], *, with_ap: bool) -> Columns:
    """Choose the figures that were asked for, or else the usual ones, with AP or without."""
    runs = [seed for model in models for seed in model.seeds]
    first = runs[0]
    protocol = [metric.name for metric in first.dataset.protocol.metrics] if first.has_ap else []
    shown = [first.name(name) for name in asked]
    if shown:
        leading = shown[0]
        protocol = protocol if set(shown) & set(first.scored_names()) else []
    elif protocol and with_ap:
        leading = deciding_figure(runs)
        shown = protocol if leading in protocol else [leading, *protocol]
    else:
        leading, protocol = first.measured.decisive, []
        usual = [name for name in _WITHOUT_AP if name in first.measured.figures]
        shown = usual if leading in usual else [leading, *usual]
    estimates = {name: [m.estimate(name) for m in models] for name in (*protocol, *shown)}
    if not asked:
        defined = [name for name in shown if any(e.value is not None for e in estimates[name])]
        shown = defined or shown
    for name in list(shown):
        if coverage := _coverage_beside(name, estimates[name], first):
            estimates.setdefault(coverage, [model.estimate(coverage) for model in models])
            shown = [*shown, coverage]
    return Columns(estimates, list(dict.fromkeys(shown)), leading, bool(protocol))


def _coverage_beside(figure: str, estimates: Sequence[Estimate], figures: Figures) -> str | None:
    """Name the coverage of a mean over found points, unless every model has found them all."""
    guards = [(s.coverage, e.units) for e in estimates for s in e.statistics if s.coverage]
    if not any(coverage.value(units) < 1 for coverage, units in guards):
        return None
    name = guards[0][0].quantity.name
    # The angles between points have a coverage of their own, beside that of the points.
    of_angles = figures.result(figure) not in (None, figures.measured)
    return figures.name(f"angles/{name}" if of_angles else name)
