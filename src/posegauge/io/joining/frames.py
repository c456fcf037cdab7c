"""Finding the ground truth's images from videos and frame numbers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Ints, run_offsets
from posegauge._utils.text import counted, listed, quoted
from posegauge.io.joining.names import AMBIGUOUS, UNKNOWN, by_name
from posegauge.model.file_names import path_parts, suggested_frame
from posegauge.model.frames import Basis, Frames, is_made_up
from posegauge.model.images import Images
from posegauge.model.names import fold
from posegauge.model.problems import Problem

Joined = tuple[Ints, list[Problem]]


class _Video(NamedTuple):
    """A video of the ground truth: the image of each frame number, and the fields of one frame."""

    images: dict[int, int]
    stated: Mapping[str, Any]


def as_video(predicted: Images, images: Images, source: str) -> Joined | None:
    """The ground truth's image for each predicted one, if they are frames of videos.

    Of a video only the labelled frames are scored, so there an unknown frame is no mistake.
    """
    records = predicted.records
    if isinstance(records, Frames):
        return _by_frame(records, images, source)
    if not any("frame" in record or "frame_id" in record for record in records):
        return None
    frames = predicted.frames
    numbered = np.array(["frame" in record for record in records]) & (frames.basis == Basis.STATED)
    made_up = np.array([is_made_up(record) for record in records])
    names = [None if made_up[i] else predicted.file_name(i) for i in range(len(records))]
    found = np.array(by_name(names, images), np.int64)
    if not numbered.any():
        return found, []
    # Names like clip_5 and 5.jpg may be those of frames or of images. The ground truth decides.
    in_doubt = any(record.get("frame_in_doubt") for record in records)
    labelled_video = any(map(is_made_up, images.records))
    if made_up.any() or labelled_video or (found[numbered] == UNKNOWN).all():
        assume = labelled_video or not in_doubt or frames.videos == ("",)
        by_number, problems = _by_frame(frames.take(numbered), images, source, assume)
        as_images = (found >= 0).all() and (by_number < 0).any()
        if in_doubt and (as_images or (by_number < 0).all()):
            return None
        found[numbered] = by_number
        return found, problems
    return (found, []) if not in_doubt and _are_consecutive(frames) else None


def _are_consecutive(frames: Frames) -> bool:
    """Tell whether each video has every frame from its first to its last.

    Images may be numbered like frames, but only a video has every number.
    """
    numbers = set(zip(frames.video.tolist(), frames.numbers.tolist(), strict=True))
    starts = [video for video, number in numbers if (video, number - 1) not in numbers]
    return len(set(starts)) == len(starts)


def _by_frame(frames: Frames, images: Images, source: str, assume: bool = True) -> Joined:
    labelled, packed = _labelled_videos(images)
    known_as = _by_image_names(images, labelled) | labelled
    predicted = {frames.videos[v]: frames.stated[v] for v in np.unique(frames.video).tolist()}
    partners = _by_package(predicted, packed)
    partners |= _partners({v: s for v, s in predicted.items() if v not in partners}, known_as)
    problems = []
    if not partners and assume and len(predicted) == len(labelled) == 1:
        ((only, stated),), ((other, video),) = predicted.items(), labelled.items()
        partners = {only: video} if _same_dataset(stated, video.stated) else {}
        message = (
            f"{source}: the video {quoted(only)} is taken to be the ground truth's "
            f"{quoted(other)}, as each file has only one. Name both alike."
        )
        problems = [Problem("video-assumed", message)] if only and other and partners else []
    elif partners and (lacking := _without_partner(labelled, partners)):
        message = (
            f"{source} has no predictions for the labelled video {listed(lacking)}, only for "
            f"{listed(predicted)}. Its instances count as missed. Name the videos alike, or cut "
            "the ground truth to those that the model ran on."
        )
        problems = [Problem("video-without-predictions", message, count=len(lacking))]
    problems += _from_other_folders(predicted, partners, source)
    known = [partners[name].images if name in partners else {} for name in frames.videos]
    pairs = zip(frames.video.tolist(), frames.numbers.tolist(), strict=True)
    found = np.array([known[video].get(n, UNKNOWN) for video, n in pairs], np.int64)
    return found, problems + _cut_short(frames, known, source)


def _from_other_folders(
    predicted: Mapping[str, Mapping[str, Any]], partners: Mapping[str, _Video], source: str
) -> list[Problem]:
    """Warn of a video that was paired with its namesake in another folder.

    Cameras reuse a name, as in day1/cage.mp4 and day2/cage.mp4. Moving changes more.
    """
    for name, video in partners.items():
        stated = (side.get("video_file") or "" for side in (predicted[name], video.stated))
        one, other = (PureWindowsPath(str(file)) for file in stated)
        both_nested = min(len(one.parts), len(other.parts)) > 1
        if both_nested and one.parent != other.parent and one.parents[1] == other.parents[1]:
            message = (
                f"{source}: its video {quoted(f'{one.parent.name}/{one.name}')} is taken to be the "
                f"ground truth's {quoted(f'{other.parent.name}/{other.name}')}, as they have the "
                "same name. Check that both files are for the same recording."
            )
            return [Problem("video-assumed", message)]
    return []


def _cut_short(frames: Frames, labelled: Sequence[Mapping[int, int]], source: str) -> list[Problem]:
    """Warn of videos whose predictions list every frame, and end before the labels do."""
    counts, last = (
        np.bincount(frames.video, minlength=len(labelled)),
        np.full(len(labelled), -1, np.int64),
    )
    np.maximum.at(last, frames.video, frames.numbers)
    beyond = {
        video: count
        for video in np.flatnonzero((counts > 1) & (counts == last + 1)).tolist()
        if (count := sum(number > last[video] for number in labelled[video]))
    }
    if not beyond:
        return []
    first, total = next(iter(beyond)), int(sum(beyond.values()))
    message = (
        f"{source}: the predictions end before the labels do, which leaves "
        f"{counted(total, 'labelled frame')} without any; those for {quoted(frames.videos[first])} "
        f"end at frame {last[first]:,}. Check that the file is whole, and that the model ran on "
        "the whole video."
    )
    return [Problem("video-cut-short", message, count=total)]


def _labelled_videos(images: Images) -> tuple[dict[str, _Video], dict[str, _Video]]:
    """The videos by name, and again by their place in a SLEAP package that holds their frames."""
    named: dict[str, _Video] = {}
    packed: dict[str, _Video] = {}
    if isinstance(frames := images.records, Frames):
        order = np.argsort(frames.video, kind="stable")
        parts = np.split(order, run_offsets(np.bincount(frames.video))[1:-1])
        for name, stated, rows in zip(frames.videos, frames.stated, parts, strict=False):
            numbers = dict(zip(frames.numbers[rows].tolist(), rows.tolist(), strict=True))
            named |= {name: _Video(numbers, stated)} if numbers else {}
        inside = (video for video in named.values() if "embedded_dataset" in video.stated)
        return named, {video.stated["embedded_dataset"]: video for video in inside}
    for image, record in enumerate(images.records):
        places = [(named, images.frames.place(image, Basis.NAME))]
        if "embedded_dataset" in record:
            places.append((packed, (record["embedded_dataset"], record.get("embedded_frame", -1))))
        for videos, place in places:
            if place is not None:
                numbers = videos.setdefault(place[0], _Video({}, record)).images
                numbers[place[1]] = AMBIGUOUS if place[1] in numbers else image
    return named, packed


def _by_image_names(images: Images, labelled: Mapping[str, _Video]) -> dict[str, _Video]:
    """Index the labelled videos by the names that their images suggest.

    A video that the file knows as number 1 is also the one whose folder its images are in.
    """
    videos = defaultdict(list)
    for video in labelled.values():
        record = images.records[max(video.images.values())]
        named = suggested_frame(path_parts(str(record.get("file_name") or "")))
        if named and not is_made_up(record):
            videos[named[0]].append(video)
    return {name: found[0] for name, found in videos.items() if len(found) == 1}


def _without_partner(labelled: Mapping[str, _Video], partners: Mapping[str, _Video]) -> list[str]:
    reached = {image for video in partners.values() for image in video.images.values()}
    return sorted(name for name, v in labelled.items() if reached.isdisjoint(v.images.values()))


def _same_dataset(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Tell whether two videos can be the same within their file.

    One HDF5 file may hold several videos.
    """
    datasets = {str(s["video_dataset"]).strip("/") for s in (one, other) if s.get("video_dataset")}
    return len(datasets) < 2


