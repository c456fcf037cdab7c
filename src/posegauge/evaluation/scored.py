"""Scoring each category: the one loop above the engine."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge.core.progress import track
from posegauge.core.protocol import Part
from posegauge.evaluation.dataset import Dataset, Subject
from posegauge.evaluation.shaping import part_of
from posegauge.scoring.accumulation import Records
from posegauge.scoring.matching import Matches, match, outside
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


def score(dataset: Dataset, part: Part, sigma_scale: float = 1.0) -> list[Scored]:
    """Every category that has sigmas; the checks have made sure that the others have no truths."""
    protocol, threads = dataset.protocol, dataset.settings.threads
    own_scores = dataset.predictions is not None and dataset.score_rule == "instance"
    fields = dataset.predictions.part_fields if dataset.predictions and own_scores else {}
    subjects = [subject for subject in dataset.subjects if subject.skeleton.sigmas]
    scored = []
    for subject in track(subjects, "Matching", len(subjects)):
        sides = part_of(subject.truths, subject.poses, part, fields.get(part.score), protocol)
        sigmas = np.array(subject.skeleton.sigmas[part.start : part.stop]) * sigma_scale
        scenes = group(*sides, sigmas, protocol.max_detections, threads)
        variants = [outside(scenes, *bounds) for bounds in protocol.area_ranges.values()]
        scored.append(
            Scored(subject, scenes, match(scenes, protocol.thresholds, variants, threads))
        )
    return scored
