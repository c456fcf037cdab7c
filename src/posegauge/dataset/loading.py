"""``load``: from whatever the user gives to the dataset that every analysis starts from."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.hints import Unpack
from posegauge._utils.progress import track
from posegauge.dataset.common_ground import check_alike, on_common_ground
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.options import Options
from posegauge.dataset.preparation import (
    fitted_together,
    narrowed,
    prepare,
    prepare_truth,
    read_for,
    stand_in_for,
    with_predictions,
)
from posegauge.dataset.settings import Settings, resolve_options
from posegauge.dataset.sources import RunsApart, Sources, datasets_in, find_sources
from posegauge.io.reading import read_predictions
from posegauge.model.frames import Basis
from posegauge.model.ids import find_ids
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.needs import ONE_MODEL, Needs
from posegauge.model.problems import Scope, refusal


def load(source: Any = None, predictions: Any = None, **options: Unpack[Options]) -> Dataset:
    """Read, join and check labels and predictions once, for any number of analyses.

    Every analysis takes what this takes, by the same rule, and the ``Dataset`` that it gives.

    Args:
        source: the labels: a path, a COCO dict, a pycocotools object or a ``GroundTruth``. Or
            something that has both sides: a project's folder, a ``Run``, a ``Dataset`` or any
            result. Those bring their options, to which others may be added. Leave it out for
            predictions alone.
        predictions: a path, a list of COCO results, a dict of arrays under the same keys, a
            pycocotools object or ``Predictions``. They replace those that the source has.
        run: of a project, any part of a run's name that no other has; by default the last.
        split: of a project or a data.yaml, "train", "val", "test" or "all"; by default the most
            held out.
        protocol: "coco" (the default), "crowdpose" or "wholebody"; or "ultralytics",
            "deeplabcut" or "sleap" for that tool's own figures. A project brings its tool's.
        skeleton: a preset's name, a skeleton file, a ``Skeleton``, or one per category name.
        sigmas: σ (not 2σ): one for all keypoints or one for each; or these per category name.
        area: "annotation", "box" (0.53 of it) or "keypoints" (their extent).
        score: "instance", "keypoint-mean", or "box-keypoint-mean" as mmpose rescores.
        min_score: first remove each prediction that is scored lower, as a deployed model does.
        oks_nms: first remove each pose whose OKS with a better scored one is above this.
        keypoint_map: a file or dict that pairs predicted with labelled keypoint names. A list of
            names stands for their mean.
        image_size: (width, height) in pixels, for a table whose points are fractions of the image.
        unit: of 3D points or angles whose file states none: "mm", "cm", "m", "deg" or "rad". A
            pair is for the reference and the estimate, whatever their files state.
        rate: frames per second of a recording without times, or a pair of them.
        lag: seconds to add to the estimate's times. By default it is the best lag if that lowers
            the error by more than a third, and else 0.
        angle: the angles of ``measure_angles``: a dict from each name to three keypoints, with
            the joint in the middle; or the names of usual angles or of a table's columns.
        align, root: how ``measure_distances`` aligns 3D points, and their root keypoints.
        cutoff: the confidence from which a point counts as confident, or one per keypoint name;
            0.6 by default.
        max_detections: the cap on predictions per image and category; 20 by default.
        thresholds: OKS thresholds; 0.5 to 0.95 in steps of 0.05 by default.
        area_ranges: name -> (low, high) in square pixels, in place of medium and large.
        only_predicted_images: leave out the images without predictions.
        ignore_unknown_images: leave out predictions for images that the ground truth lacks.
        gt_format, pred_format: if the format should not follow from the file.
        threads: how many to use; the result does not depend on it.

    Raises:
        InputError: if the input cannot be read or joined; it names the record and the remedy.

    Example:
        >>> import posegauge
        >>> data = posegauge.load("project", run="shuffle1", split="train")
        >>> posegauge.measure_distances(data).coverage
        1.0
    """
    if source is not None:
        (dataset,) = load_models(source, [predictions], options, Needs(0, 1), labelled=False)
    elif predictions is not None:
        dataset = load_unlabelled(predictions, options)
    else:
        raise TypeError("give labels, predictions or both, or a project")
    dataset.checked(Scope.STRUCTURE)
    return dataset


def load_model(source: Any, predictions: Any, options: Options) -> Dataset:
    """Load labels with one model's predictions. The caller checks what it depends on."""
    return load_models(source, [predictions], options, ONE_MODEL)[0]


