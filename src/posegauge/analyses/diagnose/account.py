"""Where each category's AP went. Categories with as many keypoints are worked out together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import groupby
from math import factorial
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.progress import track
from posegauge._utils.threads import in_threads
from posegauge.analyses.diagnose.analysis import (
    CUMULATIVE,
    EVERY_SET,
    ISOLATED,
    Analysis,
    Steps,
    keypoint_steps,
)
from posegauge.analyses.diagnose.category import CategoryDiagnosis
from posegauge.analyses.diagnose.errors import CORRECTIONS, LABELS, STEPS, code_of
from posegauge.analyses.diagnose.skeleton_runs import SkeletonRun
from posegauge.engine.accumulation import RankedOutcomes
from posegauge.engine.matching import outside
from posegauge.engine.stacking import Layers, averages, stacked_scenes
from posegauge.model.protocol import RECALLS
from posegauge.model.skeleton import IndexPairs

REPORTED = [*CUMULATIVE.values(), *ISOLATED.values()]
# (category, threshold) AP by set of corrected errors.
_Aps = dict[Steps, Floats]


class Account(NamedTuple):
    """Where one category's AP went. ``lost`` is in the order of ``LOSSES``.

    ``mirrored`` counts the predictions that fit a truth only with left and right exchanged.
    """

    ap: float
    lost: Floats
    keypoint_gain: Floats
    mirrored: int


class Ledger:
    """The figures of all categories. Those of the published method are made when asked for."""

    def __init__(self, categories: Sequence[CategoryDiagnosis]) -> None:
        self.categories = categories
        self.accounts: dict[CategoryDiagnosis, Account] = self._each(_Stack.accounts)

    @cached_property
    def published(self) -> dict[CategoryDiagnosis, Floats]:
        """AP by (area range, set of ``REPORTED``, threshold)."""
        return self._each(_Stack.published)

    @cached_property
    def counts(self) -> dict[CategoryDiagnosis, Ints]:
        """The published method's labels, by (label, keypoint)."""
        return self._each(_Stack.counts)

    def _each(self, figure: Callable[[_Stack], Any]) -> dict[CategoryDiagnosis, Any]:
        alike = defaultdict(list)
        for diagnosed in sorted(self.categories, key=_skeleton):
            alike[len(diagnosed.mirror), diagnosed.area_ranges["all"]].append(diagnosed)
        return {
            diagnosed: value
            for members in alike.values()
            for diagnosed, value in zip(members, figure(_Stack(members)), strict=True)
        }


