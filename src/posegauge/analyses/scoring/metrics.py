"""From each category's matches to the protocol's named metrics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints, defined_mean, plain
from posegauge.analyses.scoring.best_f1 import at_best_f1, by_score
from posegauge.analyses.scoring.pair_errors import PairErrors
from posegauge.engine.accumulation import Curves, RankedOutcomes, accumulate, area_under
from posegauge.engine.stacking import Averages
from posegauge.model.images import Images
from posegauge.model.protocol import Metric, Protocol

Metrics = dict[str, float | None]
_AT_BEST_F1 = ("precision", "recall")


class Evidence(NamedTuple):
    """All that one category's metrics are made from, for any weighting of the images."""

    ranked: RankedOutcomes
    errors: PairErrors | None = None


class ToolFigures(NamedTuple):
    """What a tool reports beside AP and AR: figures over its pairs, or (2, score) curves."""

    of_pairs: Mapping[str, float]
    by_score: Floats | None


class Tally(NamedTuple):
    """One category's evidence, summed up. ``curves`` are by image subset; None is all images."""

    curves: Mapping[str | None, Curves]
    figures: ToolFigures


def subset_weights(protocol: Protocol, images: Images) -> dict[str, Ints]:
    weights = {}
    for subset in protocol.subsets:
        values = images.numbers(subset.field)
        weights[subset.name] = ((subset.low <= values) & (values < subset.high)).astype(np.int64)
    return weights


def tally_evidence(
    protocol: Protocol, evidence: Evidence, subsets: Mapping[str, Ints], threads: int = 1
) -> Tally:
    curves = {
        name: accumulate(evidence.ranked, chosen, integration=protocol.integration, threads=threads)
        for name, chosen in ((None, None), *subsets.items())
    }
    of_pairs = {} if evidence.errors is None else evidence.errors.figures()
    scanned = by_score(evidence.ranked, scan_level(protocol)) if scans_scores(protocol) else None
    return Tally(curves, ToolFigures(of_pairs, scanned))


def scans_scores(protocol: Protocol) -> bool:
    """Whether it reports precision and recall at the best F1."""
    return protocol.tool is not None and any(m.name in _AT_BEST_F1 for m in protocol.metrics)


def scan_level(protocol: Protocol) -> int | None:
    return _level(protocol, next(m for m in protocol.metrics if m.name in _AT_BEST_F1))


def metric_table(protocol: Protocol, tallies: Sequence[Tally]) -> Floats:
    """(category, metric) in the protocol's order; NaN where undefined."""
    if not tallies:
        return np.empty((0, len(protocol.metrics)))
    by_subset = {
        name: Averages(
            np.array([area_under(t.curves[name].precision, protocol.integration) for t in tallies]),
            np.array([tally.curves[name].recall for tally in tallies]),
        )
        for name in tallies[0].curves
    }
    figures = [tally.figures for tally in tallies]
    of_pairs = {name: np.array([f.of_pairs[name] for f in figures]) for name in figures[0].of_pairs}
    scanned = np.array([f.by_score for f in figures]) if scans_scores(protocol) else None
    return stack_metrics(protocol, by_subset, of_pairs, scanned)


def stack_metrics(
    protocol: Protocol,
    by_subset: Mapping[str | None, Averages],
    of_pairs: Mapping[str, Floats],
    scanned: Floats | None,
) -> Floats:
    """As ``metric_table``. The last two are a tool's figures, with the category as first axis."""
    known = dict(of_pairs)
    if scanned is not None:
        known |= zip(_AT_BEST_F1, at_best_f1(scanned).T, strict=True)
    columns = [
        known[m.name] if m.name in known else _picked(protocol, m, by_subset[m.subset])
        for m in protocol.metrics
    ]
    return np.stack(columns, axis=-1)


def named_metrics(protocol: Protocol, tallies: Sequence[Tally]) -> Metrics:
    """Means over the categories in which a metric is defined."""
    return _named(protocol, defined_mean(metric_table(protocol, tallies), axis=0))


def per_category_metrics(protocol: Protocol, tallies: Mapping[str, Tally]) -> dict[str, Metrics]:
    table = metric_table(protocol, list(tallies.values()))
    return {name: _named(protocol, row) for name, row in zip(tallies, table, strict=True)}


def _picked(protocol: Protocol, metric: Metric, found: Averages) -> Floats:
    values = found.ap if metric.kind == "AP" else found.recall
    by_threshold = values[:, list(protocol.area_ranges).index(metric.area)]
    if metric.threshold is None:
        return np.asarray(by_threshold.mean(axis=-1))
    level = _level(protocol, metric)
    return np.full(len(values), np.nan) if level is None else by_threshold[:, level]


def _level(protocol: Protocol, metric: Metric) -> int | None:
    return None if metric.threshold is None else protocol.threshold_index(metric.threshold)


def _named(protocol: Protocol, values: Floats) -> Metrics:
    return dict(zip((metric.name for metric in protocol.metrics), plain(values), strict=True))
