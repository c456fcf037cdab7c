"""What a check is, and what it finds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Ints, Value, concatenated
from posegauge.analyses.screen.evidence import Evidence
from posegauge.analyses.screen.recording import Amounts

SUSPECT = 1.0
# Above every other score, since an exchange spoils all that follows it.
EXCHANGE_SCORE = 10.0
NONE = -1


@dataclass(frozen=True, eq=False, repr=False)
class Findings(Value):
    """A row each. A score of ``SUSPECT`` is the least that calls for a look.

    ``others`` are second keypoints, or second tracks where there is no keypoint.
    """

    frames: Ints
    scores: Amounts
    tracks: Ints
    keypoints: Ints
    others: Ints
    amounts: Amounts

    def take(self, chosen: Ints | Flags) -> Findings:
        return Findings(**{name: column[chosen] for name, column in vars(self).items()})

    def worst_by_frame(self) -> Findings:
        worst = np.zeros(self.frames.max(initial=0) + 1, np.float32)
        np.maximum.at(worst, self.frames, self.scores)
        highest = np.flatnonzero(self.scores == worst[self.frames])
        return self.take(highest[np.unique(self.frames[highest], return_index=True)[1]])


class Check(NamedTuple):
    """``sentence`` may name the ``point`` (with its track), ``track``, ``other`` and ``amount``."""

    kind: str
    sentence: str
    find: Callable[[Evidence], Findings]


def at_instances(
    evidence: Evidence,
    positions: Ints,
    scores: Amounts,
    *,
    keypoints: Ints | None = None,
    others: Ints | None = None,
    amounts: Amounts | None = None,
) -> Findings:
    """Findings for the instances at these positions of the paths."""
    rows, none = evidence.paths.rows[positions], np.full(len(positions), NONE)
    return Findings(
        evidence.instances.frames[rows],
        scores.astype(np.float32),
        evidence.instances.tracks[rows],
        none if keypoints is None else keypoints,
        none if others is None else others,
        (scores if amounts is None else amounts).astype(np.float32),
    )


def at_worst_keypoints(
    evidence: Evidence, measure: Callable[[slice], tuple[Amounts, Amounts]], least: float = 0.3
) -> Findings:
    """From (N, K) scores and amounts for each part of the paths, without the negligible."""
    found = []
    for part in evidence.pieces():
        scores, amounts = measure(part)
        worst = scores.argmax(axis=1)
        rows = np.flatnonzero(scores[np.arange(len(worst)), worst] >= least)
        at = rows, worst[rows]
        found.append(
            at_instances(
                evidence, part.start + rows, scores[at], keypoints=at[1], amounts=amounts[at]
            )
        )
    return concatenated(found)
