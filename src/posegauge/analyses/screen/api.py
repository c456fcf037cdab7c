"""The entry point: ``screen``."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from posegauge._utils.files import PathLike
from posegauge._utils.progress import listener, track
from posegauge._utils.text import counted, listed
from posegauge.analyses.screen.evidence import Cutoffs
from posegauge.analyses.screen.files import PredictionFiles
from posegauge.analyses.screen.recording import LONGEST_STRIDE, NOT_LISTED, Recording
from posegauge.analyses.screen.result import ScreenedVideo, Screening
from posegauge.analyses.screen.scoring import score_frames
from posegauge.dataset.dataset import USUAL_CUTOFF
from posegauge.dataset.loading import load, with_frames
from posegauge.dataset.settings import Settings, resolve_options
from posegauge.dataset.sources import datasets_in
from posegauge.io.folders import encodable, files_in
from posegauge.io.projects.runs import Run
from posegauge.model.problems import InputError, Problem, refusal
from posegauge.model.skeleton import Skeleton

_FEWEST_FRAMES = 50


def screen(
    predictions: Any,
    *,
    cutoff: float | Mapping[str, float] | None = None,
    skeleton: PathLike | Skeleton | None = None,
    image_size: tuple[float, float] | str | None = None,
    pred_format: str | None = None,
    threads: int | None = None,
) -> Screening:
    """Rank the frames of videos by how likely their predictions are wrong, without labels.

    Each individual is compared with itself, so no sigmas or frame rate are needed. A mistake that
    the model makes in every frame alike cannot be seen this way.

    Args:
        predictions: a file of predictions for one or more videos, a folder of such files, or
            a project with analysed videos, or anything else that ``load`` takes. Where nothing else
            numbers the frames, the image ids do. Individuals without tracks are followed by their
            places.
        cutoff: the confidence from which a point counts as confident, or one for each
            keypoint by name; 0.6 by default.
        skeleton: a preset's name, a skeleton file or a ``Skeleton``, to name the keypoints of a
            file that does not.
        image_size: (width, height) in pixels, for a table whose points are fractions of the image.
        pred_format: if the format should not follow from the file.
        threads: how many to use; the result does not depend on it.

    Raises:
        InputError: if nothing can be read. In a folder, one bad file only gives a warning.

    Example:
        >>> import posegauge
        >>> worst = posegauge.screen("video_model.json").frame_rows(top=1)[0]
        >>> worst["video"], worst["frame"], worst["reasons"][0]["kind"]
        ('crossing', 120, 'exchanged')
    """
    settings = resolve_options(
        {
            "cutoff": cutoff,
            "skeleton": skeleton,
            "image_size": image_size,
            "pred_format": pred_format,
            "threads": threads,
        }
    )
    predictions, settings = _predictions_in(predictions, settings)
    cutoffs = Cutoffs(
        USUAL_CUTOFF if settings.cutoff is None else settings.cutoff, settings.cutoffs
    )
    files = files_in(predictions)
    sources = PredictionFiles(files or [predictions], settings)
    videos, warnings = _screened(sources, cutoffs, settings.threads)
    if all(video.scoring.summary["missing"] is None for video in videos):
        first = f" {warnings[0].text}" if files and warnings else ""
        raise refusal("no-instances", f"No file has a predicted point to screen.{first}")
    if len(files) > 1:
        videos = _told_apart(videos, files, predictions)
    warnings += [limit for video in videos for limit in video.limits]
    return Screening(videos, sources, cutoffs, warnings)


def _predictions_in(source: Any, settings: Settings) -> tuple[Any, Settings]:
    """Take the predictions of a run, a dataset or a result, with their labels' frames."""
    if not datasets_in(source) and not isinstance(source, Run):
        return source, settings
    dataset = load(source)
    if dataset.predictions is None:
        raise TypeError("give predictions, or a dataset or a result that has some")
    predictions = replace(with_frames(dataset), files=dataset.files)
    if settings.cutoff is None and not settings.cutoffs:
        settings = replace(
            settings, cutoff=dataset.settings.cutoff, cutoffs=dataset.settings.cutoffs
        )
    if not predictions.categories and len(dataset.categories) == 1:
        settings = replace(
            settings, skeletons=settings.skeletons or {"*": dataset.categories[0].skeleton}
        )
    return predictions, settings


