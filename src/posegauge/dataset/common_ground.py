"""Several models on the same labels, images, keypoints and settings."""

from __future__ import annotations

from typing import Any

import numpy as np

from posegauge._utils.text import listed
from posegauge.dataset.dataset import Dataset, confident_from
from posegauge.dataset.preparation import narrowed, restricted_to, with_predictions
from posegauge.dataset.stating import stated_settings
from posegauge.model.problems import refusal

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


def _settings(dataset: Dataset) -> dict[str, Any]:
    stated = stated_settings(dataset)
    stated["cutoff"] = confident_from(dataset)
    for name in ("keypoints", "sigmas", "area"):
        stated[name] = [category[name] for category in stated["per_category"].values()]
    return {name: value for name, value in stated.items() if name not in _REMARKS}


def on_common_ground(truth: Dataset, *sides: Dataset) -> list[Dataset]:
    """Each on the keypoints that all predict; with only_predicted_images, on the images of any."""
    first, *others = (side.keypoints for side in sides)
    sources = [side.predictions for side in sides if side.predictions is not None]
    if any(other != first for other in others) and len(sources) == len(sides):
        common = {
            category: [name for name in names if all(name in other[category] for other in others)]
            for category, names in first.items()
        }
        if not all(common.values()):
            raise refusal(
                "skeleton-mismatch",
                f"{' and '.join(source.source for source in sources)} predict none of the same "
                "labelled keypoints, so they cannot be compared. Evaluate each on its own.",
            )
        truth = restricted_to(truth, common)
        sides = tuple(with_predictions(truth, source) for source in sources)
    seen = np.logical_or.reduce([side.seen for side in sides])
    return [narrowed(side, seen) for side in sides]
