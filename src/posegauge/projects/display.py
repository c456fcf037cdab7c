"""A project's runs as text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from posegauge._utils.arrays import Row
from posegauge._utils.text import (
    ap_text,
    counted,
    interval_text,
    number,
    printable,
    shorten_all,
    table,
    wrapped,
)
from posegauge.evaluation.display import settings_text
from posegauge.projects.ranking import CHANCE

if TYPE_CHECKING:
    from posegauge.projects.result import ProjectEvaluation

_NAME_WIDTH, _COVERAGE_GAP = 48, 0.02
# The tools' names for the pixel errors, which have their own rows.
_PIXEL_ERRORS = ("rmse", "rmse_pcutoff", "distance_mean")
_LEGEND = (
    "The pixel error is the mean distance between labelled and predicted points. It leaves out the "
    "labelled points that have no prediction; 'points covered' is the share that it includes."
)


def project_text(result: ProjectEvaluation) -> str:
    project, runs = result.settings["project"], {run["name"]: run for run in result.runs}
    blocks = [
        printable(f"{project['tool']} project {project['path']}: {counted(len(runs), 'run')}")
    ]
    blocks += [_run_table(run, whole=len(runs) == 1) for run in runs.values()]
    for ranking in result.best:
        names = [ranking["run"], *(rival["run"] for rival in ranking["rivals"])]
        rows = {name: runs[name]["splits"][ranking["split"]] for name in names}
        blocks += [_ranking_table(ranking, rows), wrapped(" ".join(_verdict(ranking, rows)))]
    return "\n\n".join([*blocks, "\n".join([wrapped(_LEGEND), *_settings(result)])])


def _settings(result: ProjectEvaluation) -> Iterator[str]:
    """Once, or for each group of runs that has its own."""
    by_run = {name: settings_text(e.settings) for (name, _), e in result.evaluations.items()}
    texts = dict.fromkeys(by_run.values())
    for text in texts:
        if len(texts) > 1:
            names = ", ".join(name for name, own in by_run.items() if own == text)
            yield "\n" + wrapped(f"For {names}:")
        yield text


def _run_table(run: Row, whole: bool) -> str:
    def column(row: Row) -> dict[str, str]:
        shown = [n for n in row["metrics"] if n not in _PIXEL_ERRORS] if whole else ["AP", "AR"]
        return {
            "frames": f"{row['images']:,}",
            "pixel error": number(row["pixel_error"], ".2f"),
            "  95% interval": interval_text(row["intervals"]["pixel_error"], ".2f"),
            "  points covered": number(row["coverage"], ".1%"),
            f"with confidence from {run['cutoff']:g}": number(row["pixel_error_confident"], ".2f"),
            "  points kept": number(row["kept"], ".1%"),
            **{name: _metric(name, row["metrics"].get(name)) for name in shown},
        }

    columns = [column(row) for row in run["splits"].values()]
    rows = [(label, *(cells[label] for cells in columns)) for label in columns[0]]
    return f"{printable(run['name'])}\n{table(('', *run['splits']), rows)}"


def _metric(name: str, value: float | None) -> str:
    return number(value, ".2f") if name.startswith("distance") else ap_text(value)


def _ranking_table(ranking: Row, rows: dict[str, Row]) -> str:
    short = shorten_all(rows, _NAME_WIDTH)
    chances = {rival["run"]: f"{max(rival['p_value'], 0.001):.3f}" for rival in ranking["rivals"]}
    body = [
        (
            short[name],
            f"{row['images']:,}",
            number(row["pixel_error"], ".2f"),
            number(row["coverage"], ".1%"),
            ap_text(row["metrics"].get("AP")),
            chances.get(name, ""),
        )
        for name, row in rows.items()
    ]
    return table((f"on {ranking['split']}", "frames", "pixel error", "covered", "AP", "p"), body)


def _verdict(ranking: Row, rows: dict[str, Row]) -> Iterator[str]:
    best, rivals = rows[ranking["run"]], ranking["rivals"]
    yield f"Best on {ranking['split']} by pixel error: {ranking['run']}."
    if ranking["beyond_chance"]:
        yield f"Its lead is beyond chance (p under {CHANCE:g})."
    else:
        close = sum(rival["p_value"] >= CHANCE for rival in rivals)
        whom = f" over {close} of the {len(rivals)} others" * (len(rivals) > 1)
        yield f"Its lead{whom} could be chance (p of {CHANCE:g} or more)."
    if any(r["shared_images"] < min(best["images"], rows[r["run"]]["images"]) for r in rivals):
        yield "The runs were not all measured on the same frames, which the test allows for."
    if any(row["coverage"] > best["coverage"] + _COVERAGE_GAP for row in rows.values()):
        yield "It covers fewer labelled points than a rival, and may leave out the hard ones."
    first = max(rows, key=lambda name: rows[name]["metrics"].get("AP") or 0)
    if first != ranking["run"]:
        yield f"By AP, {first} is ahead."
