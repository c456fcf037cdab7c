"""The metrics of each slice, with counts and intervals."""

from __future__ import annotations

from posegauge._utils.arrays import Row
from posegauge.analyses.scoring.matching import gather_evidence
from posegauge.analyses.scoring.resampling import MetricStatistics
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.slicing import Slices, find_slices, find_units
from posegauge.engine.chance import Estimate, Resampling

# By field, then by value.
SliceRows = dict[str, dict[str, Row]]


def scored_slices(dataset: Dataset, wanted: Slices, resampling: Resampling) -> SliceRows:
    return {
        field: {value: _scored(part.of(dataset), resampling) for value, part in parts.items()}
        for field, parts in find_slices(dataset, wanted).items()
    }


def count_instances(dataset: Dataset) -> Row:
    instances = sum(int((~category.truths.ignored).sum()) for category in dataset.categories)
    return {"images": int(dataset.included.sum()), "instances": instances}


def _scored(dataset: Dataset, resampling: Resampling) -> Row:
    """Score a slice. Its units are its own, so a single video is cut into stretches."""
    statistics = MetricStatistics(dataset, gather_evidence(dataset, dataset.protocol.whole))
    units = find_units(dataset, resampling.group_by)
    estimates = {
        metric.name: Estimate(statistics.figure(metric.name), units, resampling)
        for metric in dataset.protocol.metrics
    }
    return {
        **count_instances(dataset),
        **({} if resampling.group_by is None else {"groups": units.count}),
        **units.to_dict(),
        "metrics": {name: estimate.value for name, estimate in estimates.items()},
        "intervals": {name: own.interval() or [None, None] for name, own in estimates.items()},
    }
