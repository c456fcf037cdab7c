"""Scoring each category: the one loop above the engine."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from posegauge._utils.progress import track
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.shaping.parts import part_of
from posegauge.evaluation.metrics import CurveSet, curves_of, subset_weights
from posegauge.model.protocol import Part
from posegauge.scoring.accumulation import RankedOutcomes, matched
from posegauge.scoring.matching import Ignore, Matches, match, outside
from posegauge.scoring.scenes import Scenes, group


@dataclass(frozen=True, eq=False, repr=False)
class Matching:
    """One category, matched under each of the protocol's area ranges; "all" comes first."""

    category: JoinedCategory
    scenes: Scenes
    matches: Matches

    @property
    def ranked(self) -> RankedOutcomes:
        return RankedOutcomes.of(self.scenes, self.matches)


def match_categories(dataset: Dataset) -> list[Matching]:
    """With every OKS and every partner, for the closer looks."""
    protocol, threads = dataset.protocol, dataset.settings.threads
    return [
        Matching(category, scenes, match(scenes, protocol.thresholds, variants, threads))
        for category, scenes, variants in _grouped(dataset, protocol.whole, 1.0, 0.0)
    ]


def ranked_outcomes(
    dataset: Dataset, part: Part, sigma_scale: float = 1.0
) -> dict[str, RankedOutcomes]:
    """By category name; the same outcomes as ``score`` gives, in less time and memory."""
    thresholds, threads = dataset.protocol.thresholds, dataset.settings.threads
    return {
        category.name: matched(scenes, thresholds, variants, threads)
        for category, scenes, variants in _grouped(dataset, part, sigma_scale, thresholds[0])
    }


def curves_by_category(
    dataset: Dataset, part: Part, sigma_scale: float = 1.0
) -> dict[str, CurveSet]:
    subsets, threads = subset_weights(dataset.protocol, dataset.images), dataset.settings.threads
    ranked = ranked_outcomes(dataset, part, sigma_scale)
    return {
        name: curves_of(outcomes, subsets, threads=threads) for name, outcomes in ranked.items()
    }


def curves_by_part(dataset: Dataset) -> dict[str, dict[str, CurveSet]]:
    """The curves by part, then by category."""
    protocol = dataset.protocol
    return {p.name: curves_by_category(dataset, p) for p in (protocol.whole, *protocol.parts)}


def _grouped(
    dataset: Dataset, part: Part, sigma_scale: float, floor: float
) -> Iterator[tuple[JoinedCategory, Scenes, list[Ignore]]]:
    """Every category that has sigmas; the checks have made sure that the others have no truths."""
    protocol, predictions = dataset.protocol, dataset.predictions
    fields = predictions.part_fields if predictions and dataset.score_rule == "instance" else {}
    categories = [category for category in dataset.categories if category.skeleton.sigmas]
    for category in track(categories, "Matching", len(categories)):
        sides = part_of(category.truths, category.poses, part, fields.get(part.score), protocol)
        sigmas = np.array(category.skeleton.sigmas[part.start : part.stop]) * sigma_scale
        scenes = group(*sides, sigmas, protocol.max_detections, dataset.settings.threads, floor)
        yield category, scenes, [outside(scenes, *ends) for ends in protocol.area_ranges.values()]
