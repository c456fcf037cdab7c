"""Any figure of a model by its name, and the one that decides between models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from posegauge._utils.arrays import ratio
from posegauge.analyses.distances.api import measure_dataset
from posegauge.analyses.distances.figures import averaged
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.evaluate.matching import gather_evidence
from posegauge.analyses.evaluate.metrics import Evidence
from posegauge.analyses.evaluate.resampling import MetricStatistics
from posegauge.dataset.dataset import Dataset, has_sigmas
from posegauge.dataset.skeletons import SIGMA_REMEDY
from posegauge.dataset.slicing import find_units
from posegauge.engine.chance import Estimate, Mean, Quantity, Resampling, Statistic, Units
from posegauge.engine.matching import HIT
from posegauge.model.arguments import invalid
from posegauge.model.names import fold
from posegauge.model.problems import raise_errors, refusal

_DOUBTS = ("sigmas-doubtful", "sigmas-for-people")
# At the ceiling, so many of a model's matches hold at all thresholds, and the APs are so close.
_CEILING, _ALIKE = 0.97, 0.02


class Figures:
    """All figures of one model, each computed when it is first asked for.

    Their names are those of ``evaluate``, with "face/AP" for a part, and those of ``distances``.
    """

    def __init__(
        self,
        dataset: Dataset,
        resampling: Resampling | None = None,
        distances: Distances | None = None,
    ) -> None:
        self.dataset, self.resampling = dataset, resampling or Resampling()
        self._distances = distances
        self._parts: dict[str, MetricStatistics] = {}

    @cached_property
    def units(self) -> Units:
        return find_units(self.dataset, self.resampling.group_by)

    @property
    def has_ap(self) -> bool:
        return self.dataset.dimensions == 2 and has_sigmas(self.dataset)

    @cached_property
    def distances(self) -> Distances:
        return self._distances or measure_dataset(self.dataset, self.resampling.group_by)

    @cached_property
    def evidence(self) -> dict[str, Evidence]:
        raise_errors(self.dataset.problems)
        return gather_evidence(self.dataset, self.dataset.protocol.whole)

    def name(self, asked: str) -> str:
        """Give a figure's name as it is spelled here, or refuse it."""
        scored = self._scored_names()
        if (name := _spelled(asked, scored)) is not None:
            if not self.has_ap:
                remedy = SIGMA_REMEDY if self.dataset.dimensions == 2 else "Use the capped error."
                message = f"{name} needs 2D points with sigmas, which {self.dataset.truth.source}"
                raise refusal("sigmas-missing", f"{message} does not have. {remedy}")
            return name
        measured = list(self._measured)
        if (name := _spelled(asked, measured)) is None:
            known = [name for name in scored if self.has_ap and "/" not in name] + measured
            raise invalid("The figure", asked, f"one of {', '.join(known)}")
        return name

    def statistic(self, asked: str) -> Statistic:
        name = self.name(asked)
        if name not in self._scored_names():
            return self._measured[name]
        part, _, metric = name.rpartition("/")
        statistic = self.metrics(part).figure(metric)
        if any(m.name == metric and m.kind in ("AP", "AR") for m in self.dataset.protocol.metrics):
            return statistic
        # A tool's figures over its pairs improve when the hard points are left out.
        coverage, capped = self._measured["coverage"], self._measured["capped_error"]
        return replace(statistic, coverage=coverage, capped=capped)

    def estimate(self, name: str) -> Estimate:
        return Estimate(self.statistic(name), self.units, self.resampling)

    def metrics(self, part: str = "") -> MetricStatistics:
        """Give the metrics of ``evaluate``, for the whole pose or for a part."""
        if part not in self._parts:
            evidence = self.evidence
            for chosen in (p for p in self.dataset.protocol.parts if p.name == part):
                evidence = gather_evidence(self.dataset, chosen)
            self._parts[part] = MetricStatistics(self.dataset, evidence, part)
        return self._parts[part]

    @cached_property
    def _measured(self) -> dict[str, Statistic]:
        if (figures := getattr(self.distances, "figures", None)) is not None:
            return dict(figures)
        points = self.distances.measured.labelled
        kinds = {"coverage": Quantity.share, "kept": Quantity.share}
        return {
            name: Mean(kinds.get(name, Quantity.error)(name, name), values, points.images)
            for name, values in averaged(points, self.distances.limits).items()
        }

    def _scored_names(self) -> list[str]:
        protocol = self.dataset.protocol
        prefixes = ["", *(f"{part.name}/" for part in protocol.parts)]
        return [prefix + metric.name for prefix in prefixes for metric in protocol.metrics]


def deciding_figure(models: Sequence[Figures]) -> str:
    """Name the benchmark's own figure: AP, PCKh for MPII, or else the capped error."""
    first = models[0]
    if (first.dataset.truth.head_sizes > 0).any() and first.distances.mpii is not None:
        return "pckh"
    return "capped_error" if why_not_ap(models) else "AP"


def why_not_ap(models: Sequence[Figures]) -> str | None:
    """Say why AP cannot decide between these models, as the end of "..., since"; or None."""
    if not all(model.has_ap for model in models):
        return "there are no sigmas"
    if any(p.code in _DOUBTS for model in models for p in model.dataset.problems):
        return "the sigmas are doubtful"
    if all(map(_at_the_ceiling, models)):
        values = [model.estimate("AP").value or 0.0 for model in models]
        if max(values) - min(values) <= _ALIKE:
            return "the tool's sigmas are so lenient that AP is at its ceiling"
    return None


def _at_the_ceiling(model: Figures) -> bool:
    """Tell whether a tool's sigmas let nearly every match pass even the strictest thresholds."""
    tool = model.dataset.protocol.sigmas
    if tool is None or all(c.sigma_origin != tool.origin for c in model.dataset.categories):
        return False
    hits = np.sum([(e.ranked.outcomes[0] == HIT).sum(axis=1) for e in model.evidence.values()], 0)
    return bool(ratio(hits.mean(), hits.max()) >= _CEILING)


def _spelled(asked: str, names: Sequence[str]) -> str | None:
    return asked if asked in names else next((n for n in names if fold(n) == fold(asked)), None)
