"""The entry point."""

from __future__ import annotations

from typing import Any

from posegauge._utils.hints import Unpack
from posegauge.analyses.evaluate.result import Evaluation
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.loading import load_model
from posegauge.dataset.options import Options
from posegauge.dataset.preparation import narrowed
from posegauge.dataset.slicing import Slices
from posegauge.model.problems import refusal


def evaluate(
    gt: Any,
    predictions: Any = None,
    *,
    slices: Slices | None = None,
    group_by: str | None = None,
    **options: Unpack[Options],
) -> Evaluation:
    """Score predictions against ground truth.

    Args:
        gt, predictions: as for ``load``: two files or arrays, or a dataset, a result or a project
            alone.
        slices: fields of the images or annotations to score by as well, such as "video" or
            ["camera", "area=1024,9216"]; or a dict from such names to the edges of their bins.
        group_by: a field of the images, such as "video", whose groups the slices' intervals draw
            whole, as their images are not independent.
        options: those of ``load``.

    Raises:
        InputError: if the input cannot be scored; it names the record and the remedy.

    Example:
        >>> import posegauge
        >>> gt = posegauge.GroundTruth.from_arrays([1], [[[10, 10], [60, 90]]], areas=[4000])
        >>> found = {"image_id": [1], "keypoints": [[[12, 10], [60, 96]]], "score": [0.9]}
        >>> round(posegauge.evaluate(gt, found, sigmas=0.05).metrics["AP"], 3)
        0.6
    """
    if group_by is not None and not slices:
        raise refusal("option-invalid", "--group-by is for the intervals of slices. Add --slice.")
    evaluation = Evaluation(load_model(gt, predictions, options))
    if slices:
        from posegauge.analyses.evaluate.resampling import RESAMPLES, Resampling
        from posegauge.analyses.evaluate.slices import scored_slices, small_slices

        resampling = Resampling.of(RESAMPLES, 0, group_by)
        evaluation.slices = scored_slices(evaluation.dataset, slices, resampling)
        evaluation.warnings += tuple(small_slices(evaluation.slices))
    return evaluation


def score(dataset: Dataset) -> Evaluation:
    """Evaluate a dataset that was joined without ``load``, and so is not yet cut to its model."""
    return Evaluation(narrowed(dataset, dataset.seen))


def evaluation_for(given: Any, dataset: Dataset) -> Evaluation:
    """Take the evaluation that a given result has of this dataset, or else make it in full."""
    known = getattr(given, "evaluation", given)
    if isinstance(known, Evaluation) and known.dataset is dataset:
        return known
    return Evaluation(dataset, in_full=True)
