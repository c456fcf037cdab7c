"""Any figure of a model by its name, and the one that decides between models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import ratio
from posegauge._utils.text import counted
from posegauge.analyses.angles.api import measure_dataset_angles
from posegauge.analyses.angles.result import Angles
from posegauge.analyses.distances.api import measure_distances
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.scoring.matching import gather_evidence
from posegauge.analyses.scoring.metrics import Evidence
from posegauge.analyses.scoring.resampling import MetricStatistics
from posegauge.analyses.scoring.sides import unlisted_frames
from posegauge.dataset.dataset import Dataset, has_sigmas
from posegauge.dataset.normalizers import Normalizer
from posegauge.dataset.skeletons import SIGMA_REMEDY
from posegauge.dataset.slicing import Slice, find_units
from posegauge.engine.chance import Estimate, Placing, Resampling, Statistic, Units
from posegauge.engine.matching import HIT
from posegauge.model.arguments import invalid
from posegauge.model.names import fold
from posegauge.model.problems import InputError, Problem, raise_errors, refusal

_ANGLES = "angles/"
_DOUBTS = ("sigmas-doubtful", "sigmas-for-people")
# At the ceiling, so many of a model's matches hold at all thresholds, and the APs are so close.
_CEILING, _ALIKE = 0.97, 0.02
# What papers call the errors of 3D points.
_PUBLISHED = {fold("MPJPE"): "root", fold("N-MPJPE"): "scale", fold("PA-MPJPE"): "procrustes"}


class Measuring(NamedTuple):
    """The options of ``measure_distances`` that PCK and NME depend on. None is the default."""

    normalizer: Normalizer | None = None
    pck_threshold: float | None = None
    size: float | None = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}


class Figures:
    """All figures of one model, each computed when it is first asked for.

    Their names are those of ``evaluate``, with "face/AP" for a part; those of ``distances``; and
    those of ``angles``, with "angles/" before one that the points have too.

    Args:
        measured: the dataset's distances, if they are at hand; or its angles, to judge it by those.
        evidence: the dataset's, if it is at hand.
    """

    def __init__(
        self,
        dataset: Dataset,
        resampling: Resampling | None = None,
        measured: Distances | Angles | None = None,
        evidence: dict[str, Evidence] | None = None,
        measuring: Measuring | None = None,
    ) -> None:
        self.dataset, self.resampling = dataset, resampling or Resampling()
        self.by_angles = dataset.dimensions == 1 or isinstance(measured, Angles)
        self._measured, self._evidence = measured, evidence
        self._measuring = measuring or Measuring()
        self._parts: dict[str, MetricStatistics] = {}
        self._slice: tuple[Figures, Slice] | None = None

    def within(self, part: Slice) -> Figures:
        """Give those of a slice. Its distances and angles are from the pairs of the whole."""
        figures = Figures(part.of(self.dataset), self.resampling, self.measured)
        figures._slice = self, part
        return figures

    @cached_property
    def units(self) -> Units:
        noun = "trial" if self.dataset.timing.trials else None
        return find_units(self.dataset, self.resampling.group_by, noun)

    @property
    def has_ap(self) -> bool:
        return self.dataset.dimensions == 2 and has_sigmas(self.dataset)

    @property
    def measured(self) -> Distances | Angles:
        """The result that needs no sigmas."""
        return self.angles if self.by_angles else self.distances

    @cached_property
    def distances(self) -> Distances:
        if isinstance(self._measured, Distances):
            return self._measured
        group_by = self.resampling.group_by
        return measure_distances(self.dataset, group_by=group_by, **self._measuring.given())

    @cached_property
    def angles(self) -> Angles:
        if isinstance(self._measured, Angles):
            return self._measured
        if self._slice:
            return self._slice[0].angles
        return measure_dataset_angles(self.dataset, self.resampling.group_by)

    @cached_property
    def evidence(self) -> dict[str, Evidence]:
        raise_errors(self.dataset.problems)
        return self._evidence or gather_evidence(self.dataset, self.dataset.protocol.whole)

    def name(self, asked: str) -> str:
        """Give a figure's name as it is spelled here, or refuse it. A part stands for its AP."""
        scored = self.scored_names()
        if (name := _spelled(asked, scored) or _spelled(f"{asked}/AP", scored)) is not None:
            if not self.has_ap:
                remedy = SIGMA_REMEDY if self.dataset.dimensions == 2 else "Use the capped error."
                message = f"{name} needs 2D points with sigmas, which {self.dataset.truth.source}"
                raise refusal("sigmas-missing", f"{message} does not have. {remedy}")
            return name
        own = list(self.measured.figures)
        if (name := _spelled(_PUBLISHED.get(fold(asked), asked), own)) is not None:
            return name
        angles = self._angle_names()
        if (
            name := _spelled(asked, angles) or _spelled(asked.removeprefix(_ANGLES), angles)
        ) is None:
            known = [n for n in scored if self.has_ap and ("/" not in n or n.endswith("/AP"))]
            known += [n for n in own + angles if "/" not in n]
            wanted = f"one of {', '.join(dict.fromkeys(known))}"
            examples = [n for n in own + angles if n.endswith("/mae")][:1]
            raise invalid("The figure", asked, ", or one angle's, as ".join([wanted, *examples]))
        return name

    def result(self, name: str) -> Distances | Angles | None:
        """Give the result that a figure is from; None for those of ``evaluate``."""
        if name in self.scored_names():
            return None
        return self.measured if name in self.measured.figures else self.angles

    def statistic(self, asked: str) -> Statistic:
        name = self.name(asked)
        if (result := self.result(name)) is not None:
            return result.figure(name.removeprefix(_ANGLES), self._slice and self._slice[1])
        part, _, metric = name.rpartition("/")
        return self.metric(metric, part=part)

    def estimate(self, name: str) -> Estimate:
        return Estimate(self.statistic(name), self.units, self.resampling)

    def metric(self, name: str, category: str | None = None, part: str = "") -> Statistic:
        """Give a metric of ``evaluate``: of all categories or one, of the whole pose or a part."""
        protocol = self.dataset.protocol
        if part not in self._parts:
            chosen = next((own for own in protocol.parts if own.name == part), None)
            evidence = gather_evidence(self.dataset, chosen) if chosen else self.evidence
            self._parts[part] = MetricStatistics(self.dataset, evidence, part)
        statistic = self._parts[part].figure(name, category)
        if any(metric.name == name and metric.kind in ("AP", "AR") for metric in protocol.metrics):
            leverage = partial(self._parts[part].leverage, name, category)
            return replace(statistic, placing=lambda: self._placing, leverage=leverage)
        # A tool's figures over its pairs improve when the hard points are left out.
        coverage, capped = self.statistic("coverage"), self.statistic("capped_error")
        return replace(statistic, coverage=coverage, capped=capped)

    def scored_names(self) -> list[str]:
        protocol = self.dataset.protocol
        prefixes = ["", *(f"{part.name}/" for part in protocol.parts)]
        return [prefix + metric.name for prefix in prefixes for metric in protocol.metrics]

    @cached_property
    def _placing(self) -> Placing:
        distances = self.distances
        images = distances.measured.labelled.instances.images
        chosen = distances.instances_in(self._slice[1]) if self._slice else 1
        sums = (distances.figures.totals(name).sums for name in ("coverage", "capped_error"))
        count = len(self.dataset.images)
        return Placing(*np.array([np.bincount(images, own * chosen, count) for own in sums], float))

    def _angle_names(self) -> list[str]:
        """List the figures of the angles between its points, if any are known."""
        try:
            names = [] if self.by_angles else list(self.angles.figures)
        except InputError as error:
            if error.code != "angles-missing":
                raise
            names = []
        taken = {*self.scored_names(), *self.measured.figures}
        return [_ANGLES + name if name in taken else name for name in names]


