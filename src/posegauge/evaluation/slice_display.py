"""Slices as tables."""

from __future__ import annotations

from collections.abc import Mapping

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, number, shorten_all, table
from posegauge.evaluation.slices import SliceRows

_BESIDE_AP = ("AP50", "AP75", "AR", "precision", "recall", "mOKS")
_IN_PIXELS = ("rmse", "distance_mean")


def slice_table(field: str, parts: Mapping[str, Row]) -> tuple[list[str], list[list[str]]]:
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
    return [field, "images", "instances", "AP", "95% interval", *others], rows


def slices_text(slices: SliceRows) -> str:
    return "\n\n".join(
        table(*slice_table(field, parts)) for field, parts in slices.items() if parts
    )
