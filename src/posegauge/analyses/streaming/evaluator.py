"""Evaluation inside a training loop."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from posegauge._utils.arrays import Flags
from posegauge._utils.hints import Unpack
from posegauge._utils.ragged import Ragged
from posegauge._utils.text import counted, listed, quoted
from posegauge.analyses.scoring.api import score
from posegauge.analyses.scoring.result import Evaluation
from posegauge.analyses.streaming.batch_truths import joined_truths, truths_from
from posegauge.analyses.streaming.batches import Batch, joined, scores_column
from posegauge.analyses.streaming.known_truth import KnownTruth
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.options import Options
from posegauge.dataset.preparation import prepare_truth, with_predictions
from posegauge.dataset.settings import resolve_options
from posegauge.dataset.shaping.poses import sized_by_boxes
from posegauge.model.arguments import choice, invalid
from posegauge.model.columns import id_column, number_column
from posegauge.model.ids import Id, Ids, as_ids, find_ids
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import Problem, Scope, refusal


class Evaluator:
    """Collects predictions batch by batch, and gives what ``evaluate`` would for them all.

    It can be pickled, so ``torch.distributed.all_gather_object`` can carry it between ranks. The
    ground truth that it was made with is not sent along.

    Args:
        gt: the whole ground truth, as for ``evaluate``; or None, to give it with each batch.
        options: as for ``evaluate``.

    Example:
        >>> import posegauge
        >>> evaluator = posegauge.Evaluator(sigmas=0.05)
        >>> truths = {"image_id": [1], "keypoints": [[[10, 10], [60, 90]]], "area": [4000]}
        >>> evaluator.update([1], [[[12, 10], [60, 96]]], [0.9], truths=truths)
        >>> round(evaluator.compute().metrics["AP"], 3)
        0.6
    """

    def __init__(self, gt: Any = None, **options: Unpack[Options]) -> None:
        self._settings = resolve_options(options)
        self._known = None if gt is None else KnownTruth(gt, self._settings)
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
        truths: GroundTruth | Mapping[str, ArrayLike] | None = None,
        part_scores: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Add a copy of a batch, with a row per instance. A refused batch changes nothing.

        Args:
            image_ids, keypoints, scores, category_ids, boxes: arrays or tensors, as for
                ``Predictions.from_arrays``.
            instance_ids: (N,) ids within each image; only the first row with an id counts.
            images: the images that this call completes, empty ones too; only the first
                complete copy of an image counts.
            truths: the labels of this batch, if the evaluator was made without any: from
                ``GroundTruth.from_arrays``, or a dict of arrays under image_id, keypoints and
                perhaps area, bbox, iscrowd and category_id. Without ``instance_ids`` the call
                completes all images that it names.
            part_scores: under the WholeBody protocol, (N,) scores by part: foot, face,
                lefthand, righthand or wholebody. A part without them is ranked by ``scores``.
        """
        rows = Predictions.from_arrays(
            image_ids, keypoints, scores, category_ids=category_ids, boxes=boxes
        )
        rows = replace(rows, part_fields=self._part_fields(part_scores or {}, len(rows)))
        instances = _instance_ids(instance_ids, len(rows))
        completed, labels = id_column("images", [] if images is None else images), None
        if self._known is None:
            labels = truths_from(truths, [*rows.image_ids.tolist(), *completed.tolist()])
            truth = prepare_truth(labels, self._settings) if len(labels) else None
        elif truths is not None:
            raise TypeError("give the ground truth to Evaluator or with each batch, not both")
        else:
            rows = replace(rows, image_ids=self._known.ids_of(rows.image_ids))
            truth, completed = self._known.dataset, self._known.ids_of(completed)
        _refuse_repeated_images(completed.tolist(), rows, instances)
        if truth is not None:
            _refuse_faults(truth, rows)
        if labels is not None and images is None and instances is None:
            completed = labels.images.ids
        self._add([Batch(rows, instances, frozenset(completed.tolist()), labels)])

    def merge(self, *others: Evaluator) -> Evaluator:
        """Add the batches of other evaluators behind this one's, and return this one."""
        if not all(isinstance(other, Evaluator) for other in others):
            raise TypeError("merge takes evaluators one by one; unpack a list with merge(*others)")
        if any(other._identity() != self._identity() for other in others):
            raise refusal(
                "evaluators-differ",
                "Only evaluators with the same ground truth and options can be merged. Give "
                "every rank the whole ground truth, or give truths with each batch on all.",
            )
        self._add([batch for other in others for batch in other._batches])
        return self

    def compute(self) -> Evaluation:
        """Match everything added so far. The batches stay, so more can follow."""
        if self._known is None:
            truth = prepare_truth(joined_truths(self._batches), self._settings)
        else:
            truth = self._known.dataset
        predictions, problems = joined([_with_categories(b, truth) for b in self._batches])
        completed = as_ids([image for batch in self._batches for image in batch.completes])
        known = find_ids(completed, truth.images.ids)
        seen = np.zeros(len(truth.images), bool)
        seen[known[known >= 0]] = True
        truth = replace(truth, seen=seen, problems=(*truth.problems, *problems))
        dataset = with_predictions(truth, predictions)
        gaps = _never_met(dataset) if self._known is None else _not_completed(dataset, seen)
        return score(replace(dataset, problems=(*dataset.problems, *gaps)))

    def reset(self) -> None:
        """Forget all batches."""
        self._batches = []

    def _identity(self) -> object:
        return (
            replace(self._settings, threads=1) if self._known is None else self._known.fingerprint
        )

    def _add(self, batches: list[Batch]) -> None:
        first = next((batch for batch in self._batches if len(batch.rows)), None)
        filled = [batch for batch in (first, *batches) if batch and len(batch.rows)]
        if len({sized_by_boxes(batch.rows) for batch in filled}) > 1:
            raise refusal(
                "boxes-mixed",
                "Give boxes with every batch or with none: they decide the size class.",
            )
        self._batches += batches

    def _part_fields(self, given: Mapping[str, ArrayLike], length: int) -> dict[str, Ragged]:
        protocol, fields = self._settings.protocol, {}
        if given and not protocol.parts:
            raise invalid("part_scores", list(given), 'left out, unless protocol="wholebody"')
        parts = {part.name: part.score for part in (*protocol.parts[1:], protocol.whole)}
        for name, scores in given.items():
            part = choice("A key of part_scores", name.removesuffix("_score"), parts)
            fields[parts[str(part)]] = scores_column(number_column(name, scores, (length,)))
        return fields