def on_all_frames(dataset: Dataset) -> Dataset:
    """Count the frames that a model does not list as missed, which SLEAP's protocol would skip.

    Otherwise a model would gain by leaving out its hard frames.
    """
    unlisted = int((unlisted_frames(dataset) & dataset.included).sum())
    if not unlisted or dataset.predictions is None:
        return dataset
    message = (
        f"{dataset.predictions.source}: it does not list {counted(unlisted, 'labelled frame')}. "
        "SLEAP would skip them. Here they count as missed, so its figures are lower than those of "
        "evaluate. Run the model on all frames."
    )
    protocol = replace(dataset.protocol, skips_unlisted_frames=False)
    return replace(
        dataset,
        settings=replace(dataset.settings, protocol=protocol),
        problems=(*dataset.problems, Problem("frames-skipped", message, count=unlisted)),
    )


def deciding_figure(models: Sequence[Figures]) -> str:
    """Name the benchmark's own figure: AP, PCKh for MPII, or else the capped error."""
    first = models[0]
    has_heads = (first.dataset.truth.head_sizes > 0).any()
    if why_not_ap(models) or (has_heads and first.distances.mpii is not None):
        return first.measured.decisive
    return "AP"


def why_not_ap(models: Sequence[Figures]) -> str | None:
    """Say why AP cannot decide between these models, as the end of "..., since"; or None."""
    if not all(model.has_ap for model in models):
        return "there are no sigmas"
    if any(p.code in _DOUBTS for model in models for p in model.dataset.problems):
        return "the sigmas are doubtful"
    if all(map(_has_tool_sigmas, models)):
        values = [model.estimate("AP").value or 0.0 for model in models]
        if max(values) - min(values) <= _ALIKE and all(map(_at_the_ceiling, models)):
            return "the tool's sigmas are so lenient that AP is at its ceiling"
        if len(models) > 1 and max(values) <= _ALIKE:
            return "the tool's sigmas are so strict that AP is next to 0"
    return None


def _has_tool_sigmas(model: Figures) -> bool:
    tool = model.dataset.protocol.sigmas
    return tool is not None and any(c.sigma_origin == tool.origin for c in model.dataset.categories)


def _at_the_ceiling(model: Figures) -> bool:
    """Tell whether nearly every match passes even the strictest thresholds."""
    hits = np.sum([(e.ranked.outcomes[0] == HIT).sum(axis=1) for e in model.evidence.values()], 0)
    return bool(ratio(hits.mean(), hits.max()) >= _CEILING)


def _spelled(asked: str, names: Sequence[str]) -> str | None:
    return asked if asked in names else next((n for n in names if fold(n) == fold(asked)), None)
