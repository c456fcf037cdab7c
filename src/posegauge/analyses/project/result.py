"""The result of ``evaluate_project``."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, counted, interval_text, number, shorten_all
from posegauge.analyses.evaluate.result import Evaluation
from posegauge.analyses.project.ranking import CHANCE
from posegauge.analyses.result import Result
from posegauge.dataset.dataset import shared
from posegauge.dataset.wording import settings_lines
from posegauge.io.projects.project import Project, Split
from posegauge.model.problems import Problem
from posegauge.output.blocks import Block, Lines, Table, Text

_SCALARS = ("pixel_error", "pixel_error_confident", "coverage", "kept")


class ProjectEvaluation(Result):
    """Every run of a project, split by split. Shares are fractions; None is undefined.

    Attributes:
        runs: for each its ``name``, its ``cutoff`` and its ``splits``. A split has the number of
            ``images``; the protocol's ``metrics``; ``pixel_error``, the mean distance of the
            labelled points that have a predicted one, with its 95% interval in ``intervals`` and
            their share, ``coverage``; ``pixel_error_confident`` and ``kept``, the same from the
            cut-off up; and the figures that the tool has ``stored``.
        best: for each camera view with several runs, the ``run`` with the lowest pixel error on
            the held-out ``split``, whether that is ``beyond_chance``, and its ``rivals``, each with
            its ``difference`` in pixels, ``p_value`` and ``shared_images``.
        evaluations: the ``Evaluation`` by (run's name, split), for the runs that have poses.
        settings: as in an ``Evaluation``, with None where the runs differ, and the ``project``.

    Example:
        >>> import posegauge
        >>> splits = posegauge.evaluate_project("project", "shuffle1").runs[0]["splits"]
        >>> splits["train"]["pixel_error"] < splits["test"]["pixel_error"]
        True
    """

    title = "The runs of a project"

    def __init__(
        self,
        project: Project,
        runs: list[Row],
        best: list[Row],
        evaluations: Mapping[tuple[str, Split], Evaluation],
        warnings: Iterable[Problem],
        files: Iterable[Path],
    ) -> None:
        stated = [evaluation.settings for evaluation in evaluations.values()]
        settings = {
            "protocol": project.options["protocol"],
            **{key: shared([s.get(key) for s in stated]) for first in stated[:1] for key in first},
            "cutoff": shared([run["cutoff"] for run in runs]),
            "project": {"path": str(project.folder), "tool": project.tool},
        }
        # The last run's most held-out split stands for the project, as it does for ``load``.
        super().__init__([e.dataset for e in evaluations.values()][-1:], settings, warnings)
        self._files = frozenset(files)
        self.runs, self.best, self.evaluations = runs, best, dict(evaluations)

    def rows(self) -> list[Row]:
        """A flat row per run and split, which ``pandas.DataFrame`` takes."""
        return [
            {"run": run["name"], "split": split, "images": row["images"], **_figures(row)}
            for run in self.runs
            for split, row in run["splits"].items()
        ]

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """The defined figures for a logger, under keys such as "RUN/test/pixel_error"."""
        return {
            f"{prefix}{run['name']}/{split}/{name}": value
            for run in self.runs
            for split, row in run["splits"].items()
            for name, value in _figures(row).items()
            if value is not None
        }

    def to_dict(self) -> dict[str, Any]:
        """The document that ``--json`` prints."""
        return self._document(runs=self.runs, best=self.best)

    def blocks(self) -> list[Block]:
        project, runs = self.settings["project"], {run["name"]: run for run in self.runs}
        blocks: list[Block] = [
            Text(f"{project['tool']} project {project['path']}: {counted(len(runs), 'run')}"),
            *(_run_table(run, whole=len(runs) == 1) for run in runs.values()),
        ]
        for ranking in self.best:
            names = [ranking["run"], *(rival["run"] for rival in ranking["rivals"])]
            rows = {name: runs[name]["splits"][ranking["split"]] for name in names}
            blocks += [_ranking_table(ranking, rows), Text(" ".join(_verdict(ranking, rows)))]
        return [*blocks, Lines("notes", [_LEGEND, *_settings(self)])]

    def records(self) -> list[Row]:
        return self.rows()

    def input_files(self) -> frozenset[Path]:
        return super().input_files() | self._files


def _figures(split: Row) -> Row:
    return {name: split[name] for name in _SCALARS} | dict(split["metrics"])


_NAME_WIDTH, _COVERAGE_GAP = 48, 0.02
# The tools' names for the pixel errors, which have their own rows.
_PIXEL_ERRORS = ("rmse", "rmse_pcutoff", "distance_mean")
_LEGEND = (
    "The pixel error is the mean distance between labelled and predicted points. It leaves out the "
    "labelled points that have no prediction; 'points covered' is the share that it includes."
)


def _settings(result: ProjectEvaluation) -> Iterator[str]:
    """Once, or for each group of runs that has its own."""
    by_run = {
        name: tuple(settings_lines(e.settings)) for (name, _), e in result.evaluations.items()
    }
    texts = dict.fromkeys(by_run.values())
    for text in texts:
        if len(texts) > 1:
            names = ", ".join(name for name, own in by_run.items() if own == text)
            yield f"For {names}:"
        yield from text


def _run_table(run: Row, whole: bool) -> Table:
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
    return Table(("", *run["splits"]), rows, title=run["name"])


def _metric(name: str, value: float | None) -> str:
    return number(value, ".2f") if name.startswith("distance") else ap_text(value)


def _ranking_table(ranking: Row, rows: dict[str, Row]) -> Table:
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
    return Table((f"on {ranking['split']}", "frames", "pixel error", "covered", "AP", "p"), body)


def _verdict(ranking: Row, rows: dict[str, Row]) -> Iterator[str]:
    best, rivals = rows[ranking["run"]], ranking["rivals"]
    yield f"Best on {ranking['split']} by pixel error: {ranking['run']}."
    if ranking["beyond_chance"]:
        yield f"Its lead is beyond chance (p under {CHANCE:g})."
    else:
        close = sum(rival["p_value"] >= CHANCE for rival in rivals)
        whom = f" over {close} of the {len(rivals)} others" if len(rivals) > 1 else ""
        yield f"Its lead{whom} could be chance (p of {CHANCE:g} or more)."
    if any(r["shared_images"] < min(best["images"], rows[r["run"]]["images"]) for r in rivals):
        yield "The runs were not all measured on the same frames, which the test allows for."
    if any(row["coverage"] > best["coverage"] + _COVERAGE_GAP for row in rows.values()):
        yield "It covers fewer labelled points than a rival, and may leave out the hard ones."
    first = max(rows, key=lambda name: rows[name]["metrics"].get("AP") or 0)
    if first != ranking["run"]:
        yield f"By AP, {first} is ahead."
