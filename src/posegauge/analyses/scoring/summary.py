"""The metrics and curves of an evaluation, however its matches were made."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.arrays import Row, as_rows, defined_mean
from posegauge._utils.text import ap_text
from posegauge.analyses.result import Result
from posegauge.analyses.scoring import display
from posegauge.analyses.scoring.metrics import Metrics, Tally, named_metrics, per_category_metrics
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.wording import settings_lines, sigma_lines
from posegauge.model.arguments import invalid
from posegauge.model.problems import Problem
from posegauge.model.protocol import RECALLS, Protocol
from posegauge.output.blocks import Block, Details, Lines, Text

_MOST_CATEGORIES = 8


class Summary(Result):
    """Metrics and precision-recall curves. An undefined metric is None.

    Attributes:
        metrics: by name, such as ``metrics["AP"]``; means over categories. Under a tool's
            protocol they are that tool's own figures.
        per_category: the metrics of each category, by its name.
        parts: the metrics of each part, under the WholeBody protocol.
        settings: the protocol, sigmas, area rule and cap, as resolved.
        warnings: a ``Problem`` for everything doubtful in the input.

    Example:
        >>> import posegauge
        >>> summary = posegauge.evaluate("gt.json", "model_a.json")
        >>> list(summary.metrics)[:3], list(summary.per_category)
        (['AP', 'AP50', 'AP75'], ['person'])
        >>> summary.scalars("val/")["val/AP"] == summary.metrics["AP"]
        True
    """

    title = "Evaluation"

    def __init__(
        self,
        protocol: Protocol,
        curves: Mapping[str, Mapping[str, Tally]],
        settings: dict[str, Any],
        warnings: Iterable[Problem],
        datasets: Sequence[Dataset] = (),
        files: Iterable[Path] = (),
    ) -> None:
        """``curves`` are by part, then by category. Shards have ``files`` and no dataset."""
        super().__init__(datasets, settings, warnings, files)
        self._protocol, self._curves = protocol, curves[protocol.whole.name]
        self.metrics: Metrics = named_metrics(protocol, list(self._curves.values()))
        self.per_category = per_category_metrics(protocol, self._curves)
        self.parts = {
            part.name: named_metrics(protocol, list(curves[part.name].values()))
            for part in protocol.parts
        }

    def precision_recall(self, *, area: str = "all", category: str | None = None) -> list[Row]:
        """A row per OKS threshold and recall point: threshold, recall, precision and score.

        Precision is the mean over categories unless one is named. ``score`` is that of the
        prediction that reaches the recall, and None for a mean over several categories.
        """
        areas = list(self._protocol.area_ranges)
        if area not in areas:
            raise invalid("area", area, f"one of {', '.join(areas)}")
        names = list(self._curves) if category is None else [known(category, self._curves)]
        curves = [self._curves[name].curves[None] for name in names]
        precision = defined_mean([c.precision[areas.index(area)] for c in curves], axis=0)
        scores = curves[0].scores[areas.index(area)]
        thresholds = np.round(self._protocol.thresholds, 12)
        return as_rows(
            threshold=thresholds.repeat(len(RECALLS)),
            recall=np.tile(RECALLS.round(2), len(thresholds)),
            precision=precision.ravel(),
            score=np.where((precision > 0) & (len(curves) == 1), scores, np.nan).ravel(),
        )

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """The defined metrics as a flat dict for a logger.

        A WholeBody part adds keys such as "face/AP", and so does each of several categories.
        """
        groups = self.parts | (self.per_category if len(self.per_category) > 1 else {})
        nested = {f"{group}/{name}": v for group in groups for name, v in groups[group].items()}
        return {prefix + k: v for k, v in (self.metrics | nested).items() if v is not None}

    def to_dict(self) -> dict[str, Any]:
        """The document that ``--json`` prints."""
        parts = {name: {"metrics": metrics} for name, metrics in self.parts.items()}
        return self._document(
            metrics=self.metrics,
            **({"parts": parts} if parts else {}),
            per_category={
                name: {"metrics": figures} for name, figures in self.per_category.items()
            },
        )

    def blocks(self) -> list[Block]:
        return [
            Lines("verdict", [self._answer()]),
            *self._tables(),
            Lines("notes", settings_lines(self.settings)),
            Details([Lines("notes", sigma_lines(self.settings))]),
        ]

    def records(self) -> list[Row]:
        rows = [{"category": "all", **self.metrics}]
        if len(self.per_category) > 1:
            rows += [{"category": name, **metrics} for name, metrics in self.per_category.items()]
        if self.parts:
            rows = [{"part": self._protocol.whole.name, **row} for row in rows]
            rows += [{"part": n, "category": "all", **metrics} for n, metrics in self.parts.items()]
        return rows

    def _answer(self) -> str:
        tool = self._protocol.tool
        rules = f"the rules of {tool.title}" if tool else f"the {self._protocol.name} protocol"
        changed = ", with changes" if self.settings.get("departures") else ""
        return f"AP is {ap_text(self.metrics['AP'])} by {rules}{changed}."

    def _tables(self) -> list[Block]:
        tables: list[Block] = [display.metrics_table(self._protocol, self.metrics)]
        if self.parts:
            tables.append(display.grid("part", self.parts))
        if len(self.per_category) > 1:
            grid = display.grid("category", self.per_category)
            many = len(grid.rows) > _MOST_CATEGORIES
            hint = f"--verbose gives the figures of each of the {len(grid.rows):,} categories."
            tables += [Text(hint), Details([grid])] if many else [grid]
        return tables


def known(category: str, names: Iterable[str]) -> str:
    if category not in names:
        raise invalid("category", category, f"one of {', '.join(names)}")
    return category
