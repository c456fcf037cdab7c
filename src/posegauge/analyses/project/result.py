"""The result of ``evaluate_project``."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from posegauge._utils.arrays import Row
from posegauge.analyses.project import display
from posegauge.analyses.project.ranking import Standings
from posegauge.analyses.result import Result
from posegauge.analyses.scoring.result import Evaluation
from posegauge.dataset.dataset import shared
from posegauge.dataset.wording import settings_lines
from posegauge.io.projects.project import Project, Split
from posegauge.model.problems import Problem
from posegauge.output.blocks import Block, Details, Lines, Text

_SCALARS = ("pixel_error", "pixel_error_confident", "coverage", "kept", "capped_error")


class ProjectEvaluation(Result):
    """Every run of a project, split by split. Shares are fractions; None is undefined.

    Attributes:
        runs: for each its ``name``, its ``cutoff`` (and ``cutoffs`` by keypoint), its ``splits``
            and the name of the one that is ``held_out``, if any. A split has the number of
            ``images``; the protocol's ``metrics``; ``pixel_error``, the mean distance of the
            labelled points that were found, and their share, ``coverage``; ``capped_error``, in
            which no point costs more than ``error_cap`` and each that was not found costs that;
            95% ``intervals`` of both errors; ``pixel_error_confident`` and ``kept``, from the
            cut-off up; the errors ``per_video``; and the figures that the tool has ``stored``.
        best: for each camera view with several runs, the ``run`` with the lowest capped error on
            the held-out ``split``, whether that is ``beyond_chance``, and its ``rivals``. Each has
            its ``difference`` from the best in pixels, from ``low`` to ``high``, a ``verdict``, a
            ``p_value``, its ``shared_images``, and whether the test was ``paired``.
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
        standings: list[Standings],
        claims: Mapping[str, str],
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
        super().__init__([e.dataset for e in evaluations.values()][-1:], settings, warnings, files)
        self.runs, self.evaluations = runs, dict(evaluations)
        self.best = [group.to_dict() for group in standings]
        by_name = {run["name"]: run for run in runs}
        self._summary: list[Block] = [
            Text(display.answer(by_name, standings, claims)),
            display.overview(by_name, standings),
        ]
        self._next = display.next_step(by_name, standings, bool(evaluations))

    def rows(self) -> list[Row]:
        """Give a flat row per run and split, which ``pandas.DataFrame`` takes."""
        return [
            {"run": run["name"], "split": split, "images": row["images"], **_figures(row)}
            for run in self.runs
            for split, row in run["splits"].items()
        ]

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """Give the defined figures for a logger, under keys such as "RUN/test/pixel_error"."""
        return {
            f"{prefix}{run['name']}/{split}/{name}": value
            for run in self.runs
            for split, row in run["splits"].items()
            for name, value in _figures(row).items()
            if value is not None
        }

    def to_dict(self) -> dict[str, Any]:
        """Give the document that ``--json`` prints."""
        return self._document(runs=self.runs, best=self.best)

    def next_step(self) -> str:
        return self._next

    def blocks(self) -> list[Block]:
        project = self.settings["project"]
        details: list[Block] = [block for run in self.runs for block in display.run_details(run)]
        notes = [f"{project['tool']} project {Path(project['path']).name}.", *_settings(self)]
        return [*self._summary, Details([*details, Lines("notes", notes)])]

    def limited_figures(self, split: str | None) -> dict[str, Row]:
        """Give each run's figures on the split that was asked for, or else its held-out one.

        They are by a label for messages, and undefined for a run without held-out frames.
        """
        found = {}
        for run in self.runs:
            name = display.shown_split(run)
            figures = _figures(run["splits"][name])
            if split is None and run["held_out"] is None:
                found[f"{run['name']!r}, which has no held-out frames,"] = dict.fromkeys(figures)
            else:
                found[f"{run['name']!r} on {name}"] = figures
        return found

    def records(self) -> list[Row]:
        return self.rows()


def _figures(split: Row) -> Row:
    return {name: split[name] for name in _SCALARS} | dict(split["metrics"])


def _settings(result: ProjectEvaluation) -> Iterator[str]:
    """State the settings once, or for each group of runs that has its own."""
    by_run = {
        name: tuple(settings_lines(e.settings)) for (name, _), e in result.evaluations.items()
    }
    texts = dict.fromkeys(by_run.values())
    for text in texts:
        if len(texts) > 1:
            names = ", ".join(name for name, own in by_run.items() if own == text)
            yield f"For {names}:"
        yield from text
