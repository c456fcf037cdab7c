"""The diagnosis of one category, in each area range."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags
from posegauge._utils.progress import track
from posegauge._utils.text import counted
from posegauge._utils.threads import in_threads
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.diagnosis.analysis import CUMULATIVE, EVERY_SET, ISOLATED, Analysis, keypoint_steps
from posegauge.evaluation.matching import Matching
from posegauge.model.problems import Problem
from posegauge.model.protocol import AREA_RANGES
from posegauge.model.skeleton import mirror_of, preset_for
from posegauge.scoring.matching import Ignore, outside

# COCO labels no keypoints on smaller people, and the published analysis leaves them out.
PERSON_FLOOR = 32.0**2


def diagnosed_ranges(dataset: Dataset, category: JoinedCategory) -> dict[str, tuple[float, float]]:
    ranges = dict(dataset.protocol.area_ranges)
    if dataset.protocol.subsets and not dataset.settings.area_ranges_chosen:
        # CrowdPose has no size classes of its own.
        ranges = dict(AREA_RANGES)
    preset = preset_for(category.skeleton.keypoints)
    if ranges["all"] == AREA_RANGES["all"] and preset is not None and preset[0] == "coco":
        ranges["all"] = (PERSON_FLOOR, AREA_RANGES["all"][1])
    return ranges


class CategoryDiagnosis:
    def __init__(self, dataset: Dataset, matching: Matching) -> None:
        protocol, self.threads = dataset.protocol, dataset.settings.threads
        self.dataset, self.category, self.scenes = dataset, matching.category, matching.scenes
        self.case_images = dataset.included
        self.area_ranges = diagnosed_ranges(dataset, self.category)
        masks = [outside(self.scenes, *bounds) for bounds in self.area_ranges.values()]
        analyses = in_threads(
            partial(self.under, thresholds=protocol.thresholds), masks, self.threads
        )
        self.analyses = dict(zip(self.area_ranges, analyses, strict=True))
        self.overall = self.analyses["all"]
        self.overall.precision(())
        self._run(self._curve_jobs(), "Diagnosing")
        self.ap_lost = self.overall.ap_lost()
        keypoints = range(len(self.scenes.sigmas))
        gains = [partial(self.overall.keypoint_gain, keypoint) for keypoint in keypoints]
        self.keypoint_gain = np.array(self._run(gains, "Weighing keypoints"))

    def under(self, ignore: Ignore, thresholds: Sequence[float]) -> Analysis:
        return Analysis(self.scenes, ignore, mirror_of(self.category.skeleton), thresholds)

    def with_cases_in(self, images: Flags) -> CategoryDiagnosis:
        """The same diagnosis, whose breakdowns take their worst cases from these images only."""
        other = copy.copy(self)
        other.case_images = images
        return other

    def warnings(self) -> list[Problem]:
        truths = self.scenes.truths
        small = int((~truths.ignored & (truths.areas < self.area_ranges["all"][0])).sum())
        if not small or self.area_ranges["all"] == self.dataset.protocol.area_ranges["all"]:
            return []
        message = (
            f"The diagnosis leaves out {counted(small, 'labelled instance')} under 32² pixels, as "
            "the published analysis of COCO's people does. Its original AP therefore differs from "
            "that of evaluate."
        )
        return [Problem("diagnosis-floor", message, count=small)]

    def _curve_jobs(self) -> list[Callable[[], None]]:
        """A job for each set of corrected keypoints in each range."""
        jobs: list[Callable[[], None]] = []
        for analysis in self.analyses.values():
            wanted = (
                EVERY_SET
                if analysis is self.overall
                else [*CUMULATIVE.values(), *ISOLATED.values()]
            )
            for _, sets in groupby(sorted(wanted, key=keypoint_steps), keypoint_steps):
                jobs.append(partial(analysis.compute, list(sets)))
        return jobs

    def _run(self, jobs: Sequence[Callable[[], Any]], stage: str) -> list[Any]:
        return list(track(in_threads(lambda job: job(), jobs, self.threads), stage, len(jobs)))
