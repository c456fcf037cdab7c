"""Labelling each predicted keypoint, and where it goes when it is corrected."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from posegauge._utils.arrays import Bytes, Flags, Floats, Ints, Value
from posegauge.analyses.diagnose._labels import fill_labels
from posegauge.analyses.diagnose.errors import LABELS, code_of
from posegauge.analyses.diagnose.skeleton_runs import SkeletonRun, spans
from posegauge.engine._similarity import fill_oks
from posegauge.engine.matching import Ignore, match
from posegauge.engine.scenes import Scenes

PAIRING_THRESHOLD, MIRRORED_THRESHOLD = 0.1, 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Labels(Value):
    """For the ``analysed`` predictions: the own truth, (N, K) label codes and corrected points.

    The ``mirrored`` ones found their truth only with left and right exchanged.
    """

    analysed: Ints
    owners: Ints
    codes: Bytes
    corrected: Floats
    mirrored: Flags

    def places_of(self, predictions: Ints, owners: Ints) -> Ints:
        """Find each of these pairs among its own, or give -1."""
        places = np.searchsorted(self.analysed, predictions)
        same = np.append(self.analysed, -1)[places] == predictions
        return np.where(same & (np.append(self.owners, -1)[places] == owners), places, -1)

    def counts(self, chosen: Flags | slice = slice(None)) -> Ints:
        """Count each label for each keypoint, as (label, keypoint)."""
        codes = self.codes[chosen]
        return np.array([(codes == code_of(label)).sum(axis=0) for label in LABELS])


def label_keypoints(
    scenes: Scenes,
    ignore: Ignore,
    runs: Sequence[SkeletonRun],
    retry_mirrored: bool,
    known: Labels | None,
) -> Labels:
    """Pair predictions with truths, and label each pair's keypoints, unless they are ``known``."""
    truths, poses = scenes.truths, scenes.poses
    labelled = np.asarray(truths.labelled.any(axis=1))
    direct = match(scenes, [PAIRING_THRESHOLD], [ignore]).partners[0, 0].astype(np.int64)
    direct[~np.append(labelled, False)[direct]] = -1
    partners = _with_mirrored(scenes, ignore, runs, direct, labelled) if retry_mirrored else direct
    analysed = np.flatnonzero(partners >= 0)
    owners, shape = partners[analysed], (len(analysed), len(scenes.sigmas))
    new = np.arange(len(analysed))
    if known is not None and len(known.analysed):
        places = known.places_of(analysed, owners)
        codes, corrected = known.codes.take(places, 0), known.corrected.take(places, 0)
        new = new[places < 0]
    else:
        codes, corrected = np.zeros(shape, np.uint8), np.zeros((*shape, 2))
    codes[new] = 0
    for run, span in spans(runs, analysed[new]):
        own, rows = new[span], analysed[new[span]]
        fill_labels(
            poses.pool,
            poses.slots[rows],
            own,
            owners[own],
            scenes.first_truths[rows],
            scenes.offsets[rows + 1] - scenes.offsets[rows],
            truths.points,
            truths.areas,
            run.sigmas,
            run.mirror,
            codes,
            corrected,
        )
    return Labels(analysed, owners, codes, corrected, direct[analysed] < 0)


def _with_mirrored(
    scenes: Scenes, ignore: Ignore, runs: Sequence[SkeletonRun], partners: Ints, labelled: Flags
) -> Ints:
    """Try each prediction without a partner once more, with left and right exchanged."""
    truths, poses, free = scenes.truths, scenes.poses, labelled.copy()
    free[partners[partners >= 0]] = False
    lone = np.flatnonzero((partners < 0) & np.isin(poses.images, truths.images[free]))
    oks, slots = np.zeros(len(scenes.oks)), np.zeros(len(poses), np.int64)
    for run, own in spans(runs, lone):
        slots[lone[own]] = np.arange(own.stop - own.start)
        fill_oks(
            poses.xy(lone[own])[:, run.mirror],
            slots,
            scenes.first_truths,
            scenes.offsets,
            truths.points,
            truths.areas,
            truths.boxes,
            run.sigmas,
            lone[own],
            MIRRORED_THRESHOLD,
            oks,
        )
    oks *= free[scenes.pairs()[1]]
    second = match(replace(scenes, oks=oks), [MIRRORED_THRESHOLD], [ignore]).partners[0, 0]
    return np.where(partners < 0, second, partners)
