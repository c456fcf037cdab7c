"""Labelling each predicted keypoint, and where it goes when it is corrected."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from posegauge._utils.arrays import EPSILON, Bytes, Flags, Floats, Ints, Value
from posegauge.analyses.diagnose._labels import fill_labels
from posegauge.analyses.diagnose.errors import LABELS, code_of
from posegauge.analyses.diagnose.skeleton_runs import SkeletonRun, spans
from posegauge.engine._similarity import fill_oks
from posegauge.engine.matching import Ignore, match
from posegauge.engine.scenes import Scenes

PAIRING_THRESHOLD = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Labels(Value):
    """For the ``analysed`` predictions: the own truth, (N, K) label codes and corrected points."""

    analysed: Ints
    owners: Ints
    codes: Bytes
    corrected: Floats

    def counts(self, chosen: Flags | slice = slice(None)) -> Ints:
        """(label, keypoint) counts."""
        codes = self.codes[chosen]
        return np.array([(codes == code_of(label)).sum(axis=0) for label in LABELS])


def label_keypoints(scenes: Scenes, ignore: Ignore, blocks: Sequence[SkeletonRun]) -> Labels:
    truths = scenes.truths
    partners = match(scenes, [PAIRING_THRESHOLD], [ignore]).partners[0, 0].astype(np.int64)
    analysed = np.flatnonzero(np.append(truths.labelled.any(axis=1), False)[partners])
    owners = partners[analysed]
    shape = (len(analysed), len(scenes.sigmas))
    codes, closeness, sigmas = np.zeros(shape, np.uint8), np.ones(shape), np.empty(shape)
    points, firsts = scenes.poses.xy(analysed), scenes.first_truths[analysed]
    counts = np.diff(scenes.offsets)[analysed]
    for block, own in spans(blocks, analysed):
        sigmas[own] = block.sigmas
        fill_labels(
            points[own],
            owners[own],
            firsts[own],
            counts[own],
            truths.points,
            truths.areas,
            block.sigmas,
            block.mirror,
            codes[own],
            closeness[own],
        )
    targets = np.minimum(closeness, 1 - EPSILON)
    targets[codes == code_of("miss")], targets[codes == code_of("jitter")] = 0.5, 0.85
    corrected = truths.points[owners, :, :2]
    # With σ and not 2σ, as published: the corrected similarity is the target's fourth root.
    corrected[:, :, 0] += np.sqrt(-2 * np.log(targets) * truths.areas[owners, None] * sigmas**2)
    return Labels(analysed, owners, codes, corrected)


def with_corrections(
    scenes: Scenes, labels: Labels, wrong: Flags, blocks: Sequence[SkeletonRun]
) -> Scenes:
    """The scenes with these (analysed, K) keypoints corrected."""
    rows, keypoints = np.nonzero(wrong)
    if not len(rows):
        return scenes
    points = scenes.poses.xy()
    points[labels.analysed[rows], keypoints] = labels.corrected[rows, keypoints]
    poses, truths, oks = scenes.poses.with_points(points), scenes.truths, scenes.oks.copy()
    changed = labels.analysed[wrong.any(axis=1)]
    for block, own in spans(blocks, changed):
        fill_oks(
            points,
            poses.slots,
            scenes.first_truths,
            scenes.offsets,
            truths.points,
            truths.areas,
            truths.boxes,
            block.sigmas,
            changed[own],
            0.0,
            oks,
        )
    return replace(scenes, poses=poses, oks=oks)
