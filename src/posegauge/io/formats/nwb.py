"""NWB files with the ndx-pose extension: predictions over time, labelled frames, or both."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.text import listed
from posegauge.io.formats import hdf5, motion, nwb_times
from posegauge.io.formats.pose_table import PoseTable, have_position
from posegauge.io.formats.sleap_videos import Video, pictures_of
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.names import fold
from posegauge.model.problems import Problem
from posegauge.model.recording import Recording, Trial
from posegauge.model.skeleton import Skeleton
from posegauge.model.units import MILLIMETRES, unit_named


class _Animal(NamedTuple):
    """A PoseEstimation, with the series and the times of each keypoint that has them."""

    group: Any
    skeleton: Skeleton
    series: dict[str, tuple[Any, Floats]]
    untimed: list[str]


def takes(source: Source) -> bool:
    return source.suffix == ".nwb" or hdf5.holds(source, "session_start_time", "processing")


def read(source: Source, request: Request) -> PoseTable | Recording:
    with hdf5.opened(source, "NWB file") as store:
        groups = defaultdict(list)
        store.visititems(lambda _, member: groups[_kind(member)].append(member))
        estimates, frames = groups["PoseEstimation"], groups["TrainingFrame"]
        animals = [_animal(group) for group in estimates if request.predictions or not frames]
        # A file with triangulated points may hold each camera's too.
        if in_space := [animal for animal in animals if _is_3d(animal)]:
            return _recording(in_space, source)
        if animals:
            return _predictions(animals, source)
        if frames:
            return _labels(frames, source)
    raise source.refusal(
        "no-instances", "this NWB file holds no poses: no PoseEstimation and no TrainingFrame."
    )


def holds_3d_points(source: Source) -> bool:
    def is_3d(_: str, member: Any) -> bool | None:
        return (_kind(member) == "PoseEstimationSeries" and member["data"].shape[-1] == 3) or None

    with hdf5.opened(source, "NWB file") as store:
        return bool(store.visititems(is_3d))


def _kind(member: Any) -> str:
    return "" if member is None else hdf5.text(member.attrs.get("neurodata_type", ""))


def _members(group: Any, kind: str) -> dict[str, Any]:
    return {name: member for name, member in group.items() if _kind(member) == kind}


def _skeleton(group: Any) -> Skeleton:
    """The linked one; older files have the nodes in the group itself."""
    holder = next(iter(_members(group, "Skeleton").values()), group)
    names = hdf5.texts(holder, "nodes")
    ends = hdf5.whole(holder["edges"]).reshape(-1, 2).tolist() if "edges" in holder else []
    return Skeleton(tuple(names), limbs=tuple((a, b) for a, b in ends if max(a, b) < len(names)))


def _one_skeleton(skeletons: Sequence[Skeleton], source: Source) -> Skeleton:
    if len({frozenset(skeleton.keypoints) for skeleton in skeletons}) > 1:
        raise source.refusal("structure-invalid", "has several skeletons; save a file for each.")
    return skeletons[0]


def _video(files: Sequence[str], fallback: str) -> Video:
    return Video(files[0] if files else fallback, images=tuple(files) if len(files) > 1 else ())


def _flat(points: Any, source: Source) -> Any:
    if points.shape[-1] == 3:
        raise source.refusal(
            "structure-invalid",
            "its labelled frames have three-dimensional points. 3D points are read from a "
            "PoseEstimation over time.",
        )
    return hdf5.whole(points)


def _animal(group: Any) -> _Animal:
    skeleton, members = _skeleton(group), _members(group, "PoseEstimationSeries")
    # Converters put the animal's name or the type's before the keypoint's.
    longest_first = sorted(skeleton.keypoints, key=len, reverse=True)
    nodes = [
        name
        if name in longest_first
        else next((node for node in longest_first if fold(name).endswith(fold(node))), None)
        for name in members
    ]
    if None in nodes or len(set(nodes)) < len(nodes):
        skeleton, nodes = Skeleton(tuple(members)), list(members)
    series, untimed = {}, []
    for node, member in zip(nodes, members.values(), strict=True):
        times = nwb_times.times_of(member, len(hdf5.checked(member["data"])))
        if times is None:
            untimed.append(member.name)
        elif len(times):
            series[str(node)] = member, times
    return _Animal(group, skeleton, series, untimed)


def _video_of(group: Any, source: Source) -> Video:
    files = hdf5.texts(group.get("source_video") or {}, "external_file")
    module = re.sub(r"^SLEAP_VIDEO_\d+_", "", group.parent.name.rpartition("/")[2])
    named = module if "SLEAP_VIDEO" in group.parent.name else source.name
    return _video((hdf5.texts(group, "original_videos") or files)[:1], named)


def _predictions(animals: Sequence[_Animal], source: Source) -> PoseTable:
    by_video = defaultdict(list)
    for animal in animals:
        if animal.series:
            by_video[_video_of(animal.group, source)].append(animal)
    untimed = [name for animal in animals for name in animal.untimed]
    lost = (
        f"the rate of {listed(untimed)} is 0, so the frames of those points are unknown. Give "
        "the file that this one was made from."
    )
    if not by_video:
        raise source.refusal("no-instances", lost if untimed else "has no instances.")
    skeleton = _one_skeleton([a.skeleton for group in by_video.values() for a in group], source)
    instances: list[tuple[Any, ...]] = []
    pictures, guessed, listed_before = [], [], 0
    for index, (video, group) in enumerate(by_video.items()):
        times, numbers, certain = nwb_times.frame_numbers(
            [times for animal in group for _, times in animal.series.values()],
            group[0].group.get("source_video"),
            "SLEAP_VIDEO" in group[0].group.name,
        )
        guessed += [] if certain else [video.file]
        pictures.append((np.full(len(numbers), index, np.int64), numbers))
        for animal in group:
            rows, points = _poses(animal, times, skeleton, source)
            track = animal.group.name.rpartition("/")[2].removeprefix("track=")
            tracks = np.full(len(rows), None if track == "untracked" else track, object)
            instances.append((rows + listed_before, points, tracks))
        listed_before += len(numbers)
    rows, points, tracks = _joined(instances)
    video, numbers = _joined(pictures)
    warnings = [Problem("times-lost", f"{source.name}: {lost}")] if untimed else []
    if guessed:
        message = (
            f"{source.name} holds times, not frame numbers, and those of {listed(guessed)} are "
            "uneven or do not start at 0. The frames were counted from them, and may be shifted. "
            "Give the file that this one was made from to be sure."
        )
        warnings.append(Problem("frames-assumed", message))
    return PoseTable(
        source.name,
        pictures_of(list(by_video), video, numbers, None, source),
        rows,
        points,
        skeleton,
        predicted=True,
        tracks=tracks if any(tracks) else None,
        picture_folders=(source.path.absolute().parent,),
        warnings=tuple(warnings),
    )


def _is_3d(animal: _Animal) -> bool:
    return any(series["data"].shape[-1] == 3 for series, _ in animal.series.values())


def _recording(animals: Sequence[_Animal], source: Source) -> Recording:
    names = _one_skeleton([animal.skeleton for animal in animals], source).keypoints
    times = np.unique(np.concatenate([t for own in animals for _, t in own.series.values()]))
    values, units = np.full((len(times), len(animals), len(names), 4), np.nan), set()
    for slot, animal in enumerate(animals):
        for name, (series, clock) in animal.series.items():
            data, place = series["data"], (np.searchsorted(times, clock), slot, names.index(name))
            factor, offset = data.attrs.get("conversion", 1.0), data.attrs.get("offset", 0.0)
            values[(*place, slice(3))] = hdf5.whole(data) * float(factor) + float(offset)
            if "confidence" in series:
                values[(*place, 3)] = hdf5.whole(series["confidence"])
            units.add(unit_named(hdf5.text(data.attrs.get("unit", ""))))
    if len(units) > 1:
        raise source.refusal("structure-invalid", "its keypoints are in different units.")
    people = [animal.group.name.rpartition("/")[2].removeprefix("track=") for animal in animals]
    # Converters that know no rate write the frame numbers as times.
    counted = bool((times % 1 == 0).all())
    trial = Trial(
        motion.trial_name(source),
        values[..., :3],
        times.astype(np.int64) if counted else motion.numbers_for(times),
        None if counted else times,
        confidences=None if np.isnan(values[..., 3]).all() else values[..., 3],
        people=tuple(people) if len(set(people)) == len(people) > 1 else None,
    )
    return Recording(source.name, [trial], names, next(iter(units & MILLIMETRES.keys()), None))


def _joined(parts: Sequence[Sequence[Any]]) -> Sequence[Any]:
    return parts[0] if len(parts) == 1 else [np.concatenate(c) for c in zip(*parts, strict=True)]


def _poses(animal: _Animal, times: Floats, skeleton: Skeleton, source: Source) -> tuple[Any, Any]:
    """The positions in ``times`` at which the animal was found, and its points there."""
    points = np.full((len(times), len(skeleton.keypoints), 3), np.nan)
    for name, (series, clock) in animal.series.items():
        rows = np.searchsorted(times, clock)
        if np.bincount(rows).max() > 1:
            raise ValueError(f"{series.name} has one time twice")
        point = skeleton.keypoints.index(name)
        points[rows, point, :2] = _flat(series["data"], source)
        points[rows, point, 2] = hdf5.whole(series["confidence"]) if "confidence" in series else 1
    present = have_position(points).any(axis=1)
    return np.flatnonzero(present), points if present.all() else points[present]


def _labels(frames: Sequence[Any], source: Source) -> PoseTable:
    videos: dict[Video, int] = {}
    video_at: dict[Any, int] = {}
    places: dict[tuple[int, int], int] = {}
    rows: list[int] = []
    instances: list[Any] = []
    # frame_10 comes after frame_9.
    for group in sorted(frames, key=lambda group: (len(group.name), group.name)):
        if (shown := group.get("source_video")) is None:
            raise ValueError(f"{group.name} does not say which video it is from")
        if shown not in video_at:
            video = _video(hdf5.texts(shown, "external_file"), shown.name)
            video_at[shown] = videos.setdefault(video, len(videos))
        place = video_at[shown], int(group.attrs["source_video_frame_index"])
        found = _members(group.get("skeleton_instances") or {}, "SkeletonInstance").values()
        rows += [places.setdefault(place, len(places))] * len(found)
        instances += found
    if not instances:
        raise source.refusal("no-instances", "has no instances.")
    skeletons = [_skeleton(instance) for instance in instances]
    skeleton = _one_skeleton(skeletons, source)
    points = np.full((len(instances), len(skeleton.keypoints), 3), 2.0)
    for row, (instance, stated) in enumerate(zip(instances, skeletons, strict=True)):
        order = [stated.keypoints.index(name) for name in skeleton.keypoints]
        points[row, :, :2] = _flat(instance["node_locations"], source)[order]
        if "node_visibility" in instance:
            points[row, :, 2] = np.where(hdf5.whole(instance["node_visibility"])[order], 2, 1)
    video_of, numbers = np.array(list(places), np.int64).T
    return PoseTable(
        source.name,
        pictures_of(list(videos), video_of, numbers, None, source),
        rows,
        points,
        skeleton,
        predicted=False,
        picture_folders=(source.path.absolute().parent,),
    )
