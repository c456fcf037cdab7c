"""The row that papers give for the MPII benchmark."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Row, defined_mean, plain, ratio
from posegauge.analyses.distances.points import Measured
from posegauge.dataset.dataset import Dataset
from posegauge.model.names import positions

_PAIRED = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_COLUMNS = {
    "head": ["head_top"],
    **{joint: [f"left_{joint}", f"right_{joint}"] for joint in _PAIRED},
}
_IN_THE_MEAN = ["upper_neck", *(name for names in _COLUMNS.values() for name in names)]
_JOINTS = [*_IN_THE_MEAN, "pelvis", "thorax"]


def mpii_row(dataset: Dataset, measured: Measured) -> Row | None:
    """PCKh at 0.5 by joint and its mean at 0.5 and 0.1; None without MPII's joints and heads."""
    places = positions(_JOINTS, measured.keypoints)
    heads = dataset.truth.head_sizes
    if places is None or len(places) != len(measured.keypoints) or not (heads > 0).any():
        return None
    points = measured.labelled.take(heads[measured.labelled.truths] > 0)
    relative = points.errors / heads[points.truths]

    def share(joints: list[str], threshold: float = 0.5) -> float:
        chosen = np.isin(points.keypoints, [places[_JOINTS.index(joint)] for joint in joints])
        return float(ratio((relative[chosen] < threshold).sum(), chosen.sum()))

    row = {name: defined_mean([share([j]) for j in joints]) for name, joints in _COLUMNS.items()}
    row |= {"mean": share(_IN_THE_MEAN), "mean@0.1": share(_IN_THE_MEAN, 0.1)}
    return {name: plain(value) for name, value in row.items()}
