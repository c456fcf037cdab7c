"""Scenes under one ignore mask: their outcomes and curves with any set of errors corrected."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.analyses.diagnose.corrections import Corrections
from posegauge.analyses.diagnose.errors import CORRECTIONS, KEYPOINT_ERRORS, STEPS
from posegauge.analyses.diagnose.labels import Labels, label_keypoints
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
    """The labels, matches and curves of scenes under one mask, each computed on first use.

    Sets of steps are tuples in the order of ``STEPS``.
    """

    def __init__(
        self,
        scenes: Scenes,
        ignore: Ignore,
        mirror: Ints,
        thresholds: Sequence[float],
        runs: Sequence[SkeletonRun] = (),
        *,
        retry_mirrored: bool = False,
        like: Analysis | None = None,
    ) -> None:
        """Of stacked categories, ``runs`` give the sigmas and the mirror of each.

        ``retry_mirrored`` also pairs the predictions that are mirrored as a whole. The account of
        lost AP does that, and the published method does not. ``like`` is one of the same scenes,
        whose work is taken over wherever a prediction has the same truth.
        """
        self.scenes, self.ignore, self.thresholds = scenes, ignore, thresholds
        self._runs = runs or [SkeletonRun(0, scenes.sigmas, mirror)]
        self._retry_mirrored, self._like = retry_mirrored, like
        self._labels: Labels | None = None
        self._corrections: Corrections | None = None
        self._precisions: dict[Steps, Floats] = {}

    @property
    def labels(self) -> Labels:
        # Before Python 3.12, cached_property would let only one thread label at a time.
        if self._labels is None:
            self._labels = label_keypoints(
                self.scenes,
                self.ignore,
                self._runs,
                self._retry_mirrored,
                self._like.labels if self._like else None,
            )
        return self._labels

    @property
    def corrections(self) -> Corrections:
        if self._corrections is None:
            self._corrections = Corrections(
                self.scenes,
                self.ignore,
                self.labels,
                self._runs,
                self._like.corrections if self._like else None,
            )
        return self._corrections

    @cached_property
    def corrected(self) -> Scenes:
        """The OKS values and scores once all keypoints and scores are corrected."""
        return self.corrections.rescored(self.corrections.without(KEYPOINT_ERRORS), KEYPOINT_ERRORS)

    def precision(self, steps: Steps) -> Floats:
        """Give (threshold, recall point) precision; NaN if no truth counts."""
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
            if (*steps, "false_positive") in todo:
                cleared = accumulate(_without_false_positives(ranked))
                self._precisions[(*steps, "false_positive")] = cleared.precision[0]

    def outcomes(self, wanted: Iterable[Steps]) -> Iterator[tuple[Steps, RankedOutcomes]]:
        """Match once for each set, up to its score: the later steps change no match."""
        todo = [steps for steps in wanted if "false_negative" not in steps]
        for moves in dict.fromkeys(map(keypoint_steps, todo)):
            moved = self.corrections.without(moves) if moves else self.scenes
            for rescored in {"score" in steps for steps in todo if keypoint_steps(steps) == moves}:
                scenes = self.corrections.rescored(moved, moves) if rescored else moved
                key = (*moves, "score") if rescored else moves
                yield key, matched(scenes, self.thresholds, [self.ignore])

    def with_keypoint_right(self, keypoint: int) -> RankedOutcomes:
        """Match with all errors of this keypoint alone corrected."""
        return matched(self.corrections.with_right(keypoint), self.thresholds, [self.ignore])

    def among_detected(self) -> RankedOutcomes:
        """Match with everything corrected, and the truths ignored that no prediction is near."""
        undetected = np.ones(len(self.scenes.truths), bool)
        undetected[self.labels.owners] = False
        ignore = self.ignore._replace(truths=self.ignore.truths | undetected)
        return matched(self.corrected, self.thresholds, [ignore])


def keypoint_steps(steps: Steps) -> Steps:
    return tuple(step for step in steps if step in KEYPOINT_ERRORS)


def _without_false_positives(ranked: RankedOutcomes) -> RankedOutcomes:
    outcomes = np.where(ranked.outcomes == FALSE_POSITIVE, np.uint8(IGNORED), ranked.outcomes)
    return replace(ranked, outcomes=outcomes)
