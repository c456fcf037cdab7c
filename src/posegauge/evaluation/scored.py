"""Scoring each category: the one loop above the engine."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from posegauge.core.progress import track
from posegauge.core.protocol import Part
from posegauge.evaluation.dataset import Dataset, Subject
from posegauge.evaluation.metrics import CurveSet, curves_of, subset_weights
from posegauge.evaluation.shaping.parts import part_of
from posegauge.scoring.accumulation import Records, matched
from posegauge.scoring.matching import Ignore, Matches, match, outside
from posegauge.scoring.scenes import Scenes, group


@dataclass(frozen=True, eq=False, repr=False)
class Scored:
    """One category, matched under each of the protocol's area ranges; "all" comes first."""

    subject: Subject
    scenes: Scenes
    matches: Matches

    @property
    def records(self) -> Records:
        return Records.of(self.scenes, self.matches)


def score(dataset: Dataset) -> list[Scored]:
    """With every OKS and every partner, for the closer looks."""
    protocol, threads = dataset.protocol, dataset.settings.threads
    return [
        Scored(subject, scenes, match(scenes, protocol.thresholds, variants, threads))
        for subject, scenes, variants in _grouped(dataset, protocol.whole, 1.0, 0.0)
    ]


def records_of(dataset: Dataset, part: Part, sigma_scale: float = 1.0) -> dict[str, Records]:
    """By category name; the same outcomes as ``score`` gives, in less time and memory."""
    thresholds, threads = dataset.protocol.thresholds, dataset.settings.threads
    return {
        subject.name: matched(scenes, thresholds, variants, threads)
        for subject, scenes, variants in _grouped(dataset, part, sigma_scale, thresholds[0])
    }


def curves_by_category(
    dataset: Dataset, part: Part, sigma_scale: float = 1.0
) -> dict[str, CurveSet]:
    subsets, threads = subset_weights(dataset.protocol, dataset.images), dataset.settings.threads
    records = records_of(dataset, part, sigma_scale)
    return {name: curves_of(own, subsets, threads=threads) for name, own in records.items()}


def curves_by_part(dataset: Dataset) -> dict[str, dict[str, CurveSet]]:
    """The curves by part, then by category."""
    protocol = dataset.protocol
    return {p.name: curves_by_category(dataset, p) for p in (protocol.whole, *protocol.parts)}


def _grouped(
    dataset: Dataset, part: Part, sigma_scale: float, floor: float
) -> Iterator[tuple[Subject, Scenes, list[Ignore]]]:
    """Every category that has sigmas; the checks have made sure that the others have no truths."""
    protocol, predictions = dataset.protocol, dataset.predictions
    fields = predictions.part_fields if predictions and dataset.score_rule == "instance" else {}
    subjects = [subject for subject in dataset.subjects if subject.skeleton.sigmas]
    for subject in track(subjects, "Matching", len(subjects)):
        sides = part_of(subject.truths, subject.poses, part, fields.get(part.score), protocol)
        sigmas = np.array(subject.skeleton.sigmas[part.start : part.stop]) * sigma_scale
        scenes = group(*sides, sigmas, protocol.max_detections, dataset.settings.threads, floor)
        yield subject, scenes, [outside(scenes, *ends) for ends in protocol.area_ranges.values()]
