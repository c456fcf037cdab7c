"""The diagnosis of one category, in each area range."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import cached_property

from posegauge._utils.arrays import Flags
from posegauge._utils.text import counted
from posegauge.analyses.diagnose.analysis import Analysis
from posegauge.analyses.scoring.matching import Matching
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.engine.matching import Ignore, outside
from posegauge.model.problems import Problem
from posegauge.model.protocol import AREA_RANGES
from posegauge.model.skeleton import mirror_order, preset_for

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
    """What the curves and breakdowns of one category are made from, when they are asked for."""

    def __init__(self, dataset: Dataset, matching: Matching) -> None:
        self.thresholds, self.threads = dataset.protocol.thresholds, dataset.settings.threads
        self.dataset, self.category, self.scenes = dataset, matching.category, matching.scenes
        self.case_images, self.mirror = dataset.included, mirror_order(self.category.skeleton)
        self.area_ranges = diagnosed_ranges(dataset, self.category)

    @cached_property
    def overall(self) -> Analysis:
        ignore = outside(self.scenes, *self.area_ranges["all"])
        return Analysis(self.scenes, ignore, self.mirror, self.thresholds)

    @cached_property
    def analyses(self) -> dict[str, Analysis]:
        ranges = self.area_ranges.items()
        within = {area: self.under(outside(self.scenes, *e), self.thresholds) for area, e in ranges}
        return within | {"all": self.overall}

    def under(self, ignore: Ignore, thresholds: Sequence[float]) -> Analysis:
        return Analysis(self.scenes, ignore, self.mirror, thresholds, like=self.overall)

    def with_cases_in(self, images: Flags) -> CategoryDiagnosis:
        """The same diagnosis, whose breakdowns take their worst cases from these images only."""
        other = copy.copy(self)
        other.case_images, other.overall, other.analyses = images, self.overall, self.analyses
        return other

    def warnings(self) -> list[Problem]:
        truths = self.scenes.truths
        small = int((~truths.ignored & (truths.areas < self.area_ranges["all"][0])).sum())
        if not small or self.area_ranges["all"] == self.dataset.protocol.area_ranges["all"]:
            return []
        message = (
            f"The curves and breakdowns leave out {counted(small, 'labelled instance')} under 32² "
            "pixels, as the published analysis of COCO's people does, so they start from another "
            "AP. The account of lost AP includes every instance."
        )
        return [Problem("diagnosis-floor", message, count=small)]
