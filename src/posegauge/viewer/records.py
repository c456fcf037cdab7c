"""Images, labels and predictions as the page gets them. Unknown numbers are None."""

from __future__ import annotations

from typing import Any

import numpy as np

from posegauge._utils.arrays import Row, plain
from posegauge._utils.text import printable
from posegauge.analyses.diagnose.errors import LABELS
from posegauge.engine.pairs import Reason
from posegauge.engine.similarity import similarities
from posegauge.model.images import Images
from posegauge.model.inputs import record_file, record_numbers
from posegauge.viewer.cases import Cases
from posegauge.viewer.pairing import OUTCOMES

_LABELS = np.array([None, *LABELS])
_MOST_NEAR = 3
_LONE = ("undetected", "capped", "extra", "unscored")
# For each reason why a side has no partner: a few words for its card, and a sentence.
_LONE_LABEL: dict[Reason, tuple[str, str]] = {
    "past_cap": ("not scored", "A prediction fits it, but was not scored: {dropped}."),
    "taken": ("nearest is taken", "The nearest prediction belongs to another label."),
    "too_far": ("none near enough", "No prediction is near enough to belong to it."),
    "alone": ("none in this image", "The model predicted nothing in this image."),
    "ignored": ("does not count", "It is a crowd, or has no labelled keypoint."),
}
_LONE_PREDICTION: dict[Reason, tuple[str, str]] = {
    "past_cap": ("dropped before pairing", "It was not scored: {dropped}."),
    "taken": ("nearest label is taken", "The nearest label has another prediction."),
    "too_far": ("no label near enough", "No label is near enough for it to belong to."),
    "alone": ("no label in this image", "This image has no label."),
    "ignored": ("near an ignored label", "The nearest label does not count."),
}


def image_name(images: Images, image: int) -> str:
    return images.file_name(image) or f"image {images.id(image)}"


def text_at(column: Any, row: int) -> str | None:
    """Give an id or a track's name as text, since JavaScript rounds long numbers."""
    value = None if column is None else column.item(row)
    return None if value is None else printable(value)


def skeletons(cases: Cases) -> list[Row]:
    """Give each category's skeleton."""
    return [
        {
            "category": printable(category.name),
            "keypoints": list(map(printable, category.skeleton.keypoints)),
            "limbs": category.skeleton.limbs,
            "sigmas": category.skeleton.sigmas if cases.diagnosed else (),
        }
        for category in cases.dataset.categories
    ]


def case_label(cases: Cases, case: int) -> Row | None:
    pairs, row = cases.place(case)
    if (truth := int(pairs.truths[row])) < 0:
        return None
    labels, truths = cases.dataset.truth, pairs.category.truths
    source_row = int(truths.rows[truth])
    return {
        "case": f"t{source_row}",
        "skeleton": cases.skeleton(case),
        "row": record_numbers(labels, source_row),
        "file": cases.label_files[record_file(labels, source_row)],
        "id": text_at(labels.ids, source_row),
        "individual": text_at(labels.tracks, source_row),
        "points": plain(truths.positions(truth)),
        "occluded": np.flatnonzero(truths.visibility[truth] == 1).tolist(),
        "box": plain(truths.boxes[truth]) if np.isfinite(truths.boxes[truth]).all() else None,
        "area": plain(truths.areas[truth]),
        "crowd": bool(truths.crowd[truth]),
    }


def case_prediction(cases: Cases, case: int) -> Row | None:
    pairs, row = cases.place(case)
    pose, predictions = int(pairs.poses[row]), cases.dataset.predictions
    if predictions is None or pose < 0:
        return None
    return {
        "case": cases.name(case),
        "skeleton": cases.skeleton(case),
        "row": record_numbers(predictions, int(cases.pose_rows[case])),
        "individual": text_at(predictions.tracks, int(cases.pose_rows[case])),
        "points": plain(pairs.category.poses.positions(pose)),
        "confidences": plain(pairs.category.poses.confidences(pose)),
        "score": plain(cases.scores[case]),
    }


