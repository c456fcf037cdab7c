"""Metrics and settings as text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from posegauge._utils.text import counted, number, shorten, table, threshold_text, wrapped
from posegauge.evaluation.metrics import Metrics
from posegauge.model.protocol import Protocol
from posegauge.model.skeleton import AREA_RULES

_MOST_SIGMAS, _MOST_GROUPS = 26, 6


def metrics_table(protocol: Protocol, metrics: Metrics) -> str:
    low, high = protocol.thresholds[0], protocol.thresholds[-1]
    span = "-".join(map(threshold_text, sorted({low, high})))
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


def grid(title: str, rows: Mapping[str, Metrics]) -> str:
    """Metrics side by side. Rows without any truths are only counted."""
    shown = {name: row for name, row in rows.items() if any(v is not None for v in row.values())}
    names = list(next(iter(rows.values())))
    body = [(name, *map(number, row.values())) for name, row in shown.items()]
    rest = f"\n{len(rows) - len(shown)} more without instances." if len(shown) < len(rows) else ""
    return table((title, *names), body) + rest


def departure_note(settings: Mapping[str, Any]) -> str:
    """Belongs beside every figure; empty where the protocol is followed."""
    if not (departures := settings["departures"]):
        return ""
    return (
        f"These figures are not comparable with published ones: they use {', '.join(departures)}."
    )


def settings_lines(settings: Mapping[str, Any]) -> list[str]:
    """Sentences that state the protocol, the area rule and the sigmas."""
    cap = counted(settings["max_detections"], "prediction")
    by_keypoints = ", ranked by mean keypoint confidence" * (settings["score"] == "keypoint-mean")
    changed = " (changed)" * bool(settings["departures"])
    lines = [f"Protocol: {settings['protocol']}{changed}, at most {cap} per image{by_keypoints}."]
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
