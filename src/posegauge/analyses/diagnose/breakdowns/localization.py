"""The share of each label, overall and per keypoint."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Ints, Row, plain, ratio
from posegauge.analyses.diagnose.breakdowns.cases import Breakdown, Categories, ranked, worst_cases
from posegauge.analyses.diagnose.category import CategoryDiagnosis
from posegauge.analyses.diagnose.errors import KEYPOINT_ERRORS, LABELS, code_of
from posegauge.dataset.dataset import shared
from posegauge.engine.similarity import similarities


def localization(categories: Categories) -> Breakdown:
    """Give each label's share by keypoint. The first row, whose keypoint is None, is over all."""
    counts = [diagnosed.overall.labels.counts() for diagnosed in categories]
    table = [{"keypoint": None, **label_shares(np.hstack(counts).sum(axis=1))}]
    for index, name in enumerate(shared([c.category.skeleton.keypoints for c in categories]) or ()):
        table.append(
            {"keypoint": name, **label_shares(np.sum([c[:, index] for c in counts], axis=0))}
        )
    worst = [
        row
        for e in KEYPOINT_ERRORS
        for row in ranked(_worst(diagnosed, e) for diagnosed in categories)
    ]
    return {"table": table, "worst": worst}


def label_shares(counts: Ints) -> Row:
    shares = plain(ratio(counts, counts.sum()))
    return {"labelled": int(counts.sum()), **dict(zip(LABELS, shares, strict=True))}


def _worst(diagnosed: CategoryDiagnosis, error: str) -> list[Row]:
    """Ranked by the similarity that an instance's keypoints lose to this error, summed."""
    labels, names = diagnosed.overall.labels, diagnosed.category.skeleton.keypoints
    wrong = labels.codes == code_of(error)
    cases = np.flatnonzero(wrong.any(axis=1) & ~diagnosed.overall.ignore.truths[labels.owners])
    scenes, predictions, truths = diagnosed.scenes, labels.analysed[cases], labels.owners[cases]
    shifts = scenes.poses.xy(predictions) - scenes.truths.points[truths, :, :2]
    lost = (1 - similarities(shifts, scenes.sigmas, scenes.truths.areas[truths])) * wrong[cases]
    rows = worst_cases(
        diagnosed, error, lost.sum(axis=1), predictions, truths, keypoints=wrong[cases]
    )
    for row in rows:
        row["keypoints"] = [name for name, bad in zip(names, row["keypoints"], strict=True) if bad]
    return rows
