"""Which angles are measured, and their values from points."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, lengths
from posegauge._utils.text import listed, quoted
from posegauge.dataset.joining.keypoints import NamePairs
from posegauge.io.keypoint_map import members_of, partner_names
from posegauge.model.names import meaning, partners
from posegauge.model.problems import refusal
from posegauge.model.skeleton import Skeleton, preset_for

# Each angle that was asked for by its name, with its three keypoints unless it is a known one.
Asked = Mapping[str, Sequence[str]]

_USUAL = (
    ("hip", "shoulder", "elbow"),
    ("shoulder", "elbow", "wrist"),
    ("shoulder", "hip", "knee"),
    ("hip", "knee", "ankle"),
    ("knee", "ankle", "toe"),
)
# Human3.6M calls the ankle a foot, and SMPL the toe.
_OTHER_NAMES = {"ankle": ("foot",), "toe": ("footindex", "bigtoe", "toes", "mtp", "foot")}
# OpenSim's segments begin at these joints.
_SEGMENTS = {
    "femur": "hip",
    "tibia": "knee",
    "talus": "ankle",
    "humerus": "shoulder",
    "ulna": "elbow",
    "hand": "wrist",
}
_MOST_LISTED = 20


class Joint(NamedTuple):
    """The angle at the second of three points. Each is the mean of the keypoints at its places."""

    name: str
    places: tuple[Sequence[int], ...]

    def points(self, keypoints: Sequence[str]) -> list[str]:
        return [" + ".join(keypoints[place] for place in own) for own in self.places]


def find_joints(skeleton: Skeleton, asked: Asked, pairs: NamePairs = ()) -> list[Joint]:
    """Give those asked for; else the usual joints of a body; else every joint of two limbs.

    A keypoint is also known by the name of its partner in the keypoint map's ``pairs``.
    """
    keypoints, mapped = skeleton.keypoints, partner_names(skeleton.keypoints, pairs)
    usual = list(_usual_joints(keypoints, mapped))
    if not any(joint.name.endswith("knee") for joint in usual):
        usual = list(_limb_joints(skeleton)) or usual
    if not asked:
        return usual
    names = [joint.name for joint in usual]
    return [
        Joint(name, tuple(_places(point, keypoints, mapped, name) for point in points))
        if points
        else usual[chosen_among([name], names)[0]]
        for name, points in asked.items()
    ]


def chosen_among(asked: Sequence[str], names: Sequence[str]) -> list[int]:
    """Give the places of the angles that were asked for by their names alone."""
    places = [partners([name], names)[0] for name in asked]
    if None in places:
        known = f"There are {listed(names, _MOST_LISTED)}. " if names else ""
        raise refusal(
            "angle-unknown",
            f"No angle is called {quoted(asked[places.index(None)])} in both files. {known}An "
            "angle between points is written as in --angle knee=hip,knee,ankle.",
        )
    return [place for place in places if place is not None]


def angles_at(points: Floats, joints: Sequence[Joint]) -> Floats:
    """Turn (..., K, D) points into (..., joints) degrees; NaN where a segment has no length."""
    angles = np.empty((*points.shape[:-2], len(joints)))
    for column, joint in enumerate(joints):
        first, vertex, last = (points[..., own, :].mean(axis=-2) for own in joint.places)
        with np.errstate(invalid="ignore", divide="ignore"):
            one, other = (arm / lengths(arm)[..., None] for arm in (first - vertex, last - vertex))
        # Unlike the arc cosine, this keeps its precision at a straight joint.
        angles[..., column] = 2 * np.arctan2(lengths(one - other), lengths(one + other))
    return np.degrees(angles)


def lag_signal(asked: Asked, pairs: NamePairs, points: Floats, names: Sequence[str]) -> Floats:
    """Give a recording's angles, by which its lag is found; or its points, if none are known."""
    if points.shape[-1] == 1:
        return points[:, :, chosen_among(list(asked), names)] if asked else points
    preset = preset_for(names)
    defined = {name: own for name, own in asked.items() if own}
    joints = find_joints(preset[1] if preset else Skeleton(tuple(names)), defined, pairs)
    return angles_at(points, joints)[..., None] if joints else points


def _places(point: str, keypoints: Sequence[str], mapped: Sequence[str], angle: str) -> list[int]:
    members = [point] if point in keypoints else members_of(point)
    places = [partners([member], keypoints)[0] for member in members]
    for at, member in enumerate(members):
        if places[at] is None:
            places[at] = partners([member], mapped)[0]
        if places[at] is None and member.isdigit() and int(member) < len(keypoints):
            places[at] = int(member)
    if None in places or not places:
        lacking = members[places.index(None)] if places else point
        raise refusal(
            "angle-unknown",
            f"The angle {quoted(angle)} needs the keypoint {quoted(lacking)}, but both files have "
            f"only {listed(keypoints, _MOST_LISTED)}.",
        )
    return [place for place in places if place is not None]


def _usual_joints(keypoints: Sequence[str], mapped: Sequence[str]) -> Iterator[Joint]:
    places = {meaning(name): at for names in (mapped, keypoints) for at, name in enumerate(names)}
    if "femur_r" in keypoints or "femur_l" in keypoints:
        for name, place in list(places.items()):
            if (found := re.fullmatch("(left|right)(.*)", name)) and found[2] in _SEGMENTS:
                places.setdefault(found[1] + _SEGMENTS[found[2]], place)
    for parts in _USUAL:
        for side in ("left", "right", ""):
            spellings = ((part, *_OTHER_NAMES.get(part, ())) for part in parts)
            found_at = [
                next((places[side + word] for word in words if side + word in places), -1)
                for words in spellings
            ]
            if -1 not in found_at and len(set(found_at)) == 3:
                yield Joint(f"{side}_{parts[1]}".lstrip("_"), tuple([at] for at in found_at))


def _limb_joints(skeleton: Skeleton) -> Iterator[Joint]:
    names, neighbours = skeleton.keypoints, defaultdict(set)
    for one, other in skeleton.limbs:
        neighbours[one].add(other)
        neighbours[other].add(one)
    for vertex, ends in sorted(neighbours.items()):
        for first, last in combinations(sorted(ends - {vertex}), 2):
            full = "-".join(names[place] for place in (first, vertex, last))
            yield Joint(names[vertex] if len(ends) == 2 else full, ([first], [vertex], [last]))
