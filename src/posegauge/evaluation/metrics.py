"""From each category's records to the protocol's named metrics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from posegauge._utils.arrays import Floats, Ints, defined_mean, plain
from posegauge.model.images import Images
from posegauge.model.protocol import Protocol
from posegauge.scoring.accumulation import Curves, RankedOutcomes, accumulate

Metrics = dict[str, float | None]
# By the name of the image subset; None is all images.
CurveSet = Mapping[str | None, Curves]


def subset_weights(protocol: Protocol, images: Images) -> dict[str, Ints]:
    weights = {}
    for subset in protocol.subsets:
        values = images.numbers(subset.field)
        weights[subset.name] = ((subset.low <= values) & (values < subset.high)).astype(np.int64)
    return weights


def curves_of(
    ranked: RankedOutcomes,
    subsets: Mapping[str, Ints],
    weights: Ints | None = None,
    threads: int = 1,
) -> CurveSet:
    within = {
        name: member_weights if weights is None else member_weights * weights
        for name, member_weights in subsets.items()
    }
    return {
        name: accumulate(ranked, chosen, threads=threads)
        for name, chosen in ((None, weights), *within.items())
    }


def metric_values(protocol: Protocol, curves: CurveSet) -> Floats:
    """One category's metrics in the protocol's order; NaN where undefined."""
    areas = list(protocol.area_ranges)
    by_kind = {
        name: {"AP": curve.precision.mean(axis=2), "AR": curve.recall}
        for name, curve in curves.items()
    }
    values = []
    for metric in protocol.metrics:
        by_threshold = by_kind[metric.subset][metric.kind][areas.index(metric.area)]
        if metric.threshold is None:
            values.append(by_threshold.sum() / len(by_threshold))
        else:
            index = protocol.threshold_index(metric.threshold)
            values.append(np.nan if index is None else by_threshold[index])
    return np.array(values)


def mean_metrics(protocol: Protocol, categories: Sequence[CurveSet]) -> Floats:
    """Means over the categories in which a metric is defined."""
    values = np.array([metric_values(protocol, curves) for curves in categories])
    means: Floats = defined_mean(values.reshape(-1, len(protocol.metrics)), axis=0)
    return means


def named_metrics(protocol: Protocol, categories: Sequence[CurveSet]) -> Metrics:
    values = plain(mean_metrics(protocol, categories))
    return dict(zip((metric.name for metric in protocol.metrics), values, strict=True))
