"""Images, labels and predictions as the page gets them. Unknown numbers are None."""

from __future__ import annotations

from typing import Any

import numpy as np

from posegauge._utils.arrays import Row, plain
from posegauge._utils.text import printable
from posegauge.analyses.diagnose.errors import LABELS
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.model.images import Images
from posegauge.model.inputs import record_numbers
from posegauge.viewer.cases import Cases
from posegauge.viewer.pairing import OUTCOMES

_LABELS = np.array([None, *LABELS])
_MOST_NEAR = 3


def image_name(images: Images, image: int) -> str:
    return images.file_name(image) or f"image {images.id(image)}"


def text_at(column: Any, row: int) -> str | None:
    """An id or a track's name. As text, since JavaScript rounds long numbers."""
    value = None if column is None else column.item(row)
    return None if value is None else printable(value)


def label_record(dataset: Dataset, category: JoinedCategory, truth: int) -> Row:
    truths, row = category.truths, int(category.truths.rows[truth])
    return {
        "case": f"t{row}",
        "skeleton": dataset.categories.index(category),
        "row": record_numbers(dataset.truth, row),
        "id": text_at(dataset.truth.ids, row),
        "individual": text_at(dataset.truth.tracks, row),
        "points": plain(truths.positions(truth)),
        "occluded": np.flatnonzero(truths.points[truth, :, 2] == 1).tolist(),
        "box": plain(truths.boxes[truth]) if np.isfinite(truths.boxes[truth]).all() else None,
        "area": plain(truths.areas[truth]),
        "crowd": bool(truths.crowd[truth]),
    }


def label_of(cases: Cases, case: int) -> Row | None:
    pairs, row = cases.place(case)
    truth = int(pairs.truths[row])
    return None if truth < 0 else label_record(cases.dataset, pairs.category, truth)


def prediction_of(cases: Cases, case: int) -> Row | None:
    pairs, row = cases.place(case)
    pose, predictions = int(pairs.poses[row]), cases.dataset.predictions
    if predictions is None or pose < 0:
        return None
    return {
        "case": cases.name(case),
        "skeleton": int(cases.categories[case]),
        "row": record_numbers(predictions, int(cases.pose_rows[case])),
        "individual": text_at(predictions.tracks, int(cases.pose_rows[case])),
        "points": plain(pairs.category.poses.positions(pose)),
        "confidences": plain(pairs.category.poses.confidences(pose)),
        "score": plain(cases.scores[case]),
    }


def side_of(cases: Cases, case: int | None) -> Row:
    """How one model did in a case. Another model's lone prediction is no case of this one."""
    if case is None:
        return {"model": cases.letter, "outcome": None, "prediction": None, "errors": []}
    pairs, row = cases.place(case)
    return {
        "model": cases.letter,
        "outcome": list(OUTCOMES)[cases.outcomes[case]],
        "prediction": prediction_of(cases, case),
        "oks": plain(cases.oks[case]),
        "pixel_error": plain(cases.pixel_errors[case]),
        "kinds": _LABELS[pairs.codes[row]].tolist(),
        "errors": [kind for kind, flags in cases.errors.items() if flags[case]],
    }


def labels_near(cases: Cases, case: int) -> Row:
    """The few other labels that come nearest to a case's prediction."""
    pairs, row = cases.place(case)
    truths, found = pairs.category.truths, pairs.category.poses.positions(pairs.poses[row])
    others = np.flatnonzero(truths.images == cases.images[case])
    points = truths.positions(others[others != pairs.truths[row]])
    gaps = np.fmin.reduce(np.abs(points - found).sum(axis=2), axis=1, initial=np.inf)
    nearest = plain(points[np.argsort(gaps)[:_MOST_NEAR]])
    skeleton = int(cases.categories[case])
    return {"labels": [{"skeleton": skeleton, "points": p} for p in nearest], "predictions": []}


def others_of(cases: Cases, image: int, case: int | None) -> Row:
    """All else that is labelled or predicted in an image."""
    others = [other for other in np.flatnonzero(cases.images == image).tolist() if other != case]
    labels = (label_of(cases, other) for other in others if cases.name(other)[0] == "t")
    predictions = (prediction_of(cases, other) for other in others)
    return {"labels": list(labels), "predictions": list(filter(None, predictions))}
