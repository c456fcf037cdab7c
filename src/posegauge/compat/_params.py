"""The reference's parameters."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from posegauge.compat._reference import reference
from posegauge.model.protocol import AREA_RANGES, RECALLS, THRESHOLDS
from posegauge.model.skeleton import Skeleton

# The reference's summary knows no other cap.
SUMMARY_CAP = 20


class Params:
    """What ``COCOeval.params`` holds: ``imgIds``, ``iouThrs``, ``kpt_oks_sigmas`` and so on.

    Args:
        iouType: "keypoints". Others are filled in by the real pycocotools.

    Example:
        >>> from posegauge.compat.pycocotools import Params
        >>> Params("keypoints").kpt_oks_sigmas.shape
        (17,)
    """

    def __init__(self, iouType: str = "segm") -> None:
        self.iouType = iouType
        self.imgIds: Any = []
        self.catIds: Any = []
        self.iouThrs, self.recThrs = np.array(THRESHOLDS), RECALLS.copy()
        self.maxDets = [SUMMARY_CAP]
        self.areaRng = [list(bounds) for bounds in AREA_RANGES.values()]
        self.areaRngLbl = list(AREA_RANGES)
        self.useCats, self.useSegm = 1, None
        self.kpt_oks_sigmas = np.array(Skeleton.preset("coco").sigmas)
        if "keypoints" not in iouType:
            vars(self).update(vars(reference("Params", f"iouType {iouType!r}")(iouType)))


def copied(params: Any) -> Any:
    """Copy the parameters deeply, but for the image ids.

    Ids are immutable, and copying thousands of them one by one is slow.
    """
    return copy.deepcopy(params, {id(params.imgIds): list(params.imgIds)})
