"""``COCO`` and ``COCOeval`` as xtcocotools has them, with CrowdPose and COCO-WholeBody.

Change the import, and nothing else::

    from posegauge.compat.xtcocotools import COCO, COCOeval
"""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge.compat import _coco
from posegauge.compat._cocoeval import BaseEval
from posegauge.compat._params import Params
from posegauge.compat._sides import Rules
from posegauge.model.protocol import CROWDPOSE, PROTOCOLS, WHOLEBODY

__all__ = ["COCO", "COCOeval", "Params"]

_BY_COUNT = replace(PROTOCOLS["coco"], ignores_by_stated_count=False, drops_unseen_predictions=True)
_PROTOCOLS = {
    "keypoints_crowd": replace(_BY_COUNT, ignores_by_stated_count=True),
    "keypoints_wholebody": WHOLEBODY,
}
_PARTS = {f"keypoints_{part.name}": part for part in WHOLEBODY.parts[1:]}


class COCO(_coco.COCO):
    """A COCO, CrowdPose or COCO-WholeBody file.

    Args:
        annotation_file: a path.
        test_index: the indices of the keypoints to keep; by default, all.
        ann_data: the parsed file, in place of reading it.

    Example:
        >>> from posegauge.compat.xtcocotools import COCO
        >>> COCO("gt.json").getCatIds()
        [1]
    """

    anno_file: Any = ()
    test_index: Any = None

    def __init__(
        self, annotation_file: Any = None, test_index: Any = None, ann_data: Any = None
    ) -> None:
        super().__init__(annotation_file if ann_data is None else None)
        self.anno_file, self.test_index = [annotation_file], test_index
        if ann_data is not None:
            self.dataset = ann_data
            self.createIndex()
        for annotation in () if test_index is None else self.dataset.get("annotations", ()):
            annotation["keypoints"] = (
                np.reshape(annotation["keypoints"], (-1, 3))[test_index].ravel().tolist()
            )

    def createIndex(self) -> None:
        super().createIndex()
        for annotation in vars(self).get("anns", {}).values():
            annotation.setdefault("iscrowd", False)


class COCOeval(BaseEval):
    """Call ``evaluate``, ``accumulate`` and ``summarize``; then read ``stats`` or ``eval``.

    Args:
        cocoGt, cocoDt: the ground truth, and what its ``loadRes`` returned.
        iouType: "keypoints", "keypoints_crowd", "keypoints_wholebody", or one part, as in
            "keypoints_face".
        sigmas: (K,) by default, COCO's.
        use_area: if false, 0.53 of the box stands for the area.

    Example:
        >>> from posegauge.compat.xtcocotools import COCO, COCOeval
        >>> truth = COCO("gt.json")
        >>> evaluation = COCOeval(truth, truth.loadRes("model_a.json"), "keypoints")
        >>> evaluation.evaluate()
        >>> evaluation.accumulate()
        >>> evaluation.summarize()  # doctest: +ELLIPSIS +NORMALIZE_WHITESPACE
        Average Precision (AP) @[ IoU=0.50:0.95 | area= all | maxDets= 20 ] = ...
        >>> evaluation.stats.shape
        (10,)
    """

    _UNMATCHED = -1
    _NUMBER = " 0.3f"

    def __init__(
        self,
        cocoGt: Any = None,
        cocoDt: Any = None,
        iouType: str = "keypoints",
        sigmas: Any = None,
        use_area: bool = True,
    ) -> None:
        super().__init__(cocoGt, cocoDt, iouType or "keypoints")
        self.sigmas = self.params.kpt_oks_sigmas.copy() if sigmas is None else sigmas
        self.use_area = use_area

    def _rules(self) -> Rules:
        kind = self.params.iouType
        return Rules(
            _PROTOCOLS.get(kind, _BY_COUNT),
            self.sigmas,
            None if self.use_area else "box",
            _PARTS.get(kind),
        )

    def _stats(self) -> Floats:
        if self.params.iouType != "keypoints_crowd":
            return super()._stats()
        stats = [self._printed(metric) for metric in CROWDPOSE.metrics if metric.subset is None]
        overall, images = self.eval, self.cocoGt.imgs.values()
        for subset in CROWDPOSE.subsets:
            params = copy.copy(self.params)
            params.imgIds = [
                image["id"] for image in images if subset.low <= image[subset.field] < subset.high
            ]
            self.accumulate(params)
            stats.append(float(np.round(self.eval["precision"][:, :, :, 0].mean(), 4)))
            self._print(CROWDPOSE.metrics[0], "type", subset.name, f"{stats[-1]:0.3f}")
        self.eval = overall
        return np.array(stats)
