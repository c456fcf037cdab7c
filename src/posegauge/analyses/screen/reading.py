"""From a file of predictions to recordings."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints
from posegauge.analyses.screen.recording import LONGEST_STRIDE, NOT_LISTED, CategoryPoses, Recording
from posegauge.analyses.video.identities import track_codes
from posegauge.analyses.video.order import UNNAMED, FrameOrder, ordered_frames
from posegauge.dataset.dataset import angles_not_points
from posegauge.dataset.recordings.units import converted
from posegauge.dataset.settings import Settings
from posegauge.dataset.shaping.poses import predicted_points
from posegauge.engine.similarity import extents
from posegauge.io.folders import encodable
from posegauge.io.reading import opened, read_ground_truth, read_predictions
from posegauge.io.source import Source
from posegauge.model.faults import Fault
from posegauge.model.frames import NUMBER_FIELDS, VIDEO_FIELDS, Frames
from posegauge.model.ids import as_id, as_ids, find_ids
from posegauge.model.images import Images
from posegauge.model.inputs import Predictions
from posegauge.model.names import are_numbers, numbered
from posegauge.model.poses import are_found
from posegauge.model.problems import InputError, Problem, raise_errors, refusal
from posegauge.model.skeleton import Skeleton

MOST_IN_A_FRAME = 1000
_FRAME_FIELDS = {*VIDEO_FIELDS, *NUMBER_FIELDS}
# What follows the video's name in "clip.mp4.model.json". A dot before a digit is part of the name.
_ENDINGS = re.compile(r"\.(?![0-9]).*")
_FARTHEST = 1e9
# Numbers that span more than this are times or ids, and count no frames.
_MOST_FRAMES = 10_000_000
_NOT_FINITE = Fault(
    "coordinate-not-finite",
    "error",
    "a coordinate that is infinite, absurdly large or not a number",
    "Write finite pixel coordinates, or null for a point that was not found.",
)
_OVERFULL = Fault(
    "limit-instances",
    "error",
    f"more than the limit of {MOST_IN_A_FRAME:,} instances in one frame",
    "Check the image ids, or leave out the predictions with low scores.",
)


def read_recordings(source: Any, settings: Settings) -> tuple[list[Recording], list[Problem]]:
    source = opened(source)
    predictions = read_predictions(source, settings.pred_format, settings.threads, None)
    if not len(predictions) and not predictions.images:
        raise refusal("no-instances", f"{predictions.source} holds no predictions to screen.")
    if predictions.holds_angles:
        raise InputError(angles_not_points(predictions))
    if predictions.dimensions == 3:
        raise refusal(
            "points-3d",
            f"{predictions.source} holds 3D points, and only the 2D points of a video can be "
            "screened. 'posegauge distances' and 'posegauge angles' score 3D points.",
        )
    predictions = converted(predictions, settings)
    unplaced = predictions.images is None
    # A list of images says which frames the model saw, and labels are for chosen frames.
    gaps_are_meant = predictions.recast or (predictions.format.is_coco and not unplaced)
    if unplaced or predictions.format.is_coco:
        listed = _listed_images(predictions, source, settings)
        predictions = _with_frames(predictions, listed)
        gaps_are_meant |= len(listed) > 0
    assert predictions.images is not None
    images = predictions.images
    frames, problems = ordered_frames(
        images, images.frames, np.arange(len(images)), predictions.source
    )
    places = frames.places(len(images))[find_ids(predictions.image_ids, images.ids)]
    raise_errors(
        _OVERFULL.at(predictions, np.flatnonzero(np.bincount(places)[places] > MOST_IN_A_FRAME))
    )
    categories = _by_video(predictions, frames, places, settings)
    stem = _ENDINGS.sub("", predictions.path.name) if predictions.path else UNNAMED
    recordings = [
        Recording(
            encodable(stem if frames.names == (UNNAMED,) else name),
            frames.files[video],
            frames.numbers[frames.of_video(video)],
            frames.images[frames.of_video(video)],
            tuple(categories[video]),
            predictions,
        )
        for video, name in enumerate(frames.names)
    ]
    if not gaps_are_meant:
        recordings = [_with_skipped_frames(recording) for recording in recordings]
    if unplaced and isinstance(images.records, Frames) and predictions.path:
        message = (
            f"{predictions.source} does not state its videos and frames, so its image ids are "
            "taken to number the frames of one video. If that is wrong, give each result a "
            "video_id and a frame_id."
        )
        problems.append(Problem("frames-assumed", message))
    return recordings, [*predictions.warnings, *problems]


def _with_skipped_frames(recording: Recording) -> Recording:
    """Add the frames that a file skips as empty ones: many tools write nothing for those."""
    numbers, stride = recording.numbers, recording.stride
    length = int(np.ptp(numbers)) // stride + 1
    if stride > LONGEST_STRIDE or not len(numbers) < length <= _MOST_FRAMES:
        return recording
    # A file that lists an empty frame would have listed the others too.
    if not recording.individuals_by_frame().all() or (np.diff(numbers) % stride).any():
        return recording
    places, images = (numbers - numbers[0]) // stride, np.full(length, NOT_LISTED)
    images[places] = recording.images
    return replace(
        recording,
        numbers=numbers[0] + stride * np.arange(length),
        images=images,
        categories=tuple(replace(c, frames=places[c.frames]) for c in recording.categories),
    )


def _by_video(
    predictions: Predictions, frames: FrameOrder, places: Ints, settings: Settings
) -> list[list[CategoryPoses]]:
    """List each video's categories. ``places`` are each prediction's frame."""
    categories: list[list[CategoryPoses]] = [[] for _ in frames.names]
    for skeleton, rows, points in _categories(predictions, settings) if len(predictions) else ():
        slots = np.flatnonzero(_has_points(predictions, rows, points))
        slots = slots[np.argsort(places[rows[slots]], kind="stable")]
        ordered = places[rows[slots]]
        for video, found in enumerate(categories):
            span = frames.of_video(video)
            part = slice(*np.searchsorted(ordered, [span.start, span.stop]))
            if len(chosen := slots[part]):
                tracks, names = track_codes(predictions.tracks, rows[chosen])
                within = ordered[part] - span.start
                found.append(CategoryPoses(skeleton, within, tracks, tuple(names), chosen, points))
    return categories


def _with_frames(predictions: Predictions, listed: Images) -> Predictions:
    """Give COCO-style results their frames, from a list of images or from their own fields."""
    records = dict(zip(listed.ids.tolist(), listed.records, strict=True))
    ids = predictions.image_ids
    if (named := predictions.images) is not None:
        stated = [as_id(record.get("id")) for record in named.records]
        if not records or None in stated:
            return predictions
        ids = as_ids(stated)[find_ids(ids, named.ids)]
    fields = () if records else predictions.fields.records
    placed = bool(fields) and not _FRAME_FIELDS.isdisjoint(fields[0])
    if not records and not placed and ids.dtype != object:
        numbers = np.unique(ids)
        images = Images(numbers, Frames.of_video(UNNAMED, numbers))
        return replace(predictions, images=images)
    for row, image in enumerate(ids.tolist()):
        records.setdefault(image, fields[row] if placed else {"file_name": str(image)})
    return replace(predictions, image_ids=ids, images=Images.of(records))


def _listed_images(predictions: Predictions, source: Any, settings: Settings) -> Images:
    if isinstance(source, Predictions) and predictions.path and predictions.path.is_file():
        source = Source(predictions.path)
    if isinstance(source, Source):
        has_images = source.head.lstrip().startswith("{") and b'"images"' in source.content
    else:
        has_images = isinstance(source, Mapping) and "images" in source
    if not has_images:
        return Images.bare(())
    return read_ground_truth(source, "coco", settings.threads).images


def _categories(
    predictions: Predictions, settings: Settings
) -> list[tuple[Skeleton, Ints, Floats]]:
    """For each category its skeleton, its rows and their (N, K, 3) points."""
    known = {category.id: category.skeleton for category in predictions.categories}
    ids, everyone = predictions.category_ids, np.arange(len(predictions))
    kinds = [next(iter(known), 1)] if ids is None else list(dict.fromkeys(ids.tolist()))
    found = []
    for kind in kinds:
        rows = everyone if len(kinds) == 1 else np.flatnonzero(ids == kind)
        skeleton = known.get(kind, Skeleton(()))
        values = int(np.median(predictions.keypoints.counts[rows]))
        count = len(skeleton.keypoints) or max(values // (2 if values % 3 else 3), 1)
        rows, points, problems = predicted_points(predictions, rows, count, settings.protocol)
        raise_errors(problems)
        fitting = (s for s in settings.skeletons.values() if len(s.keypoints) == count)
        if not skeleton.keypoints or are_numbers(skeleton.keypoints):
            skeleton = next(fitting, replace(skeleton, keypoints=numbered(count)))
        found.append((skeleton, rows, points))
    return found


def _has_points(predictions: Predictions, rows: Ints, points: Floats) -> Flags:
    bounds = extents(points).bounds
    raise_errors(_NOT_FINITE.at(predictions, rows[(np.abs(bounds) > _FARTHEST).any(axis=1)]))
    # Tools pad with poses that are all NaN, all 0 or all -1.
    has_points: Flags = ~np.isnan(bounds[:, 0])
    doubtful = np.flatnonzero(bounds[:, 2] <= 0)
    has_points[doubtful] = are_found(points[doubtful]).any(axis=1)
    return has_points