def _fitting(files: Sequence[str | None], among: Sequence[str]) -> list[str | None]:
    """The one of ``among`` that each file is, whatever folder it was moved to."""
    among = list(dict.fromkeys(among))
    known = Images.of({place: {"file_name": file} for place, file in enumerate(among)})
    return [among[place] if place >= 0 else None for place in by_name(files, known)]


def _by_package(
    predicted: Mapping[str, Mapping[str, Any]], packed: Mapping[str, _Video]
) -> dict[str, _Video]:
    """Pair the videos that are named by their place in a SLEAP package.

    Predictions made on a package may name it, and not the videos that it was made from.
    """
    return {
        name: video
        for name, stated in predicted.items()
        if (video := packed.get(stated.get("video_dataset", ""))) is not None
        and any(_fitting([stated.get("video_file")], [str(video.stated.get("embedded_in"))]))
    }


def _partners(
    predicted: Mapping[str, Mapping[str, Any]], labelled: Mapping[str, _Video]
) -> dict[str, _Video]:
    """Videos by their names, or else by the files they were read from, where those are known."""
    folded = {fold(video): video for video in labelled}
    names = {v: v if v in labelled else folded[fold(v)] for v in predicted if fold(v) in folded}
    taken = set(names.values())
    free = [v for name, v in labelled.items() if v.stated.get("video_file") and name not in taken]
    files = _fitting(
        [stated.get("video_file") for stated in predicted.values()],
        [video.stated["video_file"] for video in free],
    )
    partners = {}
    for (name, stated), file in zip(predicted.items(), files, strict=True):
        fits = [
            v for v in free if v.stated["video_file"] == file and _same_dataset(stated, v.stated)
        ]
        if name in names or len(fits) == 1:
            partners[name] = labelled[names[name]] if name in names else fits[0]
    return partners
