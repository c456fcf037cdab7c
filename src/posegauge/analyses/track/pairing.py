"""From a dataset to the pairs that count."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints
from posegauge._utils.text import quoted
from posegauge.analyses.track.candidates import THRESHOLD, Candidates, Side
from posegauge.analyses.track.regions import in_ignore_regions
from posegauge.analyses.video.identities import UNTRACKED, predecessors, track_codes
from posegauge.analyses.video.order import FrameOrder
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.engine.scenes import group
from posegauge.model.faults import Fault
from posegauge.model.inputs import GroundTruth, Predictions, describe
from posegauge.model.poses import Poses, Truths
from posegauge.model.problems import Problem, refusal

# HOTA divides an OKS by a sum of others as low as 2e-16, beside which this is still nothing.
_LEAST_OKS = 1e-30
_PAIRS_AT_ONCE = 1_000_000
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
    """Pair the two sides, without ignored truths and the predictions that those excuse."""
    assert dataset.predictions is not None
    places = frames.places(len(dataset.images))
    truths = replace(category.truths, images=places[category.truths.images])
    # Equal scores keep the predictions in their order.
    scores = np.zeros(len(category.poses))
    poses = replace(category.poses, images=places[category.poses.images], scores=scores)
    truths = truths.take(np.argsort(truths.images, kind="stable"))
    poses = poses.take(np.argsort(poses.images, kind="stable"))
    counted = ~truths.ignored
    labelled, problems = _side(dataset.truth, truths.rows, truths.images, frames, counted)
    predicted, more = _side(
        dataset.predictions, poses.rows, poses.images, frames, np.ones(len(poses), bool)
    )
    # A category without truths may have no sigmas.
    sigmas = np.array(category.skeleton.sigmas or np.ones(len(category.skeleton.keypoints)))
    pairs = Candidates(
        labelled, predicted, *_near_pairs(truths, poses, sigmas, dataset.settings.threads)
    )
    excused = _excused(pairs, counted, in_ignore_regions(poses, dataset.images, frames))
    return pairs.among(counted, ~excused), problems + more


def _near_pairs(
    truths: Truths, poses: Poses, sigmas: Floats, threads: int
) -> tuple[Ints, Ints, Floats]:
    """Give the truth, the prediction and the OKS of each near pair; both sides are by frame."""
    pairs_so_far = np.cumsum(
        np.subtract(*(truths.images.searchsorted(poses.images, s) for s in ("right", "left")))
    )
    last_frames = poses.images[np.flatnonzero(np.diff(pairs_so_far // _PAIRS_AT_ONCE))]
    bounds = [0, *np.unique(last_frames + 1).tolist(), np.inf]
    found = []
    for stretch in pairwise(bounds):
        own_truths = np.arange(*truths.images.searchsorted(stretch))
        own_poses = np.arange(*poses.images.searchsorted(stretch))
        scenes = group(
            truths.take(own_truths), poses.take(own_poses), sigmas, len(poses), threads, _LEAST_OKS
        )
        cells = np.flatnonzero(scenes.oks > _LEAST_OKS)
        prediction = scenes.offsets.searchsorted(cells, "right") - 1
        truth = scenes.first_truths[prediction] + cells - scenes.offsets[prediction]
        found.append((own_truths[truth], own_poses[prediction], scenes.oks[cells]))
    truth, prediction, oks = map(np.concatenate, zip(*found, strict=True))
    return truth, prediction, oks


def _excused(pairs: Candidates, counted: Flags, in_regions: Flags) -> Flags:
    """Find the predictions on an ignored truth or region that are assigned to no other truth."""
    excused = in_regions.copy()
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
    if untracked.any() and _one_individual(places[counted], videos[counted], codes[counted]):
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
            f"{describe(instances, rows[first])}. An individual can be in one place only: "
            "remove one, or give it another track (null for none).",
        )
    return Side(rows, places, videos, tracks), _UNTRACKED.at(instances, np.sort(rows[untracked]))


def _one_individual(places: Ints, videos: Ints, codes: Ints) -> bool:
    """No frame has two instances, and no video names two tracks."""
    named = codes != UNTRACKED
    renamed = (np.diff(videos[named]) == 0) & (np.diff(codes[named]) != 0)
    return bool(np.diff(places).all() and not renamed.any())
