"""Which prediction belongs to which label in one category, and what is wrong with each."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Bytes, Flags, Floats, Ints, picked
from posegauge.analyses.diagnose.analysis import Analysis
from posegauge.analyses.diagnose.breakdowns.scoring import contests
from posegauge.analyses.diagnose.breakdowns.unmatched import left_over
from posegauge.analyses.diagnose.category import diagnosed_ranges
from posegauge.analyses.evaluate.matching import Matching
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.engine.matching import IGNORED, match, outside
from posegauge.engine.pairs import Pairs
from posegauge.model.skeleton import mirror_order
from posegauge.viewer.costs import case_costs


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
class Outcomes:
    """What became of each row of one category's ``table``.

    ``outcomes`` are places in ``OUTCOMES``, and ``codes`` (N, K) are the diagnosis' labels. What
    is unknown is 0 or NaN.
    """

    category: JoinedCategory
    table: Pairs
    outcomes: Ints
    scores: Floats
    oks: Floats
    costs: Floats
    codes: Bytes
    errors: Mapping[str, Flags] = field(default_factory=dict)
    diagnosed: bool = False

    @property
    def truths(self) -> Ints:
        return self.table.label_of

    @property
    def poses(self) -> Ints:
        return self.table.pose_of


def plain_pairs(
    category: JoinedCategory, found: Pairs | None, *, predicted: bool = True
) -> Outcomes:
    """Judge the pairs that were ``found``, if any, without OKS."""
    rows = np.empty((2, 0), np.int64) if found is None else found.paired_rows
    table = Pairs.of(category.truths, category.poses, *rows)
    truths, poses = table.label_of, table.pose_of
    outcomes = _first_that_holds(
        ignored=picked(category.truths.ignored, truths, False),
        labelled=np.full(len(truths), not predicted),
        extra=truths < 0,
        undetected=poses < 0,
    )
    unknown = np.full(len(truths), np.nan)
    codes = np.zeros((len(truths), len(category.skeleton.keypoints)), np.uint8)
    scores = picked(category.poses.scores, poses, np.nan)
    return Outcomes(category, table, outcomes, scores, unknown, unknown, codes)


def diagnosed_pairs(dataset: Dataset, matching: Matching) -> Outcomes:
    """As ``diagnose`` pairs and labels them, without its curves."""
    category, scenes, thresholds = matching.category, matching.scenes, dataset.protocol.thresholds
    ignore = outside(scenes, *diagnosed_ranges(dataset, category)["all"])
    analysis = Analysis(scenes, ignore, mirror_order(category.skeleton), thresholds)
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
    paired = scenes.truths.rows[labels.owners], scenes.poses.rows[labels.analysed]
    table = Pairs.of(category.truths, category.poses, *paired, scenes.poses.rows)
    truths, poses = table.label_of, table.pose_of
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
    pose_costs, truth_costs = case_costs(matches, scenes.ranking, owners)
    false, missed = left_over(analysis)
    rivals = contests(analysis)
    errors = {
        "score": np.isin(truth, rivals.truths[rivals.closest != rivals.surest]),
        "false_positive": picked(false, pose, False),
        "false_negative": picked(missed, truth, False),
    }
    # The diagnosis leaves out a category in which no truth counts.
    counts = bool(matching.matches.counted[0].any())
    return Outcomes(
        category,
        table,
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


def _first_that_holds(**conditions: Flags) -> Ints:
    places = [list(OUTCOMES).index(outcome) for outcome in conditions]
    return np.select(list(conditions.values()), places, list(OUTCOMES).index("matched"))
