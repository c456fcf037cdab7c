"""From the user's input to a checked dataset.

No step stops at a problem: it leaves out what it cannot use, so that ``check`` can list them all.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Ints, run_offsets
from posegauge._utils.text import listed
from posegauge._utils.threads import alongside
from posegauge.dataset.checks import label_checks, prediction_checks, preset_checks, truth_checks
from posegauge.dataset.checks.orders import contradicted_order
from posegauge.dataset.dataset import Dataset, JoinedCategory, angles_not_points
from posegauge.dataset.joining.categories import join_categories, keypoint_categories
from posegauge.dataset.joining.keypoints import left_out
from posegauge.dataset.recordings.naming import named
from posegauge.dataset.recordings.units import converted, size_missing
from posegauge.dataset.settings import Settings
from posegauge.dataset.shaping.category import labelled_category, with_keypoints, with_poses
from posegauge.dataset.skeletons import (
    for_any_category,
    unused_entries,
)
from posegauge.io.joining.images import predicted_images, truth_images
from posegauge.io.joining.skipped import skipped_images
from posegauge.io.keypoint_map import is_mean
from posegauge.io.reading import is_coco_file, opened, read_ground_truth, read_predictions
from posegauge.model.faults import noting
from posegauge.model.ids import find_ids
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.names import partners
from posegauge.model.problems import InputError, Problem, refusal
from posegauge.model.recording import is_recording
from posegauge.model.selection import Side, in_split


def prepare(gt: Any, predictions: Any, settings: Settings) -> Dataset:
    """Load, join and check both sides; the ground truth is checked while the results are read."""
    predictions = opened(predictions)

    if settings.threads > 1 and is_coco_file(predictions, settings.pred_format):
        results = partial(read_predictions, predictions, "coco", settings.threads, None)
        # Reading needs no GIL and checking does, so these two go well together.
        truth = read_ground_truth(gt, settings.gt_format, settings.threads, units=settings.units)
        return with_predictions(*alongside(partial(prepare_truth, truth, settings), results))
    return with_source(prepare_truth(gt, settings), predictions)


def with_source(dataset: Dataset, source: Any) -> Dataset:
    """Read predictions, and join them with a dataset of labels."""
    return with_predictions(dataset, read_for(dataset, source))


def read_for(dataset: Dataset, source: Any) -> Predictions:
    """Read the predictions for a dataset's labels."""
    settings = dataset.settings
    return read_predictions(
        source, settings.pred_format, settings.threads, dataset.truth, settings.units
    )


def restricted_to(dataset: Dataset, keypoints: Mapping[str, Sequence[str]]) -> Dataset:
    """Cut a dataset without predictions to these keypoints of each named category."""
    categories, problems = [], list(dataset.problems)
    for category in dataset.categories:
        names = category.skeleton.keypoints
        kept = [at for at, name in enumerate(names) if name in keypoints.get(category.name, names)]
        if len(kept) < len(names):
            category = with_keypoints(category, dataset, kept)
            problems += left_out(
                dataset.truth.source, len(kept), category.left_out, (), dataset.dimensions
            )
        categories.append(category)
    return replace(dataset, categories=tuple(categories), problems=tuple(problems))


def landmarks_of(dataset: Dataset) -> Dataset | None:
    """Make a dataset of the points that belong to the scene, if both sides have some."""
    truth, predictions = dataset.truth.landmarks, getattr(dataset.predictions, "landmarks", None)
    if truth is None or predictions is None:
        return None
    settings = replace(
        dataset.settings,
        skeletons={},
        sigmas={},
        keypoint_map=(),
        min_score=None,
        oks_nms=None,
        ignore_unknown_images=True,
    )
    names = truth.categories[0].skeleton.keypoints
    own = {name: cutoff for name, cutoff in settings.cutoffs.items() if name in names}
    landmarks = with_predictions(prepare_truth(truth, replace(settings, cutoffs=own)), predictions)
    return landmarks.within(
        find_ids(landmarks.images.ids, dataset.images.ids[dataset.included]) >= 0
    )


