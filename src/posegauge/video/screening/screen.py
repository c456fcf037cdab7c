"""The entry point: ``screen``."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from posegauge._utils.output import PathLike
from posegauge._utils.progress import listener, track
from posegauge._utils.text import counted, listed
from posegauge.dataset.options import resolve_options
from posegauge.formats.loading import FormatName
from posegauge.model.problems import InputError, Problem, refusal, require
from posegauge.model.skeleton import Skeleton
from posegauge.video.screening.following import LONGEST_STRIDE
from posegauge.video.screening.reading import files_in
from posegauge.video.screening.recording import Recording
from posegauge.video.screening.result import Screening
from posegauge.video.screening.shelf import Shelf
from posegauge.video.screening.verdict import Verdict, verdict_on

_USUAL_CUTOFF = 0.6
_FEWEST_FRAMES = 50


def screen(
    predictions: Any,
    *,
    cutoff: float | None = None,
    skeleton: PathLike | Skeleton | None = None,
    pred_format: FormatName | None = None,
    threads: int | None = None,
) -> Screening:
    """Rank the frames of videos by how likely their predictions are wrong, without labels.

    Each animal is compared with itself, so no sigmas or frame rate are needed. A mistake that the
    model makes in every frame alike cannot be seen this way.

    Args:
        predictions: a file of predictions for one or more videos, a folder of such files, or
            anything else that ``evaluate`` takes as predictions. Where nothing else numbers the
            frames, the image ids do. Animals without tracks are followed by their places.
        cutoff: the confidence from which a point counts as confident; 0.6 by default.
        skeleton: a preset's name, a skeleton file or a ``Skeleton``, to name the keypoints of a
            file that does not.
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
    require("video", "scipy")
    settings = resolve_options(
        {"cutoff": cutoff, "skeleton": skeleton, "pred_format": pred_format, "threads": threads}
    )
    cutoff = _USUAL_CUTOFF if settings.cutoff is None else settings.cutoff
    files = files_in(predictions)
    shelf = Shelf(files or [predictions], settings)
    verdicts: dict[tuple[int, int], Verdict] = {}
    warnings, empty = [], []
    for source in _with_progress(len(shelf.sources)):
        try:
            recordings, problems = shelf.read(source)
        except InputError as error:
            if len(files) < 2:
                raise
            warnings.append(Problem("file-skipped", f"Left out of the screening: {error}"))
            continue
        warnings += problems
        for place in range(len(recordings)):
            if recordings[place].categories:
                verdicts[source, place] = verdict_on(recordings[place], cutoff, settings.threads)
                warnings += _limits(recordings[place])
            else:
                empty.append(recordings[place].name)
        # Or this file's poses would still be held while the next is read.
        del recordings
    if not verdicts:
        first = f" {warnings[0].message}" if files and warnings else ""
        raise refusal("no-instances", f"No file has a predicted point to screen.{first}")
    if empty:
        message = f"No animal was found in {listed(empty)}. Check those videos and the model."
        warnings.append(Problem("video-empty", message, count=len(empty)))
    names = _distinct_names(verdicts, files, predictions)
    return Screening(
        {
            names[key]: (
                replace(verdict, timeline=replace(verdict.timeline, video=names[key])),
                key,
            )
            for key, verdict in verdicts.items()
        },
        shelf,
        cutoff,
        warnings,
    )


def _with_progress(count: int) -> Iterator[int]:
    """Over several files the bar counts them, and not the stages of each."""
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
            "what is usual for the animal. Screen a longer stretch."
        )
        return [Problem("frames-few", message)]
    return []


def _distinct_names(
    verdicts: dict[tuple[int, int], Verdict], files: list[Path], folder: Any
) -> dict[tuple[int, int], str]:
    """Videos of the same name in different files are told apart by those."""
    names = {key: verdict.timeline.video for key, verdict in verdicts.items()}
    uses = Counter(names.values())
    return {
        key: name if uses[name] == 1 else f"{name} ({files[key[0]].relative_to(folder).as_posix()})"
        for key, name in names.items()
    }
