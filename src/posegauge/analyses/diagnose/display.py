"""The sentences and tables of a diagnosis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, counted, number, shorten_all
from posegauge.analyses.diagnose.errors import KEYPOINT_ERRORS, KINDS, LABELS
from posegauge.output.blocks import Block, Table, Text

# Each kind of error with the AP that it costs, the costliest first.
Losses = Sequence[tuple[str, float]]

_MOST_KEYPOINTS, _MOST_CATEGORIES, _MOST_CASES, _MOST_NAMED = 17, 8, 3, 3
_NOTICEABLE = 0.00005
NEXT_STEP = "'posegauge tune' shows how much of this can be won back without training."
_TITLES = {
    "localization": "Localization: the share of each label",
    "scoring": (
        "Scoring: {errors:,} of {contested:,} truths with several predictions rank a worse one "
        "first"
    ),
    "false_positives": "False positives left at OKS {threshold}: {count:,} of {of:,} predictions",
    "false_negatives": "False negatives left at OKS {threshold}: {count:,} of {of:,} truths",
    "occlusion": "Occlusion and crowding, at OKS {threshold}",
    "size": "Size, at OKS {threshold}",
}


def answer(ap: float, losses: Losses, mirrored: int) -> str:
    kind, lost = losses[0]
    if lost < _NOTICEABLE:
        return f"AP is {ap_text(ap)}. No kind of error costs any AP on this data."
    flipped = (
        f" {counted(mirrored, 'prediction')} had left and right exchanged as a whole."
        if mirrored and kind == "inversion"
        else ""
    )
    return (
        f"AP is {ap_text(ap)}. Of the missing {ap_text(1 - ap)}, the largest part is "
        f"{KINDS[kind].title.lower()}: {KINDS[kind].meaning}.{flipped} {KINDS[kind].advice}"
    )


def loss_table(losses: Losses) -> Table:
    rows = [
        (KINDS[kind].title.lower(), ap_text(lost), KINDS[kind].meaning) for kind, lost in losses
    ]
    return Table(("error", "AP lost", "meaning"), rows, prose=True)


def costliest_keypoints(rows: list[Row]) -> str:
    worst = [row for row in rows[:_MOST_NAMED] if (row["gain"] or 0) >= _NOTICEABLE]
    names = shorten_all((row["keypoint"] for row in worst), 36)
    gains = ", ".join(f"{names[r['keypoint']]} {ap_text(r['gain'], signed=True)}" for r in worst)
    return (
        f"AP would rise most if one of these keypoints were always right: {gains}." if worst else ""
    )


def keypoint_table(rows: list[Row]) -> Table:
    names = shorten_all((row["keypoint"] for row in rows), 36)
    body = [
        (
            names[row["keypoint"]],
            ap_text(row["gain"], signed=True),
            *(number(row[k], ".0%") for k in LABELS),
            str(row["count"]),
        )
        for row in rows[:_MOST_KEYPOINTS]
    ]
    return Table(("keypoint", "AP if right", *LABELS, "n"), body, note=_rest(len(rows) - len(body)))


def category_table(categories: Mapping[str, tuple[float | None, Losses]]) -> Table:
    names = shorten_all(categories, 36)
    ranked = sorted(categories.items(), key=lambda item: item[1][0] or 0)
    body = [
        (
            names[name],
            ", ".join(f"{KINDS[k].title.lower()} {ap_text(lost)}" for k, lost in losses[:2]),
            ap_text(ap),
        )
        for name, (ap, losses) in ranked[:_MOST_CATEGORIES]
    ]
    return Table(("category", "largest losses", "AP"), body, 2, note=_rest(len(ranked) - len(body)))


def _rest(count: int) -> str:
    return f"{count:,} more, which cost less, are in the JSON." if count else ""


def breakdown_blocks(breakdowns: dict[str, dict[str, Any]]) -> list[Block]:
    blocks: list[Block] = []
    for name, breakdown in breakdowns.items():
        rows = [_flat(row) for row in breakdown["table"] if row.get("of") != 0]
        title = _TITLES[name].format(**breakdown)
        if not rows:
            blocks.append(Text(title))
        else:
            left = max(1, sum(isinstance(value, str) for value in rows[0].values()))
            header = [key.replace("_", " ") for key in rows[0]]
            body = [[_cell(value) for value in row.values()] for row in rows]
            blocks.append(Table(header, body, left, title=title))
        kinds = (
            KEYPOINT_ERRORS
            if name == "localization"
            else dict.fromkeys(c["kind"] for c in breakdown["worst"])
        )
        cases = [
            c
            for k in kinds
            for c in [c for c in breakdown["worst"] if c["kind"] == k][:_MOST_CASES]
        ]
        truth = "truth_id" if any(case["truth_id"] is not None for case in cases) else "truth"
        keys = ("kind", "image_id", truth, "prediction", "score", "oks")
        if cases:
            header = ["worst", "image", truth.replace("_", " "), "prediction", "score", "OKS"]
            blocks.append(Table(header, [[_cell(case[key]) for key in keys] for case in cases]))
    return blocks


def _flat(row: Row) -> Row:
    flat = {key: value for key, value in row.items() if not isinstance(value, dict)}
    if "keypoint" in flat:
        flat["keypoint"] = flat["keypoint"] or "all keypoints"
    return flat | ({"AP": row["cumulative"]["original"]} if "cumulative" in row else {})


def _cell(value: Any) -> str:
    return (
        "-" if value is None else number(value, ".3f") if isinstance(value, float) else str(value)
    )
