"""The result of ``evaluate``."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.progress import track
from posegauge.dataset.checks.causes import low_ap_cause
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.normalizers import Normalizer
from posegauge.evaluation import instances
from posegauge.evaluation.keypoint_metrics import KeypointMetrics, keypoint_metrics
from posegauge.evaluation.matching import (
    Matching,
    curves_by_category,
    curves_by_part,
    match_categories,
)
from posegauge.evaluation.metrics import named_metrics
from posegauge.evaluation.operating_point import operating_point
from posegauge.evaluation.summary import Summary
from posegauge.evaluation.tool_notes import scoring_settings, tool_warnings
from posegauge.model.arguments import invalid
from posegauge.model.problems import raise_errors

SWEEP = (0.25, 0.35, 0.5, 0.71, 1.0, 1.41, 2.0, 2.83, 4.0)


class Evaluation(Summary):
    """A ``Summary`` with rows per instance and figures per keypoint.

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
        self._dataset = dataset
        self.slices: dict[str, dict[str, Row]] = {}
        warnings = (*dataset.problems, *tool_warnings(dataset))
        curves = curves_by_part(dataset, self._matchings if in_full else ())
        super().__init__(dataset.protocol, curves, scoring_settings(dataset), warnings)
        self.warnings += tuple(low_ap_cause(dataset, self.metrics["AP"]))

    def prediction_rows(self, *, threshold: float | None = None) -> list[Row]:
        """A row per prediction within the cap, in the order of the source.

        ``outcome`` is "matched", "false_positive" or "ignored". ``truth`` and ``oks`` are those
        of its match; ``best_oks`` is its highest with any truth that counts, whatever the scores.
        """
        level = self._level(threshold)
        rows = (
            r
            for matching in self._matchings
            for r in instances.prediction_rows(self._dataset, matching, level)
        )
        return sorted(rows, key=lambda row: row["prediction"])

    def truth_rows(self, *, threshold: float | None = None) -> list[Row]:
        """A row per annotation that the protocol keeps, in the order of the source.

        ``outcome`` is "matched", "missed" or "ignored". ``prediction`` and ``oks`` are those of
        its match; ``best_oks`` is its highest with any prediction, whatever the scores.
        """
        level = self._level(threshold)
        rows = (
            r
            for matching in self._matchings
            for r in instances.truth_rows(self._dataset, matching, level)
        )
        return sorted(rows, key=lambda row: row["truth"])

    def per_keypoint(
        self,
        *,
        threshold: float | None = None,
        pck_threshold: float = 0.2,
        normalizer: Normalizer = "box",
    ) -> KeypointMetrics:
        """Similarity, pixel error, PCK, AUC and NME for each keypoint, on the matched pairs.

        The ``normalizer`` of PCK and NME is "box" (its longer side), "area" (its square root),
        "head_size" (that field), a number of pixels, or two keypoint names (their distance).
        """
        level = self._level(threshold)
        return keypoint_metrics(self._dataset, self._matchings, level, pck_threshold, normalizer)

    def score_threshold(
        self, *, threshold: float | None = None, precision: float | None = None
    ) -> Row | None:
        """The lowest ``score`` to keep for the best F1, or for the most recall at ``precision``.

        The dict also has the precision, recall and f1 there. None if nothing reaches the target.
        """
        return operating_point(self._matchings, self._protocol, self._level(threshold), precision)

    def sigma_sweep(self, *, scales: Iterable[float] = SWEEP) -> list[Row]:
        """The metrics with all sigmas multiplied by each ``scale``."""
        scales, protocol, rows = list(scales), self._protocol, []
        if not all(scale > 0 for scale in scales):
            raise invalid("scales", scales, "positive numbers")
        for scale in track(scales, "Sweeping", len(scales)):
            curves = curves_by_category(self._dataset, protocol.whole, scale)
            rows.append({"scale": scale, **named_metrics(protocol, list(curves.values()))})
        return rows

    def to_dict(self) -> dict[str, Any]:
        """The document that ``--json`` prints."""
        return super().to_dict() | ({"slices": copy.deepcopy(self.slices)} if self.slices else {})

    def __str__(self) -> str:
        if not self.slices:
            return super().__str__()
        from posegauge.evaluation.slice_display import slices_text

        return f"{super().__str__()}\n\n{slices_text(self.slices)}"

    @cached_property
    def _matchings(self) -> list[Matching]:
        return match_categories(self._dataset)

    def _level(self, threshold: float | None) -> int:
        level = 0 if threshold is None else self._protocol.threshold_index(threshold)
        if level is None:
            choices = ", ".join(f"{value:g}" for value in self._protocol.thresholds)
            raise invalid("threshold", threshold, f"one of {choices}")
        return level


# What later stages build on. These are functions so that they stay out of the public interface.


def dataset_of(evaluation: Evaluation) -> Dataset:
    return evaluation._dataset


def matchings_of(evaluation: Evaluation) -> list[Matching]:
    return evaluation._matchings
