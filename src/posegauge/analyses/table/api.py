"""The entry point."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Row, defined_mean, plain
from posegauge._utils.hints import Unpack
from posegauge._utils.text import listed
from posegauge.analyses.compare.sides import missing_images, on_same_frames
from posegauge.analyses.evaluate.matching import gather_evidence
from posegauge.analyses.evaluate.resampling import (
    FEWEST_UNITS,
    RESAMPLES,
    Resampling,
    image_groups,
    labelled_units,
    resample,
)
from posegauge.analyses.evaluate.result import Evaluation
from posegauge.analyses.table.marks import draws_of_mean, marks
from posegauge.analyses.table.naming import load_rows
from posegauge.analyses.table.result import ResultsTable
from posegauge.dataset.options import Options
from posegauge.model.arguments import choice
from posegauge.model.problems import Problem


def table(
    gt: Any,
    predictions: Any = None,
    *more: Any,
    metrics: str | Iterable[str] | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    group_by: str | None = None,
    **options: Unpack[Options],
) -> ResultsTable:
    """Score many models on one ground truth, which is read once, for a paper's table.

    In each column it marks the best, and those that a paired bootstrap cannot tell from it.

    Args:
        gt, options: as for ``load``. A project alone gives a row for each of its runs. In place
            of ``gt`` and ``predictions`` may stand a list or dict of datasets or results.
        predictions, more: paths, in a list or one by one, each perhaps as "NAME=PATH"; or a dict
            from names to predictions. Several under one name are the training seeds of one model,
            whose row has their mean and standard deviation.
        metrics: the columns, in order; by default all of the protocol's that are defined.
        resamples, seed, group_by: as for ``compare``.

    Example:
        >>> import posegauge
        >>> models = {"A": "model_a.json", "B": "model_b.json"}
        >>> rows = posegauge.table("gt.json", models, resamples=200).rows
        >>> [(row["name"], row["marks"]["AP"]) for row in rows]
        [('A', None), ('B', 'best')]
    """
    resampling = Resampling.of(resamples, seed, group_by)
    models = load_rows(gt, [predictions, *more] if more else predictions, options)
    datasets = [dataset for seeds in models.values() for dataset in seeds]
    truth = datasets[0]
    known = {metric.name: metric for metric in truth.protocol.metrics}
    asked = metrics.replace(",", " ").split() if isinstance(metrics, str) else metrics or ()
    chosen = [str(choice("A metric", name, known)) for name in asked]
    runs = [Evaluation(d) for d in on_same_frames(datasets)]
    dataset = runs[0].dataset
    groups = image_groups(dataset, group_by)
    evidence = [list(gather_evidence(run.dataset, truth.protocol.whole).values()) for run in runs]
    drawn = resample(dataset, evidence, groups, resampling.resamples, resampling.seed)
    labelled = labelled_units(dataset, groups)
    # Draws from so few units would tell models apart that differ by chance.
    draws = defined_mean(drawn, axis=2) if labelled >= FEWEST_UNITS else drawn[:, :, 0] * np.nan
    values = np.array([list(run.metrics.values()) for run in runs], np.float64)
    spans = [slice(*ends) for ends in pairwise(accumulate(map(len, models.values()), initial=0))]
    random = np.random.default_rng(resampling.seed)
    means = np.array([values[span].mean(axis=0) for span in spans])
    mean_draws = np.stack([draws_of_mean(values[s], draws[:, s], random) for s in spans], axis=1)
    marked = {
        name: marks(means[:, column], mean_draws[:, :, column], metric.kind == "pixels")
        for column, (name, metric) in enumerate(known.items())
    }
    rows = [
        _row(name, runs[span], values[span]) | {"marks": {m: marked[m][index] for m in known}}
        for index, (name, span) in enumerate(zip(models, spans, strict=True))
    ]
    defined = [name for column, name in enumerate(known) if not np.isnan(means[:, column]).all()]
    units = int(groups.max()) + 1
    warnings = [
        *(w for run in runs for w in run.warnings),
        *resampling.warnings(labelled),
        *_uneven(runs),
    ]
    settings = runs[0].settings | resampling._asdict() | {"units": units}
    return ResultsTable(datasets, rows, list(dict.fromkeys(chosen)) or defined, settings, warnings)


def _row(name: str, runs: Sequence[Evaluation], values: Floats) -> Row:
    names = list(runs[0].metrics)
    spread = values.std(axis=0, ddof=1) if len(runs) > 1 else np.full(len(names), np.nan)
    return {
        "name": name,
        "seeds": len(runs),
        "metrics": dict(zip(names, plain(values.mean(axis=0)), strict=True)),
        "spread": dict(zip(names, plain(spread), strict=True)),
        "runs": [{"source": _source(run), "metrics": run.metrics} for run in runs],
    }


def _source(run: Evaluation) -> str:
    predictions = run.dataset.predictions
    return "" if predictions is None else predictions.source


def _uneven(runs: Sequence[Evaluation]) -> Iterator[Problem]:
    fullest = max((run.dataset for run in runs), key=lambda d: int((d.seen & d.annotated()).sum()))
    if lacking := [_source(run) for run in runs if missing_images(run.dataset, fullest)]:
        message = (
            f"No predictions for many annotated images that another model has, in "
            f"{listed(lacking)}. Their instances count as missed, so the table may only show which "
            "model was not run on them. Run all models on the same images."
        )
        yield Problem("images-differ", message, count=len(lacking))
