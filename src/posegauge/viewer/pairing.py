"""Which prediction belongs to which label in one category, and what is wrong with each."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Bytes, Flags, Floats, Ints
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.diagnosis.analysis import Analysis
from posegauge.diagnosis.breakdowns.scoring import contests
from posegauge.diagnosis.breakdowns.unmatched import left_over
from posegauge.diagnosis.category import diagnosed_ranges
from posegauge.evaluation.matching import Matching
from posegauge.model.skeleton import mirror_of
from posegauge.scoring.matching import IGNORED, match, outside
from posegauge.viewer.costs import costs_of


class Outcome(NamedTuple):
    title: str
    meaning: str


OUTCOMES = {
    "matched": Outcome("Matched", "a label, and the prediction that belongs to it"),
    "poor": Outcome("Poorly placed", "a label whose prediction stays under the lowest threshold"),
    "undetected": Outcome("Undetected", "a label that no prediction belongs to"),
    "extra": Outcome("Extra", "a prediction that belongs to no label, or is the second on one"),
    "labelled": Outcome("Labelled", "an instance with at least one labelled keypoint"),
    "ignored": Outcome(
        "Ignored", "a crowd, an instance without keypoints or too small, or a prediction on one"
    ),
    "unscored": Outcome("Not scored", "a prediction past the cap per image, or otherwise dropped"),
}
INSTANCE_ERRORS = ("score", "false_positive", "false_negative")


@dataclass(frozen=True, eq=False, repr=False)
class Pairs:
    """A row for each of the category's truths, then one for each prediction that is left.

    ``truths`` and ``poses`` are indices into the category's, or -1. ``outcomes`` are places in
    ``OUTCOMES``, and ``codes`` (N, K) are the diagnosis' labels. What is unknown is 0 or NaN.
    """

    category: JoinedCategory
    truths: Ints
    poses: Ints
    outcomes: Ints
    scores: Floats
    oks: Floats
    costs: Floats
    codes: Bytes
    errors: Mapping[str, Flags] = field(default_factory=dict)
    diagnosed: bool = False


def picked(values: Any, indices: Ints, absent: Any) -> Any:
    """``values[indices]``, with ``absent`` for the index -1."""
    filler = np.full((1, *values.shape[1:]), absent, values.dtype)
    return np.concatenate([values, filler])[indices]


def plain_pairs(category: JoinedCategory, owners: Ints | None) -> Pairs:
    """From each prediction's truth or -1, without OKS; None where there is no model."""
    truths, poses = _rows(category, np.empty(0, np.int64) if owners is None else owners)
    outcomes = _first_that_holds(
        ignored=picked(category.truths.ignored, truths, False),
        labelled=np.full(len(truths), owners is None),
        extra=truths < 0,
        undetected=poses < 0,
    )
    unknown = np.full(len(truths), np.nan)
    codes = np.zeros((len(truths), len(category.skeleton.keypoints)), np.uint8)
    scores = picked(category.poses.scores, poses, np.nan)
    return Pairs(category, truths, poses, outcomes, scores, unknown, unknown, codes)


def diagnosed_pairs(dataset: Dataset, matching: Matching) -> Pairs:
    """As ``diagnose`` pairs and labels them, without its curves."""
    category, scenes, thresholds = matching.category, matching.scenes, dataset.protocol.thresholds
    ignore = outside(scenes, *diagnosed_ranges(dataset, category)["all"])
    analysis = Analysis(scenes, ignore, mirror_of(category.skeleton), thresholds)
    labels, matches = analysis.labels, match(scenes, thresholds, [ignore])
    owners, oks = np.full(len(scenes.poses), -1), scenes.best_oks(~ignore.truths)
    owners[labels.analysed] = labels.owners
    oks[labels.analysed] = scenes.oks_of(labels.analysed, labels.owners)
    codes = np.zeros((len(owners), len(scenes.sigmas)), np.uint8)
    codes[labels.analysed] = labels.codes

    # The scenes hold the truths in another order, and only the predictions that are scored.
    truth_order = np.searchsorted(category.truths.rows, scenes.truths.rows)
    pose_places = np.full(len(category.poses), -1)
    pose_places[np.searchsorted(category.poses.rows, scenes.poses.rows)] = np.arange(len(owners))
    truths, poses = _rows(category, picked(picked(truth_order, owners, -1), pose_places, -1))
    truth, pose = picked(np.argsort(truth_order), truths, -1), picked(pose_places, poses, -1)

    oks = picked(oks, pose, np.nan)
    excused = picked(matches.outcomes[0, 0] == IGNORED, pose, False)
    outcomes = _first_that_holds(
        unscored=(poses >= 0) & (pose < 0),
        ignored=np.where(truth < 0, excused, picked(ignore.truths, truth, False)),
        extra=truth < 0,
        undetected=pose < 0,
        poor=oks < min(thresholds[0], 1 - 1e-10),
    )
    pose_costs, truth_costs = costs_of(matches, scenes.ranking, owners)
    false, missed = left_over(analysis)
    rivals = contests(analysis)
    errors = {
        "score": np.isin(truth, rivals.truths[rivals.closest != rivals.surest]),
        "false_positive": picked(false, pose, False),
        "false_negative": picked(missed, truth, False),
    }
    # The diagnosis leaves out a category in which no truth counts.
    counts = bool(matching.matches.counted[0].any())
    return Pairs(
        category,
        truths,
        poses,
        outcomes,
        scores=np.where(
            pose < 0,
            picked(category.poses.scores, poses, np.nan),
            picked(scenes.poses.scores, pose, np.nan),
        ),
        oks=oks,
        costs=picked(pose_costs, pose, 0) + picked(truth_costs, truth, 0),
        codes=picked(codes, pose, 0) * np.uint8(counts),
        errors=errors if counts else {},
        diagnosed=True,
    )


def _rows(category: JoinedCategory, owners: Ints) -> tuple[Ints, Ints]:
    """A crowd can have several predictions. All but one of them get a row of their own."""
    takers, paired = np.full(len(category.truths), -1), np.flatnonzero(owners >= 0)[::-1]
    takers[owners[paired]] = paired
    left = np.setdiff1d(np.arange(len(owners)), takers)
    return np.r_[np.arange(len(takers)), owners[left]], np.r_[takers, left]


def _first_that_holds(**conditions: Flags) -> Ints:
    places = [list(OUTCOMES).index(outcome) for outcome in conditions]
    return np.select(list(conditions.values()), places, list(OUTCOMES).index("matched"))
