"""From whatever ``view`` is given to what the page shows."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from posegauge._utils.output import PathLike
from posegauge.comparison.models import Finished, dataset_behind, on_common_ground
from posegauge.comparison.sides import check_alike
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.options import Options, Settings, resolve_options
from posegauge.dataset.preparation import prepare, prepare_truth, with_source
from posegauge.drawing.naming import distinct_names
from posegauge.drawing.photos import Photos
from posegauge.evaluation.evaluate import narrowed
from posegauge.formats.loading import opened, read_ground_truth
from posegauge.model.arguments import invalid
from posegauge.model.document import Document
from posegauge.model.ids import find_ids
from posegauge.model.inputs import GroundTruth, Instances, Predictions
from posegauge.model.problems import InputError, MissingExtraError, Scope
from posegauge.video.screening.result import Screening
from posegauge.video.screening.screen import screen
from posegauge.video.tracking.evaluate import tracks_of
from posegauge.video.tracking.result import TrackEvaluation, dataset_of_tracks
from posegauge.viewer.contents import Contents, once
from posegauge.viewer.gallery import Gallery
from posegauge.viewer.models import labels_alone, model_of
from posegauge.viewer.timelines import Source
from posegauge.viewer.videos import Screened, Tracks


def contents_of(
    gt: Any, predictions: Sequence[Any], image_dir: PathLike | None, options: Options
) -> Contents:
    if image_dir is not None and not os.path.exists(image_dir):
        raise invalid("image_dir", os.fspath(image_dir), "a folder or a video that exists")
    if isinstance(gt, Document):
        if any(value is not None for value in options.values()):
            raise TypeError("a result brings its own options")
        return _of_results([gt, *predictions], image_dir)
    if len(predictions) > 2:
        raise TypeError("give the predictions of at most two models")
    settings = resolve_options(options)
    if not predictions:
        return _of_one_source(gt, settings, image_dir, options)
    if len(predictions) == 1:
        dataset = prepare(gt, predictions[0], settings)
        return _of_models([narrowed(dataset, dataset.seen)], image_dir)
    labels = prepare_truth(gt, settings)
    a, b = (with_source(labels, source) for source in predictions)
    return _of_models(on_common_ground(labels, a, b), image_dir)


def _of_results(results: Sequence[Any], image_dir: PathLike | None) -> Contents:
    match results:
        case [Screening() as screening]:
            return _of_screening(screening, image_dir)
        case [TrackEvaluation() as tracks]:
            dataset = dataset_of_tracks(tracks)
            return replace(_of_models([dataset], image_dir, tracks), first_tab="tracks")
    if len(results) > 2 or not all(isinstance(r, Finished) for r in results):
        raise TypeError(
            "give one or two results of evaluate, diagnose or measure_distances, or one of "
            "evaluate_tracks or screen"
        )
    datasets = list(map(dataset_behind, results))
    if len(datasets) == 2:
        check_alike(*datasets)
    return _of_models(datasets, image_dir)


def _of_one_source(
    source: Any, settings: Settings, image_dir: PathLike | None, options: Options
) -> Contents:
    """Labels; or the predictions of videos, which need none to be screened."""
    screened = partial(_screening, source, options.get("skeleton"), settings)
    if isinstance(source, Predictions):
        return _of_screening(screened(), image_dir)
    try:
        truth = read_ground_truth(opened(source), settings.gt_format, settings.threads)
    except InputError as error:
        if not isinstance(source, str | os.PathLike):
            raise
        try:
            screening = screened()
        except (InputError, MissingExtraError):
            raise error from None
        # Results for separate photos would pass for a video too.
        if any(warning.code == "frames-assumed" for warning in screening.warnings):
            raise
        return _of_screening(screening, image_dir)
    if _holds_predicted_frames(truth):
        return _of_screening(screened(), image_dir)
    labels = labels_alone(prepare_truth(truth, settings))
    name = distinct_names([truth.source])[truth.source]
    return Contents(name, Gallery([labels], Photos(truth, image_dir)), labels.warnings)


def _of_models(
    datasets: Sequence[Dataset], image_dir: PathLike | None, tracks: TrackEvaluation | None = None
) -> Contents:
    for dataset in datasets:
        dataset.checked(Scope.STRUCTURE)
    by_letter = dict(zip("ab", datasets, strict=False))
    predicted = {key: d.predictions for key, d in by_letter.items() if d.predictions is not None}
    truth = datasets[0].truth
    names = distinct_names(side.source for side in (truth, *predicted.values()))
    models = [model_of(d, names[predicted[key].source], key) for key, d in by_letter.items()]
    photos = Photos(truth, image_dir)
    framed = {key: _with_images(predictions, truth) for key, predictions in predicted.items()}

    def tracked(letter: str) -> Source:
        return Tracks(tracks or tracks_of(by_letter[letter]), photos)

    def screened(letter: str) -> Source:
        return Screened(_screening(framed[letter], None, by_letter[letter].settings), image_dir)

    offered: dict[str, Callable[[str], Source]] = {}
    if tracks or (_has_frames(truth) and truth.tracks is not None):
        offered["tracks"] = tracked
    if all(map(_has_frames, framed.values())):
        offered["screening"] = screened
    return Contents(
        names[truth.source],
        Gallery(models, photos),
        list(dict.fromkeys(warning for model in models for warning in model.warnings)),
        {
            tab: {key: once(partial(make, key)) for key in by_letter}
            for tab, make in offered.items()
        },
    )


def _of_screening(screening: Screening, image_dir: PathLike | None) -> Contents:
    source = Screened(screening, image_dir)
    return Contents("", None, screening.warnings, {"screening": {"a": lambda: source}}, "screening")


def _screening(source: Any, skeleton: Any, settings: Settings) -> Screening:
    return screen(
        source,
        cutoff=settings.cutoff,
        skeleton=skeleton,
        pred_format=settings.pred_format,
        threads=settings.threads,
    )


def _with_images(predictions: Predictions, truth: GroundTruth) -> Predictions:
    """COCO's results list no images, so their frames are those of the ground truth."""
    if predictions.images is not None or not _has_frames(truth):
        return predictions
    known = (find_ids(predictions.image_ids, truth.images.ids) >= 0).all()
    images = truth.images if known else None
    return replace(predictions, images=images, picture_folders=truth.picture_folders)


def _has_frames(instances: Instances) -> bool:
    images = getattr(instances, "images", None)
    return bool(images and images.frame(0))


def _holds_predicted_frames(truth: GroundTruth) -> bool:
    """In COCO's layout, only their scores tell predictions from labels."""
    scored = truth.format == "coco" and _has_frames(truth) and truth.fields.column("score")
    return bool(scored) or (truth.recast and _has_frames(truth))
