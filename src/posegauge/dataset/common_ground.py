"""Several models on the same labels, images, keypoints and settings."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.text import listed
from posegauge.dataset.dataset import Dataset, confident_from
from posegauge.dataset.preparation import narrowed, prepare_truth, restricted_to
from posegauge.dataset.stating import stated_settings
from posegauge.io.joining.skipped import skipped_images
from posegauge.model.problems import Problem, refusal

# These say where a setting came from, or what was tolerated in a file, and change no figure.
_REMARKS = ("sigmas_from", "departures", "ignore_unknown_images", "per_category", "project")


_FROM_FILES = "or give the ground truth and both sets of predictions"


def check_alike(a: Dataset, b: Dataset) -> None:
    """Refuse two finished results whose difference would not be the models' alone."""
    first, second = _settings(a), _settings(b)
    if a.settings.score == b.settings.score:
        # A file without scores falls back on its keypoints' confidences, as in any comparison.
        first["score"] = second["score"]
    differing = [name for name in first | second if first.get(name) != second.get(name)]
    same_images = np.array_equal(a.images.ids, b.images.ids)
    apart = _are_runs_apart(a, b)
    if (same_images or apart) and differing:
        raise refusal(
            "results-differ",
            f"The two results were made with different settings: {listed(differing)}. Make both "
            f"with the same options, {_FROM_FILES}.",
        )
    if apart:
        return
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


def _are_runs_apart(a: Dataset, b: Dataset) -> bool:
    """Tell whether these are runs of one project on different frames.

    Runs of one project may each have their own test frames, and are then compared unpaired.
    """
    first, second = ({} if d.predictions is None else d.predictions.origin for d in (a, b))
    if not first or any(first.get(key) != second.get(key) for key in ("path", "split")):
        return False
    cut = a.settings.only_predicted_images or b.settings.only_predicted_images
    return not cut and not np.array_equal(a.images.ids[a.included], b.images.ids[b.included])


def _settings(dataset: Dataset) -> dict[str, Any]:
    stated = stated_settings(dataset)
    stated["cutoff"] = confident_from(dataset)
    for name in ("keypoints", "sigmas", "area"):
        stated[name] = [category[name] for category in stated["per_category"].values()]
    return {name: value for name, value in stated.items() if name not in _REMARKS}


def on_common_ground(truth: Dataset, *sides: Dataset) -> list[Dataset]:
    """Put each on the keypoints that any predicts; with only_predicted_images, on any's images.

    A model that lacks one of those keypoints has not found it. On the shared keypoints alone, it
    would gain by leaving out its hard ones.
    """
    if any(side.keypoints != sides[0].keypoints for side in sides):
        predicted = {
            category: [name for side in sides for name in side.keypoints[category]]
            for category in truth.keypoints
        }
        sides = tuple(_with_keypoints_of(restricted_to(truth, predicted), side) for side in sides)
    seen = np.logical_or.reduce([side.seen for side in sides])
    for side in sides:
        # Images that one model was never shown would count against it, so they count for none.
        if skipped := skipped_images(side.truth, (), side.seen, side.protocol):
            seen &= ~skipped[0]
    return [narrowed(side, seen) for side in sides]


def on_all_keypoints(dataset: Dataset) -> Dataset:
    """Put a model on all labelled keypoints, of which it has not found those that it lacks."""
    if not any(category.left_out for category in dataset.categories):
        return dataset
    labels = prepare_truth(dataset.truth, dataset.settings).within(dataset.included)
    return _with_keypoints_of(labels, dataset)


def _with_keypoints_of(labels: Dataset, side: Dataset) -> Dataset:
    if side.keypoints == labels.keypoints or side.predictions is None:
        return side
    categories, lacking = [], []
    for wanted, own in zip(labels.categories, side.categories, strict=True):
        names, known = wanted.skeleton.keypoints, own.skeleton.keypoints
        order = np.array([known.index(name) if name in known else -1 for name in names])
        poses = own.poses
        pool = np.where(order[:, None] < 0, (np.nan, np.nan, 0), poses.pool[:, order])
        depths = (
            None if poses.depths is None else np.where(order < 0, np.nan, poses.depths[:, order])
        )
        poses = replace(poses, pool=np.ascontiguousarray(pool), depths=depths)
        categories.append(replace(wanted, poses=poses, pose_extents=own.pose_extents))
        lacking += [name for name in names if name not in known]
    lacking = list(dict.fromkeys(lacking))
    message = (
        f"{side.predictions.source} lacks {listed(lacking)}, which count as not found. To pair "
        "keypoints whose names differ, use --keypoint-map."
    )
    problems = [problem for problem in side.problems if problem.code != "keypoints-left-out"]
    problems += [problem for problem in labels.problems if problem.code == "keypoints-left-out"]
    problems += [Problem("keypoints-lacking", message, count=len(lacking))] if lacking else []
    return replace(side, categories=tuple(categories), problems=tuple(problems))
