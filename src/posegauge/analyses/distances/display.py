"""The tables of the distances, and how to read them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.ragged import as_number
from posegauge._utils.text import counted, interval_text, number, shorten_all
from posegauge.analyses.distances.figures import AUC_PIXELS
from posegauge.analyses.distances.pairing import RULES
from posegauge.output.blocks import Table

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
    "similarity": ("OKS", ".3f"),
}
_NORMALIZERS = {
    "box": "the longer side of the instance's box",
    "area": "the square root of the instance's area",
    "head_size": "the head size",
}


def figure_table(title: str, rows: Mapping[str, Row], overall: Row | None = None) -> Table:
    short = shorten_all(rows, _LONGEST)
    named = [(short[name], row) for name, row in rows.items()]
    similar = any(row["similarity"] is not None for row in rows.values())
    columns = {key: column for key, column in _COLUMNS.items() if similar or key != "similarity"}
    body = [
        [name, *(number(row[key], spec) for key, (_, spec) in columns.items())]
        for name, row in named + ([("all", overall)] if overall else [])
    ]
    return Table([title, *(heading for heading, _ in columns.values())], body)


def pixel_slice_table(field: str, slices: Mapping[str, Row]) -> Table:
    short = shorten_all(slices, _LONGEST)
    body = [
        [
            short[value],
            f"{row['images']:,}",
            f"{row['instances']:,}",
            number(row["pixel_error"], PIXELS),
            interval_text(row["intervals"]["pixel_error"], PIXELS),
            number(row["coverage"], SHARE),
        ]
        for value, row in slices.items()
    ]
    return Table([field, "images", "instances", "mean error, px", "95% interval", "covered"], body)


def visibility_table(by_visibility: Mapping[str, Row]) -> Table:
    """Set the visible and the hidden points side by side, overall and for each keypoint."""
    rows: dict[str, Row] = {}
    for name, parts in by_visibility.items():
        rows |= {f"{name}, {part}": row for part, row in parts.items() if row["points"]}
    return figure_table("by visibility", rows)


def legend(settings: Mapping[str, Any]) -> str:
    """What the columns of ``figure_table`` mean."""
    return (
        "Mean, median and 90% are pixel errors of the covered points: those that the model found, "
        f"on an instance that it found. Confident is their mean at a confidence of "
        f"{settings['cutoff']:g} or more, and kept is the share of the labels that this leaves. "
        f"PCK is the share of all labels with an error under {settings['pck_threshold']:g} times "
        f"{_normalizer_text(settings['normalizer'])}, and NME is the mean error in that unit. AUC "
        f"is the mean PCK from 0 to {AUC_PIXELS:g} px, 0.95 at best. OKS, given sigmas, is "
        "the mean similarity of all labels, where one that is not covered has 0."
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


def mpii_table(row: Row) -> Table:
    """In percent, as papers give it."""
    values = [number(share and 100 * share, ".2f") for share in row.values()]
    header = ["MPII", *(name.capitalize() for name in row)]
    return Table(header, [["PCKh, %", *values]], note=MPII_LEGEND)


def promise_text(settings: Mapping[str, Any]) -> str:
    return (
        f"Keep the points with at least these confidences. For each keypoint it is then 95% sure "
        f"that, on images like these, at least {100 * settings['precision']:g}% of them lie within "
        f"{settings['max_error']:g} px of a label. Points predicted where nothing was labelled "
        "count as wrong; predictions that belong to no labelled instance are not counted."
    )


def cutoff_table(cutoffs: Mapping[str, Row | None]) -> Table:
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
    return Table(["keypoint", *(heading for heading, _ in columns.values())], body)