def _instance_ids(given: ArrayLike | None, length: int) -> Ids | None:
    ids = None if given is None else id_column("instance_ids", given, length)
    if ids is not None and {None, "nan"} & set(ids.tolist()):
        raise refusal("array-shape", "instance_ids holds None or NaN. Give every row an id.")
    return ids


def _refuse_faults(truth: Dataset, rows: Predictions) -> None:
    # That no category is known can be said of all the batches, but not of one.
    settings = replace(truth.settings, strict_categories=rows.category_ids is not None)
    rows = replace(rows, source="batch")
    with_predictions(replace(truth, settings=settings), rows).checked(Scope.SCORING)


def _refuse_repeated_images(ids: list[Id], rows: Predictions, instances: Ids | None) -> None:
    filled = set(rows.image_ids.tolist()) if len(set(ids)) < len(ids) and instances is None else ()
    if twice := [image for image in filled if ids.count(image) > 1]:
        raise refusal(
            "image-repeated",
            f"images= names {listed(twice)} twice in one call, so its two copies cannot be "
            "told apart. Name each image once and give its rows once, or pass instance_ids=.",
        )


def _not_completed(dataset: Dataset, completed: Flags) -> list[Problem]:
    """Warn of skipped images, where the calls say which ones the model saw."""
    skipped = np.flatnonzero(dataset.annotated() & dataset.included & ~dataset.seen)
    told = any(problem.code == "images-without-predictions" for problem in dataset.problems)
    if told or not completed.any() or not len(skipped):
        return []
    message = (
        f"No call of update named {counted(len(skipped), 'annotated image')}, first image "
        f"{quoted(dataset.images.id(skipped[0]))}. Their instances count as missed. Check for "
        "drop_last, a limit on the batches or a rank that was not merged; or give truths with "
        "each batch."
    )
    return [Problem("images-not-completed", message, count=len(skipped))]


def _never_met(dataset: Dataset) -> list[Problem]:
    predicted = np.concatenate([category.poses.images for category in dataset.categories])
    if not len(predicted) or (annotated := dataset.annotated())[predicted].any():
        return []
    message = (
        f"No image has both truths and predictions: the truths are for such images as "
        f"{quoted(dataset.images.id(int(annotated.argmax())))}, and the predictions for "
        f"{quoted(dataset.images.id(predicted[0]))}. Name the images alike on both sides."
    )
    return [Problem("images-disjoint", message)]


def _with_categories(batch: Batch, truth: Dataset) -> Batch:
    """Give rows without a category the only one; among several, they get none."""
    if batch.rows.category_ids is not None:
        return batch
    only = truth.categories[0].id if len(truth.categories) == 1 else None
    return replace(batch, rows=replace(batch.rows, category_ids=as_ids([only] * len(batch.rows))))
