"""The settings in sentences, as every result states them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from posegauge._utils.text import counted, shorten
from posegauge.model.skeleton import AREA_RULES

_MOST_SIGMAS, _MOST_GROUPS = 26, 6


_RANKINGS = {
    "keypoint-mean": ", ranked by mean keypoint confidence",
    "box-keypoint-mean": ", ranked by box score times mean keypoint confidence",
}


def ranking_note(settings: Mapping[str, Any]) -> str:
    """Give the end of a sentence, if the predictions were rescored or thinned out."""
    nms, least = settings.get("oks_nms"), settings.get("min_score")
    cut = "" if least is None else f", with scores from {least:g} up"
    thinned = "" if nms is None else f", after OKS-NMS at {nms:g}"
    return _RANKINGS.get(settings.get("score", ""), "") + cut + thinned


def departure_note(settings: Mapping[str, Any]) -> str:
    """Say why the figures are not comparable; empty where the protocol is followed."""
    if not (departures := settings["departures"]):
        return ""
    return (
        f"These figures are not comparable with published ones: they use {', '.join(departures)}."
    )


def protocol_line(settings: Mapping[str, Any]) -> str:
    cap = settings.get("max_detections")
    capped = f", at most {counted(cap, 'prediction')} per image" if cap else ", every prediction"
    capped = capped if "max_detections" in settings else ""
    release = f", as in {settings['reproduces']}" if "reproduces" in settings else ""
    ranked = ranking_note(settings)
    changed = " (changed)" if settings["departures"] else ""
    return f"Protocol: {settings['protocol']}{changed}{release}{capped}{ranked}."


def settings_lines(settings: Mapping[str, Any]) -> list[str]:
    """State the protocol, the area rule and where the sigmas are from."""
    lines = [protocol_line(settings)]
    if own := settings.get("cutoffs"):
        each = ", ".join(f"{name} {cutoff:g}" for name, cutoff in own.items())
        lines.append(f"A point is confident from its keypoint's own cut-off: {each}.")
    elif "reproduces" in settings and settings.get("cutoff") is not None:
        lines.append(f"A point is confident from {settings['cutoff']:g} (--cutoff).")
    lines += filter(None, [departure_note(settings)])
    groups = _alike_categories(settings)
    for (sigmas, origin, area), whose in list(groups.items())[:_MOST_GROUPS]:
        value = f", {_sigmas(sigmas)}" if len(set(sigmas)) == 1 else ""
        lines.append(f"Sigmas{whose}: from {origin}{value}. Area: {AREA_RULES[area]}.")
    if len(groups) > _MOST_GROUPS:
        lines.append(
            f"The settings of {len(groups) - _MOST_GROUPS} more skeletons are in the JSON."
        )
    return lines


def sigma_lines(settings: Mapping[str, Any]) -> list[str]:
    """List the sigmas' values, where they differ between the keypoints."""
    groups = list(_alike_categories(settings).items())[:_MOST_GROUPS]
    return [
        f"The sigmas{whose} are {_sigmas(sigmas)}."
        for (sigmas, _, _), whose in groups
        if len(set(sigmas)) > 1
    ]


def _alike_categories(settings: Mapping[str, Any]) -> dict[tuple[Any, ...], str]:
    """Give each set of sigmas, their origin and area rule, with words for whose they are."""
    groups: dict[tuple[Any, ...], list[str]] = {}
    for name, own in settings["per_category"].items():
        if own["sigmas"]:
            groups.setdefault((tuple(own["sigmas"]), own["sigmas_from"], own["area"]), []).append(
                name
            )
    if len(groups) == 1:
        return dict.fromkeys(groups, "")
    return {key: f" of {shorten(', '.join(names), 40)}" for key, names in groups.items()}


def _sigmas(sigmas: tuple[float, ...]) -> str:
    if len(set(sigmas)) == 1:
        return f"{sigmas[0]:.4g} for all {len(sigmas)}"
    if len(sigmas) > _MOST_SIGMAS:
        return f"{len(sigmas)} values from {min(sigmas):.4g} to {max(sigmas):.4g}"
    return " ".join(f"{sigma:.4g}" for sigma in sigmas)
