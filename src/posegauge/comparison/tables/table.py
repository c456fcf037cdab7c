"""The entry point."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Row, defined_mean, plain
from posegauge._utils.hints import Unpack
from posegauge._utils.progress import track
from posegauge._utils.text import listed
from posegauge.comparison.models import on_common_ground
from posegauge.comparison.sides import missing_images, on_same_frames
from posegauge.comparison.tables.marks import draws_of_mean, marks
from posegauge.comparison.tables.naming import models_in
from posegauge.comparison.tables.result import ResultsTable
from posegauge.dataset.options import Options, resolve_options
from posegauge.dataset.preparation import prepare_truth, with_source
from posegauge.evaluation.matching import evidence_of
from posegauge.evaluation.resampling import (
    FEWEST_UNITS,
    RESAMPLES,
    Resampling,
    image_groups,
    labelled_units,
    resample,
)
from posegauge.evaluation.result import Evaluation, dataset_of
from posegauge.model.arguments import choice
from posegauge.model.problems import Problem


def table(
    gt: Any,
    predictions: Any,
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
        gt, options: as for ``evaluate``.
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
    models = models_in([predictions, *more] if more else predictions)
    resampling, truth = (
        Resampling.of(resamples, seed, group_by),
        prepare_truth(gt, resolve_options(options)),
    )
    known = {metric.name: metric for metric in truth.protocol.metrics}
    asked = metrics.replace(",", " ").split() if isinstance(metrics, str) else metrics or ()
    chosen = [str(choice("A metric", name, known)) for name in asked]
    sources = [source for seeds in models.values() for source in seeds]
    datasets = [with_source(truth, source) for source in track(sources, "Reading", len(sources))]
    runs = [Evaluation(d) for d in on_same_frames(on_common_ground(truth, *datasets))]
    dataset = dataset_of(runs[0])
    groups = image_groups(dataset, group_by)
    evidence = [list(evidence_of(dataset_of(run), truth.protocol.whole).values()) for run in runs]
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
    return ResultsTable(rows, list(dict.fromkeys(chosen)) or defined, settings, warnings)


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
    predictions = dataset_of(run).predictions
    return "" if predictions is None else predictions.source


def _uneven(runs: Sequence[Evaluation]) -> Iterator[Problem]:
    fullest = max(map(dataset_of, runs), key=lambda d: int((d.seen & d.annotated()).sum()))
    if lacking := [_source(run) for run in runs if missing_images(dataset_of(run), fullest)]:
        message = (
            f"No predictions for many annotated images that another model has, in "
            f"{listed(lacking)}. Their instances count as missed, so the table may only show which "
            "model was not run on them. Run all models on the same images."
        )
        yield Problem("images-differ", message, count=len(lacking))
