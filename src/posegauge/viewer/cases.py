"""One model's cases over all categories, as columns that a filter can run through at once.

A case is a label with the prediction that belongs to it, or either of them alone.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints, defined_mean, lengths, picked, ratio, run_offsets
from posegauge._utils.text import printable
from posegauge.dataset.dataset import Dataset
from posegauge.engine.errors import point_errors
from posegauge.output.paths import distinct_names
from posegauge.viewer.pairing import INSTANCE_ERRORS, CategoryCases

# Two lone predictions show the same thing within this mean distance, as a share of their size.
_TWIN_REACH = 0.25


class Cases:
    """A column has an entry per case; a ``point_`` column has one per labelled keypoint.

    ``truth_rows`` and ``pose_rows`` are positions in the sources, or -1. ``letter`` is "a" or "b".
    ``first_skeleton`` is the place of the first category's in the page's list of skeletons.
    """

    def __init__(
        self,
        dataset: Dataset,
        pairs: Sequence[CategoryCases],
        letter: str = "a",
        first_skeleton: int = 0,
    ) -> None:
        self.dataset, self.pairs, self.letter = dataset, pairs, letter
        self.first_skeleton = first_skeleton
        counts = np.array([len(p.truths) for p in pairs], np.int64)
        self.starts = run_offsets(counts)
        self.categories = np.repeat(np.arange(len(pairs)), counts)
        self.truth_rows = _joined(p.table.truth_rows for p in pairs)
        self.pose_rows = _joined(p.table.prediction_rows for p in pairs)
        self.images = _joined(p.table.images for p in pairs)
        self.sizes = np.sqrt(np.maximum(_joined(_areas(p) for p in pairs), 0))
        self.outcomes = _joined(p.outcomes for p in pairs)
        self.scores = _joined(p.scores for p in pairs)
        self.oks = _joined(p.oks for p in pairs)
        # AP is a mean over the categories, so their costs are on one scale.
        self.costs = _joined(p.costs for p in pairs)
        self.errors = {
            kind: _joined(p.errors.get(kind, np.zeros(len(p.truths), bool)) for p in pairs)
            for kind in INSTANCE_ERRORS
        }
        names = (printable(name) for p in pairs for name in p.category.skeleton.keypoints)
        self.keypoints = {name: place for place, name in enumerate(dict.fromkeys(names))}
        points = [self._points(p, start) for p, start in zip(pairs, self.starts, strict=False)]
        self.point_cases, self.point_keypoints, self.point_codes, self.point_distances = map(
            _joined, zip(*points, strict=True)
        )
        self.pixel_errors = self.mean_distances(slice(None))
        self.case_of_truth = _first_with(self.truth_rows, len(dataset.truth))
        self._case_of_pose = _first_with(self.pose_rows, len(dataset.predictions or ()))

    @property
    def diagnosed(self) -> bool:
        """Whether they have OKS and kinds of error."""
        return any(pairs.diagnosed for pairs in self.pairs)

    @cached_property
    def label_files(self) -> dict[str, str]:
        """A short name for each file in which labels have their numbers."""
        truth = self.dataset.truth
        files = [truth.source] if truth.record_files is None else map(str, set(truth.record_files))
        # The number is that in the whole file, whatever split its name is shown with.
        split = f" ({truth.origin.get('split')} frames)"
        names = distinct_names(files).items()
        return {path: printable(name.removesuffix(split)) for path, name in names}

    def __len__(self) -> int:
        return len(self.images)

    def mean_distances(self, points: Any) -> Floats:
        """Each case's mean pixel error over those of the chosen points that were found."""
        cases, distances = self.point_cases[points], self.point_distances[points]
        found = ~np.isnan(distances)
        sums = np.bincount(cases[found], distances[found], len(self))
        return np.asarray(ratio(sums, np.bincount(cases[found], minlength=len(self))))

    def place(self, case: int) -> tuple[CategoryCases, int]:
        """The pairs of a case's category, and its row there."""
        category = self.categories[case]
        return self.pairs[category], int(case - self.starts[category])

    def skeleton(self, case: int) -> int:
        return self.first_skeleton + int(self.categories[case])

    def name(self, case: int) -> str:
        """Such as t12 for the label at position 12 of its file, and a34 for a lone prediction."""
        row = self.truth_rows[case]
        is_the_label = row >= 0 and self.case_of_truth[row] == case
        return f"t{row}" if is_the_label else f"{self.letter}{self.pose_rows[case]}"

    def find(self, name: str) -> int | None:
        """Find the case of this name, or the one that the prediction of this name is in."""
        cases = {"t": self.case_of_truth, self.letter: self._case_of_pose}.get(name[:1])
        if cases is None or not re.fullmatch("[0-9]{1,18}", name[1:]):
            return None
        row = int(name[1:])
        return int(cases[row]) if row < len(cases) and cases[row] >= 0 else None

    def twin(self, case: int, other: Cases) -> int | None:
        """Find the other model's lone prediction in the same place as this lone one."""
        nearest = self._nearest_lone(case, other)
        return (
            nearest if nearest is not None and other._nearest_lone(nearest, self) == case else None
        )

    def counterparts(self, other: Cases) -> Ints:
        """For each case the other model's case of the same label, or -1."""
        return np.asarray(picked(other.case_of_truth, self.truth_rows, -1))

    def _nearest_lone(self, case: int, other: Cases) -> int | None:
        (pairs, row), category = self.place(case), self.categories[case]
        theirs, start = other.pairs[category], other.starts[category]
        # The rows of the labels come first.
        first = start + len(theirs.category.truths)
        images = other.images[first : other.starts[category + 1]]
        rivals = first + np.flatnonzero(images == self.images[case])
        own = pairs.category.poses.positions(pairs.poses[row])
        points = theirs.category.poses.positions(theirs.poses[rivals - start])
        gaps = np.nan_to_num(defined_mean(lengths(points - own), axis=1), nan=np.inf)
        size = (np.fmax.reduce(own) - np.fmin.reduce(own)).max()
        return int(rivals[gaps.argmin()]) if (gaps <= _TWIN_REACH * size).any() else None

    def _points(self, pairs: CategoryCases, start: int) -> tuple[Any, ...]:
        # A label that several predictions belong to is measured against each of them.
        table, labelled = pairs.table, np.flatnonzero(pairs.truths >= 0)
        truths = replace(table.truths.take(pairs.truths[labelled]), rows=labelled)
        each = replace(
            table, truths=truths, label_of=np.arange(len(labelled)), pose_of=pairs.poses[labelled]
        )
        points, _ = point_errors(each)
        names = map(printable, pairs.category.skeleton.keypoints)
        places = np.array([self.keypoints[name] for name in names], np.int64)
        codes = pairs.codes[points.truths, points.keypoints]
        return start + points.truths, places[points.keypoints], codes, points.errors


def _joined(columns: Iterable[Any]) -> Any:
    return np.concatenate(list(columns))


def _first_with(rows: Ints, count: int) -> Ints:
    """For each record of a source the first case that has it, or -1."""
    cases, having = np.full(count, -1), np.flatnonzero(rows >= 0)[::-1]
    cases[rows[having]] = having
    return cases


def _areas(pairs: CategoryCases) -> Floats:
    """Give the label's area, and the prediction's where there is no label."""
    of_truths = picked(pairs.category.truths.areas, pairs.truths, 0)
    of_poses = picked(pairs.category.poses.areas, pairs.poses, 0)
    return np.asarray(np.where(pairs.truths >= 0, of_truths, of_poses))
