"""The score threshold at which to run a model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from posegauge._utils.arrays import Row
from posegauge._utils.text import counted, number
from posegauge.analyses.scoring.matching import Matching
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.slicing import find_units
from posegauge.engine.chance import Cuts, fewest_needed, lower_bound, rounded_down
from posegauge.engine.matching import HIT, IGNORED
from posegauge.model.arguments import invalid


class ScoreCuts:
    """Every score threshold that can be set, over all categories, for one OKS threshold."""

    def __init__(
        self, dataset: Dataset, matchings: Sequence[Matching], level: int, group_by: str | None
    ) -> None:
        scores = np.concatenate([matching.scenes.poses.scores for matching in matchings])
        images = np.concatenate([matching.scenes.poses.images for matching in matchings])
        outcomes = np.concatenate([matching.matches.outcomes[0, level] for matching in matchings])
        self._truths = sum(int(matching.matches.counted[0].sum()) for matching in matchings)
        # A prediction that a tool's AP merely drops still passes the threshold, and is wrong.
        counts = (outcomes != IGNORED) | dataset.protocol.drops_unmatched_predictions
        self._units = find_units(dataset, group_by)
        units = self._units.of_images[images[counts]]
        self._cuts = Cuts.of(scores[counts], outcomes[counts] == HIT, units)

    def point(self, target: float | None) -> Row | None:
        """Give the best F1, or the most recall that keeps the target precision on new images."""
        if target is not None and not 0 < target <= 1:
            raise invalid("precision", target, "above 0 and at most 1")
        scores, kept, hits, worth = self._cuts
        if not hits.any() or target == 1:
            return None
        f1 = 2 * hits / (kept + self._truths)
        best = int(f1.argmax()) if target is None else self._cuts.lowest_safe(target)
        if best is None:
            return None
        figures = {"score": scores, "precision": hits / kept, "recall": hits / self._truths}
        point = {name: float(values[best]) for name, values in (figures | {"f1": f1}).items()}
        if target is not None:
            low = lower_bound(hits[best] * worth[best], kept[best] * worth[best])
            point["precision_low"] = float(low)
        return point

    def text(self, point: Row | None, target: float | None) -> str:
        if point is None:
            return "No prediction is right." if target is None else self._why_none(target)
        figures = ", ".join(
            f"{name} {number(point[name.lower()], '.3f')}" for name in ("precision", "recall", "F1")
        )
        keep = f"keep scores from {rounded_down(point['score'])} up"
        if target is None:
            return f"For the best F1, {keep}: {figures}."
        return (
            f"To be 95% sure of a precision of {target:g}, {keep}. Here that gives {figures}. "
            f"{self._units.claim()}"
        )

    def _why_none(self, target: float) -> str:
        lead = f"No score threshold is sure to give a precision of {target:g} on new images"
        kept, hits = self._cuts.counts, self._cuts.right
        if target == 1:
            return f"{lead}: no test set can show that. Ask for 0.99 or less."
        if (total := int(kept.max(initial=0))) < (fewest := fewest_needed(target)):
            return (
                f"{lead}: that takes at least {fewest:,} predictions even if all are right, and "
                f"there are {total:,}. Label more images, or ask for less."
            )
        if not (reaching := np.flatnonzero(hits >= target * kept)).size:
            return f"{lead}: none reaches it even here. Ask for less."
        best = reaching[-1]
        return (
            f"{lead}. Here {hits[best]:,} of the top {counted(int(kept[best]), 'prediction')} are "
            f"right, which on {self._units.text()} may be luck. Label more, or ask for less."
        )
