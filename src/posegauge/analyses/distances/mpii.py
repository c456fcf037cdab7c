"""The row that papers give for the MPII benchmark."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, Row, defined_mean, plain
from posegauge.analyses.distances.points import Measured
from posegauge.dataset.dataset import Dataset
from posegauge.engine.errors import PointErrors
from posegauge.model.names import positions

_PAIRED = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_COLUMNS = {
    "head": ["head_top"],
    **{joint: [f"left_{joint}", f"right_{joint}"] for joint in _PAIRED},
}
_IN_THE_MEAN = ["upper_neck", *(name for names in _COLUMNS.values() for name in names)]
_JOINTS = [*_IN_THE_MEAN, "pelvis", "thorax"]


def mpii_row(dataset: Dataset, measured: Measured) -> Row | None:
    """Give PCKh at 0.5 by joint, and its mean at 0.5 and 0.1; None without MPII's joints."""
    if (places := _places(measured)) is None or not (dataset.truth.head_sizes > 0).any():
        return None
    points = measured.labelled

    def share(joints: list[str], threshold: float = 0.5) -> float:
        chosen = points.take(np.isin(points.keypoints, [places[joint] for joint in joints]))
        return float(defined_mean(_within(dataset, chosen, threshold)))

    row = {name: defined_mean([share([j]) for j in joints]) for name, joints in _COLUMNS.items()}
    row |= {"mean": share(_IN_THE_MEAN), "mean@0.1": share(_IN_THE_MEAN, 0.1)}
    return {name: plain(value) for name, value in row.items()}


def pckh_values(dataset: Dataset, measured: Measured, points: PointErrors, overall: bool) -> Floats:
    """Give 1 for each point within half its head size, else 0; NaN for those that PCKh omits."""
    values = _within(dataset, points, 0.5)
    if overall and (places := _places(measured)) is not None:
        values[np.isin(points.keypoints, [places["pelvis"], places["thorax"]])] = np.nan
    return values


def _places(measured: Measured) -> dict[str, int] | None:
    places = positions(_JOINTS, measured.keypoints)
    if places is None or len(places) != len(measured.keypoints):
        return None
    return dict(zip(_JOINTS, places, strict=True))


def _within(dataset: Dataset, points: PointErrors, threshold: float) -> Floats:
    heads = dataset.truth.head_sizes[points.truths]
    heads = np.where(heads > 0, heads, np.nan)
    return np.where(np.isnan(heads), np.nan, points.errors / heads < threshold)
