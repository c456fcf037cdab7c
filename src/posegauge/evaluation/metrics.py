"""From each category's records to the protocol's named metrics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints, defined_mean, plain
from posegauge.evaluation.best_f1 import at_best_f1, by_score
from posegauge.evaluation.pair_errors import PairErrors
from posegauge.model.images import Images
from posegauge.model.protocol import Metric, Protocol
from posegauge.scoring.accumulation import Curves, RankedOutcomes, accumulate, area_under

Metrics = dict[str, float | None]
_AT_BEST_F1 = ("precision", "recall")


class Record(NamedTuple):
    """All that one category's metrics are made from, for any weighting of the images."""

    ranked: RankedOutcomes
    errors: PairErrors | None = None


class Tally(NamedTuple):
    """One category's record, summed up. ``curves`` are by image subset; None is all images."""

    curves: Mapping[str | None, Curves]
    figures: Mapping[str, float]
    by_score: Floats | None


def subset_weights(protocol: Protocol, images: Images) -> dict[str, Ints]:
    weights = {}
    for subset in protocol.subsets:
        values = images.numbers(subset.field)
        weights[subset.name] = ((subset.low <= values) & (values < subset.high)).astype(np.int64)
    return weights


def tally_of(
    protocol: Protocol,
    record: Record,
    subsets: Mapping[str, Ints],
    weights: Ints | None = None,
    threads: int = 1,
) -> Tally:
    """An image counts ``weights`` times."""
    ranked, errors = record
    within = {
        name: member_weights if weights is None else member_weights * weights
        for name, member_weights in subsets.items()
    }
    curves = {
        name: accumulate(ranked, chosen, integration=protocol.integration, threads=threads)
        for name, chosen in ((None, weights), *within.items())
    }
    scanned = next((metric for metric in protocol.metrics if metric.name in _AT_BEST_F1), None)
    return Tally(
        curves,
        {} if errors is None else errors.figures(weights),
        None if scanned is None else by_score(ranked, _level(protocol, scanned), weights),
    )


def metric_table(protocol: Protocol, tallies: Sequence[Tally]) -> Floats:
    """(category, metric) in the protocol's order; NaN where undefined."""
    if not tallies:
        return np.empty((0, len(protocol.metrics)))
    figures = {name: np.array([t.figures[name] for t in tallies]) for name in tallies[0].figures}
    if tallies[0].by_score is not None:
        best = at_best_f1(np.array([tally.by_score for tally in tallies]))
        figures |= zip(_AT_BEST_F1, best.T, strict=True)
    by_kind = {
        subset: {
            "AP": np.array(
                [area_under(t.curves[subset].precision, protocol.integration) for t in tallies]
            ),
            "AR": np.array([tally.curves[subset].recall for tally in tallies]),
        }
        for subset in tallies[0].curves
    }
    columns = [
        figures[m.name] if m.name in figures else _picked(protocol, m, by_kind[m.subset][m.kind])
        for m in protocol.metrics
    ]
    return np.stack(columns, axis=-1)


def named_metrics(protocol: Protocol, tallies: Sequence[Tally]) -> Metrics:
    """Means over the categories in which a metric is defined."""
    return _named(protocol, defined_mean(metric_table(protocol, tallies), axis=0))


def per_category_metrics(protocol: Protocol, tallies: Mapping[str, Tally]) -> dict[str, Metrics]:
    table = metric_table(protocol, list(tallies.values()))
    return {name: _named(protocol, row) for name, row in zip(tallies, table, strict=True)}


def _picked(protocol: Protocol, metric: Metric, values: Floats) -> Floats:
    """From (..., area range, threshold) values."""
    by_threshold = values[..., list(protocol.area_ranges).index(metric.area), :]
    if metric.threshold is None:
        return np.asarray(by_threshold.mean(axis=-1))
    level = _level(protocol, metric)
    return np.full(by_threshold.shape[:-1], np.nan) if level is None else by_threshold[..., level]


def _level(protocol: Protocol, metric: Metric) -> int | None:
    return None if metric.threshold is None else protocol.threshold_index(metric.threshold)


def _named(protocol: Protocol, values: Floats) -> Metrics:
    return dict(zip((metric.name for metric in protocol.metrics), plain(values), strict=True))
