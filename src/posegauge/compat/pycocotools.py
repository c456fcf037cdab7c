"""``COCO`` and ``COCOeval`` as pycocotools has them, for keypoints.

Change the import, and nothing else::

    from posegauge.compat.pycocotools import COCO, COCOeval
"""

from posegauge.compat._coco import COCO
from posegauge.compat._cocoeval import BaseEval
from posegauge.compat._params import Params

__all__ = ["COCO", "COCOeval", "Params"]


class COCOeval(BaseEval):
    """Call ``evaluate``, ``accumulate`` and ``summarize``; then read ``stats`` or ``eval``.

    Args:
        cocoGt, cocoDt: the ground truth, and what its ``loadRes`` returned.
        iouType: "keypoints". Boxes and masks go to the real pycocotools.

    Example:
        >>> from posegauge.compat.pycocotools import COCO, COCOeval
        >>> truth = COCO("gt.json")
        >>> evaluation = COCOeval(truth, truth.loadRes("model_a.json"), "keypoints")
        >>> evaluation.evaluate()
        >>> evaluation.accumulate()
        >>> evaluation.summarize()  # doctest: +ELLIPSIS +NORMALIZE_WHITESPACE
        Average Precision (AP) @[ IoU=0.50:0.95 | area= all | maxDets= 20 ] = ...
        >>> evaluation.stats.shape
        (10,)
    """
