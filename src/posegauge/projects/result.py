"""The result of ``evaluate_project``."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from posegauge._utils.arrays import Row
from posegauge.dataset.dataset import shared
from posegauge.evaluation.result import Evaluation
from posegauge.model.document import Document
from posegauge.model.problems import Problem
from posegauge.projects.project import Project, Split

_SCALARS = ("pixel_error", "pixel_error_confident", "coverage", "kept")


class ProjectEvaluation(Document):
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

    def __init__(
        self,
        project: Project,
        runs: list[Row],
        best: list[Row],
        evaluations: Mapping[tuple[str, Split], Evaluation],
        warnings: Iterable[Problem],
    ) -> None:
        stated = [evaluation.settings for evaluation in evaluations.values()]
        settings = {
            "protocol": project.options["protocol"],
            **{key: shared([s.get(key) for s in stated]) for first in stated[:1] for key in first},
            "cutoff": shared([run["cutoff"] for run in runs]),
            "project": {"path": str(project.folder), "tool": project.tool},
        }
        super().__init__(settings, warnings)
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

    def __str__(self) -> str:
        from posegauge.projects.display import project_text

        return project_text(self)


def _figures(split: Row) -> Row:
    return {name: split[name] for name in _SCALARS} | dict(split["metrics"])
