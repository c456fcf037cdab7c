"""The differences between two models and the verdict, for all images or for a slice of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Row
from posegauge.analyses.compare.sides import missing_images, on_same_images
from posegauge.analyses.figures import Figures
from posegauge.dataset.slicing import Slice
from posegauge.engine.chance import (
    Difference,
    Estimate,
    Mean,
    Quantity,
    Statistic,
    Verdict,
    difference,
)
from posegauge.model.problems import Problem

_RANKS = ("worse", "inconclusive", "better")
_IN_PIXELS = ("pixel_error", "coverage", "pixel_error_confident", "kept", "capped_error")
_OF_RECORDINGS = (
    *("capped_error", "error", "rmse", "mae", "coverage", "pck", "auc"),
    *("none", "rigid", "root", "scale", "procrustes", "velocity_error", "acceleration_error"),
)
SHARED = "pixel_error_shared"


class Judgement(NamedTuple):
    """The differences between two models, and the verdict on the ``deciding`` figure.

    ``metrics`` and ``pixels`` hold a row by figure, and one of them holds that figure's.
    ``missing_images`` is None unless a model lacks images. ``answer`` is the verdict in sentences.
    ``by_omission`` says that the model in the lead may be so only because it finds less.
    """

    deciding: str
    metrics: dict[str, Row]
    pixels: dict[str, Row]
    quantities: dict[str, Quantity]
    paired: bool
    verdict: Verdict
    leaning: Verdict
    answer: str
    by_omission: bool
    missing_images: Row | None = None
    warnings: tuple[Problem, ...] = ()


class Judge(NamedTuple):
    """Compares models in the ``deciding`` figure, and in the usual ones beside it.

    ``tests`` is the number of slices that are judged together. Without ``drifts``, stretches
    count as independent, however alike they are.
    """

    deciding: str
    with_ap: bool
    tests: int = 1
    drifts: bool = True

    def judge(self, a: Figures, b: Figures, parts: Sequence[Slice] = ()) -> Judgement:
        """Judge all images, or the ``parts`` of A's and of B's."""
        first, second = (a.within(parts[0]), b.within(parts[1])) if parts else (a, b)
        paired = on_same_images(first.dataset, second.dataset)
        lacking = missing_images(first.dataset, second.dataset) if paired else None
        # Frames that a model lacks in one piece would pass for a drift, and so for chance.
        overall = self._replace(drifts=not lacking)
        metrics, pixels = (
            {name: overall.difference(first, second, name) for name in names}
            for names in self._names(a)
        )
        on_all = (metrics | pixels)[self.deciding]
        if pixels and on_all.paired:
            pixels[SHARED] = self._between(first, second, *_on_shared_points(a, b, parts))
        judgement = Judgement(
            self.deciding,
            {name: found.to_dict() for name, found in metrics.items()},
            {name: found.to_dict() for name, found in pixels.items()},
            {name: found.b.quantity for name, found in (metrics | pixels).items()},
            on_all.paired,
            on_all.verdict,
            on_all.leaning,
            f"{on_all.sentence()} {on_all.basis()}".strip(),
            on_all.by_omission,
        )
        if not lacking:
            return judgement
        if on_all.by_omission:
            on_all = overall.difference(first, second, "capped_error")
        seen = first.dataset.included & first.dataset.seen & second.dataset.seen
        shared = Slice(seen, parts[0].truths if parts else None)
        on_shared = self.difference(a.within(shared), b.within(shared), self.deciding)
        verdict = _less_favourable(on_all.verdict, on_shared.verdict)
        found = {"on_shared": on_shared.to_dict(), "verdict_on_shared": on_shared.verdict}
        return judgement._replace(
            verdict=verdict,
            leaning=_less_favourable(on_all.leaning, on_shared.leaning),
            answer=_lacking_text(verdict, lacking[0], on_all, on_shared),
            missing_images=lacking[0] | found,
            warnings=(lacking[1],),
        )

    def difference(self, a: Figures, b: Figures, name: str) -> Difference:
        return self._between(a, b, a.statistic(name), b.statistic(name))

    def by_category(self, a: Figures, b: Figures) -> dict[str, dict[str, Row]]:
        """Give the protocol's metrics for each category that has labels."""
        metrics = [metric.name for metric in a.dataset.protocol.metrics]
        labelled = [name for name, own in a.evidence.items() if own.ranked.counted[0].any()]
        judge = self._replace(tests=len(labelled))
        return {
            category: {
                m: judge._between(a, b, a.metric(m, category), b.metric(m, category)).to_dict()
                for m in metrics
            }
            for category in labelled
        }

    def _between(self, a: Figures, b: Figures, one: Statistic, other: Statistic) -> Difference:
        first, second = self._estimate(a, one), self._estimate(b, other)
        paired = on_same_images(a.dataset, b.dataset)
        return difference(first, second, tests=self.tests, paired=paired)

    def _estimate(self, model: Figures, statistic: Statistic) -> Estimate:
        units = model.units if self.drifts else replace(model.units, adjoining=0)
        return Estimate(statistic, units, model.resampling)

    def _names(self, model: Figures) -> tuple[list[str], list[str]]:
        """List the figures to compare: the metrics, and those in pixels."""
        if model.by_angles or model.dataset.dimensions == 3:
            own = model.measured.figures
            usual = [name for name in _OF_RECORDINGS if name in own]
            usual += [name for name in own if name.endswith("/rmse")]
            return list(dict.fromkeys([*usual, self.deciding])), []
        metrics = [metric.name for metric in model.dataset.protocol.metrics] if self.with_ap else []
        pixels = list(_IN_PIXELS)
        if self.deciding not in metrics + pixels:
            of_points = model.result(self.deciding) is model.measured
            (pixels if of_points else metrics).append(self.deciding)
        return metrics, pixels


def _on_shared_points(a: Figures, b: Figures, parts: Sequence[Slice]) -> list[Statistic]:
    """Give each model's mean error on the points that both cover; their tables line up."""
    sides = a.distances.measured.labelled, b.distances.measured.labelled
    both = sides[0].covered & sides[1].covered
    if parts:
        both &= a.distances.instances_in(parts[0])[sides[0].owners]
    quantity = Quantity.error(SHARED, "the mean error on the points that both cover")
    return [Mean(quantity, np.where(both, side.errors, np.nan), side.images) for side in sides]


def _less_favourable(on_all: Verdict, on_shared: Verdict) -> Verdict:
    """Take the one that favours B less, so that neither model's gaps get B past a gate."""
    if on_all == "undefined":
        return on_all
    other: Verdict = "inconclusive" if on_shared == "undefined" else on_shared
    return min(on_all, other, key=_RANKS.index)


def _lacking_text(verdict: Verdict, missing: Row, on_all: Difference, on_shared: Difference) -> str:
    if verdict == "undefined":
        return on_all.sentence()
    lead = f"B is {verdict} than A"
    if verdict == "inconclusive":
        lead = "Neither A nor B is shown to be better"
    lacks = " and ".join(
        f"{model.upper()} has no predictions for {missing[model]:,}"
        for model in "ab"
        if missing[model]
    )
    shared = "They have no image in common."
    if missing["shared"]:
        shared = f"On the {missing['shared']:,} that both have, {on_shared.change_text()}."
    return (
        f"{lead}. The models may not have been run on the same images: of the "
        f"{missing['annotated']:,} annotated ones, {lacks} that the other has. On all images, "
        f"{on_all.change_text()}. {shared} {on_all.basis()}"
    ).strip()
