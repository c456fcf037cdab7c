"""Which run is best on frames that it was not trained on, and whether that is beyond chance."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from posegauge._utils.arrays import Row
from posegauge.analyses.project.points import SplitPoints
from posegauge.engine.chance import Difference, rank
from posegauge.io.projects.project import HELD_OUT, Listing, Split
from posegauge.model.images import Images


class RankedRun(NamedTuple):
    """A run with its labelled ``keypoints``. ``given_animals`` is as in ``Contents``."""

    run: Listing
    split: Split
    keypoints: frozenset[str]
    points: SplitPoints
    given_animals: bool


class Standings(NamedTuple):
    """Rivals in order of their capped error, and each of the others minus the first."""

    runs: list[RankedRun]
    capped_errors: list[float | None]
    behind: list[Difference]

    @property
    def paired(self) -> bool:
        return all(difference.paired for difference in self.behind)

    @property
    def flattered(self) -> bool:
        """Whether the first was shown where the animals are, while a rival had to find them."""
        return self.runs[0].given_animals and not all(run.given_animals for run in self.runs)

    @property
    def beyond_chance(self) -> bool:
        return not self.flattered and all(d.verdict == "worse" for d in self.behind)

    def to_dict(self) -> Row:
        best, *others = self.runs
        rivals = [
            {
                "run": other.run.name,
                **behind.to_dict(own_intervals=False),
                "p_value": behind.p_value,
                "paired": behind.paired,
                "shared_images": int((best.points.included & other.points.included).sum()),
            }
            for other, behind in zip(others, self.behind, strict=True)
        ]
        return {
            "run": best.run.name,
            "split": best.split,
            "view": best.run.view or None,
            "metric": "capped_error",
            "error_cap": best.points.cap,
            "beyond_chance": self.beyond_chance,
            "rivals": rivals,
        }


def standings(runs: Iterable[RankedRun]) -> list[Standings]:
    """Rank each group of runs whose held-out errors are of the same things."""
    groups = defaultdict(list)
    for run in runs:
        if run.split in HELD_OUT and len(run.points.errors):
            groups[run.run.view, run.run.has_poses, run.split, run.keypoints].append(run)
    return [_ranked(group) for group in groups.values() if len(group) > 1]


def _ranked(group: list[RankedRun]) -> Standings:
    """Rank the runs on one list of images, and under the cap of the newest."""
    lists = [run.points.all_images for run in group]
    images = Images.of(
        {i: r for s in lists for i, r in zip(s.ids.tolist(), s.records, strict=True)}
    )
    runs = [run._replace(points=run.points.among(images, group[-1].points.cap)) for run in group]
    # Of runs with the same capped error, the one that finds more comes first.
    runs.sort(key=lambda run: (run.points.capped_error().value, -run.points.coverage))
    estimates = [run.points.capped_error() for run in runs]
    behind = [found for found in rank(estimates).from_best if found is not None]
    return Standings(runs, [estimate.value for estimate in estimates], behind)
