"""Which run is best on frames that it was not trained on, and whether that is beyond chance."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from posegauge._utils.arrays import Row
from posegauge.projects.errors import PointErrors, p_value
from posegauge.projects.project import Listing, Split

CHANCE = 0.05


class Entrant(NamedTuple):
    run: Listing
    split: Split
    keypoints: frozenset[str]
    errors: PointErrors


def rankings(entrants: Iterable[Entrant]) -> list[Row]:
    """One for each group of runs whose errors are of the same things."""
    groups = defaultdict(list)
    for entrant in entrants:
        if entrant.split in ("test", "val") and len(entrant.errors.distances):
            run = entrant.run
            groups[run.view, run.has_poses, entrant.split, entrant.keypoints].append(entrant)
    return [_ranking(group) for group in groups.values() if len(group) > 1]


def _ranking(group: list[Entrant]) -> Row:
    """The best must beat every rival, which makes up for having been picked as the best."""
    best, *others = sorted(group, key=lambda entrant: entrant.errors.distances.mean())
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