def load_models(
    source: Any, others: Sequence[Any], options: Options, needs: Needs, *, labelled: bool = True
) -> list[Dataset]:
    """Load a dataset for each model, on common ground; without a model, one of labels alone."""
    sources = find_sources(source, others, options, needs)
    if isinstance(sources.labels, GroundTruth) and sources.labels.stands_in:
        if labelled:
            raise refusal(
                "no-annotations",
                "This dataset holds predictions alone. Give the labels too; 'screen' needs none.",
            )
        model = sources.models[0]
        return [
            model if isinstance(model, Dataset) else load_unlabelled(model, sources.settings.given)
        ]
    if not sources.models and (own := datasets_in(source)) and own[-1].settings is sources.settings:
        return [own[-1]]
    return join_sources(sources)


def join_sources(sources: Sources) -> list[Dataset]:
    labels, models, settings = sources
    if isinstance(sources, RunsApart):
        return [narrowed(run, run.seen) for run in models]
    joined = [model for model in models if isinstance(model, Dataset)]
    if not on_other_frames(joined):
        for other in joined[1:]:
            check_alike(joined[0], other)
        own = any(labels is d.truth or labels is d.truth.whole for d in joined)
        if own and len(joined) == len(models):
            return joined
    # A result's images or keypoints may have been cut to its own model's.
    models = [m.predictions if isinstance(m, Dataset) else m for m in models]
    labels, models = with_folders_read(labels, models, settings)
    if len(models) == 1:
        dataset = prepare(labels, models[0], settings)
        return [narrowed(dataset, dataset.seen)]
    truth = prepare_truth(labels, settings)
    found = [read_for(truth, model) for model in track(models, "Reading", len(models))]
    truth, found = fitted_together(truth, found)
    sides = [with_predictions(truth, predictions) for predictions in found]
    return on_common_ground(truth, *sides) if sides else [truth]


def on_other_frames(datasets: Sequence[Dataset]) -> bool:
    """Tell whether these are estimates of one reference that were each paired on their own frames.

    They are then paired anew, together, which needs the same options for all.
    """
    if len(datasets) < 2 or not any(dataset.timing.in_time for dataset in datasets):
        return False
    first, *others = (dataset.truth.whole or dataset.truth for dataset in datasets)
    options = {(s.units, s.rates, s.lag, s.keypoint_map) for s in (d.settings for d in datasets)}
    same = (np.array_equal(first.keypoints.values, other.keypoints.values) for other in others)
    return len(options) == 1 and all(same)


def load_unlabelled(predictions: Any, options: Options) -> Dataset:
    if (datasets := datasets_in(predictions)) and datasets[-1].predictions is not None:
        predictions = with_frames(datasets[-1])
    settings = resolve_options(options)
    _, (source,) = with_folders_read(None, [predictions], settings)
    found = read_predictions(source, settings.pred_format, settings.threads, None, settings.units)
    return stand_in_for(found, settings)


def with_frames(dataset: Dataset) -> Predictions:
    """Give a dataset's predictions with their videos and frames, which the labels may hold."""
    predictions, truth = dataset.predictions, dataset.truth
    assert predictions is not None
    if predictions.images is not None or not (truth.images.frames.basis >= Basis.FOLDER).any():
        return predictions
    if (find_ids(predictions.image_ids, truth.images.ids) < 0).any():
        return predictions
    folders = truth.picture_folders
    return replace(predictions, images=truth.images, aligned=True, picture_folders=folders)


def with_folders_read(labels: Any, models: list[Any], settings: Settings) -> tuple[Any, list[Any]]:
    """Read the sides that are folders with a file for each video or trial."""
    if not any(isinstance(s, str | os.PathLike) and os.path.isdir(s) for s in (labels, *models)):
        return labels, models
    from posegauge.io.merging import merged_folders
    from posegauge.io.trial_folders import read_trials

    labels = read_trials(labels, settings.gt_format, settings.units, predictions=False)
    models = [
        read_trials(model, settings.pred_format, settings.units, predictions=True)
        for model in models
    ]
    formats = settings.gt_format, settings.pred_format
    return merged_folders(labels, models, formats, settings.threads)
