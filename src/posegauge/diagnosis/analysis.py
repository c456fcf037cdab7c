"""One category under one ignore mask: its curves with any set of errors corrected."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from math import factorial

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.diagnosis.errors import CORRECTIONS, KEYPOINT_ERRORS, STEPS, code_of
from posegauge.diagnosis.labels import label_keypoints, with_corrections
from posegauge.diagnosis.rescoring import optimal_scores
from posegauge.scoring.accumulation import accumulate, matched
from posegauge.scoring.matching import FALSE_POSITIVE, IGNORED, Ignore
from posegauge.scoring.scenes import Scenes

Steps = tuple[str, ...]
CUMULATIVE: dict[str, Steps] = {"original": (), **{s: STEPS[: i + 1] for i, s in enumerate(STEPS)}}
ISOLATED: dict[str, Steps] = {step: (step,) for step in STEPS}
EVERY_SET = [
    steps for size in range(len(CORRECTIONS) + 1) for steps in combinations(CORRECTIONS, size)
]


class Analysis:
    """Sets of steps are tuples in the order of ``STEPS``. Curves are kept once computed."""

    def __init__(
        self, scenes: Scenes, ignore: Ignore, mirror: Ints, thresholds: Sequence[float]
    ) -> None:
        self.scenes, self.ignore, self.thresholds = scenes, ignore, thresholds
        self.labels = label_keypoints(scenes, ignore, mirror)
        self._precisions: dict[Steps, Floats] = {}

    def precision(self, steps: Steps) -> Floats:
        """(threshold, recall point) precision; NaN if no truth counts."""
        if "false_negative" in steps:
            # With unmatched predictions and truths both ignored, AP is 1 by convention.
            return self.precision(()) * 0 + 1
        if steps not in self._precisions:
            self.compute([steps])
        return self._precisions[steps]

    def compute(self, wanted: Iterable[Steps]) -> None:
        """Sets that differ only in score and false positives share their corrected keypoints."""
        todo = [s for s in wanted if s not in self._precisions and "false_negative" not in s]
        for moves in dict.fromkeys(map(keypoint_steps, todo)):
            moved = self._moved(moves)
            for rescored in {"score" in steps for steps in todo if keypoint_steps(steps) == moves}:
                scenes = self._rescored(moved) if rescored else moved
                key = (*moves, "score") if rescored else moves
                keys = key, (*key, "false_positive")
                self._precisions.update(zip(keys, self._curves(scenes, self.ignore), strict=True))

    @cached_property
    def corrected(self) -> Scenes:
        """The scenes with all keypoints and scores corrected."""
        return self._rescored(self._moved(KEYPOINT_ERRORS))

    def ap(self, steps: Steps) -> float:
        return float(self.precision(steps).mean())

    def ap_lost(self) -> Floats:
        """Each correction's Shapley value, then undetected and residual; they sum to 1 - AP."""
        count, shares = len(CORRECTIONS), dict.fromkeys(CORRECTIONS, 0.0)
        self.compute(EVERY_SET)
        for steps in EVERY_SET[1:]:
            weight = factorial(len(steps) - 1) * factorial(count - len(steps)) / factorial(count)
            for step in steps:
                without = tuple(other for other in steps if other != step)
                shares[step] += weight * (self.ap(steps) - self.ap(without))
        corrected, found = self.ap(CORRECTIONS), self._ap_of_detected()
        return np.array([*shares.values(), found - corrected, 1 - found])

    def keypoint_gain(self, keypoint: int) -> float:
        """The AP gained by correcting all errors of this keypoint alone."""
        wrong = np.zeros(self.labels.codes.shape, bool)
        wrong[:, keypoint] = self.labels.codes[:, keypoint] > code_of("good")
        scenes = with_corrections(self.scenes, self.labels, wrong)
        ranked = matched(scenes, self.thresholds, [self.ignore])
        return float(accumulate(ranked).precision.mean()) - self.ap(())

    def _ap_of_detected(self) -> float:
        undetected = np.ones(len(self.scenes.truths), bool)
        undetected[self.labels.owners] = False
        ignore = self.ignore._replace(truths=self.ignore.truths | undetected)
        if ignore.truths.all():
            return self.ap(STEPS)
        return float(self._curves(self.corrected, ignore)[1].mean())

    def _moved(self, errors: Steps) -> Scenes:
        wrong = np.isin(self.labels.codes, [code_of(error) for error in errors])
        return with_corrections(self.scenes, self.labels, wrong)

    def _rescored(self, scenes: Scenes) -> Scenes:
        return scenes.with_scores(optimal_scores(scenes, self.ignore))

    def _curves(self, scenes: Scenes, ignore: Ignore) -> tuple[Floats, Floats]:
        """As they are, and with the false positives ignored."""
        ranked = matched(scenes, self.thresholds, [ignore])
        outcomes = np.where(ranked.outcomes == FALSE_POSITIVE, np.uint8(IGNORED), ranked.outcomes)
        lenient = replace(ranked, outcomes=outcomes)
        return accumulate(ranked).precision[0], accumulate(lenient).precision[0]


def keypoint_steps(steps: Steps) -> Steps:
    return tuple(step for step in steps if step in KEYPOINT_ERRORS)
