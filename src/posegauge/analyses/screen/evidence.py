"""What the checks look at: each instance's keypoints, measured against the animal's own habits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Ints, Value
from posegauge._utils.progress import track
from posegauge._utils.threads import in_threads
from posegauge.analyses.screen.body import PATH_WINDOW, in_body_frame, usual_pose
from posegauge.analyses.screen.following import Paths, follow
from posegauge.analyses.screen.geometry import body_size, pieces, sampled_rows
from posegauge.analyses.screen.novelty import KnownPoses, in_spreads
from posegauge.analyses.screen.recording import Amounts, CategoryPoses, FramePoints, Recording

# An animal that is seen in fewer frames has no habits to speak of, and shares those of the rest.
_FRAMES_FOR_HABITS = 100
_USUAL_PERCENTILE = 80
# In body sizes. Nothing is less usual than this, or an animal at rest would be blamed for noise.
_NOISE = 0.02
# Lets either sign of a mistake count for something without the other.
_SLACK = 0.3


class Cutoffs(NamedTuple):
    """The confidence from which a point counts as confident. A project may set it by keypoint."""

    usual: float
    by_keypoint: Mapping[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class Evidence(Value):
    """Arrays are (N, K), in the order of the ``paths``; lengths are in body sizes.

    ``oddness`` is about 1 for a keypoint that strays from its path, and from the animal's other
    poses, as far as it does in one frame of five.
    """

    recording: Recording
    instances: CategoryPoses
    paths: Paths
    size: float
    cutoffs: Amounts
    found: Flags
    places: FramePoints
    detours: FramePoints
    steps: Amounts
    oddness: Amounts

    def pieces(self) -> list[slice]:
        return pieces(*self.found.shape)

    def sample(self) -> Ints:
        return sampled_rows(len(self.found))


def with_margin(part: slice, margin: int, count: int) -> tuple[slice, slice]:
    """A part widened on both sides, and where the part lies within that."""
    start = max(part.start - margin, 0)
    return slice(start, min(part.stop + margin, count)), slice(
        part.start - start, part.stop - start
    )


def gather_evidence(
    recording: Recording, instances: CategoryPoses, cutoffs: Cutoffs, threads: int
) -> Evidence:
    size = body_size(instances)
    paths = follow(recording, instances, size)
    template = usual_pose(instances.points(sampled_rows(len(instances))) / size)
    shape = len(instances), len(template)
    found, steps = np.empty(shape, bool), np.empty(shape, np.float32)
    places, detours = np.empty(shape, np.complex64), np.empty(shape, np.complex64)

    def measure(part: slice) -> None:
        wide, inner = with_margin(part, PATH_WINDOW, len(instances))
        poses = instances.points(paths.rows[wide]) / size
        body = in_body_frame(poses, np.append(True, paths.starts[wide][1:]), template)
        found[part] = ~np.isnan(poses[inner])
        places[part], detours[part], steps[part] = (column[inner] for column in body)

    _run(measure, pieces(*shape), "Following the keypoints", threads)
    oddness = np.empty(shape, np.float32)
    for rows in _by_habits(paths.animals):
        oddness[rows] = _oddness(places[rows], detours[rows])
    oddness *= found
    own = [cutoffs.by_keypoint.get(name, cutoffs.usual) for name in instances.skeleton.keypoints]
    return Evidence(
        recording,
        instances,
        paths,
        size,
        np.array(own, np.float32),
        found,
        places,
        detours,
        steps,
        oddness,
    )


def _by_habits(animals: Ints) -> list[slice | Ints]:
    lengths = np.bincount(animals)
    bounds = pairwise([0, *np.cumsum(lengths).tolist()])
    known: list[slice | Ints] = [slice(a, b) for a, b in bounds if b - a >= _FRAMES_FOR_HABITS]
    rest = np.flatnonzero(lengths[animals] < _FRAMES_FOR_HABITS)
    return [*known, rest] if len(rest) else known


def _oddness(places: FramePoints, detours: FramePoints) -> Amounts:
    known, sample = KnownPoses(places, detours), sampled_rows(len(places))
    spreads = known.detour_spreads
    usual_novelty = _usual(known.novelty(sample), known.place_spreads)
    usual_detour = _usual(in_spreads(detours[sample], spreads), spreads)
    oddness = np.empty(places.shape, np.float32)

    def measure(part: slice) -> None:
        novelty = known.novelty(np.arange(part.start, part.stop)) / usual_novelty
        detour = in_spreads(detours[part], spreads) / usual_detour
        oddness[part] = np.sqrt((novelty + _SLACK) * (detour + _SLACK)) - _SLACK

    # On one thread, since the matrix products have threads of their own.
    _run(measure, pieces(*places.shape), "Comparing the poses", 1)
    return oddness


def _usual(amounts: Amounts, spreads: Amounts) -> Amounts:
    """(K,) halfway between each keypoint's usual amount and that of them all."""
    usual = np.percentile(amounts, _USUAL_PERCENTILE, axis=0)
    least = _NOISE / spreads.reshape(-1, 2).max(axis=1)
    return np.asarray(np.maximum((usual + usual.mean()) / 2, least), np.float32)


def _run(work: Callable[[slice], None], parts: list[slice], stage: str, threads: int) -> None:
    for _ in track(in_threads(work, parts, threads), stage, len(parts)):
        pass
