"""Which run is best on frames that it was not trained on, and whether that is beyond chance."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from posegauge._utils.arrays import Row
from posegauge.analyses.project.errors import p_value
from posegauge.io.projects.project import Listing, SavedDistances, Split

CHANCE = 0.05


class RankedRun(NamedTuple):
    run: Listing
    split: Split
    keypoints: frozenset[str]
    errors: SavedDistances


def rankings(ranked_runs: Iterable[RankedRun]) -> list[Row]:
    """One for each group of runs whose errors are of the same things."""
    groups = defaultdict(list)
    for ranked_run in ranked_runs:
        if ranked_run.split in ("test", "val") and len(ranked_run.errors.distances):
            run = ranked_run.run
            groups[run.view, run.has_poses, ranked_run.split, ranked_run.keypoints].append(
                ranked_run
            )
    return [_ranking(group) for group in groups.values() if len(group) > 1]


def _ranking(group: list[RankedRun]) -> Row:
    """The best must beat every rival, which makes up for having been picked as the best."""
    best, *others = sorted(group, key=lambda ranked_run: ranked_run.errors.distances.mean())
    rivals: list[Row] = [
        {
            "run": other.run.name,
            "difference": float(other.errors.distances.mean() - best.errors.distances.mean()),
            "p_value": p_value(best.errors, other.errors),
            "shared_images": len({*best.errors.images.tolist()} & {*other.errors.images.tolist()}),
        }
        for other in others
    ]
    return {
        "run": best.run.name,
        "split": best.split,
        "view": best.run.view or None,
        "beyond_chance": all(rival["p_value"] < CHANCE for rival in rivals),
        "rivals": rivals,
    }
