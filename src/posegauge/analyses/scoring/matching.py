"""Scoring each category: the one loop above the engine."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from posegauge._utils.progress import track
from posegauge.analyses.scoring.metrics import Evidence, Tally, subset_weights, tally_evidence
from posegauge.analyses.scoring.pair_errors import (
    PairErrors,
    lenient_errors,
    matched_errors,
)
from posegauge.analyses.scoring.sides import admitted, build_scenes, tie_places, with_ties_by
from posegauge.analyses.scoring.tool_pairs import lenient_pairs, matched_pairs
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.shaping.parts import scored_part
from posegauge.engine.accumulation import RankedOutcomes
from posegauge.engine.matching import Ignore, Matches, match, nothing_ignored, oks_floor, outside
from posegauge.engine.pairs import Pairs
from posegauge.engine.scenes import Scenes
from posegauge.model.poses import Poses, Truths
from posegauge.model.protocol import Part, Protocol


@dataclass(frozen=True, eq=False, repr=False)
class Matching:
    """One category, matched under each of the protocol's area ranges; "all" comes first."""

    category: JoinedCategory
    scenes: Scenes
    matches: Matches
    errors: PairErrors | None = None

    @property
    def evidence(self) -> Evidence:
        return Evidence(RankedOutcomes.of(self.scenes, self.matches), self.errors)

    def pairs(self, level: int) -> Pairs:
        """Give the matches at one threshold, with all of the category's instances."""
        scenes, partners = self.scenes, self.matches.partners[0, level]
        matched, category = partners >= 0, self.category
        rows = scenes.truths.rows[partners[matched]], scenes.poses.rows[matched]
        return Pairs.of(category.truths, category.poses, *rows, scenes.poses.rows)


def match_categories(dataset: Dataset) -> list[Matching]:
    """Match each category, and keep every OKS and every partner."""
    return list(_matchings(dataset, dataset.protocol.whole, 1.0, in_full=True))


def gather_evidence(dataset: Dataset, part: Part, sigma_scale: float = 1.0) -> dict[str, Evidence]:
    """Match each category and keep only what the metrics need, by category name."""
    matchings = _matchings(dataset, part, sigma_scale, in_full=False)
    return {matching.category.name: matching.evidence for matching in matchings}


def curves_by_category(dataset: Dataset, part: Part, sigma_scale: float = 1.0) -> dict[str, Tally]:
    return _tallies(dataset, gather_evidence(dataset, part, sigma_scale))


def curves_by_part(
    dataset: Dataset, matchings: Sequence[Matching] = ()
) -> dict[str, dict[str, Tally]]:
    """The curves by part, then by category. ``matchings`` save matching the whole pose again."""
    protocol, known = dataset.protocol, {m.category.name: m.evidence for m in matchings}
    whole = _tallies(dataset, known or gather_evidence(dataset, protocol.whole))
    parts = {part.name: curves_by_category(dataset, part) for part in protocol.parts}
    return {protocol.whole.name: whole, **parts}


def _tallies(dataset: Dataset, categories: Mapping[str, Evidence]) -> dict[str, Tally]:
    protocol, threads = dataset.protocol, dataset.settings.threads
    subsets = subset_weights(protocol, dataset.images)
    return {
        name: tally_evidence(protocol, evidence, subsets, threads=threads)
        for name, evidence in categories.items()
    }


def _matchings(
    dataset: Dataset, part: Part, sigma_scale: float, *, in_full: bool
) -> Iterator[Matching]:
    """Match each category that has sigmas. The checks ensure that the others have no truths."""
    protocol, predictions, threads = dataset.protocol, dataset.predictions, dataset.settings.threads
    fields = predictions.part_fields if predictions and dataset.score_rule == "instance" else {}
    floor = 0.0 if in_full else oks_floor(protocol.matcher, protocol.thresholds)
    places = tie_places(protocol, dataset.images)
    every = zip(dataset.categories, admitted(dataset), strict=True)
    scored = [(category, sides) for category, sides in every if category.skeleton.sigmas]
    for category, sides in track(scored, "Matching", len(scored)):
        truths, poses = scored_part(*sides, part, fields.get(part.score), protocol)
        sigmas = np.array(category.skeleton.sigmas[part.start : part.stop]) * sigma_scale
        scenes = with_ties_by(build_scenes(dataset, truths, poses, sigmas, floor), places)
        matches = match(
            scenes,
            protocol.thresholds,
            _variants(protocol, scenes),
            threads,
            matcher=protocol.matcher,
            with_partners=in_full,
        )
        yield Matching(category, scenes, matches, _errors(dataset, category, sides, scenes))


def _variants(protocol: Protocol, scenes: Scenes) -> list[Ignore]:
    if protocol.ignores:
        return [outside(scenes, *ends) for ends in protocol.area_ranges.values()]
    dropped = np.full(len(scenes.poses), protocol.drops_unmatched_predictions)
    return [nothing_ignored(scenes)._replace(predictions=dropped)]


def _errors(
    dataset: Dataset, category: JoinedCategory, sides: tuple[Truths, Poses], scenes: Scenes
) -> PairErrors | None:
    if dataset.protocol.pixel_pairs == "matched":
        return matched_errors(matched_pairs(scenes, dataset.settings.threads))
    if dataset.protocol.pixel_pairs == "lenient":
        return lenient_errors(dataset, category, lenient_pairs(dataset, *sides))
    return None
