"""Picked frames, in the forms that the labelling tools take."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.arrays import Row
from posegauge.model.problems import refusal, require
from posegauge.video.screening.recording import Recording
from posegauge.video.screening.result import Screening, recording_of

_VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".MP4", ".AVI", ".MOV")


def frame_lists(picks: Sequence[Row]) -> dict[str, list[int]]:
    """By video, ascending frame numbers."""
    lists: dict[str, list[int]] = {}
    for pick in sorted(picks, key=lambda pick: (pick["video"], pick["frame"])):
        lists.setdefault(pick["video"], []).append(pick["frame"])
    return lists


def for_deeplabcut(picks: Sequence[Row]) -> bytes:
    """JSON with each video's ``frames2use``, for ``extract_outlier_frames``."""
    return json.dumps(frame_lists(picks)).encode() + b"\n"


def for_sleap(screening: Screening, picks: Sequence[Row]) -> bytes:
    """A project that suggests the frames, and holds their predictions to be corrected."""
    require("sleap", "sleap_io")
    import sleap_io

    skeletons: dict[tuple[str, ...], Any] = {}
    tracks: dict[str, Any] = {}
    videos, frames = [], []
    for name, numbers in frame_lists(picks).items():
        if numbers[0] < 0:
            raise refusal(
                "frame-unknown", "SLEAP counts frames from 0, but some here are negative."
            )
        recording = recording_of(screening, name)
        videos.append(sleap_io.Video(_video_file(recording), open_backend=False))
        for number, place in zip(numbers, np.searchsorted(recording.numbers, numbers), strict=True):
            instances = _instances(recording, int(place), skeletons, tracks)
            frames.append(sleap_io.LabeledFrame(videos[-1], number, instances))
    labels = sleap_io.Labels(
        labeled_frames=[frame for frame in frames if frame.instances],
        videos=videos,
        skeletons=list(skeletons.values()),
        tracks=list(tracks.values()),
        suggestions=[sleap_io.SuggestionFrame(frame.video, frame.frame_idx) for frame in frames],
    )
    with tempfile.TemporaryDirectory() as folder:
        sleap_io.save_slp(labels, str(path := Path(folder) / "picks.slp"), verbose=False)
        return path.read_bytes()


def _instances(
    recording: Recording, place: int, skeletons: dict[tuple[str, ...], Any], tracks: dict[str, Any]
) -> list[Any]:
    import sleap_io

    found = []
    for poses in recording.categories:
        names, rows = poses.skeleton.keypoints, poses.in_frame(place)
        if names not in skeletons:
            edges, symmetries = (
                [(names[a], names[b]) for a, b in pairs]
                for pairs in (poses.skeleton.limbs, poses.skeleton.flip_pairs)
            )
            skeletons[names] = sleap_io.Skeleton(list(names), edges=edges, symmetries=symmetries)
        stated = poses.stated(rows)
        for points, track in zip(stated, poses.track_names_of(rows), strict=True):
            confidences = np.nan_to_num(points[:, 2])
            found.append(
                sleap_io.PredictedInstance.from_numpy(
                    points[:, :2],
                    skeleton=skeletons[names],
                    point_scores=confidences,
                    score=float(confidences.mean()),
                    track=None
                    if track is None
                    else tracks.setdefault(track, sleap_io.Track(track)),
                )
            )
    return found


def _video_file(recording: Recording) -> str:
    """As the predictions state it, or beside them. SLEAP asks for a video that it cannot find."""
    if recording.video_file:
        return recording.video_file
    path = recording.predictions.path
    beside = (path.parent / f"{recording.name}{suffix}" for suffix in _VIDEO_SUFFIXES if path)
    return next((str(file.resolve()) for file in beside if file.is_file()), f"{recording.name}.mp4")
