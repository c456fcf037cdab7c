"""From whatever ``view`` is given to what the page shows."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from posegauge._utils.files import PathLike
from posegauge.analyses.screen.api import screen
from posegauge.analyses.screen.result import Screening
from posegauge.analyses.track.api import evaluate_tracks
from posegauge.analyses.track.result import TrackEvaluation
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.loading import join_sources, with_frames
from posegauge.dataset.options import Options
from posegauge.dataset.preparation import prepare_truth
from posegauge.dataset.settings import Settings
from posegauge.dataset.sources import find_sources
from posegauge.io.photos.footage import check_folder
from posegauge.io.photos.photos import Photos
from posegauge.io.reading import opened, read_ground_truth
from posegauge.model.frames import Basis
from posegauge.model.inputs import GroundTruth, Instances, Predictions
from posegauge.model.needs import Needs
from posegauge.model.problems import InputError, MissingExtraError, Scope
from posegauge.model.warnings import merged
from posegauge.output.paths import distinct_names
from posegauge.viewer.contents import PageContents, once
from posegauge.viewer.gallery import Gallery
from posegauge.viewer.models import Models, build_model, labels_alone
from posegauge.viewer.timelines import VideoTimelines
from posegauge.viewer.videos import ScreeningTimelines, TrackTimelines


def open_contents(
    gt: Any, predictions: Sequence[Any], image_dir: PathLike | None, options: Options
) -> PageContents:
    check_folder(image_dir)
    return replace(_open(gt, predictions, image_dir, options), has_image_dir=image_dir is not None)


def _open(
    gt: Any, predictions: Sequence[Any], image_dir: PathLike | None, options: Options
) -> PageContents:
    if isinstance(gt, Screening):
        return _show_screening(gt, image_dir)
    sources = find_sources(gt, predictions, options, Needs(0, 2))
    if getattr(sources.labels, "stands_in", False):
        return _show_screening(screen(gt), image_dir)
    if not sources.models:
        return _show_one_source(sources.labels, sources.settings, image_dir, options)
    datasets = join_sources(sources)
    if isinstance(gt, TrackEvaluation) and datasets == [gt.dataset]:
        return replace(_show_models(datasets, image_dir, gt), first_tab="tracks")
    return _show_models(datasets, image_dir)


def _show_one_source(
    source: Any, settings: Settings, image_dir: PathLike | None, options: Options
) -> PageContents:
    """Labels; or the predictions of videos, which need none to be screened."""
    screened = partial(_screening, source, options.get("skeleton"), settings)
    if isinstance(source, Predictions):
        return _show_screening(screened(), image_dir)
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
        return _show_screening(screening, image_dir)
    if _holds_predicted_frames(truth):
        return _show_screening(screened(), image_dir)
    labels = labels_alone(prepare_truth(truth, settings))
    name = distinct_names([truth.source])[truth.source]
    return PageContents(
        name, Gallery(Models(a=labels), Photos(truth, image_dir)), merged(labels.warnings)
    )


def _show_models(
    datasets: Sequence[Dataset], image_dir: PathLike | None, tracks: TrackEvaluation | None = None
) -> PageContents:
    for dataset in datasets:
        dataset.checked(Scope.PIXELS)
    by_letter = dict(zip("ab", datasets, strict=False))
    predicted = {key: d.predictions for key, d in by_letter.items() if d.predictions is not None}
    truth = datasets[0].truth
    names = distinct_names(side.source for side in (truth, *predicted.values()))
    models = [build_model(d, names[predicted[key].source], key) for key, d in by_letter.items()]
    photos = Photos(truth, image_dir)
    framed = {key: with_frames(by_letter[key]) for key in predicted}

    def tracked(letter: str) -> VideoTimelines:
        return TrackTimelines(tracks or evaluate_tracks(by_letter[letter]), photos)

    def screened(letter: str) -> VideoTimelines:
        return ScreeningTimelines(
            _screening(framed[letter], None, by_letter[letter].settings), image_dir
        )

    offered: dict[str, Callable[[str], VideoTimelines]] = {}
    if tracks or (_has_frames(truth) and truth.tracks is not None):
        offered["tracks"] = tracked
    if all(map(_has_frames, framed.values())):
        offered["screening"] = screened
    return PageContents(
        names[truth.source],
        Gallery(Models(zip(by_letter, models, strict=True)), photos),
        merged(warning for model in models for warning in model.warnings),
        {
            tab: {key: once(partial(make, key)) for key in by_letter}
            for tab, make in offered.items()
        },
    )


def _show_screening(screening: Screening, image_dir: PathLike | None) -> PageContents:
    source = ScreeningTimelines(screening, image_dir)
    return PageContents(
        "", None, screening.warnings, {"screening": {"a": lambda: source}}, "screening"
    )


def _screening(source: Any, skeleton: Any, settings: Settings) -> Screening:
    return screen(
        source,
        cutoff=settings.cutoff,
        skeleton=skeleton,
        pred_format=settings.pred_format,
        threads=settings.threads,
    )


def _has_frames(instances: Instances) -> bool:
    images = getattr(instances, "images", None)
    return bool(images and images.frames.place(0, Basis.STATED))


def _holds_predicted_frames(truth: GroundTruth) -> bool:
    """Say whether these are a video's predictions. In COCO's layout, only scores tell that."""
    scored = truth.format.is_coco and _has_frames(truth) and truth.fields.column("score")
    return bool(scored) or (truth.recast and _has_frames(truth))
