"""The first screen: the headline figures, the verdict, and all that qualifies them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from posegauge._utils.text import counted, number, shorten_all
from posegauge.analyses.compare.result import verdict_text
from posegauge.analyses.distances.charts import by_keypoint
from posegauge.analyses.distances.display import PIXELS, SHARE
from posegauge.analyses.distances.result import Distances, headline
from posegauge.analyses.evaluate.display import metric_text
from posegauge.analyses.evaluate.metrics import Metrics
from posegauge.analyses.evaluate.result import Evaluation
from posegauge.dataset.wording import departure_note, settings_lines, sigma_lines
from posegauge.model.problems import Problem
from posegauge.output.blocks import (
    Abreast,
    Block,
    LineKind,
    Lines,
    Section,
    Table,
    Tiles,
    warning_lines,
)
from posegauge.output.paths import ShortPaths
from posegauge.report.gathering import Results
from posegauge.report.sections.diagnosis import overview_blocks

_PIXEL_TILES = {
    "pixel_error": "Mean error",
    "pixel_error_median": "Median error",
    "coverage": "Labels covered",
    "pixel_error_confident": "Confident error",
    "kept": "Labels confident",
}


def summary_section(results: Results, short: ShortPaths) -> Section:
    evaluation, distances = results.evaluation, results.distances
    diagnosis = results.headline_diagnosis
    assert distances is not None
    departure = departure_note(evaluation.settings) if evaluation else ""
    blocks: list[Block] = [_tiles(evaluation) if evaluation else _pixel_tiles(distances)]
    blocks += _points("caveats", [departure])
    if results.comparison is not None:
        a, b = map(short, results.model_names())
        names = f"This model, B, is {b}; the baseline, A, is {a}."
        blocks += _points("verdict", [f"{verdict_text(results.comparison)} {names}"])
    blocks += _points("caveats", list(map(short, results.left_out)))
    blocks += warning_blocks(results.warnings(), short)
    if diagnosis is None:
        blocks += [
            Abreast(by_keypoint(distances)),
            Lines("findings", headline(distances)),
        ]
    elif diagnosis.ap is not None:
        blocks += overview_blocks(diagnosis)
    lines = (
        [*settings_lines(evaluation.settings), *sigma_lines(evaluation.settings)]
        if evaluation
        else []
    )
    lines = [line for line in lines if line != departure]
    lines += [] if results.warnings() else ["No warnings."]
    blocks += _points("notes", [short(" ".join(lines))])
    if evaluation and evaluation.parts:
        blocks.append(_metric_table("Part", evaluation.parts, evaluation))
    if evaluation and len(evaluation.per_category) > 1:
        blocks.append(_metric_table("Category", evaluation.per_category, evaluation))
    return Section("summary", "Summary", blocks)


def warning_blocks(warnings: Sequence[Problem], short: ShortPaths) -> list[Block]:
    return [short.block(warning_lines(warnings))] if warnings else []


def subtitle(results: Results, short: ShortPaths) -> str:
    dataset = results.dataset
    assert dataset is not None and dataset.predictions is not None
    truths = sum(int((~category.truths.ignored).sum()) for category in dataset.categories)
    predictions = sum(len(category.poses) for category in dataset.categories)
    capped, diagnosis = "", results.headline_diagnosis
    if diagnosis is not None:
        scored = sum(len(matching.scenes.poses) for matching in diagnosis.evaluation.matchings)
        cap = f" ({scored:,} within the cap of {dataset.protocol.max_detections} per image)"
        capped = cap if scored < predictions else ""
    origin, model = dataset.predictions.origin, short(dataset.predictions.source)
    if origin:
        project = Path(origin["path"]).resolve().name
        model = f"Project {project}, run {origin['run']}, split {origin['split']},"
    return (
        f"{model} against {short(dataset.truth.source)}: "
        f"{counted(predictions, 'prediction')}{capped} and "
        f"{counted(truths, 'labelled instance')} in "
        f"{counted(int(dataset.included.sum()), 'image')}"
    )


def _points(kind: LineKind, lines: Sequence[str]) -> list[Block]:
    return [Lines(kind, stated)] if (stated := list(filter(None, lines))) else []


def _texts(metrics: Metrics, evaluation: Evaluation) -> dict[str, str]:
    kinds = {metric.name: metric for metric in evaluation.dataset.protocol.metrics}
    return {name: metric_text(kinds[name], value) for name, value in metrics.items()}


def _tiles(evaluation: Evaluation) -> Tiles:
    return Tiles(_texts(evaluation.metrics, evaluation))


def _pixel_tiles(distances: Distances) -> Tiles:
    def text(key: str) -> str:
        value = distances.metrics[key]
        if "pixel" not in key or value is None:
            return number(value, SHARE)
        return f"{number(value, PIXELS)} px"

    return Tiles({title: text(key) for key, title in _PIXEL_TILES.items()})


def _metric_table(title: str, rows: Mapping[str, Metrics], evaluation: Evaluation) -> Table:
    short = shorten_all(rows, 36)
    body = [
        [short[name], *_texts(metrics, evaluation).values()]
        for name, metrics in rows.items()
        if metrics["AP"] is not None
    ]
    return Table([title, *evaluation.metrics], body)
