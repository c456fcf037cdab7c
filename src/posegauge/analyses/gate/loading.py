"""The two models of a gate on the same images and keypoints, with labels or without."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Ints, objects
from posegauge.dataset.common_ground import on_common_ground
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.loading import load_models, load_unlabelled
from posegauge.dataset.options import Options
from posegauge.dataset.preparation import landmarks_of, prepare_truth, with_predictions
from posegauge.dataset.sources import datasets_in
from posegauge.io.discovery import is_project
from posegauge.io.joining.images import predicted_images
from posegauge.io.projects.runs import Run
from posegauge.model.ids import find_ids
from posegauge.model.images import Images
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.needs import TWO_MODELS
from posegauge.model.problems import InputError, Problem, refusal

Both = tuple[Dataset, Dataset]
# Fractions of images whose size nothing states are taken as fractions of this many pixels.
_ASSUMED_SIDE = 640


def load_both(gt: Any, a: Any, b: Any, options: Options) -> Both:
    """Load A and B. Of two sources, the first is A, unless it has labels too."""
    a, b = ([] if _is_empty_folder(source) else source for source in (a, b))
    given = [source for source in (gt, a, b) if source is not None]
    if len(given) == 2 and not _has_labels(given[0]):
        first, second = (load_unlabelled(source, options) for source in given)
        for side in (first, second):
            if (predictions := side.predictions) is not None and _are_labels(side):
                raise refusal(
                    "files-swapped",
                    f"{predictions.source} holds labels. Give the labels and both models' "
                    "predictions, or the two models' predictions alone.",
                )
        return _joined(first, second)
    if len(given) == 1 and len(own := datasets_in(given[0])) == 2 and own[0].truth.stands_in:
        return load_both(None, own[0], own[1], options)
    first, second = load_models(gt, [a, b], options, TWO_MODELS)
    if not np.array_equal(first.included, second.included):
        raise refusal(
            "results-differ",
            "The two runs were loaded on different test frames. Give the project itself, and name "
            "them with --run: the gate then takes the frames that they share.",
        )
    # Both would be measured on B's slower clock, where its lost frames cannot show.
    if _is_interpolated(first) and not _is_interpolated(second):
        raise refusal(
            "gate-frames-differ",
            "B has fewer frames per second than A, so it cannot replace it as it is. Run both "
            "models on the same frames, or use 'posegauge compare'.",
        )
    return first, second


def _is_interpolated(side: Dataset) -> bool:
    return any(problem.code == "clocks-differ" for problem in side.problems)


def unique_bodyparts(a: Dataset, b: Dataset) -> Both | None:
    """Give the points that belong to no animal as datasets of their own, if A has any."""
    assert a.predictions is not None and b.predictions is not None
    if (own := a.predictions.landmarks) is None:
        return None
    others = b.predictions.landmarks
    others = Predictions.from_arrays([], [], []) if others is None else others
    if a.truth.stands_in:
        return _joined(load_unlabelled(own, {}), load_unlabelled(others, {}))
    b = replace(b, predictions=replace(b.predictions, landmarks=others))
    first, second = landmarks_of(a), landmarks_of(b)
    return None if first is None or second is None else (first, second)


def _are_labels(side: Dataset) -> bool:
    recast = side.predictions is not None and side.predictions.recast
    return recast or any(problem.code == "labels-as-predictions" for problem in side.problems)


def _is_empty_folder(source: Any) -> bool:
    """Tell whether a model wrote no file at all, as it may when it finds nothing."""
    is_folder = isinstance(source, str | os.PathLike) and os.path.isdir(source)
    return is_folder and not os.listdir(source)


def _has_labels(source: Any) -> bool:
    if datasets := datasets_in(source):
        return not datasets[-1].truth.stands_in
    return isinstance(source, GroundTruth | Run) or is_project(source)


def _joined(a: Dataset, b: Dataset) -> Both:
    """Put two models without labels on all the images and categories that either has."""
    assert a.predictions is not None and b.predictions is not None
    if not len(a.predictions):
        raise nothing_to_keep(a)
    places, problems = _places_among(b, a)
    _check_same_times(a, b, places)
    keys = a.images.ids.tolist()
    records, ids = dict(zip(keys, a.images.records, strict=True)), objects(keys)[places]
    for image in np.flatnonzero(places < 0).tolist():
        key = b.images.id(image)
        ids[image] = f"B's {key}" if key in records else key
        records[ids[image]] = b.images.records[image]
    if (places < 0).all() and len(b.predictions):
        raise refusal(
            "image-unknown",
            f"{a.predictions.source} and {b.predictions.source} have no image in common. Run both "
            "models on the same images, under the same names or ids.",
        )
    images = a.images if (places >= 0).all() else Images.of(records)
    in_fractions = a.predictions.normalized and (b.predictions.normalized or not len(b.predictions))
    if in_fractions and np.isnan(images.sizes()).any():
        size = {"width": _ASSUMED_SIDE, "height": _ASSUMED_SIDE}
        images = Images(images.ids, [{**record, **size} for record in images.records])
    categories = a.truth.categories
    if len(b.truth.categories) > 1:
        known = {category.id for category in categories}
        categories += tuple(c for c in b.truth.categories if c.id not in known)
    labels = prepare_truth(replace(a.truth, images=images, categories=categories), a.settings)
    labels = replace(labels, problems=tuple(problems))
    sides = []
    for side, own in ((a, a.images.ids), (b, images.ids[find_ids(ids, images.ids)])):
        assert side.predictions is not None
        on_all = replace(
            side.predictions, image_ids=own[_image_of_rows(side)], images=images, aligned=True
        )
        sides.append(with_predictions(labels, on_all))
    first, second = on_common_ground(labels, *sides)
    return first, second


def _places_among(own: Dataset, other: Dataset) -> tuple[Ints, list[Problem]]:
    """Find each image of one model among the other's; negative where that has none."""
    assert own.predictions is not None
    (of_rows, problems), of_images = predicted_images(own.predictions, other.truth, True)
    places = np.full(len(own.images), -1, np.int64)
    places[_image_of_rows(own)] = of_rows
    if own.predicted_images is not None:
        places[own.predicted_images] = of_images
    # An image that only B has is no mistake: what B finds there counts as extra.
    return np.maximum(places, -1), [p for p in problems if p.code != "image-unknown-ignored"]


def _check_same_times(a: Dataset, b: Dataset, places: Ints) -> None:
    """Refuse recordings on two clocks, which would be paired wrongly."""
    assert a.predictions is not None and b.predictions is not None
    of_a, of_b = a.frames.times, b.frames.times
    if of_a is None or of_b is None or len(of_a) < 2:
        return
    step = np.median(np.abs(np.diff(of_a)))
    if (np.abs(of_a[places] - of_b)[places >= 0] > step / 2).any():
        raise refusal(
            "gate-frames-differ",
            f"The frames of {a.predictions.source} and {b.predictions.source} have different "
            "times. Run both models on the same frames, or measure one recording against the "
            "other with 'posegauge distances'.",
        )


def _image_of_rows(side: Dataset) -> Ints:
    assert side.predictions is not None
    return predicted_images(side.predictions, side.truth, True)[0].indices


def nothing_to_keep(a: Dataset) -> InputError:
    assert a.predictions is not None
    return refusal(
        "gate-reference-empty",
        f"Model A ({a.predictions.source}) keeps no point at these thresholds, or none near a "
        "label, so any B would pass. Check --min-score and --cutoff, and A with 'posegauge check'.",
    )