class _Stack:
    """Categories with as many keypoints, as one set of scenes. Figures have a row for each."""

    def __init__(self, members: Sequence[CategoryDiagnosis]) -> None:
        self.first, self.runs = members[0], list(_skeleton_runs(members))
        if len(members) > 1:
            self.scenes, self.layers = stacked_scenes([member.scenes for member in members])
        else:
            images = np.arange(len(self.first.dataset.images))
            self.scenes, self.layers = self.first.scenes, Layers(1, np.zeros_like(images), images)

    def accounts(self) -> list[Account]:
        analysis = self._analysis(self.first.dataset.protocol.area_ranges["all"], True)
        labels, _ = analysis.labels, analysis.corrections

        def keypoint_ap(keypoint: int) -> Floats:
            return np.asarray(self._aps(analysis.with_keypoint_right(keypoint))[0].mean(axis=1))

        aps: _Aps = {}
        jobs: list[Callable[[], Any]] = [
            *self._corrections(analysis, EVERY_SET, aps),
            lambda: self._aps(analysis.among_detected())[1].mean(axis=1),
            *(partial(keypoint_ap, keypoint) for keypoint in range(len(self.first.mirror))),
        ]
        among_detected, *right = self._run(jobs, "Diagnosing")[-1 - len(self.first.mirror) :]
        ap, images = aps[()].mean(axis=1), self.scenes.poses.images[labels.analysed]
        mirrored = labels.mirrored & ~analysis.ignore.truths[labels.owners]
        columns = ap, _lost(aps, among_detected).T, (np.array(right) - ap).T
        counts = self.layers.sums(images, mirrored).tolist()
        return list(map(Account._make, zip(*columns, counts, strict=True)))

    def published(self) -> Floats:
        first, *others = self.first.area_ranges.values()
        analyses = [overall := self._analysis(first)]
        analyses += [self._analysis(ends, like=overall) for ends in others]
        for analysis in analyses:
            _ = analysis.corrections
        found: list[_Aps] = [{} for _ in analyses]
        each = zip(analyses, found, strict=True)
        jobs = [job for own, aps in each for job in self._corrections(own, REPORTED, aps)]
        self._run(jobs, "Correcting")
        table = np.array([[_with(aps, steps) for steps in REPORTED] for aps in found])
        return np.moveaxis(table, 2, 0)

    def counts(self) -> Ints:
        labels = self._analysis(self.first.area_ranges["all"]).labels
        categories = self.layers.categories[self.scenes.poses.images[labels.analysed], None]
        shape = (self.layers.count, len(LABELS) + 1, labels.codes.shape[1])
        cells = (categories * shape[1] + labels.codes) * shape[2] + np.arange(shape[2])
        counts = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)
        return counts[:, [code_of(label) for label in LABELS]]

    def _analysis(
        self, areas: tuple[float, float], retry_mirrored: bool = False, like: Analysis | None = None
    ) -> Analysis:
        first, ignore = self.first, outside(self.scenes, *areas)
        return Analysis(
            self.scenes,
            ignore,
            first.mirror,
            first.thresholds,
            self.runs,
            retry_mirrored=retry_mirrored,
            like=like,
        )

    def _corrections(
        self, analysis: Analysis, wanted: Sequence[Steps], aps: _Aps
    ) -> list[Callable[[], None]]:
        """Give jobs that put the AP of each wanted set into ``aps``."""

        def correct(sets: list[Steps]) -> None:
            for steps, ranked in analysis.outcomes(sets):
                aps[steps], aps[(*steps, "false_positive")] = self._aps(ranked)

        groups = groupby(sorted(wanted, key=keypoint_steps), keypoint_steps)
        return [partial(correct, list(sets)) for _, sets in groups]

    def _aps(self, ranked: RankedOutcomes) -> tuple[Floats, Floats]:
        """Give AP, and AP without false positives: precision is then 1 up to the top recall."""
        ap, recall = (figure[:, 0] for figure in averages(ranked, self.layers))
        reached = np.searchsorted(RECALLS, recall, side="right") / len(RECALLS)
        return ap, np.where(recall > 0, reached, recall)

    def _run(self, jobs: Sequence[Callable[[], Any]], stage: str) -> list[Any]:
        return list(
            track(in_threads(lambda job: job(), jobs, self.first.threads), stage, len(jobs))
        )


def _skeleton(diagnosed: CategoryDiagnosis) -> tuple[tuple[float, ...], IndexPairs]:
    return diagnosed.category.skeleton.sigmas, diagnosed.category.skeleton.flip_pairs


def _skeleton_runs(members: Sequence[CategoryDiagnosis]) -> Iterator[SkeletonRun]:
    start = 0
    for _, (first, *others) in groupby(members, _skeleton):
        yield SkeletonRun(start, first.scenes.sigmas, first.mirror)
        start += sum(len(diagnosed.scenes.poses) for diagnosed in (first, *others))


def _with(aps: _Aps, steps: Steps) -> Floats:
    # With unmatched predictions and truths both ignored, AP is 1 by convention.
    return aps[()] * 0 + 1 if "false_negative" in steps else aps[steps]


def _lost(aps: _Aps, among_detected: Floats) -> Floats:
    """Give each correction's Shapley value, then undetected and residual; they sum to 1 - AP."""
    means: Mapping[Steps, Floats] = {steps: ap.mean(axis=1) for steps, ap in aps.items()}
    count, shares = len(CORRECTIONS), np.zeros((len(CORRECTIONS), len(among_detected)))
    for steps in EVERY_SET[1:]:
        weight = factorial(len(steps) - 1) * factorial(count - len(steps)) / factorial(count)
        for step in steps:
            without = tuple(other for other in steps if other != step)
            shares[CORRECTIONS.index(step)] += weight * (means[steps] - means[without])
    found = np.where(np.isnan(among_detected), _with(aps, STEPS)[:, 0], among_detected)
    return np.array([*shares, found - means[CORRECTIONS], 1 - found])
