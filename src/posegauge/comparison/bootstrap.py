"""The paired bootstrap of finished evaluations."""

from __future__ import annotations

from collections.abc import Sequence

from posegauge._utils.arrays import Floats, Ints
from posegauge.dataset.dataset import Dataset
from posegauge.evaluation import resampling
from posegauge.evaluation.matching import Matching


def resample(
    dataset: Dataset, models: Sequence[Sequence[Matching]], groups: Ints, resamples: int, seed: int
) -> Floats:
    """(resample, model, category, metric) values; NaN where a draw leaves a metric undefined."""
    evidence = [[matching.evidence for matching in model] for model in models]
    return resampling.resample(dataset, evidence, groups, resamples, seed)
