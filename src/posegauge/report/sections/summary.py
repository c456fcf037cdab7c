"""The first screen: the headline figures, the verdict, and all that qualifies them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from posegauge._utils.text import counted, number, shorten_all
from posegauge.analyses.angles.result import Angles
from posegauge.analyses.distances.display import SHARE
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.scoring.display import metric_text
from posegauge.analyses.scoring.metrics import Metrics
from posegauge.analyses.scoring.result import Evaluation
from posegauge.dataset.wording import departure_note, settings_lines, sigma_lines
from posegauge.output.blocks import Block, Lines, Section, Table, Tiles
from posegauge.report.gathering import Results
from posegauge.report.sections.angles import angle_overview
from posegauge.report.sections.diagnosis import overview_blocks
from posegauge.report.sections.distances import error_overview
from posegauge.report.sections.explanation import borrowed_sigmas
from posegauge.report.sections.warnings import first_of_each_kind

_PIXEL_TILES = {
    "pixel_error": "Mean error",
    "pixel_error_median": "Median error",
    "coverage": "Labels covered",
    "pixel_error_confident": "Confident error",
    "kept": "Labels confident",
    "pckh": "PCKh",
}
_3D_TILES = {
    "error": "Mean error ({align})",
    "root": "MPJPE",
    "procrustes": "PA-MPJPE",
    "pck": "PCK",
    "coverage": "Points covered",
}
_SHARES = ("coverage", "kept", "pck", "pckh")


def summary_section(results: Results) -> Section:
    evaluation, diagnosis = results.evaluation, results.headline_diagnosis
    measured, warnings = results.distances or results.angles, results.warnings()
    assert measured is not None
    departure = departure_note(evaluation.settings) if evaluation else ""
    borrowed = borrowed_sigmas(results.explanation) if evaluation and results.explanation else ""
    blocks: list[Block] = [_tiles(evaluation or measured), Lines("caveats", [departure, borrowed])]
    if results.comparison is not None:
        a, b = results.model_names()
        names = f"This model, B, is {b}; the baseline, A, is {a}."
        blocks.append(Lines("verdict", [f"{results.comparison.answer()} {names}"]))
    blocks += [Lines("caveats", results.left_out), first_of_each_kind(warnings)]
    if isinstance(measured, Angles):
        blocks += angle_overview(measured)
    elif diagnosis is None:
        blocks += error_overview(measured)
    elif diagnosis.ap is not None:
        blocks += overview_blocks(diagnosis)
    lines = []
    if evaluation:
        lines = [*settings_lines(evaluation.settings), *sigma_lines(evaluation.settings)]
    lines = [line for line in lines if line != departure] + ([] if warnings else ["No warnings."])
    blocks.append(Lines("notes", [" ".join(lines)]))
    if evaluation and evaluation.parts:
        blocks.append(_metric_table("Part", evaluation.parts, evaluation))
    if evaluation and len(evaluation.per_category) > 1:
        blocks.append(_metric_table("Category", evaluation.per_category, evaluation))
    return Section("summary", "Summary", blocks)


def subtitle(results: Results) -> str:
    """Say what was scored against what, and how much of it there is."""
    dataset = results.dataset
    assert dataset is not None and dataset.predictions is not None
    origin, model = dataset.predictions.origin, dataset.predictions.source
    if origin:
        project = Path(origin["path"]).resolve().name
        model = f"Project {project}, run {origin['run']}, split {origin['split']},"
    sides, images = f"{model} against {dataset.truth.source}", int(dataset.included.sum())
    if dataset.dimensions != 2:
        trials = len(dataset.frames.videos)
        several = f" of {trials:,} trials" if trials > 1 else ""
        return f"{sides}: {counted(images, 'frame')}{several}"
    truths = sum(int((~category.truths.ignored).sum()) for category in dataset.categories)
    predictions = sum(len(category.poses) for category in dataset.categories)
    capped, diagnosis = "", results.headline_diagnosis
    if diagnosis is not None:
        scored = sum(len(matching.scenes.poses) for matching in diagnosis.evaluation.matchings)
        cap = f" ({scored:,} within the cap of {dataset.protocol.max_detections} per image)"
        capped = cap if scored < predictions else ""
    return (
        f"{sides}: {counted(predictions, 'prediction')}{capped} and "
        f"{counted(truths, 'labelled instance')} in {counted(images, 'image')}"
    )


def _tiles(result: Evaluation | Distances | Angles) -> Tiles:
    if isinstance(result, Evaluation):
        return Tiles(_texts(result.metrics, result))
    return _angle_tiles(result) if isinstance(result, Angles) else _error_tiles(result)


def _texts(metrics: Metrics, evaluation: Evaluation) -> dict[str, str]:
    kinds = {metric.name: metric for metric in evaluation.dataset.protocol.metrics}
    return {name: metric_text(kinds[name], value) for name, value in metrics.items()}


def _error_tiles(distances: Distances) -> Tiles:
    """Leave out what is undefined, and a figure that only repeats the first."""
    return Tiles(
        {
            title.format(align=distances.align): (
                number(value, SHARE) if key in _SHARES else distances.style.length(value)
            )
            for key, title in (_3D_TILES if distances.align else _PIXEL_TILES).items()
            if (value := distances.metrics.get(key)) is not None and key != distances.align
        }
    )


def _angle_tiles(angles: Angles) -> Tiles:
    titles = {"rmse": "RMSE", "mae": "Mean absolute error", "coverage": "Angles covered"}
    return Tiles(
        {
            title: number(value, SHARE) if key in _SHARES else f"{value:.1f}°"
            for key, title in titles.items()
            if (value := angles.metrics[key]) is not None
        }
    )


def _metric_table(title: str, rows: Mapping[str, Metrics], evaluation: Evaluation) -> Table:
    short = shorten_all(rows, 36)
    body = [
        [short[name], *_texts(metrics, evaluation).values()]
        for name, metrics in rows.items()
        if metrics["AP"] is not None
    ]
    return Table([title, *evaluation.metrics], body)
