"""The part of ``COCOeval`` that works image by image, and its hand-over to pycocotools."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

from posegauge._utils.arrays import Row
from posegauge.compat import _steps
from posegauge.compat._per_image import category_ids
from posegauge.compat._reference import reference
from posegauge.compat._sides import Rules
from posegauge.model.protocol import PROTOCOLS

Method = TypeVar("Method", bound=Callable[..., Any])
_STEPS = ("_prepare", "computeOks", "evaluateImg")


def keypoints_only(method: Method) -> Method:
    """For boxes and masks, run the method of that name of the real pycocotools on this object."""

    @wraps(method)
    def either(self: Any, *arguments: Any, **options: Any) -> Any:
        params = self.params
        ours = params.useSegm is None and "keypoints" in params.iouType
        chosen = (
            method if ours else getattr(reference("COCOeval", "boxes and masks"), method.__name__)
        )
        return chosen(self, *arguments, **options)

    return cast(Method, either)


class Stepwise:
    """Far slower than the engine, so ``evaluate`` comes here only for a subclass's own steps."""

    cocoGt: Any
    cocoDt: Any
    params: Any
    eval: dict[str, Any]
    ious: Any
    evalImgs: Any
    _UNMATCHED: float = 0.0

    def _rules(self) -> Rules:
        return Rules(PROTOCOLS["coco"], self.params.kpt_oks_sigmas)

    @cached_property
    def _gts(self) -> _steps.Grouped:
        _steps.mark_ignored(truths := _steps.grouped(self.cocoGt, self.params), self._rules())
        return truths

    @cached_property
    def _dts(self) -> _steps.Grouped:
        _steps.drop_unseen(results := _steps.grouped(self.cocoDt, self.params), self._rules())
        return results

    @keypoints_only
    def _prepare(self) -> None:
        self._forget_records()
        # Fetched now, as callers read the "ignore" marks from their own records.
        self._gts, self._dts, self.evalImgs, self.eval = self._gts, self._dts, [], {}

    def computeIoU(self, imgId: Any, catId: Any) -> Any:
        return reference("COCOeval", "boxes and masks").computeIoU(self, imgId, catId)

    def computeOks(self, imgId: Any, catId: Any) -> Any:
        sides = self._records(imgId, catId)
        return _steps.similarity_table(*sides, self._rules(), self.params.maxDets[-1])

    @keypoints_only
    def evaluateImg(self, imgId: Any, catId: Any, aRng: Any, maxDet: int) -> Row | None:
        cell = {"imgIds": [imgId], "catIds": [catId], "areaRng": [aRng], "maxDets": [maxDet]}
        return _steps.entry_of(
            *self._records(imgId, catId),
            self.ious[imgId, catId],
            self._rules(),
            cell | {"iouThrs": self.params.iouThrs},
            self._UNMATCHED,
        )

    def _records(self, image: Any, category: Any) -> tuple[list[Row], list[Row]]:
        chosen = [category] if self.params.useCats else self.params.catIds
        truths, results = (
            [record for kind in chosen for record in side[image, kind]]
            for side in (self._gts, self._dts)
        )
        return truths, results

    def _forget_records(self) -> None:
        for name in ("_gts", "_dts"):
            vars(self).pop(name, None)

    def _has_steps_of_its_own(self) -> bool:
        steps = {name: getattr(getattr(self, name), "__func__", None) for name in _STEPS}
        return any(step is not getattr(Stepwise, name) for name, step in steps.items())

    def _evaluate_stepwise(self) -> None:
        self._prepare()
        params, kinds = self.params, category_ids(self.params)
        self.ious = {(i, kind): self.computeOks(i, kind) for i in params.imgIds for kind in kinds}
        self.evalImgs = [
            self.evaluateImg(image, kind, bounds, params.maxDets[-1])
            for kind in kinds
            for bounds in params.areaRng
            for image in params.imgIds
        ]
