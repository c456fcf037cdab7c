"""From a dataset to the pairs that count."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Flags, Ints
from posegauge._utils.text import quoted
from posegauge.analyses.track.candidates import THRESHOLD, Candidates, Side
from posegauge.analyses.video.identities import UNTRACKED, predecessors, track_codes
from posegauge.analyses.video.order import FrameOrder
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.engine.scenes import group
from posegauge.model.faults import Fault
from posegauge.model.inputs import GroundTruth, Predictions, describe
from posegauge.model.problems import Problem, refusal

_UNTRACKED = Fault(
    "track-partly-missing",
    "warning",
    "no track",
    "Each counts as a track of its own, one frame long, which lowers AssA and IDF1 and adds "
    "switches. Give them tracks, or remove them.",
)
_TRACKER_REMEDY = (
    "Run a tracker first (SLEAP: sleap-track --tracking.tracker simple; DeepLabCut: "
    "stitch_tracklets), or give each result a track_id. 'posegauge evaluate' scores poses without "
    "identities."
)
_LABELS_REMEDY = "Put each labelled instance in a track, or give each annotation a track_id."


def candidates_in(
    dataset: Dataset, category: JoinedCategory, frames: FrameOrder
) -> tuple[Candidates, list[Problem]]:
    """Without the ignored truths, and without the predictions that only fit one of those."""
    assert dataset.predictions is not None
    places = frames.places(len(dataset.images))
    truths, poses = category.truths, category.poses
    scenes = group(
        replace(truths, images=places[truths.images]),
        # Equal scores keep the predictions in their order.
        replace(poses, images=places[poses.images], scores=np.zeros(len(poses))),
        # A category without truths may have no sigmas.
        np.array(category.skeleton.sigmas or np.ones(len(category.skeleton.keypoints))),
        len(poses),
        dataset.settings.threads,
    )
    truths, poses, counted = scenes.truths, scenes.poses, ~scenes.truths.ignored
    labelled, problems = _side(dataset.truth, truths.rows, truths.images, frames, counted)
    predicted, more = _side(
        dataset.predictions, poses.rows, poses.images, frames, np.ones(len(poses), bool)
    )
    prediction, truth = scenes.pairs()
    pairs = Candidates(labelled, predicted, truth, prediction, scenes.oks)
    return pairs.among(counted, ~_excused(pairs, counted)), problems + more


def _excused(pairs: Candidates, counted: Flags) -> Flags:
    """The predictions that reach an ignored truth, and are not assigned to another."""
    excused = np.zeros(len(pairs.predictions), bool)
    excused[pairs.prediction[(pairs.oks >= THRESHOLD) & ~counted[pairs.truth]]] = True
    if excused.any():
        others = pairs.among(counted, np.ones(len(excused), bool))
        assigned = others.assigned(np.where(others.oks >= THRESHOLD, others.oks, 0.0))
        excused[others.prediction[assigned]] = False
    return excused


def _side(
    instances: GroundTruth | Predictions,
    rows: Ints,
    places: Ints,
    frames: FrameOrder,
    counted: Flags,
) -> tuple[Side, list[Problem]]:
    codes, names = track_codes(instances.tracks, rows)
    videos = frames.videos[places]
    untracked = counted & (codes == UNTRACKED)
    if untracked.any() and _one_animal(places[counted], videos[counted], codes[counted]):
        return Side(rows, places, videos, videos), []
    if untracked.any() and (untracked == counted).all():
        crowded = places[counted][np.flatnonzero(np.diff(places[counted]) == 0)[0]]
        remedy = _LABELS_REMEDY if isinstance(instances, GroundTruth) else _TRACKER_REMEDY
        raise refusal(
            "tracks-missing",
            f"{instances.source} has no tracks, so nothing says who is who where there are "
            f"several instances, as in {frames.describe(crowded)}. {remedy}",
        )
    alone = -1 - np.arange(len(rows))
    keys = np.where(counted & ~untracked, videos * len(names) + codes, alone)
    tracks = np.unique(keys, return_inverse=True)[1]
    before = predecessors(tracks)
    if len(twice := np.flatnonzero((before >= 0) & (places[before] == places))):
        first = twice[0]
        raise refusal(
            "track-repeated",
            f"{instances.source}: the track {quoted(names[codes[first]])} is twice in "
            f"{frames.describe(places[first])}, the second time as "
            f"{describe(instances, rows[first])}. An animal can be in one place only: remove one, "
            "or give it another track (null for none).",
        )
    return Side(rows, places, videos, tracks), _UNTRACKED.at(instances, np.sort(rows[untracked]))


def _one_animal(places: Ints, videos: Ints, codes: Ints) -> bool:
    """No frame has two instances, and no video names two tracks."""
    named = codes != UNTRACKED
    renamed = (np.diff(videos[named]) == 0) & (np.diff(codes[named]) != 0)
    return bool(np.diff(places).all() and not renamed.any())
