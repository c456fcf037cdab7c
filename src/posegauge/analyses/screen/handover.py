"""Picked frames, in the forms that the labelling tools take."""

from __future__ import annotations

import io
import json
import math
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.files import PathLike, write_whole
from posegauge._utils.text import quoted
from posegauge.analyses.screen.recording import Recording
from posegauge.io.formats.sleap_videos import names_of, videos_in
from posegauge.io.photos.footage import Footage
from posegauge.io.photos.search import NoPhotoError, folder_and_video, parts_of, places_for
from posegauge.io.photos.videos import VideoFile
from posegauge.io.source import Source
from posegauge.model.problems import refusal, require


class PickedFrames(NamedTuple):
    """The frames picked from one recording of the video ``footage``, in ascending order."""

    recording: Recording
    footage: str
    numbers: list[int]
    video_dir: PathLike | None

    def video_file(self) -> VideoFile:
        """Find the video where the predictions say, or near them; else ``NoPhotoError``."""
        folder, file = folder_and_video(self.video_dir)
        places = places_for(self.recording.predictions, folder)
        name, stated = self.recording.name, {"video_file": self.recording.video_file}
        # One file may stand for a video only under that video's name.
        own = file if file and file.stem == name else None
        return VideoFile(Footage({name: stated}, places, own).path(name))


def for_deeplabcut(picks: Iterable[PickedFrames]) -> bytes:
    """Give JSON with each video's ``frames2use``, for ``extract_outlier_frames``."""
    lists: dict[str, list[int]] = {}
    for picked in picks:
        lists[picked.footage] = sorted([*lists.get(picked.footage, []), *picked.numbers])
    return json.dumps(lists).encode() + b"\n"


def refuse_uneven_videos(picks: Iterable[PickedFrames]) -> None:
    """Refuse a video with dropped frames: DeepLabCut would extract others by the frame rate."""
    for picked in picks:
        try:
            video = picked.video_file()
            require("lab", "av")
            if video.is_evenly_timed():
                continue
        except NoPhotoError:
            continue
        projects = [folder for folder in video.path.parents if (folder / "config.yaml").is_file()]
        folder = (projects[0] if projects else Path("PROJECT")) / "labeled-data"
        raise refusal(
            "frames-uneven",
            f"{video.path} has dropped or unevenly timed frames, so DeepLabCut would extract "
            f"other pictures than those picked. Add --pictures {folder} to write the right ones "
            "there; DeepLabCut then uses those.",
        )


def save_pictures(picks: Iterable[PickedFrames], folder: Path) -> list[Path]:
    """Write the frames under DeepLabCut's names: it extracts none that it finds there."""
    require("lab", "av", "PIL")
    written, footage_in = [], dict[Path, str]()
    for picked in picks:
        own = folder.joinpath(*parts_of(picked.footage)[-1:])
        if footage_in.setdefault(own, picked.footage) != picked.footage:
            raise refusal(
                "output-unwritable",
                f"The videos {quoted(footage_in[own])} and {quoted(picked.footage)} would share "
                f"{own}. Rename one, or screen their folders one at a time.",
            )
        # DeepLabCut pads by the video's length, of which the predictions may skip frames.
        digits = math.ceil(math.log10(max(picked.recording.numbers[-1] + 1, 1)))
        paths = {number: own / f"img{str(number).zfill(digits)}.png" for number in picked.numbers}
        new = [number for number, path in paths.items() if not path.exists()]
        try:
            for number, picture in zip(new, picked.video_file().frames(new), strict=False):
                picture.save(packed := io.BytesIO(), "PNG")
                own.mkdir(parents=True, exist_ok=True)
                write_whole(paths[number], packed.getvalue())
                written.append(paths[number])
        except NoPhotoError as error:
            message = f"{error} --image-dir names the folder of the videos."
            raise refusal("video-unreadable", message) from None
    return written


def for_sleap(picks: Iterable[PickedFrames]) -> bytes:
    """Give a project that suggests the frames, and holds their predictions to be corrected."""
    require("lab", "sleap_io")
    import sleap_io

    skeletons: dict[tuple[str, ...], Any] = {}
    tracks: dict[str, Any] = {}
    videos: dict[str, Any] = {}
    frames = []
    for picked in picks:
        if picked.numbers[0] < 0:
            raise refusal(
                "frame-unknown", "SLEAP counts frames from 0, but some here are negative."
            )
        if picked.footage not in videos:
            videos[picked.footage] = _sleap_video(picked)
        for number in picked.numbers:
            place = int(np.searchsorted(picked.recording.numbers, number))
            instances = _instances(picked.recording, place, skeletons, tracks)
            frames.append(sleap_io.LabeledFrame(videos[picked.footage], number, instances))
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


def _sleap_video(picked: PickedFrames) -> Any:
    """Name the video as the predictions do, so that SLEAP merges the picks into the same one."""
    import sleap_io

    recording = picked.recording
    predictions = recording.predictions
    assert predictions.images is not None
    first = predictions.images.records[recording.images[0]]
    if predictions.format.has_image_lists and "frame_id" in first:
        files = _image_list(recording, first["video_id"])
        listing = {"filename": files[0], "filenames": files}
        return sleap_io.Video(files, backend_metadata=listing, open_backend=False)
    try:
        file = recording.video_file or str(picked.video_file().path.resolve())
    except NoPhotoError:
        # SLEAP asks for a video that it cannot find.
        file = f"{picked.footage}.mp4"
    dataset = first.get("video_dataset")
    inside = {"backend_metadata": {"filename": file, "dataset": dataset}} if dataset else {}
    return sleap_io.Video(file, open_backend=False, **inside)


def _image_list(recording: Recording, video: str) -> list[str]:
    """Read all files of a video that is a list of images, also those without predictions."""
    import h5py

    assert recording.predictions.path is not None
    with h5py.File(recording.predictions.path, "r") as store:
        videos = videos_in(store, Source(recording.predictions.path))
    return list(videos[names_of(videos).index(video)].images)
