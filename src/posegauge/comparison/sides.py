"""Whether two models were scored alike, and on the same images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Row
from posegauge._utils.text import counted, listed, quoted
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.stating import stated_settings
from posegauge.distances.measure import confident_from
from posegauge.distances.result import Distances
from posegauge.evaluation.sides import unlisted_frames
from posegauge.model.problems import Problem, refusal

_CHANCE = 0.05
# These say where a setting came from, or what was tolerated in a file, and change no figure.
_REMARKS = ("sigmas_from", "departures", "ignore_unknown_images", "per_category")
_FROM_FILES = "or give compare the ground truth and both sets of predictions"


def check_alike(a: Dataset, b: Dataset) -> None:
    """Refuse two finished results whose difference would not be the models' alone."""
    first, second = _settings(a), _settings(b)
    if a.settings.score == b.settings.score:
        # A file without scores falls back on its keypoints' confidences, as in any comparison.
        first["score"] = second["score"]
    differing = [name for name in first | second if first.get(name) != second.get(name)]
    same_images = np.array_equal(a.images.ids, b.images.ids)
    if same_images and differing:
        raise refusal(
            "results-differ",
            f"The two results were made with different settings: {listed(differing)}. Make both "
            f"with the same options, {_FROM_FILES}.",
        )
    if same_images and not np.array_equal(a.included, b.included):
        raise refusal(
            "results-differ",
            f"The two results cover different images, {a.included.sum():,} and "
            f"{b.included.sum():,}. Make both without only_predicted_images, {_FROM_FILES}.",
        )
    if a.truth_hash() != b.truth_hash():
        raise refusal(
            "results-differ",
            f"The two results were scored against different labels, from {a.truth.source} and "
            f"{b.truth.source}. Make both with the same ground truth, {_FROM_FILES}.",
        )


def check_same_points(a: Distances, b: Distances) -> None:
    """Unique bodyparts are joined apart from the skeleton, so they alone can still differ."""
    first, second = (
        {name: row["points"] for name, row in model.per_keypoint.items()} for model in (a, b)
    )
    if first != second:
        differing = (name for name in first | second if first.get(name) != second.get(name))
        raise refusal(
            "skeleton-mismatch",
            f"The two models are not scored on the same unique bodyparts: {listed(differing)}. "
            "Give both sets of predictions the same ones.",
        )


def _settings(dataset: Dataset) -> dict[str, Any]:
    stated = stated_settings(dataset)
    stated["cutoff"] = confident_from(dataset)
    for name in ("keypoints", "sigmas", "area"):
        stated[name] = [category[name] for category in stated["per_category"].values()]
    return {name: value for name, value in stated.items() if name not in _REMARKS}


def on_same_frames(datasets: Sequence[Dataset]) -> Sequence[Dataset]:
    """SLEAP's protocol skips a model's unlisted frames; here only those that all models skip.

    Otherwise a model would gain by leaving out its hard frames.
    """
    unlisted = np.array([unlisted_frames(dataset) for dataset in datasets])
    skipped = unlisted.all(axis=0)
    if not (uneven := int((unlisted.any(axis=0) & ~skipped).sum())):
        return datasets
    message = (
        f"The models differ in whether they list {counted(uneven, 'labelled frame')}. SLEAP would "
        "score each model on its own frames. Here all are scored on the same ones, and a frame "
        "that one does not list counts as missed, so its figures are not those of evaluate."
    )
    if skipped.any():
        message += f" Frames that no model lists are left out: {skipped.sum():,}."
    problem = Problem("frames-skipped", message, count=uneven)
    protocol = replace(datasets[0].protocol, skips_unlisted_frames=False)
    return [
        replace(
            dataset.within(dataset.included & ~skipped),
            settings=replace(dataset.settings, protocol=protocol),
            problems=(*dataset.problems, problem),
        )
        for dataset in datasets
    ]


def missing_images(a: Dataset, b: Dataset) -> tuple[Row, Problem] | None:
    """The annotated images that only one model has predictions for, if they are no accident.

    They are none if a sign test says so, or if the models share at most half of their images.
    """
    annotated = a.annotated()
    lacking = {"A": annotated & b.seen & ~a.seen, "B": annotated & a.seen & ~b.seen}
    counts = {model: int(images.sum()) for model, images in lacking.items()}
    shared, unshared = int((annotated & a.seen & b.seen).sum()), sum(counts.values())
    if not unshared or (shared > unshared and _sign_test(*counts.values()) >= _CHANCE):
        return None
    model, other = sorted(counts, key=lambda name: -counts[name])
    predictions = (a if model == "A" else b).predictions
    assert predictions is not None
    first = a.images.id(int(lacking[model].argmax()))
    message = (
        f"Model {model} ({predictions.source}) has no predictions for "
        f"{counted(counts[model], 'annotated image')} that {other} has some for, first image "
        f"{quoted(first)}; the other way round it is {counts[other]:,}. Their instances count as "
        f"missed, so the difference may only show that {model} was not run on them. Run both "
        "models on the same images."
    )
    row = {"a": counts["A"], "b": counts["B"], "shared": shared, "annotated": int(annotated.sum())}
    return row, Problem("images-differ", message, count=unshared)


def _sign_test(heads: int, tails: int) -> float:
    """How often a fair coin splits at least as unevenly."""
    throws = heads + tails
    logs = (
        math.lgamma(throws + 1) - math.lgamma(k + 1) - math.lgamma(throws - k + 1)
        for k in range(min(heads, tails) + 1)
    )
    return 2 * sum(math.exp(log - throws * math.log(2)) for log in logs)
