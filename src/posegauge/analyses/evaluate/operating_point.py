"""The score threshold at which to run a model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from posegauge._utils.arrays import Row
from posegauge.analyses.evaluate.matching import Matching
from posegauge.engine.matching import HIT, IGNORED
from posegauge.engine.ordering import rank
from posegauge.model.arguments import invalid
from posegauge.model.protocol import Protocol


def operating_point(
    matchings: Sequence[Matching], protocol: Protocol, level: int, target: float | None
) -> Row | None:
    """The best F1, or the most recall at the target precision, over all categories together."""
    if target is not None and not 0 < target <= 1:
        raise invalid("precision", target, "above 0 and at most 1")
    scores = np.concatenate([matching.scenes.poses.scores for matching in matchings])
    outcomes = np.concatenate([matching.matches.outcomes[0, level] for matching in matchings])
    truths = sum(int(matching.matches.counted[0].sum()) for matching in matchings)
    order = rank(scores)
    # A prediction that a tool's AP merely drops still passes the threshold, and is wrong.
    if not protocol.drops_unmatched_predictions:
        order = order[outcomes[order] != IGNORED]
    if not (outcomes == HIT).any():
        return None
    # A threshold cannot part equal scores.
    cuts = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    hits = np.cumsum(outcomes[order] == HIT)[cuts]
    precision, recall, f1 = hits / (cuts + 1), hits / truths, 2 * hits / (cuts + 1 + truths)
    merit = f1 if target is None else np.where(precision >= target, recall, 0)
    if not merit[best := int(merit.argmax())]:
        return None
    figures = {"score": scores[order][cuts], "precision": precision, "recall": recall, "f1": f1}
    return {name: float(values[best]) for name, values in figures.items()}
