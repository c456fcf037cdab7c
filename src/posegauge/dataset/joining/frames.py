"""Finding the ground truth's images from videos and frame numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from posegauge._utils.text import listed, quoted
from posegauge.dataset.joining.names import AMBIGUOUS, UNKNOWN, by_name, frame_of
from posegauge.model.images import Images
from posegauge.model.names import fold
from posegauge.model.problems import Problem


def by_frame(
    records: Sequence[Mapping[str, Any]], images: Images, source: str
) -> tuple[list[int], list[Problem]]:
    """The image for each record's video and frame."""
    frames: dict[str, dict[int, int]] = {}
    labelled = {}
    for image in range(len(images)):
        if (found := frame_of(images, image)) is not None:
            video, number = found
            numbers = frames.setdefault(video, {})
            numbers[number] = AMBIGUOUS if number in numbers else image
            labelled[video] = images.records[image].get("video_file")
    predicted = {record["video"]: record.get("video_file") for record in records}
    partners, problems = _partners(predicted, labelled), []
    if not partners and len(predicted) == len(labelled) == 1:
        (only,), (other,) = predicted, labelled
        partners = {only: other}
        message = (
            f"{source}: the video {quoted(only)} is taken to be the ground truth's "
            f"{quoted(other)}, as each file has only one. Name both alike."
        )
        problems = [Problem("video-assumed", message)] if only else []
    elif partners and (lacking := sorted(labelled.keys() - partners.values())):
        message = (
            f"{source} has no predictions for the labelled video {listed(lacking)}, only for "
            f"{listed(predicted)}. Its instances count as missed. Name the videos alike, or cut "
            "the ground truth to those that the model ran on."
        )
        problems = [Problem("video-without-predictions", message, count=len(lacking))]
    return [
        frames[partners[r["video"]]].get(r["frame"], UNKNOWN) if r["video"] in partners else UNKNOWN
        for r in records
    ], problems


def _partners(predicted: Mapping[str, Any], labelled: Mapping[str, Any]) -> dict[str, str]:
    """Videos by their names, or else by the files they were read from, where those are known."""
    folded = {fold(video): video for video in labelled}
    partners = {v: v if v in labelled else folded[fold(v)] for v in predicted if fold(v) in folded}
    free = [video for video, file in labelled.items() if file and video not in partners.values()]
    files = Images.of({place: {"file_name": labelled[video]} for place, video in enumerate(free)})
    found = zip(predicted, by_name(list(predicted.values()), files), strict=True)
    return {**{video: free[place] for video, place in found if place >= 0}, **partners}
