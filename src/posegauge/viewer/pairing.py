"""Which prediction belongs to which label in one category, and what is wrong with each."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Bytes, Flags, Floats, Ints, picked
from posegauge.analyses.diagnose.analysis import Analysis
from posegauge.analyses.diagnose.breakdowns.scoring import contests
from posegauge.analyses.diagnose.breakdowns.unmatched import left_over
from posegauge.analyses.diagnose.labels import PAIRING_THRESHOLD
from posegauge.analyses.scoring.matching import Matching
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.engine.matching import IGNORED, match, nothing_ignored, outside
from posegauge.engine.pairs import Pairs, Reason
from posegauge.engine.scenes import group
from posegauge.model.skeleton import mirror_order
from posegauge.viewer.costs import case_costs


class Outcome(NamedTuple):
    title: str
    meaning: str


OUTCOMES = {
    "matched": Outcome("Matched", "a label, and the prediction that belongs to it"),
    "poor": Outcome("Poorly placed", "a label whose prediction stays under the lowest threshold"),
    "undetected": Outcome("Undetected", "a label that no prediction belongs to"),
    "capped": Outcome("Past the cap", "a label whose prediction was dropped before scoring"),
    "extra": Outcome("Extra", "a prediction that belongs to no label, or is the second on one"),
    "labelled": Outcome("Labelled", "an instance with at least one labelled keypoint"),
    "ignored": Outcome("Ignored", "a crowd, an instance without keypoints, or a prediction on one"),
    "unscored": Outcome("Not scored", "a prediction past the cap per image, or otherwise dropped"),
}
OUTCOME_CODES = {outcome: code for code, outcome in enumerate(OUTCOMES)}
INSTANCE_ERRORS = ("score", "false_positive", "false_negative")


@dataclass(frozen=True, eq=False, repr=False)
class CategoryCases:
    """What became of each row of one category's ``table``.

    ``outcomes`` are ``OUTCOME_CODES``, and ``codes`` (N, K) are the diagnosis' labels. What
    is unknown is 0 or NaN. ``mirrored`` are the rows whose prediction fits only with left and
    right exchanged. ``dropped`` has, by row, the unscored pose that would have fitted a label.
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
    mirrored: Collection[int] = ()
    dropped: Mapping[int, int] = field(default_factory=dict)

    @property
    def truths(self) -> Ints:
        return self.table.label_of

    @property
    def poses(self) -> Ints:
        return self.table.pose_of

    def why_unpaired(self, row: int) -> tuple[Reason, int]:
        """Say why a row has one side only, with the place of the nearest on the other, or -1."""
        if row in self.dropped:
            return "past_cap", self.dropped[row]
        # The reasons of the whole table would hold up the first screen.
        rows = np.flatnonzero(self._images == self._images[row])
        unpaired, place = _part(self.table, rows).unpaired, int(np.searchsorted(rows, row))
        reason, nearest = unpaired.reasons[place], unpaired.nearest[place]
        assert reason is not None
        is_label = self.truths[row] >= 0
        if is_label and reason == "past_cap":
            # That prediction would not have been paired even if it had been scored.
            reason = "too_far"
        others = self.category.poses if is_label else self.category.truths
        return reason, -1 if nearest < 0 else int(np.searchsorted(others.rows, nearest))

    @cached_property
    def _images(self) -> Ints:
        return self.table.images


def plain_pairs(
    category: JoinedCategory, found: Pairs | None, *, predicted: bool = True
) -> CategoryCases:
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
    return CategoryCases(category, table, outcomes, scores, unknown, unknown, codes)


def diagnosed_pairs(dataset: Dataset, matching: Matching) -> CategoryCases:
    """Pair and label them as the account of lost AP in ``diagnose`` does."""
    category, scenes, thresholds = matching.category, matching.scenes, dataset.protocol.thresholds
    ignore = outside(scenes, *dataset.protocol.area_ranges["all"])
    mirror = mirror_order(category.skeleton)
    analysis = Analysis(scenes, ignore, mirror, thresholds, retry_mirrored=True)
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
    dropped = _dropped_partners(
        table, (pose < 0) & ~picked(ignore.truths, truth, True), scenes.sigmas
    )
    outcomes = _first_that_holds(
        unscored=(poses >= 0) & (pose < 0),
        ignored=np.where(truth < 0, excused, picked(ignore.truths, truth, False)),
        extra=truth < 0,
        capped=np.isin(np.arange(len(table)), list(dropped)),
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
    return CategoryCases(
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
        codes=picked(codes if counts else np.zeros_like(codes), pose, 0),
        errors=errors if counts else {},
        diagnosed=True,
        mirrored=set(np.flatnonzero(np.isin(pose, labels.analysed[labels.mirrored])).tolist()),
        dropped=dropped,
    )


def _dropped_partners(table: Pairs, lone: Flags, sigmas: Floats) -> dict[int, int]:
    """Pair the ``lone`` rows' labels with the poses that were not scored, the best fit first."""
    truths = table.truths.take(table.label_of[lone])
    poses = table.poses.take(~table.admitted & np.isin(table.poses.images, truths.images))
    if not len(poses):
        return {}
    scenes = group(truths, poses, sigmas, cap=len(poses))
    scenes = scenes.with_scores(scenes.best_oks(np.ones(len(truths), bool)))
    partners = match(scenes, [PAIRING_THRESHOLD], [nothing_ignored(scenes)]).partners[0, 0]
    labels = np.searchsorted(table.truths.rows, scenes.truths.rows[partners[partners >= 0]])
    found = np.searchsorted(table.poses.rows, scenes.poses.rows[partners >= 0])
    return dict(zip(labels.tolist(), found.tolist(), strict=True))


def _part(table: Pairs, rows: Ints) -> Pairs:
    """Cut a table to the rows of whole images."""
    sides = table.label_of[rows], table.pose_of[rows]
    labels, poses = kept = [np.unique(side[side >= 0]) for side in sides]
    label_of, pose_of = (
        np.where(side < 0, -1, np.searchsorted(places, side))
        for side, places in zip(sides, kept, strict=True)
    )
    return Pairs(
        table.truths.take(labels), table.poses.take(poses), label_of, pose_of, table.admitted[poses]
    )


def _first_that_holds(**conditions: Flags) -> Ints:
    places = [OUTCOME_CODES[outcome] for outcome in conditions]
    return np.select(list(conditions.values()), places, OUTCOME_CODES["matched"])
