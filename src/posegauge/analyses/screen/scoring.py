"""All checks on one video: a score for each frame, with its reasons."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import (
    Flags,
    Floats,
    Ints,
    Row,
    Value,
    concatenated,
    ranges,
    run_offsets,
)
from posegauge._utils.progress import track
from posegauge._utils.threads import in_threads
from posegauge.analyses.screen.evidence import Cutoffs, Evidence, gather_evidence
from posegauge.analyses.screen.findings import EXCHANGE_SCORE, NONE, SUSPECT, Check, Findings
from posegauge.analyses.screen.individual_checks import (
    ABSENCE,
    EXCHANGE,
    INDIVIDUAL_CHECKS,
    all_frames_empty,
)
from posegauge.analyses.screen.keypoint_checks import KEYPOINT_CHECKS
from posegauge.analyses.screen.recording import Recording
from posegauge.analyses.screen.summary import count_points, summarise
from posegauge.analyses.video.timeline import Timeline
from posegauge.model.skeleton import Skeleton

CHECKS = (*INDIVIDUAL_CHECKS, *KEYPOINT_CHECKS)
# The strongest sign decides, and a second as strong adds a fifth.
_POWER = 4
_WORTH_TELLING = 0.8


class CategoryCheck(NamedTuple):
    """A check on one category, with the names that its findings refer to."""

    check: Check
    skeleton: Skeleton
    track_names: tuple[str, ...]

    def reason(self, track: int, keypoint: int, other: int, amount: float) -> Row:
        names, tracks = self.skeleton.keypoints, self.track_names
        individual = None if track == NONE else tracks[track]
        point = None if keypoint == NONE else names[keypoint]
        second = "another"
        if other != NONE:
            second = _called(names[other], "keypoint") if point else _called(tracks[other])
        part = point and _called(point, "keypoint")
        text = self.check.sentence.format(
            point=part if individual is None else f"{part} of {_called(individual)}",
            track="an individual" if individual is None else _called(individual),
            other=second,
            amount=amount,
        )
        return {"kind": self.check.kind, "track": individual, "keypoint": point, "text": text}


def _called(name: str, noun: str = "track") -> str:
    return f"{noun} {name}" if name.isdigit() else name


@dataclass(frozen=True, eq=False, repr=False)
class FrameScores(Value):
    """``findings`` are by frame, the strongest first; ``checks[check_of[i]]`` explains each."""

    timeline: Timeline
    summary: Row
    findings: Findings
    checks: tuple[CategoryCheck, ...]
    check_of: Ints

    @property
    def scores(self) -> Floats:
        return self.timeline.values["score"]

    def rows(self, places: Ints) -> Iterator[Row]:
        findings, video = self.findings, self.timeline.video
        firsts, stops = np.searchsorted(findings.frames, [places, places + 1])
        chosen = ranges(firsts, stops - firsts)
        columns = self.check_of, findings.tracks, findings.keypoints, findings.others
        hundredths = np.round(findings.amounts[chosen].astype(np.float64), 2)
        details = zip(*(c[chosen].tolist() for c in columns), hundredths.tolist(), strict=True)
        # Most frames give the same few reasons, and wording one is slow.
        worded = cache(lambda applied, *rest: self.checks[applied].reason(*rest))
        reasons = [worded(*detail).copy() for detail in details]
        numbers, scores = self.timeline.frames[places].tolist(), self.scores[places].tolist()
        bounds = pairwise(run_offsets(stops - firsts).tolist())
        for number, score, (first, stop) in zip(numbers, scores, bounds, strict=True):
            yield {"video": video, "frame": number, "score": score, "reasons": reasons[first:stop]}


def score_frames(recording: Recording, cutoffs: Cutoffs, threads: int) -> FrameScores:
    checks, parts, counts = [], [], []
    for instances in recording.categories:
        evidence = gather_evidence(recording, instances, cutoffs, threads)
        checks += [
            CategoryCheck(check, instances.skeleton, instances.track_names) for check in CHECKS
        ]
        parts += _checked(evidence, threads)
        counts.append(count_points(evidence))
    if not recording.categories:
        checks = [CategoryCheck(ABSENCE, Skeleton(()), ())]
        parts = [all_frames_empty(len(recording.numbers))]
    findings = concatenated(parts)
    check_of = np.repeat(np.arange(len(parts)), [len(part.frames) for part in parts])
    exchanges = np.array([applied.check is EXCHANGE for applied in checks])[check_of]
    scores = _frame_scores(findings, exchanges, len(recording.numbers))
    order = np.lexsort((-findings.scores, ~exchanges, findings.frames))
    strongest = np.diff(findings.frames[order], prepend=-1) > 0
    told = order[strongest | (findings.scores[order] >= _WORTH_TELLING)]
    timeline = Timeline(
        recording.name, recording.video_file, recording.numbers, {"score": scores}, recording.images
    )
    leading = order[strongest & (scores[findings.frames[order]] >= SUSPECT)]
    summary = {
        **summarise(recording, scores, counts),
        **_commonest(checks, check_of[leading], findings.keypoints[leading]),
    }
    return FrameScores(timeline, summary, findings.take(told), tuple(checks), check_of[told])


def _checked(evidence: Evidence, threads: int) -> list[Findings]:
    found = in_threads(lambda check: check.find(evidence).worst_by_frame(), CHECKS, threads)
    return list(track(found, "Checking the frames", len(CHECKS)))


def _frame_scores(findings: Findings, exchanges: Flags, count: int) -> Floats:
    powers = np.where(exchanges, 0, findings.scores.astype(np.float64)) ** _POWER
    strength = np.bincount(findings.frames, powers, count) ** (1 / _POWER)
    # Leaves the order and SUSPECT as they are, but stays under the score of an exchange.
    scores = EXCHANGE_SCORE * strength / (EXCHANGE_SCORE - SUSPECT + strength)
    exchanged = findings.frames[exchanges]
    scores[exchanged] = EXCHANGE_SCORE + scores[exchanged] / EXCHANGE_SCORE
    return np.asarray(scores)


def _commonest(checks: Sequence[CategoryCheck], check_of: Ints, keypoints: Ints) -> Row:
    """The kind of reason that most suspect frames give first, and its commonest keypoint."""
    if not len(check_of):
        return {"commonest_kind": None, "commonest_keypoint": None}
    commonest = int(np.bincount(check_of).argmax())
    keypoint = np.bincount(keypoints[check_of == commonest] + 1).argmax() - 1
    applied = checks[commonest]
    name = None if keypoint == NONE else applied.skeleton.keypoints[keypoint]
    return {"commonest_kind": applied.check.kind, "commonest_keypoint": name}