def model_side(cases: Cases, case: int | None) -> Row:
    """Say how one model did in a case. It has no part in a lone prediction of the other alone."""
    if case is None:
        return {"model": cases.letter, "outcome": None, "prediction": None, "errors": []}
    pairs, row = cases.place(case)
    outcome = list(OUTCOMES)[cases.outcomes[case]]
    return {
        "model": cases.letter,
        "outcome": outcome,
        "prediction": case_prediction(cases, case),
        "oks": plain(cases.oks[case]),
        "pixel_error": plain(cases.pixel_errors[case]),
        "kinds": _LABELS[pairs.codes[row]].tolist(),
        "errors": [kind for kind, flags in cases.errors.items() if flags[case]],
        "mirrored": row in pairs.mirrored,
        "unpaired": _unpaired(cases, case) if outcome in _LONE else None,
    }


def case_cells(cases: Cases, case: int) -> Row:
    """Give a case's columns in the download of the marks."""
    label, prediction = case_label(cases, case) or {}, case_prediction(cases, case) or {}
    return {
        "individual": (label or prediction)["individual"],
        "category": cases.place(case)[0].category.name,
        "truth": label.get("row"),
        "truth_id": label.get("id"),
        "prediction": prediction.get("row"),
        "outcome": list(OUTCOMES)[cases.outcomes[case]],
        "oks": plain(cases.oks[case]),
        "pixel_error": plain(cases.pixel_errors[case]),
    }


def _unpaired(cases: Cases, case: int) -> Row:
    """Say why a label or a prediction is alone, and what on the other side comes nearest."""
    pairs, row = cases.place(case)
    (reason, nearest), category = pairs.why_unpaired(row), pairs.category
    is_label = pairs.truths[row] >= 0
    brief, sentence = (_LONE_LABEL if is_label else _LONE_PREDICTION)[reason]
    found: Row = {"reason": reason, "brief": brief, "nearest": None, "oks": None}
    found["text"] = sentence.format(dropped=_why_dropped(cases, case))
    if nearest < 0:
        return found
    truth, pose = (pairs.truths[row], nearest) if is_label else (nearest, pairs.poses[row])
    name = (
        f"{cases.letter}{category.poses.rows[pose]}"
        if is_label
        else f"t{category.truths.rows[truth]}"
    )
    other = cases.find(name)
    assert other is not None
    found["nearest"] = (case_prediction if is_label else case_label)(cases, other)
    if pairs.diagnosed and (labelled := category.truths.labelled[truth]).any():
        shifts = category.poses.xy([pose]) - category.truths.positions([truth])
        sigmas = np.array(category.skeleton.sigmas)
        each = similarities(shifts, sigmas, category.truths.areas[[truth]])
        found["oks"] = plain(each[0, labelled].mean())
    return found


def _why_dropped(cases: Cases, case: int) -> str:
    poses, protocol = cases.place(case)[0].category.poses, cases.dataset.protocol
    count, cap = int((poses.images == cases.images[case]).sum()), protocol.cap
    if not cap or count <= cap:
        return f"the {protocol.name} protocol leaves it out"
    return (
        f"this image has {count:,} predictions, and the cap keeps the {cap:,} with the best score"
    )


def labels_near(cases: Cases, case: int) -> Row:
    """Give the few other labels that come nearest to a case's prediction."""
    pairs, row = cases.place(case)
    truths, found = pairs.category.truths, pairs.category.poses.positions(pairs.poses[row])
    others = np.flatnonzero(truths.images == cases.images[case])
    points = truths.positions(others[others != pairs.truths[row]])
    gaps = np.fmin.reduce(np.abs(points - found).sum(axis=2), axis=1, initial=np.inf)
    nearest = plain(points[np.argsort(gaps)[:_MOST_NEAR]])
    skeleton = cases.skeleton(case)
    return {"labels": [{"skeleton": skeleton, "points": p} for p in nearest], "predictions": []}


def others_in_image(cases: Cases, image: int, case: int | None) -> Row:
    """Give all else that is labelled or predicted in an image."""
    others = [other for other in np.flatnonzero(cases.images == image).tolist() if other != case]
    labels = (case_label(cases, other) for other in others if cases.name(other)[0] == "t")
    predictions = (case_prediction(cases, other) for other in others)
    return {"labels": list(labels), "predictions": list(filter(None, predictions))}
