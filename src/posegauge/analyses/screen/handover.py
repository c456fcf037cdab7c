"""Picked frames, in the forms that the labelling tools take."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from posegauge._utils.arrays import Row
from posegauge.analyses.screen.recording import Recording
from posegauge.model.problems import refusal, require


class Screened(Protocol):
    """What the picks are from."""

    def recording(self, video: str) -> Recording: ...

    def footage(self, video: str) -> str: ...


_VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".MP4", ".AVI", ".MOV")


def for_deeplabcut(screening: Screened, picks: Sequence[Row]) -> bytes:
    """JSON with each video's ``frames2use``, for ``extract_outlier_frames``."""
    lists: dict[str, list[int]] = {}
    for name, frame in sorted((screening.footage(p["video"]), p["frame"]) for p in picks):
        lists.setdefault(name, []).append(frame)
    return json.dumps(lists).encode() + b"\n"


def for_sleap(screening: Screened, picks: Sequence[Row]) -> bytes:
    """A project that suggests the frames, and holds their predictions to be corrected."""
    require("lab", "sleap_io")
    import sleap_io

    skeletons: dict[tuple[str, ...], Any] = {}
    tracks: dict[str, Any] = {}
    videos: dict[str, Any] = {}
    frames = []
    # In order of video, so that each file is read once.
    for name, number in sorted((pick["video"], pick["frame"]) for pick in picks):
        if number < 0:
            raise refusal(
                "frame-unknown", "SLEAP counts frames from 0, but some here are negative."
            )
        recording, footage = screening.recording(name), screening.footage(name)
        if footage not in videos:
            videos[footage] = _video(recording, footage)
        place = int(np.searchsorted(recording.numbers, number))
        instances = _instances(recording, place, skeletons, tracks)
        index = place if isinstance(videos[footage].filename, list) else number
        frames.append(sleap_io.LabeledFrame(videos[footage], index, instances))
    labels = sleap_io.Labels(
        labeled_frames=[frame for frame in frames if frame.instances],
        videos=list(videos.values()),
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


def _video(recording: Recording, footage: str) -> Any:
    """As the predictions state it, or beside them. SLEAP asks for a video that it cannot find."""
    import sleap_io

    images = recording.predictions.images
    assert images is not None
    first = images.records[recording.images[0]]
    # SLEAP's video may be a list of images, of which those with predictions are known.
    if recording.predictions.format.has_image_lists and "frame_id" in first:
        files = list(map(images.file_name, recording.images))
        listing = {"filename": files[0], "filenames": files}
        return sleap_io.Video(files, backend_metadata=listing, open_backend=False)
    file = recording.video_file or _video_beside(recording) or f"{footage}.mp4"
    dataset = first.get("video_dataset")
    inside = {"backend_metadata": {"filename": file, "dataset": dataset}} if dataset else {}
    return sleap_io.Video(file, open_backend=False, **inside)


def _video_beside(recording: Recording) -> str | None:
    if (path := recording.predictions.path) is None:
        return None
    files = (path.parent / f"{recording.name}{suffix}" for suffix in _VIDEO_SUFFIXES)
    return next((str(file.resolve()) for file in files if file.is_file()), None)
