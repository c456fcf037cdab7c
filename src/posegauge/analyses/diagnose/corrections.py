"""What correcting keypoints does to each OKS, and correcting scores to the ranking.

OKS is a mean over keypoints, so what each correction adds is worked out once, for any set of them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Floats, Ints, run_offsets, run_starts
from posegauge.analyses.diagnose._labels import fill_changes
from posegauge.analyses.diagnose._rescoring import fill_scores
from posegauge.analyses.diagnose.errors import LABELS, code_of
from posegauge.analyses.diagnose.labels import Labels
from posegauge.analyses.diagnose.skeleton_runs import SkeletonRun, spans
from posegauge.engine.matching import Ignore
from posegauge.engine.scenes import Scenes

_CHANGES_AT_ONCE = 2**20
# Sums of changes are rounded, so that an OKS of exactly 0.5 still passes that threshold.
_DECIMALS = 13


class Corrections:
    """Gives scenes with corrected OKS values and scores; their points stay as predicted."""

    def __init__(
        self,
        scenes: Scenes,
        ignore: Ignore,
        labels: Labels,
        runs: Sequence[SkeletonRun],
        known: Corrections | None,
    ) -> None:
        """``known`` are those of the same scenes under another mask, where most pairs are alike."""
        self._scenes, self._ignore, self._labels, self._runs = scenes, ignore, labels, runs
        if known is None:
            pieces = [*self._changes(np.arange(len(labels.analysed)))]
            # The published method has the points that were not found at (0, 0).
            self._points: Floats = np.ascontiguousarray(scenes.poses.xy())
            self._points[np.isnan(self._points)] = 0
        else:
            new = known._labels.places_of(labels.analysed, labels.owners) < 0
            alike = np.zeros(len(scenes.poses), bool)
            alike[labels.analysed[~new]] = True
            kept = alike.repeat(np.diff(scenes.offsets))[known._list[0]]
            pieces = [tuple(own[kept] for own in known._list), *self._changes(np.flatnonzero(new))]
            self._points = known._points
        self._list: list[np.ndarray] = [np.concatenate(own) for own in zip(*pieces, strict=True)]
        cells, self._keypoints, codes, self._amounts = self._list
        touched = np.zeros(len(scenes.oks), bool)
        touched[cells] = True
        self._cells, self._places = np.flatnonzero(touched), (np.cumsum(touched) - 1)[cells]
        shape = (len(LABELS) + 1, len(self._cells))
        sums = np.bincount(codes * np.int64(shape[1]) + self._places, self._amounts, np.prod(shape))
        self._by_label = sums.reshape(shape)
        self._label_rows = np.full(len(scenes.poses), -1)
        self._label_rows[labels.analysed] = np.arange(len(labels.analysed))
        self._image_starts = np.append(run_starts(scenes.poses.images), len(scenes.poses))

    def without(self, errors: Sequence[str]) -> Scenes:
        """Give the scenes with the keypoints corrected that have one of these errors."""
        if not errors:
            return self._scenes
        return self._with_added(self._by_label[[code_of(error) for error in errors]].sum(axis=0))

    def with_right(self, keypoint: int) -> Scenes:
        """Give the scenes with all errors of one keypoint corrected."""
        own = np.flatnonzero(self._keypoints == keypoint)
        return self._with_added(
            np.bincount(self._places[own], self._amounts[own], len(self._cells))
        )

    def rescored(self, moved: Scenes, errors: Sequence[str]) -> Scenes:
        """Score each prediction by its best OKS, lowered where better predictions overlap it.

        ``moved`` are the scenes without these ``errors``.
        """
        starts, scores = self._image_starts, np.zeros(len(moved.poses))
        for run, images in spans(self._runs, starts[:-1]):
            fill_scores(
                moved.oks,
                moved.offsets,
                moved.first_truths,
                self._ignore.truths.view(np.uint8),
                self._points,
                self._label_rows,
                self._labels.codes,
                self._labels.corrected,
                sum(1 << code_of(error) for error in errors),
                run.sigmas,
                starts[images.start : images.stop + 1],
                scores,
            )
        return moved.with_scores(scores)

    def _with_added(self, amounts: np.ndarray) -> Scenes:
        oks = self._scenes.oks.copy()
        before = oks[self._cells]
        oks[self._cells] = np.where(amounts == 0, before, (before + amounts).round(_DECIMALS))
        return replace(self._scenes, oks=oks)

    def _changes(self, chosen: Ints) -> Iterator[tuple[np.ndarray, ...]]:
        """For some pairs, list each cell of ``oks``, keypoint, label and amount, in pieces."""
        scenes, labels, truths = self._scenes, self._labels, self._scenes.truths
        analysed, codes = labels.analysed[chosen], labels.codes[chosen]
        counts, labelled = np.diff(scenes.offsets)[analysed], truths.labelled.sum(axis=1)
        room = run_offsets(counts * (codes > code_of("good")).sum(axis=1))
        types = (np.int64, np.int32, np.int32, np.float64)
        yield tuple(np.empty(0, kind) for kind in types)
        for run, whole in spans(self._runs, analysed):
            starts = whole.start + run_starts(room[whole] // _CHANGES_AT_ONCE)
            for start, stop in zip(starts, [*starts[1:], whole.stop], strict=True):
                own, rows = slice(start, stop), analysed[start:stop]
                columns = [np.empty(room[stop] - room[start] + 1, kind) for kind in types]
                found = fill_changes(
                    scenes.poses.pool,
                    scenes.poses.slots[rows],
                    codes[own],
                    labels.corrected[chosen[own]],
                    scenes.offsets[rows],
                    scenes.first_truths[rows],
                    counts[own],
                    truths.points,
                    labelled,
                    truths.areas,
                    truths.boxes,
                    run.sigmas,
                    *columns,
                )
                yield tuple(column[:found].copy() for column in columns)
