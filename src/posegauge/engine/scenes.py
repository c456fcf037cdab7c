"""Both sides of one category grouped by image, with the OKS of every pair in an image."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Value, defined_mean, ranges, run_offsets
from posegauge._utils.threads import alongside, in_slices
from posegauge.engine._similarity import fill_oks
from posegauge.engine.ordering import by_image, rank
from posegauge.engine.similarity import pair_distances
from posegauge.model.poses import Poses, Truths
from posegauge.model.protocol import FlatTruths

_WORTH_A_THREAD = 10_000
# The mean distance in pixels at which the similarity to a truth without area reaches 0.
_FLAT_REACH = 50


@dataclass(frozen=True, eq=False, repr=False)
class Scenes(Value):
    """Truths by image and source order; capped predictions by image and original score.

    Prediction ``p`` has the OKS values ``oks[offsets[p]:offsets[p + 1]]`` with the truths from
    ``first_truths[p]`` on. ``ranking`` lists all predictions by present score, and ``turns`` does
    so image by image.
    """

    truths: Truths
    poses: Poses
    sigmas: Floats
    first_truths: Ints
    offsets: Ints
    oks: Floats
    ranking: Ints
    turns: Ints

    def pairs(self) -> tuple[Ints, Ints]:
        """The prediction and the truth of each entry of ``oks``."""
        counts = np.diff(self.offsets)
        return np.repeat(np.arange(len(counts)), counts), ranges(self.first_truths, counts)

    def oks_of(self, predictions: Ints, truths: Ints) -> Floats:
        return self.oks[self.offsets[predictions] + truths - self.first_truths[predictions]]

    def best_oks(self, eligible: Flags) -> Floats:
        """Each prediction's highest OKS with an eligible truth; 0 if there is none."""
        counts = np.diff(self.offsets)
        best, paired = np.zeros(len(counts)), counts > 0
        values = self.oks * eligible[ranges(self.first_truths, counts)]
        best[paired] = np.maximum.reduceat(values, self.offsets[:-1][paired])
        return best

    def with_keypoints(self, points: Floats, changed: Ints | None = None) -> Scenes:
        """The same scenes with (N, K, 2) new points, of which only ``changed`` rows differ."""
        moved = replace(self, poses=self.poses.with_points(points))
        rows = np.arange(len(points)) if changed is None else changed
        return _measured(moved, rows, self.oks.copy(), 1, 0.0)

    def with_scores(self, scores: Floats) -> Scenes:
        ranking = rank(scores)
        turns = by_image(ranking, self.poses.images)
        return replace(self, poses=replace(self.poses, scores=scores), ranking=ranking, turns=turns)


def group(
    truths: Truths, poses: Poses, sigmas: Floats, cap: int, threads: int = 1, floor: float = 0.0
) -> Scenes:
    """Group both sides by image and find each OKS. One under ``floor`` may be given as 0."""
    if threads > 1 and len(poses) > _WORTH_A_THREAD:
        truths, capped = alongside(partial(_sorted, truths), partial(_capped, poses, cap))
    else:
        truths, capped = _sorted(truths), _capped(poses, cap)
    poses, ranking = capped
    counts = np.bincount(truths.images, minlength=poses.images.max(initial=0) + 1)
    offsets = run_offsets(counts[poses.images])
    everyone = np.arange(len(poses))
    scenes = Scenes(
        truths=truths,
        poses=poses,
        sigmas=np.array(sigmas, np.float64),
        first_truths=run_offsets(counts)[poses.images],
        offsets=offsets,
        oks=np.empty(0),
        ranking=ranking,
        turns=everyone,
    )
    return _measured(scenes, everyone, np.empty(offsets[-1]), threads, floor)


def with_flat_truths(scenes: Scenes, rule: FlatTruths) -> Scenes:
    """The scenes with this rule's similarity to the truths that have next to no area."""
    areas = scenes.truths.areas
    flat = areas <= 1e-8 if rule == "unmatched" else areas < 1e-9
    if rule == "exact" or not flat.any():
        return scenes
    predictions, truths = scenes.pairs()
    cells, oks = np.flatnonzero(flat[truths]), scenes.oks.copy()
    oks[cells] = 0
    if rule == "by-pixels":
        pixels = pair_distances(scenes.poses, predictions[cells], scenes.truths, truths[cells])
        oks[cells] = np.fmax(1 - defined_mean(pixels, axis=1) / _FLAT_REACH, 0)
    return replace(scenes, oks=oks)


def _sorted(truths: Truths) -> Truths:
    return truths.take(np.argsort(truths.images, kind="stable"))


def _capped(poses: Poses, cap: int) -> tuple[Poses, Ints]:
    poses = poses.take(by_image(rank(poses.scores), poses.images, cap))
    return poses, rank(poses.scores)


def _measured(scenes: Scenes, chosen: Ints, table: Floats, threads: int, floor: float) -> Scenes:
    truths, poses = scenes.truths, scenes.poses
    if not truths.points.shape[1] == poses.pool.shape[1] == len(scenes.sigmas):
        raise ValueError("truths, predictions and sigmas differ in their number of keypoints")

    def fill(start: int, stop: int) -> None:
        fill_oks(
            poses.pool,
            poses.slots,
            scenes.first_truths,
            scenes.offsets,
            truths.points,
            truths.areas,
            truths.boxes,
            scenes.sigmas,
            chosen[start:stop],
            floor,
            table,
        )

    work = np.diff(scenes.offsets) * len(scenes.sigmas)
    in_slices(fill, work if len(chosen) == len(work) else work[chosen], threads)
    return replace(scenes, oks=table)
