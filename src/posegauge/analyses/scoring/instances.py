"""A row for each prediction and for each truth."""

from __future__ import annotations

from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints, Row, as_rows
from posegauge.analyses.scoring.matching import Matching
from posegauge.dataset.dataset import Dataset
from posegauge.engine.pairs import Pairs, Reason
from posegauge.engine.scenes import Scenes
from posegauge.engine.similarity import similarities
from posegauge.model.inputs import record_numbers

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
    """Give each annotation's position in the source as ``truth``, and its ``truth_id``."""
    rows, ids = scenes.truths.rows, dataset.truth.ids
    return {
        "truth": or_none(record_numbers(dataset.truth, rows), truths),
        "truth_id": [None] * len(truths) if ids is None else or_none(ids[rows], truths),
    }


def paired_oks(scenes: Scenes, predictions: Ints, truths: Ints) -> Floats:
    """Give the OKS of each pair; NaN where either index is negative."""
    both = (predictions >= 0) & (truths >= 0)
    values = np.full(len(both), np.nan)
    values[both] = scenes.oks_of(predictions[both], truths[both])
    return values


def prediction_rows(dataset: Dataset, matching: Matching, level: int) -> list[Row]:
    scenes, partners = matching.scenes, matching.matches.partners[0, level].astype(np.int64)
    poses, pairs = scenes.poses, matching.pairs(level)
    return as_rows(
        prediction=record_numbers(dataset.predictions, poses.rows),
        category=[matching.category.name] * len(poses),
        **image_columns(dataset, poses.images),
        score=poses.scores,
        area=poses.areas,
        outcome=_OUTCOMES[matching.matches.outcomes[0, level]],
        **truth_columns(dataset, scenes, partners),
        oks=paired_oks(scenes, np.arange(len(poses)), partners),
        best_oks=scenes.best_oks(matching.matches.counted[0]),
        reason=or_none(pairs.unpaired.reasons, _places(poses.rows, pairs.prediction_rows)),
    )


def truth_rows(dataset: Dataset, matching: Matching, level: int) -> list[Row]:
    scenes, pairs = matching.scenes, matching.pairs(level)
    truths, everyone = scenes.truths, np.arange(len(scenes.truths))
    partner_rows = pairs.prediction_rows[np.searchsorted(pairs.truths.rows, truths.rows)]
    takers = _places(partner_rows, scenes.poses.rows)
    best = np.zeros(len(truths))
    np.maximum.at(best, scenes.pairs()[1], scenes.oks)
    counted = matching.matches.counted[0]
    return as_rows(
        **truth_columns(dataset, scenes, everyone),
        category=[matching.category.name] * len(truths),
        **image_columns(dataset, truths.images),
        area=truths.areas,
        labelled=truths.labelled.sum(axis=1),
        outcome=np.where(counted, np.where(takers >= 0, "matched", "missed"), "ignored"),
        prediction=or_none(record_numbers(dataset.predictions, scenes.poses.rows), takers),
        oks=paired_oks(scenes, takers, everyone),
        best_oks=best,
        reason=or_none(
            _label_reasons(pairs, scenes.sigmas, dataset.protocol.thresholds[level]),
            _places(truths.rows, pairs.truth_rows),
        ),
    )


def _places(wanted: Ints, rows: Ints) -> Ints:
    """Find where each wanted row first stands among the rows; -1 stays -1."""
    places = np.full(max(rows.max(initial=0), wanted.max(initial=0)) + 2, -1)
    places[rows[::-1]] = np.arange(len(rows))[::-1]
    return np.where(wanted >= 0, places[wanted], -1)


def _label_reasons(pairs: Pairs, sigmas: Floats, threshold: float) -> list[Reason | None]:
    """Say why each label has no match. The cap counts only if a dropped pose would match."""
    reasons, nearest = pairs.unpaired
    labels = np.flatnonzero([reason == "past_cap" for reason in reasons[: len(pairs.truths)]])
    found = pairs.poses.xy(np.searchsorted(pairs.poses.rows, nearest[labels]))
    shifts = found - pairs.truths.positions(labels)
    total = similarities(shifts, sigmas, pairs.truths.areas[labels]).sum(axis=1)
    too_far = set(labels[total < threshold * pairs.truths.labelled[labels].sum(axis=1)].tolist())
    return ["too_far" if row in too_far else reason for row, reason in enumerate(reasons)]