def prepare_truth(gt: Any, settings: Settings) -> Dataset:
    """Read, shape and check the labels, as a dataset without predictions."""
    truth = read_ground_truth(gt, settings.gt_format, settings.threads, units=settings.units)
    truth = _standardised(truth, settings)
    if truth.tool_rules and settings.protocol.name == truth.format.protocol:
        settings = replace(settings, protocol=replace(settings.protocol, **truth.tool_rules))
    images, problems = truth_images(truth)
    problems += [*truth.warnings, *([size_missing(truth)] if truth.normalized else [])]
    included = np.ones(len(truth.images), bool) if truth.in_split is None else truth.in_split
    images = _in_split(images, truth)
    kinds, others = keypoint_categories(truth)
    if not kinds:
        raise _without_keypoints(truth)
    settings = replace(
        settings,
        skeletons=for_any_category(settings.skeletons, kinds),
        sigmas=for_any_category(settings.sigmas, kinds),
    )
    kind_of_row, found = join_categories(truth, kinds, others, settings.strict_categories)
    problems += found + unused_entries(settings, kinds)
    categories = []
    for kind, rows in zip(kinds, _rows_by(kind_of_row, images, len(kinds)), strict=True):
        categories.append(labelled_category(kind, truth, rows, images, settings, problems))
    if settings.cutoffs:
        settings, found = _with_cutoffs_named(settings, truth, categories)
        problems += found
    unseen = np.zeros(len(truth.images), bool)
    dataset = Dataset(truth, None, settings, tuple(categories), included, unseen, tuple(problems))
    if truth.holds_angles:
        return replace(dataset, problems=(*problems, *_checks_of_angles(dataset)))
    return replace(
        dataset, problems=(*problems, *truth_checks.run(dataset), *label_checks.run(dataset))
    )


def _without_keypoints(truth: GroundTruth) -> InputError:
    if truth.categories:
        cause = (
            "none of its categories has keypoints, so there is nothing to score against. COCO's "
            "are in person_keypoints_*.json. CVAT's COCO export keeps only skeletons and drops "
            "loose points: export those as 'CVAT for images'."
        )
    else:
        cause = (
            "no annotations with keypoints, so nothing to score against. A withheld test split "
            "has none; COCO's are in person_keypoints_*.json."
        )
    shards = "A shard without annotations must name its categories' keypoints."
    return refusal("no-annotations", f"{truth.source}: {cause} {shards}")


def _with_cutoffs_named(
    settings: Settings, truth: GroundTruth, categories: Sequence[JoinedCategory]
) -> tuple[Settings, list[Problem]]:
    """Put each cut-off under the labels' spelling of its keypoint, and name those without one."""
    scene = () if truth.landmarks is None else truth.landmarks.categories
    skeletons = [*(c.skeleton for c in categories), *(c.skeleton for c in scene)]
    known = list(dict.fromkeys(name for skeleton in skeletons for name in skeleton.keypoints))
    places = dict(zip(settings.cutoffs, partners(list(settings.cutoffs), known), strict=True))
    cutoffs = {n if at is None else known[at]: settings.cutoffs[n] for n, at in places.items()}
    unused = [name for name, at in places.items() if at is None]
    message = (
        f"{truth.source} has no keypoint {listed(unused)}, so that cut-off is not used. Its "
        f"keypoints are {listed(known, 12)}."
    )
    problems = [Problem("cutoff-unused", message, count=len(unused))] if unused else []
    return replace(settings, cutoffs=cutoffs), problems


def _standardised(side: Side, settings: Settings) -> Side:
    """Give a recording the given skeleton's names, and any side the unit that is shown."""
    return converted(named(side, settings) if is_recording(side) else side, settings)


def _checks_of_angles(dataset: Dataset) -> Iterator[Problem]:
    """Give the checks that hold for 3D points, with the refusal of those in words that fit."""
    for problem in truth_checks.run(dataset):
        refused = angles_not_points(dataset.truth)
        is_refusal = problem.code == "points-3d"
        yield replace(problem, code=refused.code, text=refused.text) if is_refusal else problem


def fitted_together(
    dataset: Dataset, models: list[Predictions]
) -> tuple[Dataset, list[Predictions]]:
    """Bring recordings to one unit and onto the same frames, and add a keypoint map's means.

    ``dataset`` has labels alone. It is made anew where they change, as by interpolation.
    """
    truth, settings = dataset.truth, dataset.settings
    needed = (
        truth.dimensions != 2
        or any(map(is_recording, models))
        or any(map(is_mean, settings.keypoint_map))
    )
    done = all(model.fitted_to is truth.keypoints for model in models)
    if not needed or done or truth.stands_in or any(_mismatch(truth, m) for m in models):
        return dataset, models
    from posegauge.dataset.recordings.pairing import fitted

    truth, models = fitted(truth, models, settings)
    return dataset if truth is dataset.truth else prepare_truth(truth, settings), models


def _mismatch(truth: GroundTruth, predictions: Predictions) -> Problem | None:
    """Say why two sides cannot be joined at all."""
    if truth.recast and _are_labels(predictions):
        message = (
            f"{truth.source} holds predictions and {predictions.source} holds labels, so the files "
            "look swapped. The order is ground truth, then predictions."
        )
        return Problem("files-swapped", message, "error")
    if len(predictions) and predictions.dimensions != truth.dimensions:
        kinds = {1: "angles", 2: "2D points", 3: "3D points"}
        message = (
            f"{truth.source} holds {kinds[truth.dimensions]} and {predictions.source} holds "
            f"{kinds[predictions.dimensions]}. Give the same kind in both."
        )
        return Problem("dimensions-differ", message, "error")
    return size_missing(truth) if truth.normalized else None


