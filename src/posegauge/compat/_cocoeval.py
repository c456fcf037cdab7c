"""The reference's ``COCOeval`` over posegauge's engine; subclasses supply the rules."""

from __future__ import annotations

import datetime
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.compat import _per_image
from posegauge.compat._coco import COCO
from posegauge.compat._params import SUMMARY_CAP, Params, copied
from posegauge.compat._sides import Sides, sides_of
from posegauge.compat._stepwise import Stepwise, keypoints_only
from posegauge.engine.accumulation import RankedOutcomes, accumulate
from posegauge.engine.matching import Matches, match, outside
from posegauge.model.protocol import PROTOCOLS, Metric


class BaseEval(Stepwise):
    _NUMBER = "0.3f"

    def __init__(self, cocoGt: Any = None, cocoDt: Any = None, iouType: str = "segm") -> None:
        self.cocoGt, self.cocoDt, self.params = cocoGt, cocoDt, Params(iouType)
        self.eval: dict[str, Any] = {}
        self.stats: Any = []
        self._paramsEval: Any = {}
        self._evaluated: tuple[Sides, list[Matches], Params] | None = None
        self._entries: Any = []
        self._ious: Any = {}
        if cocoGt is not None:
            self.params.imgIds, self.params.catIds = map(sorted, _ours(cocoGt)._ids())

    @property
    def evalImgs(self) -> Any:
        """Built on first use; from then on ``accumulate`` reads it, as it may have been changed."""
        if self._entries is None and self._evaluated:
            self._entries = _per_image.entries(*self._evaluated, self._UNMATCHED)
        return self._entries

    @evalImgs.setter
    def evalImgs(self, entries: Any) -> None:
        self._entries = entries

    @property
    def ious(self) -> Any:
        if self._ious is None and self._evaluated:
            self._ious = _per_image.similarity_tables(self._evaluated[0], self._evaluated[2])
        return self._ious

    @ious.setter
    def ious(self, tables: Any) -> None:
        self._ious = tables

    @keypoints_only
    def evaluate(self) -> None:
        """Match the predictions of each image and category, as ``params`` says."""
        params = self.params
        params.imgIds = list(np.unique(params.imgIds))
        params.catIds = list(np.unique(params.catIds)) if params.useCats else params.catIds
        params.maxDets = sorted(params.maxDets)
        self._forget_records()
        if self._has_steps_of_its_own():
            self._evaluated, self._paramsEval = None, copied(params)
            self._evaluate_stepwise()
            return
        sides = sides_of(_ours(self.cocoGt), _ours(self.cocoDt), params, self._rules())
        matches = [
            match(
                scenes,
                list(params.iouThrs),
                [outside(scenes, *bounds) for bounds in params.areaRng],
            )
            for scenes in sides.scenes
        ]
        if self._UNMATCHED == 0 and 0 in sides.truth_ids:
            warnings.warn(
                "An annotation has the id 0. A match to it counts here, while pycocotools would "
                "take it for a false positive. Number annotations from 1 to make both agree.",
                stacklevel=2,
            )
        self._paramsEval = copied(params)
        self._evaluated = sides, matches, copied(params)
        self.eval, self._entries, self._ious = {}, None, None

    @keypoints_only
    def accumulate(self, p: Any = None) -> None:
        """Fill ``eval`` with precision, recall and scores, for ``p`` or else ``params``."""
        if self._entries is not None and not len(self._entries) and not self._evaluated:
            raise RuntimeError("Please run evaluate() first")
        params, done = self.params if p is None else p, self._paramsEval
        params.catIds = _per_image.category_ids(params)
        shape = [
            len(axis)
            for axis in (
                params.iouThrs,
                params.recThrs,
                params.catIds,
                params.areaRng,
                params.maxDets,
            )
        ]
        precision, scores = -np.ones(shape), -np.ones(shape)
        recall = -np.ones([shape[0], *shape[2:]])
        kinds, ranges = _per_image.category_ids(done), [tuple(bounds) for bounds in done.areaRng]
        chosen, recalls = np.isin(done.imgIds, params.imgIds), np.array(params.recThrs, np.float64)
        order = np.argsort(recalls)
        for k, a in np.ndindex(shape[2], shape[3]):
            if params.catIds[k] not in kinds or tuple(params.areaRng[a]) not in ranges:
                continue
            ranked, places = self._ranked(
                kinds.index(params.catIds[k]), ranges.index(tuple(params.areaRng[a])), chosen
            )
            for m, cap in enumerate(params.maxDets if ranked.counted.any() else ()):
                capped = replace(ranked, ranking=ranked.ranking[places[ranked.ranking] < cap])
                curves = accumulate(capped, recalls=recalls[order])
                precision[:, order, k, a, m], scores[:, order, k, a, m] = (
                    curves.precision[0],
                    curves.scores[0],
                )
                recall[:, k, a, m] = curves.recall[0]
        date = datetime.datetime.now().strftime("%Y-%m-%d %H:%M:%S")
        self.eval = {
            "params": params,
            "counts": shape,
            "date": date,
            "precision": precision,
            "recall": recall,
            "scores": scores,
        }

    def _ranked(self, kind: int, area: int, chosen: Any) -> tuple[RankedOutcomes, Ints]:
        if self._entries is None and self._evaluated:
            scenes, matches = self._evaluated[0].scenes[kind], self._evaluated[1][kind]
            ranked = replace(
                RankedOutcomes.of(scenes, matches),
                ranking=scenes.ranking[chosen[scenes.poses.images[scenes.ranking]]],
                outcomes=matches.outcomes[area : area + 1],
                counted=matches.counted[area : area + 1] & chosen[scenes.truths.images],
            )
            return ranked, _per_image.places_in_image(scenes.poses.images)
        start = (kind * len(self._paramsEval.areaRng) + area) * len(chosen)
        found = [self._entries[start + image] for image in np.flatnonzero(chosen)]
        return _per_image.records_of(found, len(self._paramsEval.iouThrs), self._UNMATCHED)

    @keypoints_only
    def summarize(self) -> None:
        """Print the metrics, and keep them in ``stats``."""
        if not self.eval:
            raise RuntimeError("Please run accumulate() first")
        if SUMMARY_CAP not in self.params.maxDets:
            warnings.warn(
                "As in the reference, the summary is -1 unless params.maxDets holds 20. Read "
                "eval['precision'], or use posegauge.evaluate(..., max_detections=N).",
                stacklevel=2,
            )
        self.stats = self._stats()

    def _stats(self) -> Floats:
        return np.array([self._printed(metric) for metric in PROTOCOLS["coco"].metrics], np.float64)

    def _printed(self, metric: Metric) -> float:
        params = self.params
        values = self.eval["precision" if metric.kind == "AP" else "recall"]
        if metric.threshold is not None:
            values = values[np.asarray(params.iouThrs) == metric.threshold]
        areas = [index for index, name in enumerate(params.areaRngLbl) if name == metric.area]
        values = values[..., areas, :][..., np.asarray(params.maxDets) == SUMMARY_CAP]
        mean = float(values[values > -1].mean()) if (values > -1).any() else -1.0
        self._print(metric, "area", metric.area, format(mean, self._NUMBER))
        return mean

    def _print(self, metric: Metric, by: str, group: str, value: str) -> None:
        title = "Average Precision" if metric.kind == "AP" else "Average Recall"
        thresholds = self.params.iouThrs
        span = (
            f"{thresholds[0]:0.2f}:{thresholds[-1]:0.2f}"
            if metric.threshold is None
            else f"{metric.threshold:0.2f}"
        )
        print(
            f" {title:<18} ({metric.kind}) @[ IoU={span:<9} | {by}={group:>6} | "
            f"maxDets={SUMMARY_CAP:>3} ] = {value}"
        )


def _ours(side: Any) -> COCO:
    """Give either side as our ``COCO``.

    An object of the real pycocotools serves too: it has the same dictionaries.
    """
    if isinstance(side, COCO):
        return side
    ours = COCO()
    for name in ("dataset", "anns", "imgs", "cats", "imgToAnns"):
        setattr(ours, name, getattr(side, name))
    return ours
