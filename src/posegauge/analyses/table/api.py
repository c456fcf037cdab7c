"""The entry point."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from posegauge._utils.arrays import Row, plain
from posegauge._utils.hints import Unpack
from posegauge.analyses.angles.api import measure_dataset_angles
from posegauge.analyses.angles.result import Angles
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.figures import Figures, Measuring, on_all_frames
from posegauge.analyses.result import Result
from posegauge.analyses.scoring.result import Evaluation
from posegauge.analyses.table.columns import Columns, choose_columns, names_in
from posegauge.analyses.table.models import (
    Model,
    check_seeds,
    check_sigmas,
    source_of,
    uneven_images,
)
from posegauge.analyses.table.naming import load_rows, results_in
from posegauge.analyses.table.result import ResultsTable
from posegauge.dataset.common_ground import on_all_keypoints
from posegauge.dataset.dataset import Dataset, sigma_warnings
from posegauge.dataset.normalizers import Normalizer
from posegauge.dataset.options import Options
from posegauge.engine.chance import RESAMPLES, Estimate, Resampling, difference, rank
from posegauge.model.arguments import choice
from posegauge.model.problems import Problem, refusal


def table(
    gt: Any,
    predictions: Any = None,
    *more: Any,
    metrics: str | Iterable[str] | None = None,
    baseline: str | None = None,
    normalizer: Normalizer | None = None,
    pck_threshold: float | None = None,
    size: float | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    group_by: str | None = None,
    **options: Unpack[Options],
) -> ResultsTable:
    """Score many models on one ground truth, which is read once, for a paper's table.

    In each column it marks the best, and those that the test images cannot tell from it. A model
    has not found the keypoints that it lacks, nor the frames that it does not list.

    Args:
        gt, options: as for ``load``. A project alone gives a row for each of its runs. In place
            of ``gt`` and ``predictions`` may stand a list or dict of datasets or results.
        predictions, more: paths, in a list or one by one, each perhaps as "NAME=PATH"; or a dict
            from names to predictions. Several under one name are the training seeds of one model,
            whose row has their mean and standard deviation.
        metrics: the columns, in order: any of ``evaluate``, ``measure_distances`` or
            ``measure_angles``. By default the protocol's; without sigmas, or for results of those
            two, their errors.
        baseline: a row's name. Each other row gets its difference from that one, with an interval.
        normalizer, pck_threshold, size: as for ``measure_distances``.
        resamples, seed, group_by: as for ``compare``.

    Example:
        >>> import posegauge
        >>> models = {"A": "model_a.json", "B": "model_b.json"}
        >>> rows = posegauge.table("gt.json", models, baseline="A", resamples=200).rows
        >>> [(row["name"], row["marks"]["AP"]) for row in rows]
        [('A', None), ('B', 'best')]
        >>> rows[1]["differences"]["AP"]["verdict"]
        'better'
    """
    resampling = Resampling.of(resamples, seed, group_by)
    asked = names_in(metrics)
    given = [predictions, *more] if more else predictions
    loaded = load_rows(gt, given, asked, options)
    if baseline not in loaded:
        baseline = choice("baseline", baseline, loaded)
    results = results_in([gt, given])
    of_angles, of_distances = (
        bool(results) and all(isinstance(result, kind) for result in results)
        for kind in (Angles, Distances)
    )
    models, measuring = [], Measuring(normalizer, pck_threshold, size)
    if of_distances:
        measuring = _shared_measuring(results, measuring)

    def figures(dataset: Dataset) -> Figures:
        # On all the labels, so that no other row can change this one's figures.
        whole = on_all_frames(on_all_keypoints(dataset))
        angles = measure_dataset_angles(whole, group_by) if of_angles else None
        return Figures(whole, resampling, angles, measuring=measuring)

    for name, seeds in loaded.items():
        check_seeds(name, seeds)
        check_sigmas(seeds[0])
        models.append(Model(name, list(map(figures, seeds))))
    columns = choose_columns(models, asked, with_ap=not (of_angles or of_distances))
    rows = _rows(models, columns, baseline)
    runs = [run for model in models for run in model.seeds]
    datasets = [run.dataset for run in runs]
    settings, warnings = _stated(runs, columns, asked=bool(asked) or of_angles or of_distances)
    settings |= resampling._asdict() | runs[0].units.to_dict() | {"baseline": baseline}
    quantities = {name: columns.estimates[name][0].quantity for name in columns.shown}
    return ResultsTable(
        datasets,
        rows,
        quantities,
        columns.leading,
        # With --metrics each column gets its difference; of the protocol's ten, one is enough.
        columns.shown if asked else [columns.leading],
        [model.seeds[0].units for model in models],
        settings,
        [*warnings, *uneven_images(datasets)],
    )


def _shared_measuring(results: Sequence[Result], given: Measuring) -> Measuring:
    """Fill in the options that the results were measured with, which must be alike in all."""
    options = given.given()
    for name in (name for name in Measuring._fields if name not in options):
        first, *others = (result.settings[name] for result in results)
        if any(other != first for other in others):
            raise refusal(
                "results-differ",
                f"The results were measured with different values of {name}. Give the table one "
                f"for all with --{name.replace('_', '-')}.",
            )
        options[name] = first
    return Measuring(**options)


def _rows(models: Sequence[Model], columns: Columns, baseline: str | None) -> list[Row]:
    rows: list[Row] = [
        {
            "name": model.name,
            "seeds": len(model.seeds),
            "images": int(model.seeds[0].dataset.included.sum()),
            **{part: {} for part in ("metrics", "spread", "marks")},
            "withheld": [],
            "runs": [{"source": source_of(run.dataset), "metrics": {}} for run in model.seeds],
        }
        for model in models
    ]
    for name, estimates in columns.estimates.items():
        # The leading figure is judged as compare judges it. The others share as much risk again.
        others = 1 if name == columns.leading else max(len(columns.shown) - 1, 1)
        _, marks, from_best = rank(estimates, columns=others)
        for row, estimate, mark, behind in zip(rows, estimates, marks, from_best, strict=True):
            if mark is None and behind is not None and behind.verdict != "worse":
                row["withheld"].append(name)
            values = np.array([seed.value(estimate.units) for seed in estimate.statistics])
            row["metrics"][name], row["marks"][name] = estimate.value, mark
            row["spread"][name] = plain(values.std(ddof=1)) if len(values) > 1 else None
            for run, value in zip(row["runs"], plain(values), strict=True):
                run["metrics"][name] = value
    if baseline is not None:
        base = [model.name for model in models].index(baseline)
        for at, row in enumerate(rows):
            row["differences"] = None if at == base else _differences(columns, base, at)
    return rows


def _differences(columns: Columns, base: int, row: int) -> dict[str, Row]:
    """Give each figure's own interval, and a verdict that allows for the number of rows."""

    def of(estimates: Sequence[Estimate]) -> Row:
        a, b = estimates[base], estimates[row]
        verdict = difference(a, b, tests=len(estimates) - 1).verdict
        return difference(a, b).to_dict(own_intervals=False) | {"verdict": verdict}

    return {name: of(columns.estimates[name]) for name in columns.shown}


def _stated(
    runs: Sequence[Figures], columns: Columns, *, asked: bool
) -> tuple[dict[str, Any], list[Problem]]:
    """Take the settings and warnings of the analyses that the figures come from."""
    settings: dict[str, Any] = {}
    warnings = [] if asked else sigma_warnings(runs[0].dataset)
    for run in runs:
        results: list[Result | None] = [Evaluation(run.dataset)] if columns.scored else []
        results += [run.result(name) for name in columns.shown]
        for result in {id(own): own for own in results if own is not None}.values():
            settings = result.settings | settings
            warnings += result.warnings
    return settings, warnings
