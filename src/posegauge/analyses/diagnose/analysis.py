"""Scenes under one ignore mask: their outcomes and curves with any set of errors corrected."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.analyses.diagnose.errors import CORRECTIONS, KEYPOINT_ERRORS, STEPS, code_of
from posegauge.analyses.diagnose.labels import Labels, label_keypoints, with_corrections
from posegauge.analyses.diagnose.rescoring import optimal_scores
from posegauge.analyses.diagnose.skeleton_runs import SkeletonRun
from posegauge.engine.accumulation import RankedOutcomes, accumulate, matched
from posegauge.engine.matching import FALSE_POSITIVE, IGNORED, Ignore
from posegauge.engine.scenes import Scenes

Steps = tuple[str, ...]
CUMULATIVE: dict[str, Steps] = {"original": (), **{s: STEPS[: i + 1] for i, s in enumerate(STEPS)}}
ISOLATED: dict[str, Steps] = {step: (step,) for step in STEPS}
EVERY_SET = [
    steps for size in range(len(CORRECTIONS) + 1) for steps in combinations(CORRECTIONS, size)
]


class Analysis:
    """Sets of steps are tuples in the order of ``STEPS``. All is computed when first asked for."""

    def __init__(
        self,
        scenes: Scenes,
        ignore: Ignore,
        mirror: Ints,
        thresholds: Sequence[float],
        blocks: Sequence[SkeletonRun] = (),
    ) -> None:
        """Of stacked categories, ``blocks`` give the sigmas and the mirror of each."""
        self.scenes, self.ignore, self.thresholds = scenes, ignore, thresholds
        self._blocks = blocks or [SkeletonRun(0, scenes.sigmas, mirror)]
        self._labels: Labels | None = None
        self._precisions: dict[Steps, Floats] = {}

    @property
    def labels(self) -> Labels:
        # Before Python 3.12, cached_property would let only one thread label at a time.
        if self._labels is None:
            self._labels = label_keypoints(self.scenes, self.ignore, self._blocks)
        return self._labels

    @cached_property
    def corrected(self) -> Scenes:
        """The scenes with all keypoints and scores corrected."""
        return self._rescored(self._moved(KEYPOINT_ERRORS))

    def precision(self, steps: Steps) -> Floats:
        """(threshold, recall point) precision; NaN if no truth counts."""
        if "false_negative" in steps:
            # With unmatched predictions and truths both ignored, AP is 1 by convention.
            return self.precision(()) * 0 + 1
        if steps not in self._precisions:
            self.compute([steps])
        return self._precisions[steps]

    def compute(self, wanted: Iterable[Steps]) -> None:
        todo = [steps for steps in wanted if steps not in self._precisions]
        for steps, ranked in self.outcomes(todo):
            self._precisions[steps] = accumulate(ranked).precision[0]

    def outcomes(self, wanted: Iterable[Steps]) -> Iterator[tuple[Steps, RankedOutcomes]]:
        """Sets that differ only in score and false positives share their corrected keypoints."""
        todo = [steps for steps in wanted if "false_negative" not in steps]
        for moves in dict.fromkeys(map(keypoint_steps, todo)):
            moved = self._moved(moves)
            for rescored in {"score" in steps for steps in todo if keypoint_steps(steps) == moves}:
                scenes = self._rescored(moved) if rescored else moved
                key = (*moves, "score") if rescored else moves
                ranked = matched(scenes, self.thresholds, [self.ignore])
                yield key, ranked
                yield (*key, "false_positive"), _without_false_positives(ranked)

    def with_keypoint_right(self, keypoint: int) -> RankedOutcomes:
        """With all errors of this keypoint alone corrected."""
        wrong = np.zeros(self.labels.codes.shape, bool)
        wrong[:, keypoint] = self.labels.codes[:, keypoint] > code_of("good")
        scenes = with_corrections(self.scenes, self.labels, wrong, self._blocks)
        return matched(scenes, self.thresholds, [self.ignore])

    def among_detected(self) -> RankedOutcomes:
        """With everything corrected, and the truths ignored that no prediction is near."""
        undetected = np.ones(len(self.scenes.truths), bool)
        undetected[self.labels.owners] = False
        ignore = self.ignore._replace(truths=self.ignore.truths | undetected)
        return _without_false_positives(matched(self.corrected, self.thresholds, [ignore]))

    def _moved(self, errors: Steps) -> Scenes:
        if not errors:
            return self.scenes
        wrong = np.isin(self.labels.codes, [code_of(error) for error in errors])
        return with_corrections(self.scenes, self.labels, wrong, self._blocks)

    def _rescored(self, scenes: Scenes) -> Scenes:
        return scenes.with_scores(optimal_scores(scenes, self.ignore, self._blocks))


def keypoint_steps(steps: Steps) -> Steps:
    return tuple(step for step in steps if step in KEYPOINT_ERRORS)


def _without_false_positives(ranked: RankedOutcomes) -> RankedOutcomes:
    outcomes = np.where(ranked.outcomes == FALSE_POSITIVE, np.uint8(IGNORED), ranked.outcomes)
    return replace(ranked, outcomes=outcomes)
