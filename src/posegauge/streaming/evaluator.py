"""Evaluation inside a training loop."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from posegauge._utils.hints import Unpack
from posegauge._utils.text import listed
from posegauge.dataset.joining.images import images_by_id
from posegauge.dataset.options import Options, resolve_options
from posegauge.dataset.preparation import prepare_truth, with_predictions
from posegauge.dataset.shaping.poses import sized_by_boxes
from posegauge.dataset.stating import stated_settings
from posegauge.evaluation.evaluate import evaluation_of
from posegauge.evaluation.result import Evaluation
from posegauge.model.ids import Ids, as_ids, find_ids
from posegauge.model.inputs import Predictions, id_column
from posegauge.model.problems import Scope, raise_errors, refusal
from posegauge.streaming.batches import Batch, joined


class Evaluator:
    """Collects predictions batch by batch. Takes the ground truth and options of ``evaluate``.

    It can be pickled, so ``torch.distributed.all_gather_object`` can carry it between ranks.

    Example:
        >>> import posegauge
        >>> gt = posegauge.GroundTruth.from_arrays([1], [[[10, 10], [60, 90]]], areas=[4000])
        >>> evaluator = posegauge.Evaluator(gt, sigmas=0.05)
        >>> evaluator.update([1], [[[12, 10], [60, 96]]], [0.9], images=[1])
        >>> round(evaluator.compute().metrics["AP"], 3)
        0.6
    """

    def __init__(self, gt: Any, **options: Unpack[Options]) -> None:
        settings = resolve_options(options)
        self._truth = prepare_truth(gt, settings)
        raise_errors(self._truth.problems)
        self._batches: list[Batch] = []

    def update(
        self,
        image_ids: ArrayLike,
        keypoints: ArrayLike,
        scores: ArrayLike | None = None,
        *,
        category_ids: ArrayLike | None = None,
        boxes: ArrayLike | None = None,
        instance_ids: ArrayLike | None = None,
        images: ArrayLike | None = None,
    ) -> None:
        """Add a copy of a batch, with a row per instance. A refused batch changes nothing.

        Args:
            image_ids, keypoints, scores, category_ids, boxes: arrays or tensors, as for
                ``Predictions.from_arrays``.
            instance_ids: (N,) ids within each image; only the first row with an id counts.
            images: the images that this call completes, empty ones too; only the first
                complete copy of an image counts.
        """
        rows = Predictions.from_arrays(
            image_ids, keypoints, scores, category_ids=category_ids, boxes=boxes
        )
        rows = replace(rows, source="batch", image_ids=self._truth_ids(rows.image_ids))
        categories = self._truth.categories
        if rows.category_ids is None and len(categories) == 1:
            rows = replace(rows, category_ids=as_ids([categories[0].id]).repeat(len(rows)))
        # That no category is known can be said of all the batches, but not of one.
        settings = replace(self._truth.settings, strict_categories=category_ids is not None)
        with_predictions(replace(self._truth, settings=settings), rows).checked(Scope.SCORING)
        instances = (
            None if instance_ids is None else id_column("instance_ids", instance_ids, len(rows))
        )
        if instances is not None and {None, "nan"} & set(instances.tolist()):
            raise refusal("array-shape", "instance_ids holds None or NaN. Give every row an id.")
        complete = self._completed([] if images is None else images, rows, instances is not None)
        self._add([Batch(replace(rows, source="predictions"), instances, complete)])

    def merge(self, *others: Evaluator) -> Evaluator:
        """Add the batches of other evaluators behind this one's, and return this one."""
        if not all(isinstance(other, Evaluator) for other in others):
            raise TypeError("merge takes evaluators one by one; unpack a list with merge(*others)")
        if (
            len({(repr(stated_settings(e._truth)), e._truth.truth_hash()) for e in (self, *others)})
            > 1
        ):
            raise refusal(
                "evaluators-differ",
                "Only evaluators with the same ground truth and options can be merged. Give "
                "every rank the whole ground truth.",
            )
        self._add([batch for other in others for batch in other._batches])
        return self

    def compute(self) -> Evaluation:
        """Match everything added so far. The batches stay, so more can follow."""
        predictions, problems = joined(self._batches)
        completed = as_ids([image for batch in self._batches for image in batch.completes])
        known = find_ids(completed, self._truth.images.ids)
        seen = np.zeros(len(self._truth.images), bool)
        seen[known[known >= 0]] = True
        truth = replace(self._truth, seen=seen, problems=(*self._truth.problems, *problems))
        return evaluation_of(with_predictions(truth, predictions))

    def reset(self) -> None:
        """Forget all batches."""
        self._batches = []

    def _add(self, batches: list[Batch]) -> None:
        first = next((batch for batch in self._batches if len(batch.rows)), None)
        filled = [batch for batch in (first, *batches) if batch and len(batch.rows)]
        if len({sized_by_boxes(batch.rows) for batch in filled}) > 1:
            raise refusal(
                "boxes-mixed",
                "Give boxes with every batch or with none: they decide the size class.",
            )
        self._batches += batches

    def _truth_ids(self, ids: Ids) -> Ids:
        """File names become the ground truth's ids. Numbers must be ids already."""
        images = self._truth.images
        found = images_by_id(ids, images)
        pairs = zip(ids.tolist(), found.tolist(), strict=True)
        named = [images.id(i) if i >= 0 and isinstance(given, str) else given for given, i in pairs]
        unknown = [
            given
            for given, i in zip(named, find_ids(as_ids(named), images.ids), strict=True)
            if i < 0
        ]
        if unknown and not self._truth.settings.ignore_unknown_images:
            raise refusal(
                "image-unknown",
                f"The batch names the image {listed(dict.fromkeys(unknown))}, which the ground "
                "truth lacks. Use its ids, or leave such images out with "
                "ignore_unknown_images=True.",
            )
        return as_ids(named)

    def _completed(self, images: ArrayLike, rows: Predictions, identified: bool) -> frozenset[Any]:
        ids = self._truth_ids(id_column("images", images)).tolist()
        filled = set(rows.image_ids.tolist()) if len(set(ids)) < len(ids) and not identified else ()
        if twice := [image for image in filled if ids.count(image) > 1]:
            raise refusal(
                "image-repeated",
                f"images= names {listed(twice)} twice in one call, so its two copies cannot be "
                "told apart. Name each image once and give its rows once, or pass instance_ids=.",
            )
        return frozenset(ids)