def with_predictions(dataset: Dataset, predictions: Predictions) -> Dataset:
    """Join predictions with a dataset of labels, and check them."""
    if problem := _mismatch(dataset.truth, predictions):
        return replace(dataset, problems=(problem,))
    try:
        dataset, (predictions,) = fitted_together(dataset, [predictions])
    except InputError as error:
        return replace(dataset, problems=(*dataset.problems, *error.problems))
    settings, truth = dataset.settings, dataset.truth
    unsized = predictions.normalized and np.isnan(truth.images.sizes()).all()
    if unsized and is_recording(predictions):
        return replace(dataset, problems=(*dataset.problems, size_missing(predictions)))
    (images, problems), covered = predicted_images(
        predictions, truth, settings.ignore_unknown_images
    )
    kinds, others = keypoint_categories(truth)
    kind_of_row, found = join_categories(predictions, kinds, others, settings.strict_categories)
    problems += [*found, *predictions.warnings]
    seen = dataset.seen.copy()
    # A recording that was put on its reference's frames lists them all, seen or not.
    listed = covered if predictions.timing is None else images
    seen[listed[listed >= 0]] = True
    dataset = replace(
        dataset,
        predictions=predictions,
        seen=seen if truth.in_split is None else seen & truth.in_split,
        predicted_images=None if predictions.images is None else covered,
    )
    images = _in_split(images, truth)
    categories = []
    for category, rows in zip(
        dataset.categories, _rows_by(kind_of_row, images, len(kinds)), strict=True
    ):
        with noting(problems):
            category = with_poses(category, dataset, rows, images, problems)
        categories.append(category)
    dataset = replace(
        dataset, categories=tuple(categories), problems=(*dataset.problems, *problems)
    )
    return replace(
        dataset,
        problems=(
            *dataset.problems,
            *prediction_checks.run(dataset),
            *preset_checks.run(dataset),
            *contradicted_order(dataset),
        ),
    )


def _in_split(images: Ints, truth: GroundTruth) -> Ints:
    """Leave out the records on images outside the split, as if they had no image."""
    if truth.in_split is None:
        return images
    return np.where((images >= 0) & truth.in_split[np.maximum(images, 0)], images, -1)


def _are_labels(predictions: Predictions) -> bool:
    unscored = len(predictions) and not predictions.scoreless and np.isnan(predictions.scores).all()
    return predictions.recast or bool(unscored)


def _rows_by(kind_of_row: Ints, images: Ints, count: int) -> list[Ints]:
    """For each category its rows, in order, without those that have no image."""
    rows = np.flatnonzero((kind_of_row >= 0) & (images >= 0))
    if count == 1:
        return [rows]
    rows = rows[np.argsort(kind_of_row[rows], kind="stable")]
    return np.split(rows, run_offsets(np.bincount(kind_of_row[rows], minlength=count))[1:-1])


def narrowed(dataset: Dataset, seen: Flags) -> Dataset:
    """Cut the dataset to the images that were seen, if the settings ask for that."""
    if skipped := skipped_images(dataset.truth, dataset.problems, seen, dataset.protocol):
        dataset = replace(dataset.within(dataset.included & ~skipped[0]), problems=skipped[1])
    if not dataset.settings.only_predicted_images or seen[dataset.included].all():
        return dataset
    return replace(
        dataset.within(seen & dataset.included),
        problems=(*dataset.problems, only_predicted(seen[dataset.included])),
    )


def only_predicted(seen: Flags) -> Problem:
    message = (
        f"Only the {seen.sum():,} of {len(seen):,} images with predictions are scored. That "
        "flatters AP, as an image in which the model found nobody is left out. For a figure to "
        "publish, cut the ground truth to the subset instead of using --only-predicted-images."
    )
    return Problem("only-predicted-images", message)


def without_split(dataset: Dataset) -> Dataset:
    """Give the dataset with all its labels, for what learns from the labels themselves."""
    labels = prepare_truth(in_split(dataset.truth, None), dataset.settings)
    return labels if dataset.predictions is None else with_predictions(labels, dataset.predictions)


def stand_in_for(predictions: Predictions, settings: Settings) -> Dataset:
    """Join predictions with a ground truth without labels, made of what they say themselves."""
    from posegauge.dataset.unlabelled import with_empty_labels

    truth, predictions = with_empty_labels(_standardised(predictions, settings))
    return with_predictions(replace(prepare_truth(truth, settings), problems=()), predictions)
