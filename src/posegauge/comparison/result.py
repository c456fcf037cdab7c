"""The result of ``compare``."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Row, defined_mean
from posegauge.comparison import changes
from posegauge.diagnosis.result import Diagnosis
from posegauge.evaluation.metrics import Metrics
from posegauge.model.document import Document
from posegauge.model.problems import Problem

CONFIDENCE = 0.95
_RANKS = ("worse", "inconclusive", "better")


class Comparison(Document):
    """Model B against model A; every difference is B minus A.

    Attributes:
        metrics: by name: ``a``, ``b``, ``difference``, its interval ``low`` and ``high``, each
            model's own interval, and how many resamples left the metric ``undefined``.
        verdict: on AP: "better", "worse", "inconclusive" or "undefined".
        missing_images: None, unless one model lacks images beyond chance. Then: how many
            annotated images ``a`` and ``b`` alone lack, how many are ``shared``, and the change
            ``on_shared`` images with its ``verdict_on_shared``. ``verdict`` is then the one of
            the two that favours B less.
        ap_lost: the change in what each kind of error costs.
        per_keypoint: the change in each keypoint's cost and share of good labels.
        images: those that changed most.
        per_category: ``metrics``, ``ap_lost`` and ``per_keypoint`` for each category.
        a, b: the ``Diagnosis`` of each model.
    """

    def __init__(
        self,
        a: Diagnosis,
        b: Diagnosis,
        draws: Floats,
        drawing: Mapping[str, Any],
        missing_images: Row | None,
        warnings: Iterable[Problem],
    ) -> None:
        super().__init__({**b.settings, **drawing}, (*a.warnings, *b.warnings, *warnings))
        self.a, self.b = a, b
        self.confidence, self.resamples, self.seed = CONFIDENCE, len(draws), drawing["seed"]
        first, second = a.evaluation, b.evaluation
        self.metrics = intervals(first.metrics, second.metrics, defined_mean(draws, axis=2))
        self.verdict = verdict_of(self.metrics["AP"], drawing["units"])
        self.missing_images = missing_images
        if missing_images and self.verdict != "undefined":
            on_shared = missing_images["verdict_on_shared"].replace("undefined", "inconclusive")
            self.verdict = min(self.verdict, on_shared, key=_RANKS.index)
        self.ap_lost, self.per_keypoint = changes.by_error(a, b), changes.by_keypoint(a, b)
        self.images = changes.by_image(first, second)
        self.per_category: dict[str, Row] = {
            name: {
                "metrics": intervals(metrics, second.per_category[name], draws[:, :, index]),
                "ap_lost": changes.by_error(a.per_category[name], b.per_category[name]),
                "per_keypoint": changes.by_keypoint(a.per_category[name], b.per_category[name]),
            }
            for index, (name, metrics) in enumerate(first.per_category.items())
            if name in a.per_category
        }

    def to_dict(self) -> dict[str, Any]:
        """The document that ``--json`` prints."""
        names = ("metrics", "verdict", "confidence", "resamples", "seed", "ap_lost", "per_keypoint")
        return self._document(
            **{n: getattr(self, n) for n in (*names, "missing_images", "images", "per_category")}
        )

    def __str__(self) -> str:
        from posegauge.comparison.display import summary

        return summary(self)


def intervals(a: Metrics, b: Metrics, draws: Floats) -> dict[str, Row]:
    """``draws`` is (resample, model, metric)."""
    rows = {}
    for index, name in enumerate(a):
        one, other = draws[~np.isnan(draws[:, :, index]).any(axis=1), :, index].T
        rows[name] = changes.change(a[name], b[name])
        for prefix, values in (("", other - one), ("a_", one), ("b_", other)):
            ends = np.percentile(values, [2.5, 97.5]).tolist() if len(values) else [None, None]
            rows[name] |= {f"{prefix}low": ends[0], f"{prefix}high": ends[1]}
        rows[name]["undefined"] = len(draws) - len(one)
    return rows


def verdict_of(ap: Row, units: int) -> str:
    if ap["difference"] is None or ap["low"] is None:
        return "undefined"
    # Every draw from one unit is the same, and its interval of no width proves nothing.
    if units < 2 or ap["low"] <= 0 <= ap["high"]:
        return "inconclusive"
    return "better" if ap["low"] > 0 else "worse"
