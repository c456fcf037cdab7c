"""What can be wrong with a whole animal."""

from __future__ import annotations

from collections import deque

import numpy as np

from posegauge._utils.arrays import ranges
from posegauge.analyses.screen.evidence import Evidence
from posegauge.analyses.screen.findings import (
    EXCHANGE_SCORE,
    NONE,
    SUSPECT,
    Check,
    Findings,
    at_instances,
)
from posegauge.analyses.screen.following import nearest_in_frame
from posegauge.analyses.screen.geometry import mean_found, pieces
from posegauge.analyses.video.identities import UNTRACKED, predecessors

_BRIEF_EXCHANGE = 10
_SAME_PLACE = 0.1
_LONG_ABSENCE = 30
_EMPTY = 1.05 * SUSPECT


def _exchanged(evidence: Evidence) -> Findings:
    """The animal goes on under another track: for good, or briefly and then every frame counts."""
    paths, instances = evidence.paths, evidence.instances
    tracks, frames = instances.tracks[paths.rows], instances.frames[paths.rows]
    renamed = (np.diff(tracks) != 0) & (np.diff(paths.animals) == 0)
    renamed &= (tracks[1:] != UNTRACKED) & (tracks[:-1] != UNTRACKED)
    changes = deque((np.flatnonzero(renamed) + 1).tolist())
    firsts, lengths = [], []
    while changes:
        first = changes.popleft()
        undone = (
            changes
            and paths.animals[changes[0]] == paths.animals[first]
            and frames[changes[0]] - frames[first] <= _BRIEF_EXCHANGE
            and tracks[changes[0]] == tracks[first - 1]
        )
        firsts.append(first)
        lengths.append(changes.popleft() - first if undone else 1)
    starts, counts = np.array(firsts, np.int64), np.array(lengths, np.int64)
    positions = ranges(starts, counts)
    scores = np.full(len(positions), EXCHANGE_SCORE, np.float32)
    return at_instances(evidence, positions, scores, others=np.repeat(tracks[starts - 1], counts))


def _doubled(evidence: Evidence) -> Findings:
    """Two instances lie on one animal."""
    instances, rows = evidence.instances, evidence.paths.rows
    nearest, distances = nearest_in_frame(instances.frames, evidence.paths.centres, 0)
    close = np.flatnonzero(distances[rows] < 2 * _SAME_PLACE * evidence.size)
    apart = np.empty(len(close), np.float32)
    for part in pieces(len(close), evidence.found.shape[1]):
        chosen = rows[close[part]]
        shifts = instances.points(chosen) - instances.points(nearest[chosen])
        apart[part] = mean_found(np.abs(shifts)) / evidence.size
    others = instances.tracks[nearest[rows[close]]]
    scores = 2 - apart / _SAME_PLACE
    return at_instances(evidence, close, scores, others=others).take(scores > 0.3)


def _absent(evidence: Evidence) -> Findings:
    """A track has a gap, or without tracks, a frame has fewer instances than is usual."""
    instances, count = evidence.instances, len(evidence.recording.numbers)
    frames, tracks = instances.frames, instances.tracks
    before = predecessors(tracks)
    resumed = np.flatnonzero((before >= 0) & (tracks != UNTRACKED) & (frames - frames[before] > 1))
    gaps = frames[resumed] - frames[before[resumed]] - 1
    presence = np.bincount(tracks[tracks != UNTRACKED])[tracks[resumed]] / count
    scores = 0.8 * presence + 0.7 * np.maximum(1 - gaps / _LONG_ABSENCE, 0)
    brief = scores > 0.3
    resumed, gaps, scores = resumed[brief], gaps[brief], scores[brief]
    present = np.bincount(frames, minlength=count)
    short = np.flatnonzero(present < max(np.median(present), 1))
    places = np.append(ranges(frames[resumed] - gaps, gaps), short)
    # An animal that is often away may have a place to hide, but an empty frame is always suspect.
    rarity = np.maximum(1.2 * (1 - len(short) / count), _EMPTY * (present[short] == 0))
    scores = np.append(np.repeat(scores, gaps), rarity)
    whose = np.append(np.repeat(tracks[resumed], gaps), np.full(len(short), UNTRACKED))
    none, single = np.full(len(places), NONE), scores.astype(np.float32)
    return Findings(places, single, whose, none, none, single)


def all_frames_empty(count: int) -> Findings:
    """Give the findings of ``ABSENCE`` for a video in which nothing was found."""
    none, scores = np.full(count, NONE), np.full(count, _EMPTY, np.float32)
    return Findings(np.arange(count), scores, none, none, none, scores)


EXCHANGE = Check("exchanged", "{track} has taken the place of {other}", _exchanged)
ABSENCE = Check("absent", "{track} was not found", _absent)
INDIVIDUAL_CHECKS = (
    EXCHANGE,
    Check("doubled", "{track} lies on top of {other}", _doubled),
    ABSENCE,
)
