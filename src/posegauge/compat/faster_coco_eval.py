"""``COCO`` and ``COCOeval_faster`` as faster-coco-eval has them, for keypoints.

Change the import, and nothing else::

    from posegauge.compat.faster_coco_eval import COCO, COCOeval_faster
"""

from __future__ import annotations

import contextlib
import copy
import io
import logging
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from posegauge.compat import _coco, xtcocotools
from posegauge.compat._install import install
from posegauge.compat._sides import Rules
from posegauge.io.source import Source
from posegauge.model.problems import refusal
from posegauge.model.protocol import PROTOCOLS

__all__ = ["COCO", "COCOeval", "COCOeval_faster", "init_as_pycocotools"]

_STAT_NAMES = {
    "keypoints": "AP_all AP_50 AP_75 AP_medium AP_large AR_all AR_50 AR_75 AR_medium AR_large",
    "keypoints_crowd": "AP_all AP_50 AP_75 AR_all AR_50 AR_75 AP_easy AP_medium AP_hard",
}
_BOX_STAT_NAMES = (
    "AP_all AP_50 AP_75 AP_small AP_medium AP_large "
    "AR_all AR_second AR_third AR_small AR_medium AR_large"
)
# These change no figure.
_TUNING = {"separate_eval", "boundary_dilation_ratio", "boundary_cpu_count", "rle_iou_max_workers"}
_log = logging.getLogger("faster_coco_eval")

init_as_pycocotools = install


class COCO(_coco.COCO):
    """A COCO file.

    Args:
        annotation_file: a path, or the parsed file.
        use_deepcopy: work on a copy of a parsed file.

    Example:
        >>> from posegauge.compat.faster_coco_eval import COCO
        >>> COCO("gt.json").getCatIds()
        [1]
    """

    def __init__(
        self, annotation_file: Any = None, use_deepcopy: bool = False, print_function: Any = None
    ) -> None:
        parsed = isinstance(annotation_file, Mapping)
        super().__init__(None if parsed else annotation_file)
        if parsed:
            self.dataset = copy.deepcopy(annotation_file) if use_deepcopy else annotation_file
            self.createIndex()

    def loadRes(self, resFile: Any = None, min_score: Any = 0.0, resData: Any = None) -> _coco.COCO:  # type: ignore[override]
        results = resFile if resData is None else resData
        if min_score:
            results = Source(results).json() if isinstance(results, str | os.PathLike) else results
            results = [result for result in results if result.get("score", 1) >= min_score]
        return super().loadRes(results)


class COCOeval_faster(xtcocotools.COCOeval):
    """Call ``run``, or the three steps; then read ``stats`` or ``stats_as_dict``.

    Args:
        cocoGt, cocoDt: the ground truth, and what its ``loadRes`` returned.
        iouType: "keypoints" or "keypoints_crowd". Boxes and masks go to the real pycocotools.
        print_function: takes each line of the summary; by default, a logger.
        kpt_oks_sigmas: (K,) by default, COCO's.
        use_area: if false, 0.53 of the box stands for the area.

    Example:
        >>> from posegauge.compat.faster_coco_eval import COCO, COCOeval_faster
        >>> truth = COCO("gt.json")
        >>> evaluation = COCOeval_faster(truth, truth.loadRes("model_a.json"), "keypoints")
        >>> evaluation.run()
        >>> list(evaluation.stats_as_dict)[:3]
        ['AP_all', 'AP_50', 'AP_75']
    """

    _UNMATCHED = 0
    _NUMBER = "0.3f"

    def __init__(
        self,
        cocoGt: Any = None,
        cocoDt: Any = None,
        iouType: str = "segm",
        ranges: Any = None,
        print_function: Callable[[str], Any] = _log.info,
        extra_calc: bool = False,
        kpt_oks_sigmas: Any = None,
        use_area: bool = True,
        **options: Any,
    ) -> None:
        asked = {"ranges": ranges, "extra_calc": extra_calc, **options}
        if unknown := [name for name, value in asked.items() if value and name not in _TUNING]:
            raise refusal(
                "keypoints-only",
                f"posegauge does not offer faster-coco-eval's option {unknown[0]}. Use that "
                "package itself, without posegauge.compat.install().",
            )
        super().__init__(cocoGt, cocoDt, iouType, use_area=use_area)
        self.print_function = print_function
        if kpt_oks_sigmas is not None:
            self.params.kpt_oks_sigmas = np.array(kpt_oks_sigmas)

    def _rules(self) -> Rules:
        return Rules(
            PROTOCOLS["coco"], self.params.kpt_oks_sigmas, None if self.use_area else "box"
        )

    def summarize(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            super().summarize()
        for line in printed.getvalue().splitlines():
            self.print_function(line)

    def run(self) -> None:
        self.evaluate()
        self.accumulate()
        self.summarize()

    @property
    def stats_as_dict(self) -> dict[str, float]:
        names = _STAT_NAMES.get(self.params.iouType, _BOX_STAT_NAMES).split()
        return dict(zip(names, map(float, self.stats), strict=True))


class COCOeval(COCOeval_faster):
    """``COCOeval_faster``, printing its summary as pycocotools does.

    Example:
        >>> from posegauge.compat.faster_coco_eval import COCO, COCOeval
        >>> truth = COCO("gt.json")
        >>> evaluation = COCOeval(truth, truth.loadRes("model_a.json"), "keypoints")
        >>> evaluation.evaluate()
        >>> evaluation.accumulate()
        >>> evaluation.summarize()  # doctest: +ELLIPSIS +NORMALIZE_WHITESPACE
        Average Precision (AP) @[ IoU=0.50:0.95 | area= all | maxDets= 20 ] = ...
        >>> evaluation.stats.shape
        (10,)
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **{"print_function": print, **options})
