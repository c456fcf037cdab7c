"""A row for each prediction and for each truth."""

from __future__ import annotations

from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints, Row, rows_of
from posegauge.dataset.dataset import Dataset
from posegauge.evaluation.matching import Matching
from posegauge.scoring.scenes import Scenes

_OUTCOMES = np.array(["false_positive", "matched", "ignored"])


def or_none(values: Any, indices: Ints) -> list[Any]:
    """``values[indices]``, with None for a negative index."""
    chosen: list[Any] = np.append(np.asarray(values, object), np.array([None]))[indices].tolist()
    return chosen


def image_columns(dataset: Dataset, images: Ints) -> dict[str, Any]:
    return {
        "image_id": dataset.images.ids[images],
        "file_name": [dataset.images.file_name(image) for image in images.tolist()],
    }


def truth_columns(dataset: Dataset, scenes: Scenes, truths: Ints) -> dict[str, Any]:
    """``truth`` is the annotation's position in the source, and ``truth_id`` its id."""
    rows, ids = scenes.truths.rows, dataset.truth.ids
    return {
        "truth": or_none(rows, truths),
        "truth_id": [None] * len(truths) if ids is None else or_none(ids[rows], truths),
    }


def paired_oks(scenes: Scenes, predictions: Ints, truths: Ints) -> Floats:
    """NaN where either side is negative."""
    both = (predictions >= 0) & (truths >= 0)
    values = np.full(len(both), np.nan)
    values[both] = scenes.oks_of(predictions[both], truths[both])
    return values


def prediction_rows(dataset: Dataset, matching: Matching, level: int) -> list[Row]:
    scenes, partners = matching.scenes, matching.matches.partners[0, level].astype(np.int64)
    poses = scenes.poses
    return rows_of(
        prediction=poses.rows,
        category=[matching.category.name] * len(poses),
        **image_columns(dataset, poses.images),
        score=poses.scores,
        area=poses.areas,
        outcome=_OUTCOMES[matching.matches.outcomes[0, level]],
        **truth_columns(dataset, scenes, partners),
        oks=paired_oks(scenes, np.arange(len(poses)), partners),
        best_oks=scenes.best_oks(matching.matches.counted[0]),
    )


def truth_rows(dataset: Dataset, matching: Matching, level: int) -> list[Row]:
    scenes, partners = matching.scenes, matching.matches.partners[0, level]
    truths, everyone = scenes.truths, np.arange(len(scenes.truths))
    # A crowd can have several; the best scored one is written last.
    matched = np.flatnonzero(partners >= 0)[::-1]
    takers = np.full(len(truths), -1)
    takers[partners[matched]] = matched
    best = np.zeros(len(truths))
    np.maximum.at(best, scenes.pairs()[1], scenes.oks)
    counted = matching.matches.counted[0]
    return rows_of(
        **truth_columns(dataset, scenes, everyone),
        category=[matching.category.name] * len(truths),
        **image_columns(dataset, truths.images),
        area=truths.areas,
        labelled=truths.labelled.sum(axis=1),
        outcome=np.where(counted, np.where(takers >= 0, "matched", "missed"), "ignored"),
        prediction=or_none(scenes.poses.rows, takers),
        oks=paired_oks(scenes, takers, everyone),
        best_oks=best,
    )
