"""Labelling each predicted keypoint, and where it goes when it is corrected."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import EPSILON, Bytes, Flags, Floats, Ints, Value
from posegauge.diagnosis._labels import fill_labels
from posegauge.diagnosis.errors import LABELS, code_of
from posegauge.scoring.matching import Ignore, match
from posegauge.scoring.scenes import Scenes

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


def label_keypoints(scenes: Scenes, ignore: Ignore, mirror: Ints) -> Labels:
    truths = scenes.truths
    partners = match(scenes, [PAIRING_THRESHOLD], [ignore]).partners[0, 0].astype(np.int64)
    analysed = np.flatnonzero(np.append(truths.labelled.any(axis=1), False)[partners])
    owners = partners[analysed]
    shape = (len(analysed), len(mirror))
    codes, closeness = np.zeros(shape, np.uint8), np.ones(shape)
    fill_labels(
        scenes.poses.xy(analysed),
        owners,
        scenes.first_truths[analysed],
        np.diff(scenes.offsets)[analysed],
        truths.points,
        truths.areas,
        scenes.sigmas,
        mirror,
        codes,
        closeness,
    )
    targets = np.minimum(closeness, 1 - EPSILON)
    targets[codes == code_of("miss")], targets[codes == code_of("jitter")] = 0.5, 0.85
    corrected = truths.points[owners, :, :2]
    # With σ and not 2σ, as published: the corrected similarity is the target's fourth root.
    corrected[:, :, 0] += np.sqrt(
        -2 * np.log(targets) * truths.areas[owners, None] * scenes.sigmas**2
    )
    return Labels(analysed, owners, codes, corrected)


def with_corrections(scenes: Scenes, labels: Labels, wrong: Flags) -> Scenes:
    """The scenes with these (analysed, K) keypoints corrected."""
    rows, keypoints = np.nonzero(wrong)
    if not len(rows):
        return scenes
    points = scenes.poses.xy()
    points[labels.analysed[rows], keypoints] = labels.corrected[rows, keypoints]
    return scenes.with_keypoints(points, labels.analysed[wrong.any(axis=1)])
