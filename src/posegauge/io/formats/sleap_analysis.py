"""SLEAP's analysis file: tracks in HDF5 or as CSV."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Flags, Floats, Ints, objects
from posegauge._utils.text import counted
from posegauge.io.formats import hdf5, sleap_csv, sleap_videos
from posegauge.io.formats.pose_table import FramePictures, Picture, PoseTable, have_position
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.frames import Frames
from posegauge.model.inputs import GroundTruth
from posegauge.model.problems import Problem
from posegauge.model.skeleton import Skeleton

_WANTED = ("frame", "track", "node", "xy")
_USUAL = ("track", "xy", "node", "frame")
_UNTRANSPOSED = ("frame", "node", "xy", "track")
# As in "labels.v001.000_clip.analysis.csv".
_AROUND_THE_VIDEO = re.compile(r"(?i)^.*?\.\d{3}_|(\.analysis)?\.[ct]sv(\.gz)?$")


class _Instances(NamedTuple):
    # Places among the listed frames.
    frames: Ints
    tracks: NDArray[Any] | None
    points: Floats
    scores: Floats


def takes(source: Source) -> bool:
    return sleap_csv.takes(source) or hdf5.holds(source, "tracks", "node_names")


def read(source: Source, request: Request) -> PoseTable:
    if sleap_csv.takes(source):
        return _from_csv(source, request)
    with hdf5.opened(source, "SLEAP analysis file") as store:
        return _from_hdf5(store, request, source)


def _from_hdf5(store: Any, request: Request, source: Source) -> PoseTable:
    names, axes = hdf5.texts(store, "node_names"), _axes(store, "tracks", _WANTED)
    sizes = dict(zip(axes, store["tracks"].shape, strict=True))
    if (sizes["xy"], sizes["node"]) != (2, len(names)):
        raise ValueError(f"its tracks do not have an x and a y for each of its {len(names)} nodes")
    frames, slots, points, scores = _instances(store, axes)
    if not len(points):
        raise source.refusal("no-instances", "has no instances.")
    # In the oldest files nothing has a score.
    if "point_scores" not in store:
        points[:, :, 2] = 1.0
    tracks = np.array(hdf5.texts(store, "track_names"), object)
    video = _video(store, source)
    return _pose_table(
        _Instances(frames, tracks[slots] if len(tracks) else None, points, scores),
        Skeleton(tuple(names), limbs=_limbs(store, len(names))),
        sizes["frame"],
        lambda numbers: sleap_videos.pictures_of([video], 0 * numbers, numbers, None, source),
        request,
        source,
    )


def _from_csv(source: Source, request: Request) -> PoseTable:
    keypoints, rows = sleap_csv.read_rows(source)
    if not (present := have_position(rows.points).any(axis=1)).any():
        raise source.refusal("no-instances", "has no instances.")
    files = list(dict.fromkeys(rows.videos))
    places, listed = np.empty(len(rows.frames), np.int64), list[Ints]()
    for file in files:
        own = rows.videos == file
        numbers, within = np.unique(rows.frames[own], return_inverse=True)
        places[own] = sum(map(len, listed)) + within
        listed.append(numbers)
    video, numbers = np.arange(len(files)).repeat(list(map(len, listed))), np.concatenate(listed)

    def pictures_of(chosen: Ints) -> Sequence[Picture]:
        if any(files):
            videos = [sleap_videos.Video(file) for file in files]
            return sleap_videos.pictures_of(videos, video[chosen], numbers[chosen], None, source)
        # Where the rows do not name their video, SLEAP puts that into the file's name.
        name = _AROUND_THE_VIDEO.sub("", source.path.name)
        return FramePictures(Frames.of_video(name, numbers[chosen]))

    tracks = objects([track or None for track in rows.tracks])
    columns = places, tracks, rows.points, rows.scores
    found = _Instances(*(columns if present.all() else (column[present] for column in columns)))
    found = found if any(rows.tracks) else found._replace(tracks=None)
    skeleton = Skeleton(tuple(keypoints))
    return _pose_table(found, skeleton, len(numbers), pictures_of, request, source)


def _pose_table(
    found: _Instances,
    skeleton: Skeleton,
    frame_count: int,
    pictures_of: Callable[[Ints], Sequence[Picture]],
    request: Request,
    source: Source,
) -> PoseTable:
    # A hand-labelled instance has no scores.
    by_model = ~(np.isnan(found.scores) & np.isnan(found.points[:, :, 2]).all(axis=1))
    wanted = request.predictions
    predicted = wanted if (by_model == wanted).any() else not wanted
    if predicted and request.truth is not None and not by_model.all():
        _refuse_replaced(pictures_of(np.unique(found.frames[~by_model])), request.truth, source)
    if not (chosen := by_model == predicted).all():
        tracks = None if found.tracks is None else found.tracks[chosen]
        found = _Instances(found.frames[chosen], tracks, found.points[chosen], found.scores[chosen])
    if not predicted:
        found.points[:, :, 2] = 2
    listed = np.arange(frame_count) if predicted else np.unique(found.frames)
    return PoseTable(
        source.name,
        pictures_of(listed),
        np.searchsorted(listed, found.frames),
        found.points,
        skeleton,
        predicted,
        scores=None if np.isnan(found.scores).all() else found.scores,
        tracks=found.tracks,
        picture_folders=(source.path.absolute().parent,),
        warnings=_labels_left_out(by_model, source) if predicted else (),
    )


def _axes(store: Any, name: str, wanted: tuple[str, ...]) -> list[str]:
    if "dims" in store[name].attrs:
        return list(json.loads(hdf5.text(store[name].attrs["dims"])))
    usual = _USUAL if store.attrs.get("transpose", True) else _UNTRANSPOSED
    return [axis for axis in usual if axis in wanted]


def _block(store: Any, name: str, wanted: tuple[str, ...], frames: slice) -> Floats:
    axes = _axes(store, name, wanted)
    block = store[name][tuple(frames if axis == "frame" else slice(None) for axis in axes)]
    return np.asarray(block, np.float64).transpose([axes.index(axis) for axis in wanted])


def _instances(store: Any, axes: list[str]) -> list[Any]:
    """The frame, track, points and score of each. A file with many short tracks is mostly empty."""
    found = []
    for block in hdf5.blocks(store["tracks"], axes.index("frame")):
        xy = _block(store, "tracks", _WANTED, block)
        present = have_position(xy).any(axis=2)
        frames, slots = np.nonzero(present)
        points = np.full((len(frames), xy.shape[2], 3), np.nan)
        points[:, :, :2] = xy[present]
        scores = np.full(len(frames), np.nan)
        if "point_scores" in store:
            points[:, :, 2] = _block(store, "point_scores", _WANTED[:3], block)[present]
        if "instance_scores" in store:
            scores = _block(store, "instance_scores", _WANTED[:2], block)[present]
        found.append((frames + block.start, slots, points, scores))
    return [np.concatenate(column) for column in zip(*found, strict=True)] or [()] * 4


def _video(store: Any, source: Source) -> sleap_videos.Video:
    files = hdf5.texts(store, "video_path")
    if len(files) > 1:
        return sleap_videos.Video(files[0], images=files)
    return sleap_videos.Video("".join(files) or source.name.replace(".analysis", ""))


def _limbs(store: Any, count: int) -> tuple[tuple[int, int], ...]:
    ends = hdf5.whole(store["edge_inds"]).reshape(-1, 2).tolist() if "edge_inds" in store else []
    return tuple((a, b) for a, b in ends if max(a, b) < count)


def _refuse_replaced(by_hand: Sequence[Picture], truth: GroundTruth, source: Source) -> None:
    """Refuse a file in which labels have replaced the predictions.

    The model's poses on the labelled frames are lost, and would all count as missed.
    """
    numbers = {record.get("frame", record.get("frame_id")) for _, record in by_hand}
    if scored := numbers.intersection(truth.images.frames.numbers.tolist()):
        raise source.refusal(
            "labels-among-predictions",
            f"in {counted(len(scored), 'labelled frame')}, SLEAP has written the labels in place "
            "of the model's predictions, so the model cannot be scored there. Give the .slp file, "
            "which keeps both.",
        )


def _labels_left_out(by_model: Flags, source: Source) -> tuple[Problem, ...]:
    if not (count := int((~by_model).sum())):
        return ()
    message = (
        f"{source.name}: {counted(count, 'instance')} without scores, which SLEAP writes for "
        "labels, are left out. They have replaced the model's predictions in their frames. Give "
        "the .slp file, which keeps both."
    )
    return (Problem("labels-among-predictions", message, count=count),)
