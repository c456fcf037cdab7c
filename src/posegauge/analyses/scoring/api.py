"""Score a dataset that is loaded already."""

from __future__ import annotations

from typing import Any

from posegauge.analyses.scoring.result import Evaluation
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.preparation import narrowed
from posegauge.dataset.slicing import Slices


def evaluate_dataset(
    dataset: Dataset, slices: Slices | None = None, group_by: str | None = None
) -> Evaluation:
    """Score a dataset by its protocol, which needs sigmas."""
    evaluation = Evaluation(dataset)
    evaluation.group_by = group_by
    if slices:
        from posegauge.analyses.scoring.slices import scored_slices
        from posegauge.engine.chance import Resampling

        resampling = Resampling(group_by=group_by)
        evaluation.slices = scored_slices(evaluation.dataset, slices, resampling)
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
