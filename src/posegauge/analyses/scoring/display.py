"""Metrics as tables."""

from __future__ import annotations

from collections.abc import Mapping

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, number, shorten_all, threshold_text
from posegauge.analyses.scoring.metrics import Metrics
from posegauge.model.protocol import Metric, Protocol
from posegauge.output.blocks import Table

# What a tool's metrics are, and what the tool calls them where that differs.
_MEANINGS = {
    "AP": "average precision, over OKS {span}",
    "AR": "average recall, over OKS {span}",
    "AP50": "average precision at OKS 0.50",
    "AP75": "average precision at OKS 0.75",
    "precision": "at OKS 0.50 and the score with the best F1",
    "recall": "at OKS 0.50 and the score with the best F1",
    "rmse": "mean distance (no root mean square) in the pairs",
    "rmse_pcutoff": "the same, of the confident points alone",
    "mOKS": "mean similarity of the pairs",
    "mPCK": "share of their points within 1 to 10 px",
    "distance_mean": "mean distance in the pairs",
    "distance_p50": "half of the distances are under this",
    "distance_p90": "90% are under this",
    "distance_p95": "95% are under this",
    "visibility_precision": "share of their found points that are labelled",
    "visibility_recall": "share of their labelled points that were found",
}
_TOOL_NOTES = {
    "ultralytics": "Ultralytics prints these under Pose as mAP50-95, mAP50, P and R.",
    "deeplabcut": "DeepLabCut prints AP and AR times 100, as mAP and mAR. Its distances leave out "
    "the animals without a pair and the points that were not found.",
    "sleap": "SLEAP prints AP and AR as mAP and mAR. A prediction without a pair lowers none of "
    "these figures, and an animal without a pair only AP and AR.",
}


def metric_text(metric: Metric, value: float | None) -> str:
    return f"{value:.2f} px" if metric.kind == "pixels" and value is not None else ap_text(value)


def metrics_table(protocol: Protocol, metrics: Metrics) -> Table:
    low, high = protocol.thresholds[0], protocol.thresholds[-1]
    span = "-".join(map(threshold_text, sorted({low, high})))
    if protocol.tool:
        return _tool_table(protocol, metrics, span)
    rows = [
        (
            metric.name,
            span if metric.threshold is None else threshold_text(metric.threshold),
            metric.subset or metric.area,
            number(metrics[metric.name]),
        )
        for metric in protocol.metrics
    ]
    undefined = "n/a: the ground truth has no such instances, or that threshold is not in use."
    note = undefined if None in metrics.values() else ""
    return Table(("metric", "OKS", "instances", "value"), rows, left=3, note=note)


def _tool_table(protocol: Protocol, metrics: Metrics, span: str) -> Table:
    rows = [
        (m.name, _MEANINGS[m.name].format(span=span), metric_text(m, metrics[m.name]))
        for m in protocol.metrics
    ]
    note = _TOOL_NOTES[protocol.name]
    if None in metrics.values():
        note += " n/a: there is nothing to measure it on, or that threshold is not in use."
    return Table(("metric", "meaning", "value"), rows, left=2, note=note)


def grid(title: str, rows: Mapping[str, Metrics]) -> Table:
    """Metrics side by side. Rows without any truths are only counted."""
    shown = {name: row for name, row in rows.items() if any(v is not None for v in row.values())}
    names = list(next(iter(rows.values())))
    body = [(name, *map(number, row.values())) for name, row in shown.items()]
    rest = f"{len(rows) - len(shown)} more without instances." if len(shown) < len(rows) else ""
    return Table((title, *names), body, note=rest)


_BESIDE_AP = ("AP50", "AP75", "AR", "precision", "recall", "mOKS")
_IN_PIXELS = ("rmse", "distance_mean")


def slice_table(field: str, parts: Mapping[str, Row]) -> Table:
    known = next(iter(parts.values()))["metrics"]
    others, names = [m for m in (*_BESIDE_AP, *_IN_PIXELS) if m in known], shorten_all(parts, 40)
    rows = [
        [
            names[value],
            *(f"{row[count]:,}" for count in ("images", "instances")),
            ap_text(row["metrics"]["AP"]),
            "n/a"
            if None in row["intervals"]["AP"]
            else " to ".join(map(ap_text, row["intervals"]["AP"])),
            *(number(row["metrics"][m], ".2f" if m in _IN_PIXELS else ".4f") for m in others),
        ]
        for value, row in parts.items()
    ]
    return Table([field, "images", "instances", "AP", "95% interval", *others], rows)
