"""Choosing frames to label: bad ones, and unlike each other."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from posegauge._utils.arrays import Floats, Ints, run_offsets
from posegauge.analyses.screen.findings import SUSPECT
from posegauge.analyses.screen.geometry import body_size, mean_found
from posegauge.analyses.screen.recording import CategoryPoses, FramePoints, Recording
from posegauge.analyses.screen.scoring import FrameScores

MOST_PICKS = 2000
_CANDIDATES_PER_PICK = 5
# Frames this close show the same moment.
_SAME_MOMENT = 10
# Poses this far apart, in body sizes, are wholly unlike.
_UNLIKE = 0.3
# Past this a frame is surely wrong, and what it adds to the others matters more.
_SURELY_WRONG = 3.0


def candidate_frames(
    scorings: Sequence[FrameScores], footage: Sequence[str], count: int
) -> list[Ints]:
    """For each video some of its frames: the worst of all moments, and one frame of each.

    Videos of the same ``footage`` share their moments.
    """
    wanted, by_video = count * _CANDIDATES_PER_PICK, dict[int, Ints]()
    for name in dict.fromkeys(footage):
        alike = [video for video, own in enumerate(footage) if own == name]
        by_video.update(
            zip(alike, _worst_moments([scorings[v] for v in alike], wanted), strict=True)
        )
    moments = [by_video[video] for video in range(len(scorings))]
    scores = np.concatenate([v.scores[found] for v, found in zip(scorings, moments, strict=True)])
    # Frames that look sound are only taken where the suspect ones run out.
    kept = min(max(int((scores >= SUSPECT).sum()), count), wanted)
    chosen = np.zeros(len(scores), bool)
    chosen[np.argsort(-scores, kind="stable")[:kept]] = True
    parts = np.split(chosen, np.cumsum([len(found) for found in moments])[:-1])
    return [found[part] for found, part in zip(moments, parts, strict=True)]


def blamed_poses(recording: Recording, scoring: FrameScores, places: Ints) -> list[FramePoints]:
    """The pose of the blamed animal in each frame, in body sizes.

    Where it is counts a fifth as much as how it stands.
    """
    if not recording.categories:
        return [np.zeros(1, np.complex64)] * len(places)
    instances, looks = recording.categories[0], []
    size = body_size(instances)
    blamed = scoring.findings.tracks[np.searchsorted(scoring.findings.frames, places)]
    for place, track in zip(places.tolist(), blamed.tolist(), strict=True):
        row = _blamed_instance(instances, place, track)
        pose = instances.points(slice(row, row + 1))[0] / size
        looks.append(pose - 0.8 * mean_found(pose))
    return looks


def _blamed_instance(instances: CategoryPoses, place: int, track: int) -> int:
    """That track's instance in a frame; else another of that frame, or of a frame nearby."""
    present = instances.in_frame(place)
    own = np.flatnonzero(instances.tracks[present] == track)
    return present.start + int(own[0]) if len(own) else min(present.start, len(instances) - 1)


def most_varied(
    scores: Floats, looks: Sequence[FramePoints], videos: Ints, count: int
) -> list[int]:
    """One by one, the candidate whose score is highest once its likeness to the chosen is off."""
    poses = np.full((len(looks), max(map(len, looks))), np.nan, np.complex64)
    for pose, look in zip(poses, looks, strict=True):
        pose[: len(look)] = look
    worth = np.minimum(scores, _SURELY_WRONG) + scores / 100
    unlikeness, chosen = np.ones(len(scores)), list[int]()
    for _ in range(min(count, len(scores))):
        gains = worth * (unlikeness + 0.01)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        # Another video has another animal, light and background.
        apart = mean_found(np.abs(poses - poses[best])) / _UNLIKE + 0.5 * (videos != videos[best])
        unlikeness = np.fmin(unlikeness, apart)
    return chosen


def _worst_moments(scorings: Sequence[FrameScores], most: int) -> list[Ints]:
    """For each of the scorings of one footage, the frames that are the worst of their moment."""
    numbers = np.concatenate([scoring.timeline.frames for scoring in scorings])
    scores = np.concatenate([scoring.scores for scoring in scorings])
    found, taken = list[int](), set[int]()
    for place in np.argsort(-scores, kind="stable"):
        if len(found) == most:
            break
        if (number := int(numbers[place])) not in taken:
            found.append(place)
            taken.update(range(number - _SAME_MOMENT, number + _SAME_MOMENT + 1))
    places = np.array(found, np.int64)
    bounds = pairwise(run_offsets(np.array([len(scoring.scores) for scoring in scorings])))
    return [places[(places >= start) & (places < stop)] - start for start, stop in bounds]
