"""Distances in words and as text tables."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.ragged import as_number
from posegauge._utils.text import counted, interval_text, number, shorten_all, table, wrapped
from posegauge.distances.figures import AUC_PIXELS
from posegauge.distances.pairing import RULES
from posegauge.distances.result import Distances

HeaderAndRows = tuple[list[str], list[list[str]]]
PIXELS, SHARE = ".2f", ".1%"
MPII_LEGEND = "Within 0.5 head sizes, or 0.1. The means leave out pelvis and thorax, as papers do."
_LONGEST = 24
_COLUMNS = {
    "points": ("labels", ","),
    "coverage": ("covered", SHARE),
    "pixel_error": ("mean", PIXELS),
    "pixel_error_median": ("median", PIXELS),
    "pixel_error_p90": ("90%", PIXELS),
    "pixel_error_confident": ("confident", PIXELS),
    "kept": ("kept", SHARE),
    "pck": ("PCK", ".3f"),
    "auc": ("AUC", ".3f"),
    "nme": ("NME", ".4f"),
}
_NORMALIZERS = {
    "box": "the longer side of the instance's box",
    "area": "the square root of the instance's area",
    "head_size": "the head size",
}


def headline(distances: Distances) -> list[str]:
    """Sentences that give each mean with its interval and with what it leaves out."""
    instances, cutoff = distances.instances, f"{distances.settings['cutoff']:g}"
    paired = (
        f"{instances['paired']:,} of {counted(instances['labelled'], 'labelled instance')} have a "
        f"prediction. Left over, and in no figure: "
        f"{counted(instances['unpaired_predictions'], 'prediction')}."
    )
    if distances.pixel_error is None:
        return ["No pixel error: the model covers none of the labelled points.", paired]
    if distances.kept is None:
        confident = "The model gives its points no confidences."
    elif distances.kept == distances.coverage:
        confident = f"All of those have a confidence of {cutoff} or more."
    elif distances.pixel_error_confident is None:
        confident = f"None of those has a confidence of {cutoff} or more."
    else:
        confident = (
            f"At a confidence of {cutoff} or more: {_pixels(distances, 'pixel_error_confident')}, "
            f"on {number(distances.kept, SHARE)} of the labelled points."
        )
    mean = (
        f"Mean error: {_pixels(distances, 'pixel_error')}, on {number(distances.coverage, SHARE)} "
        f"of {counted(distances.metrics['points'], 'labelled point')}."
    )
    return [mean, confident, paired]


def _pixels(distances: Distances, name: str) -> str:
    mean = f"{number(distances.metrics[name], PIXELS)} px"
    if (ends := distances.intervals[name]) is None:
        return mean
    return f"{mean} (95% interval {number(ends[0], PIXELS)} to {number(ends[1], PIXELS)})"


def figure_table(title: str, rows: Mapping[str, Row], overall: Row | None = None) -> HeaderAndRows:
    short = shorten_all(rows, _LONGEST)
    named = [(short[name], row) for name, row in rows.items()]
    body = [
        [name, *(number(row[key], spec) for key, (_, spec) in _COLUMNS.items())]
        for name, row in named + ([("all", overall)] if overall else [])
    ]
    return [title, *(heading for heading, _ in _COLUMNS.values())], body


def slice_table(field: str, slices: Mapping[str, Row]) -> HeaderAndRows:
    short = shorten_all(slices, _LONGEST)
    body = [
        [
            short[value],
            f"{row['images']:,}",
            number(row["coverage"], SHARE),
            number(row["pixel_error"], PIXELS),
            interval_text(row["intervals"]["pixel_error"], PIXELS),
        ]
        for value, row in slices.items()
    ]
    return [field, "images", "covered", "mean", "95% interval"], body


def legend(settings: Mapping[str, Any]) -> str:
    """What the columns of ``figure_table`` mean."""
    return (
        "Mean, median and 90% are pixel errors of the covered points: those that the model found, "
        f"on an instance that it found. Confident is their mean at a confidence of "
        f"{settings['cutoff']:g} or more, and kept is the share of the labels that this leaves. "
        f"PCK is the share of all labels with an error under {settings['pck_threshold']:g} times "
        f"{_normalizer_text(settings['normalizer'])}, and NME is the mean error in that unit. AUC "
        f"is the mean PCK from 0 to {AUC_PIXELS:g} px, 0.95 at best."
    )


def _normalizer_text(normalizer: Any) -> str:
    if math.isfinite(pixels := as_number(normalizer)):
        return f"{pixels:g} px"
    ends = normalizer.split(",") if isinstance(normalizer, str) else normalizer
    if len(ends) == 2:
        return f"the distance from {str(ends[0]).strip()} to {str(ends[1]).strip()}"
    return _NORMALIZERS.get(normalizer, normalizer)


def pairing_text(*settings: Mapping[str, Any]) -> str:
    rules = dict.fromkeys(rule for stated in settings for rule in stated["pairing"])
    return f"Pairs: {'; or '.join(RULES[rule] for rule in rules)}." if rules else ""


def method_text(settings: Mapping[str, Any]) -> str:
    units = counted(settings["units"], "labelled image")
    if settings["group_by"] is not None:
        units = f"{counted(settings['units'], 'group')} of images by {settings['group_by']}"
    return f"{pairing_text(settings)} Intervals cover the choice of the {units}.".strip()


def mpii_table(row: Row) -> HeaderAndRows:
    """In percent, as papers give it."""
    values = [number(share and 100 * share, ".2f") for share in row.values()]
    return ["MPII", *(name.capitalize() for name in row)], [["PCKh, %", *values]]


def promise_text(settings: Mapping[str, Any]) -> str:
    return (
        f"Keep the points with at least these confidences. For each keypoint it is then 95% sure "
        f"that, on images like these, at least {100 * settings['precision']:g}% of them lie within "
        f"{settings['max_error']:g} px of a label. Points predicted where nothing was labelled "
        "count as wrong; predictions that belong to no labelled instance are not counted."
    )


def cutoff_table(cutoffs: Mapping[str, Row | None]) -> HeaderAndRows:
    columns = {
        "cutoff": ("cut-off", ".6g"),
        "kept": ("labels kept", SHARE),
        "precision": ("right", SHARE),
        "precision_low": ("at least", SHARE),
        "too_far": ("too far", ","),
        "unlabelled": ("not labelled", ","),
    }
    short = shorten_all(cutoffs, _LONGEST)
    body = [
        [short[name], *(number(row[key], spec) for key, (_, spec) in columns.items())]
        for name, row in cutoffs.items()
        if row
    ]
    return ["keypoint", *(heading for heading, _ in columns.values())], body


def reason_lines(distances: Distances) -> list[str]:
    """Why keypoints have no cut-off; those with the same reason share a line."""
    names: dict[str, list[str]] = {}
    for name, reason in distances.cutoff_reasons.items():
        names.setdefault(reason["message"], []).append(name)
    return [f"{', '.join(group)}: {message}" for message, group in names.items()]


def summary(distances: Distances) -> str:
    settings = distances.settings
    blocks = [
        "\n".join(map(wrapped, headline(distances))),
        table(*figure_table("keypoint", distances.per_keypoint, distances.metrics)),
    ]
    if len(distances.per_category) > 1:
        blocks.append(table(*figure_table("category", distances.per_category)))
    blocks += [table(*slice_table(field, slices)) for field, slices in distances.slices.items()]
    if distances.mpii:
        blocks.append(f"{table(*mpii_table(distances.mpii))}\n{MPII_LEGEND}")
    blocks.append(f"{wrapped(legend(settings))}\n{wrapped(method_text(settings))}".strip())
    if distances.cutoffs is not None:
        if any(distances.cutoffs.values()):
            blocks += [wrapped(promise_text(settings)), table(*cutoff_table(distances.cutoffs))]
        if reasons := reason_lines(distances):
            lead = (
                f"No cut-off is sure to put {100 * settings['precision']:g}% of the points within "
                f"{settings['max_error']:g} px for:"
            )
            blocks.append("\n".join([lead, *(wrapped(f"  {line}", "    ") for line in reasons)]))
    return "\n\n".join(blocks)
