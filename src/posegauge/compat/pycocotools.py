"""``COCO`` and ``COCOeval`` as pycocotools has them, for keypoints.

Change the import, and nothing else::

    from posegauge.compat.pycocotools import COCO, COCOeval
"""

from posegauge.compat._coco import COCO
from posegauge.compat._cocoeval import BaseEval
from posegauge.compat._params import Params

__all__ = ["COCO", "COCOeval", "Params"]


class COCOeval(BaseEval):
    """Call ``evaluate``, ``accumulate`` and ``summarize``; then read ``stats`` or ``eval``."""
