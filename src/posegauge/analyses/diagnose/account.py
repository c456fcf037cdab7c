"""Where each category's AP went. Categories with as many keypoints are worked out together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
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
from posegauge.model.skeleton import IndexPairs

REPORTED = [*CUMULATIVE.values(), *ISOLATED.values()]
# (category, threshold) AP by set of corrected errors.
_Aps = dict[Steps, Floats]


class Account(NamedTuple):
    """Of one category: ``aps`` is (area range, set of ``REPORTED``, threshold).

    ``lost`` is in the order of ``LOSSES``, and ``counts`` is (label, keypoint).
    """

    aps: Floats
    lost: Floats
    keypoint_gain: Floats
    counts: Ints


def account_for(categories: Sequence[CategoryDiagnosis]) -> dict[CategoryDiagnosis, Account]:
    alike = defaultdict(list)
    for diagnosed in sorted(categories, key=_skeleton):
        alike[len(diagnosed.mirror), diagnosed.area_ranges["all"]].append(diagnosed)
    accounts: dict[CategoryDiagnosis, Account] = {}
    for members in alike.values():
        accounts.update(zip(members, _accounts(members), strict=True))
    return {diagnosed: accounts[diagnosed] for diagnosed in categories}


def _skeleton(diagnosed: CategoryDiagnosis) -> tuple[tuple[float, ...], IndexPairs]:
    return diagnosed.category.skeleton.sigmas, diagnosed.category.skeleton.flip_pairs


def _blocks(members: Sequence[CategoryDiagnosis]) -> list[SkeletonRun]:
    blocks, start = [], 0
    for _, (first, *others) in groupby(members, _skeleton):
        blocks.append(SkeletonRun(start, first.scenes.sigmas, first.mirror))
        start += sum(len(diagnosed.scenes.poses) for diagnosed in (first, *others))
    return blocks


def _accounts(members: Sequence[CategoryDiagnosis]) -> list[Account]:
    first, blocks = members[0], _blocks(members)
    scenes, layers = stacked_scenes([diagnosed.scenes for diagnosed in members])
    analyses = {
        area: Analysis(scenes, outside(scenes, *ends), first.mirror, first.thresholds, blocks)
        for area, ends in first.area_ranges.items()
    }
    overall = analyses["all"]
    run = partial(_run, first.threads)
    run([partial(getattr, analysis, "labels") for analysis in analyses.values()], "Labelling")
    aps: dict[str, _Aps] = {area: {} for area in analyses}

    def correct(area: str, wanted: list[Steps]) -> None:
        for steps, ranked in analyses[area].outcomes(wanted):
            if steps in wanted:
                aps[area][steps] = _ap(ranked, layers)

    def keypoint_ap(keypoint: int) -> Floats:
        return np.asarray(_ap(overall.with_keypoint_right(keypoint), layers).mean(axis=1))

    jobs = [
        partial(correct, area, list(sets))
        for area in analyses
        for _, sets in groupby(
            sorted(EVERY_SET if area == "all" else REPORTED, key=keypoint_steps), keypoint_steps
        )
    ]
    run(jobs, "Diagnosing")
    weighings = [partial(keypoint_ap, keypoint) for keypoint in range(len(first.mirror))]
    gains = np.array(run(weighings, "Weighing keypoints")) - aps["all"][()].mean(axis=1)
    reported = np.array([[_with(found, steps) for steps in REPORTED] for found in aps.values()])
    lost = _lost(aps["all"], _ap(overall.among_detected(), layers).mean(axis=1))
    columns = np.moveaxis(reported, 2, 0), lost.T, gains.T, _counts(overall, layers)
    return list(map(Account._make, zip(*columns, strict=True)))


def _ap(ranked: RankedOutcomes, layers: Layers) -> Floats:
    return averages(ranked, layers).ap[:, 0]


def _with(aps: _Aps, steps: Steps) -> Floats:
    # With unmatched predictions and truths both ignored, AP is 1 by convention.
    return aps[()] * 0 + 1 if "false_negative" in steps else aps[steps]


def _lost(aps: _Aps, among_detected: Floats) -> Floats:
    """Each correction's Shapley value, then undetected and residual; they sum to 1 - AP."""
    means: Mapping[Steps, Floats] = {steps: ap.mean(axis=1) for steps, ap in aps.items()}
    count, shares = len(CORRECTIONS), np.zeros((len(CORRECTIONS), len(among_detected)))
    for steps in EVERY_SET[1:]:
        weight = factorial(len(steps) - 1) * factorial(count - len(steps)) / factorial(count)
        for step in steps:
            without = tuple(other for other in steps if other != step)
            shares[CORRECTIONS.index(step)] += weight * (means[steps] - means[without])
    found = np.where(np.isnan(among_detected), _with(aps, STEPS)[:, 0], among_detected)
    return np.array([*shares, found - means[CORRECTIONS], 1 - found])


def _counts(analysis: Analysis, layers: Layers) -> Ints:
    """(category, label, keypoint)."""
    codes, images = analysis.labels.codes, analysis.scenes.poses.images[analysis.labels.analysed]
    shape = (layers.count, len(LABELS) + 1, codes.shape[1])
    cells = np.ravel_multi_index(
        (layers.categories[images, None], codes, np.arange(shape[2])), shape
    )
    counts = np.bincount(np.ravel(cells), minlength=np.prod(shape)).reshape(shape)
    return counts[:, [code_of(label) for label in LABELS]]


def _run(threads: int, jobs: Sequence[Callable[[], Any]], stage: str) -> list[Any]:
    return list(track(in_threads(lambda job: job(), jobs, threads), stage, len(jobs)))