def _screened(
    sources: PredictionFiles, cutoffs: Cutoffs, threads: int
) -> tuple[list[ScreenedVideo], list[Problem]]:
    videos: list[ScreenedVideo] = []
    warnings: dict[int, list[Problem]] = {}
    for source in _with_progress(len(sources.paths)):
        try:
            recordings, warnings[source] = sources.read(source)
        except InputError as error:
            if len(sources.paths) == 1:
                raise
            reason = " ".join(problem.text for problem in error.problems)
            warnings[source] = [_skipped(reason)]
            continue
        videos += [
            ScreenedVideo(
                score_frames(recording, cutoffs, threads),
                source,
                place,
                footage=recording.name,
                of_labels=recording.predictions.recast,
                limits=_limits(recording),
            )
            for place, recording in enumerate(recordings)
        ]
        # Or this file's poses would still be held while the next is read.
        del recordings
    # Labels that lie among predictions are not the model's, and need no labelling again.
    if len(sources.paths) > 1 and not all(video.of_labels for video in videos):
        for video in videos:
            if video.of_labels:
                name = video.scoring.summary["source"]
                warnings[video.source] = [_skipped(f"{name} holds only labels.")]
        videos = [video for video in videos if not video.of_labels]
    return videos, [warning for of_file in warnings.values() for warning in of_file]


def _skipped(reason: str) -> Problem:
    return Problem("file-skipped", f"Left out of the screening: {reason}")


def _with_progress(count: int) -> Iterator[int]:
    """Count through the files. With several, the bar shows them and not the stages of each."""
    if count == 1:
        yield 0
        return
    for source in track(range(count), "Screening the files", count):
        token = listener.set(None)
        try:
            yield source
        finally:
            listener.reset(token)


def _limits(recording: Recording) -> list[Problem]:
    where = f"{recording.predictions.source}: {listed([recording.name])}"
    if not recording.categories:
        message = f"{where} has no prediction in any frame. Check that video and the model."
        return [Problem("video-empty", message)]
    if recording.predictions.recast:
        message = f"{where} holds labels and no predictions, so the labels were screened."
        return [Problem("labels-screened", message)]
    if recording.stride > LONGEST_STRIDE:
        message = (
            f"{where} has predictions only about every {recording.stride:,} frames, so jumps and "
            "exchanges cannot be seen. Run the model on every frame of the video."
        )
        return [Problem("frames-sparse", message)]
    if len(recording.numbers) < _FEWEST_FRAMES:
        message = (
            f"{where} has only {counted(len(recording.numbers), 'frame')}, too few to tell well "
            "what is usual. Screen a longer stretch."
        )
        return [Problem("frames-few", message)]
    if skipped := int((recording.images == NOT_LISTED).sum()):
        message = (
            f"{where} skips {counted(skipped, 'frame')}, which count as frames in which nobody "
            "was found. If the model was not run on them, screen each stretch from its own file."
        )
        return [Problem("frames-unlisted", message, count=skipped)]
    return []


def _told_apart(videos: list[ScreenedVideo], files: list[Path], root: Any) -> list[ScreenedVideo]:
    """Rename videos of one name. Within a folder they are one footage, and else several."""
    uses, folders = Counter(video.name for video in videos), defaultdict(set)
    for video in videos:
        folders[video.name].add(files[video.source].parent)
    common = os.path.commonpath([file.parent for file in files])
    distinct = []
    for video in videos:
        file, name, footage = files[video.source], video.name, video.name
        if len(folders[name]) > 1:
            footage = (file.parent.relative_to(common) / name).as_posix()
        if uses[name] > 1:
            name = f"{name} ({encodable(file.relative_to(root).as_posix())})"
        scoring = replace(video.scoring, timeline=replace(video.scoring.timeline, video=name))
        distinct.append(video._replace(scoring=scoring, footage=footage))
    return distinct
