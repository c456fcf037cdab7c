"""What a submitter is told. The library's own messages may quote the ground truth."""

from __future__ import annotations

import numpy as np

from posegauge._utils.text import listed
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.shaping.parts import scored_part
from posegauge.model.inputs import Predictions
from posegauge.model.problems import Problem

_TEXTS = {
    "image-unknown": (
        "An image_id is not in the test set",
        "Check that the model ran on this challenge's test split, and use its image ids.",
    ),
    "image-ambiguous": ("A file name fits several images", "Use the image's id."),
    "category-unknown": (
        "A category_id is not in the test set",
        "Use the challenge's category ids; a model's classes often count from 0.",
    ),
    "keypoints-missing": ("Keypoints are missing", "{skeleton}"),
    "keypoint-count": ("The number of keypoints does not fit", "The file has {given}. {skeleton}"),
    "skeleton-mismatch": ("The keypoint names do not fit", "{skeleton}"),
    "coordinate-not-finite": (
        "A coordinate is infinite or not a number",
        "Write pixels, or 0, 0, 0 for a point that was not found.",
    ),
    "score-missing": (
        "The predictions have no score",
        'Give each a "score", such as the mean confidence of its keypoints.',
    ),
    "score-not-finite": (
        "A score is missing, infinite or not a number",
        'Give each prediction a finite "score".',
    ),
    "box-scores-mixed": ("Only some predictions have a bbox_score", "Give all one, or none."),
    "field-invalid": (
        "A bbox is not four finite numbers",
        "Write [left, top, width, height], or leave the boxes out.",
    ),
    "limit-instances": ("One image has too many predictions", "Keep only the best of each image."),
}
# Mere warnings elsewhere. Here they would spend a submission on a score of 0.
_WASTED = {
    "predictions-empty": ("The file holds no predictions", "Check the model's score threshold."),
    "coordinates-normalized": (
        "All keypoints lie between 0 and 1",
        "Multiply x by the image's width and y by its height, to get pixels.",
    ),
}
# A refusal is free, so none may depend on where the hidden labels lie.
_BY_THE_LABELS = "keypoint-order-contradicted"


def rejection(dataset: Dataset, truth: Dataset, predictions: Predictions) -> str | None:
    """Say why the predictions are not scored, and what to do; None if they can be."""
    wasted = _WASTED.keys() - {problem.code for problem in truth.problems}
    errors = [p for p in dataset.problems if p.severity == "error" and p.code != _BY_THE_LABELS]
    if grave := errors or [problem for problem in dataset.problems if problem.code in wasted]:
        facts = {"skeleton": _skeleton(truth), "given": _given(predictions)}
        return " ".join(_told(problem, facts) for problem in grave)
    return _nothing_to_score(dataset)


def _nothing_to_score(dataset: Dataset) -> str | None:
    if not any(len(category.poses) for category in dataset.categories):
        return f"No prediction is for an image of the test set. {_TEXTS['image-unknown'][1]}"
    protocol = dataset.protocol
    sides = (
        scored_part(c.truths, c.poses, protocol.whole, None, protocol) for c in dataset.categories
    )
    if all(np.isnan(poses.positions()).all() for _, poses in sides):
        return (
            "No prediction has a keypoint that was found. All are NaN, null or at (0, 0), or the "
            "protocol leaves them out for a confidence of 0. Check the code that writes the file."
        )
    return None


def _told(problem: Problem, facts: dict[str, str]) -> str:
    unknown = ("The file could not be scored", "Tell the organizer.")
    what, remedy = (_TEXTS | _WASTED).get(problem.code, unknown)
    where = (
        f" ({problem.count:,} in all), first in {problem.examples[0]}" if problem.examples else ""
    )
    return f"{what}{where}. {remedy.format(**facts)}"


def _skeleton(truth: Dataset) -> str:
    skeletons = {category.skeleton.keypoints for category in truth.categories}
    if len(skeletons) > 1:
        return "Write x, y and a confidence for every keypoint of the prediction's category."
    (names,) = skeletons
    return (
        f'Under "keypoints", write x, y and a confidence for each of these {len(names)}, in this '
        f"order: {listed(names, 30)}."
    )


def _given(predictions: Predictions) -> str:
    lengths = sorted(set(predictions.keypoints.counts.tolist()))[:3]
    return " or ".join(f"{n} values" if n % 3 else f"{n // 3} points" for n in lengths)
