"""The result of ``evaluate``."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from posegauge._utils.arrays import Row
from posegauge._utils.progress import track
from posegauge.analyses.scoring import instances
from posegauge.analyses.scoring.display import grid, slice_table
from posegauge.analyses.scoring.matching import (
    Matching,
    curves_by_category,
    curves_by_part,
    match_categories,
)
from posegauge.analyses.scoring.metrics import named_metrics
from posegauge.analyses.scoring.summary import Summary
from posegauge.analyses.scoring.tool_notes import (
    scoring_settings,
    split_hint,
    tool_hint,
    tool_warnings,
)
from posegauge.dataset.checks.causes import low_ap_cause
from posegauge.dataset.dataset import Dataset
from posegauge.model.arguments import invalid
from posegauge.model.problems import raise_errors
from posegauge.output.blocks import Block, Lines, Text

if TYPE_CHECKING:
    from posegauge.analyses.scoring.operating_point import ScoreCuts

SWEEP = (0.25, 0.35, 0.5, 0.71, 1.0, 1.41, 2.0, 2.83, 4.0)


class Evaluation(Summary):
    """A ``Summary`` with a row for each instance, and the score at which to run the model.

    Rows are lists of dicts, which ``pandas.DataFrame`` takes. A ``threshold`` is one of the
    protocol's OKS thresholds, by default the lowest.

    Attributes:
        slices: field -> value -> the figures of that slice, if ``evaluate`` was asked for some.

    Example:
        >>> import posegauge
        >>> gt = posegauge.GroundTruth.from_arrays([1], [[[10, 10], [60, 90]]], areas=[4000])
        >>> found = posegauge.Predictions.from_arrays([1], [[[10, 10], [60, 90]]], [0.9])
        >>> (row,) = posegauge.evaluate(gt, found, sigmas=0.05).prediction_rows()
        >>> row["truth"], row["oks"]
        (0, 1.0)
    """

    def __init__(self, dataset: Dataset, *, in_full: bool = False) -> None:
        """``in_full`` keeps every OKS and partner now, where a closer look is sure to follow."""
        raise_errors(dataset.problems)
        self._datasets = (dataset,)
        # What the command adds on request: (target precision, threshold), and the sweep's rows.
        self.operating_point: tuple[float | None, Row | None] | None = None
        self.sweep: list[Row] = []
        # The field whose groups count as independent, and the level of the last score threshold.
        self.group_by: str | None = None
        self._cut_level = 0
        self.slices: dict[str, dict[str, Row]] = {}
        warnings = (*dataset.problems, *tool_warnings(dataset))
        curves = curves_by_part(dataset, self.matchings if in_full else ())
        super().__init__(dataset.protocol, curves, scoring_settings(dataset), warnings, [dataset])
        self.warnings += tuple(low_ap_cause(dataset, self.metrics["AP"]))

    def prediction_rows(self, *, threshold: float | None = None) -> list[Row]:
        """A row per prediction within the cap, in the order of the source.

        ``outcome`` is "matched", "false_positive" or "ignored". ``truth`` and ``oks`` are those
        of its match; ``best_oks`` is its highest with any truth that counts, whatever the scores.
        ``reason`` says why it has no match: "taken", "too_far", "alone" or "ignored".
        """
        level = self._level(threshold)
        rows = (
            r
            for matching in self.matchings
            for r in instances.prediction_rows(self.dataset, matching, level)
        )
        return sorted(rows, key=lambda row: row["prediction"])

    def truth_rows(self, *, threshold: float | None = None) -> list[Row]:
        """A row per annotation that the protocol keeps, in the order of the source.

        ``outcome`` is "matched", "missed" or "ignored". ``prediction`` and ``oks`` are those of
        its match; ``best_oks`` is its highest with any prediction, whatever the scores.
        ``reason`` says why it has no match: "past_cap", "taken", "too_far", "alone" or "ignored".
        """
        level = self._level(threshold)
        rows = (
            r
            for matching in self.matchings
            for r in instances.truth_rows(self.dataset, matching, level)
        )
        return sorted(rows, key=lambda row: row["truth"])

    def score_threshold(
        self, *, threshold: float | None = None, precision: float | None = None
    ) -> Row | None:
        """Find the lowest ``score`` to keep for the best F1, or for a ``precision``.

        The dict also has the precision, recall and f1 there. A ``precision`` is a promise for new
        images, kept 95% of the time, and ``precision_low`` is the bound that it rests on. None if
        these images cannot show that any threshold keeps it.
        """
        self._cut_level = self._level(threshold)
        return self._score_cuts().point(precision)

    def sigma_sweep(self, *, scales: Iterable[float] = SWEEP) -> list[Row]:
        """The metrics with all sigmas multiplied by each ``scale``."""
        scales, protocol, rows = list(scales), self._protocol, []
        if not all(scale > 0 for scale in scales):
            raise invalid("scales", scales, "positive numbers")
        for scale in track(scales, "Sweeping", len(scales)):
            curves = curves_by_category(self.dataset, protocol.whole, scale)
            rows.append({"scale": scale, **named_metrics(protocol, list(curves.values()))})
        return rows

    def to_dict(self) -> dict[str, Any]:
        """The document that ``--json`` prints."""
        document = super().to_dict()
        if self.slices:
            document["slices"] = copy.deepcopy(self.slices)
        if self.operating_point:
            document["score_threshold"] = self.operating_point[1]
        return document | ({"sigma_sweep": self.sweep} if self.sweep else {})

    def next_step(self) -> str:
        return "'posegauge diagnose' says which joints and kinds of error cost the missing AP."

    def blocks(self) -> list[Block]:
        blocks = super().blocks()
        blocks += [slice_table(field, parts) for field, parts in self.slices.items() if parts]
        if self.operating_point:
            target, point = self.operating_point
            blocks.append(Text(self._score_cuts().text(point, target)))
        if self.sweep:
            rows = {f"{row['scale']:g}": {m: row[m] for m in self.metrics} for row in self.sweep}
            blocks.append(grid("sigmas times", rows))
        hints = [split_hint(self.dataset) or "", tool_hint(self.dataset) or ""]
        return [*blocks, Lines("notes", hints)]

    def records(self) -> list[Row]:
        sliced = [
            {"slice": field, "value": value, "category": "all", **row["metrics"]}
            for field, parts in self.slices.items()
            for value, row in parts.items()
        ]
        whole = {"slice": None, "value": None} if sliced else {}
        return [*({**whole, **row} for row in super().records()), *sliced]

    @cached_property
    def matchings(self) -> list[Matching]:
        return match_categories(self.dataset)

    def _score_cuts(self) -> ScoreCuts:
        from posegauge.analyses.scoring.operating_point import ScoreCuts

        return ScoreCuts(self.dataset, self.matchings, self._cut_level, self.group_by)

    def _level(self, threshold: float | None) -> int:
        level = 0 if threshold is None else self._protocol.threshold_index(threshold)
        if level is None:
            choices = ", ".join(f"{value:g}" for value in self._protocol.thresholds)
            raise invalid("threshold", threshold, f"one of {choices}")
        return level
