"""Metrics and settings as text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from posegauge._utils.text import ap_text, counted, number, shorten, table, threshold_text, wrapped
from posegauge.evaluation.metrics import Metrics
from posegauge.model.protocol import Metric, Protocol
from posegauge.model.skeleton import AREA_RULES

_MOST_SIGMAS, _MOST_GROUPS = 26, 6
_RANKINGS = {
    "keypoint-mean": ", ranked by mean keypoint confidence",
    "box-keypoint-mean": ", ranked by box score times mean keypoint confidence",
}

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


def metrics_table(protocol: Protocol, metrics: Metrics) -> str:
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
    text = table(("metric", "OKS", "instances", "value"), rows, left=3)
    if None in metrics.values():
        text += "\nn/a: the ground truth has no such instances, or that threshold is not in use."
    return text


def _tool_table(protocol: Protocol, metrics: Metrics, span: str) -> str:
    rows = [
        (m.name, _MEANINGS[m.name].format(span=span), metric_text(m, metrics[m.name]))
        for m in protocol.metrics
    ]
    lines = [
        table(("metric", "meaning", "value"), rows, left=2),
        wrapped(_TOOL_NOTES[protocol.name]),
    ]
    if None in metrics.values():
        lines.append("n/a: there is nothing to measure it on, or that threshold is not in use.")
    return "\n".join(lines)


def grid(title: str, rows: Mapping[str, Metrics]) -> str:
    """Metrics side by side. Rows without any truths are only counted."""
    shown = {name: row for name, row in rows.items() if any(v is not None for v in row.values())}
    names = list(next(iter(rows.values())))
    body = [(name, *map(number, row.values())) for name, row in shown.items()]
    rest = f"\n{len(rows) - len(shown)} more without instances." if len(shown) < len(rows) else ""
    return table((title, *names), body) + rest


def ranking_note(settings: Mapping[str, Any]) -> str:
    """The end of a sentence, if the predictions were rescored or thinned out."""
    nms = settings.get("oks_nms")
    thinned = "" if nms is None else f", after OKS-NMS at {nms:g}"
    return _RANKINGS.get(settings["score"], "") + thinned


def departure_note(settings: Mapping[str, Any]) -> str:
    """Belongs beside every figure; empty where the protocol is followed."""
    if not (departures := settings["departures"]):
        return ""
    return (
        f"These figures are not comparable with published ones: they use {', '.join(departures)}."
    )


def settings_lines(settings: Mapping[str, Any]) -> list[str]:
    """Sentences that state the protocol, the area rule and the sigmas."""
    cap = settings["max_detections"]
    capped = (
        "every prediction" if cap is None else f"at most {counted(cap, 'prediction')} per image"
    )
    release = f", as in {settings['reproduces']}" if "reproduces" in settings else ""
    ranked = ranking_note(settings)
    changed = " (changed)" * bool(settings["departures"])
    lines = [f"Protocol: {settings['protocol']}{changed}{release}, {capped}{ranked}."]
    if "reproduces" in settings and settings.get("cutoff") is not None:
        lines.append(f"A point is confident from {settings['cutoff']:g} (--cutoff).")
    lines += filter(None, [departure_note(settings)])
    groups: dict[tuple[Any, ...], list[str]] = {}
    for name, category in settings["per_category"].items():
        if category["sigmas"]:
            groups.setdefault(
                (tuple(category["sigmas"]), category["sigmas_from"], category["area"]), []
            ).append(name)
    for (sigmas, origin, area), names in list(groups.items())[:_MOST_GROUPS]:
        whose = f" of {shorten(', '.join(names), 40)}" if len(groups) > 1 else ""
        lines += [
            f"Area{whose}: {AREA_RULES[area]}.",
            f"Sigmas{whose}, from {origin}: {_sigmas(sigmas)}.",
        ]
    if len(groups) > _MOST_GROUPS:
        lines.append(
            f"The settings of {len(groups) - _MOST_GROUPS} more skeletons are in the JSON."
        )
    return lines


def settings_text(settings: Mapping[str, Any]) -> str:
    return "\n".join(wrapped(line, "  ") for line in settings_lines(settings))


def _sigmas(sigmas: tuple[float, ...]) -> str:
    if len(set(sigmas)) == 1:
        return f"{sigmas[0]:.4g} for all {len(sigmas)}"
    if len(sigmas) > _MOST_SIGMAS:
        return f"{len(sigmas)} values from {min(sigmas):.4g} to {max(sigmas):.4g}"
    return " ".join(f"{sigma:.4g}" for sigma in sigmas)
