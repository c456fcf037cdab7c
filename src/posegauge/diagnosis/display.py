"""A diagnosis in words and as text tables."""

from __future__ import annotations

from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, number, shorten_all, table, wrapped
from posegauge.diagnosis.errors import KEYPOINT_ERRORS, KINDS, LABELS, OVERLAP_NOTE
from posegauge.diagnosis.ranking import all_keypoint_rows, losses
from posegauge.diagnosis.result import Diagnosis
from posegauge.evaluation.display import settings_lines

_MOST_KEYPOINTS, _MOST_CATEGORIES, _MOST_CASES = 17, 8, 3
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


def summary(diagnosis: Diagnosis) -> str:
    if diagnosis.ap is None:
        return "Nothing to diagnose: the ground truth has no instance that counts."
    lead = f"AP is {ap_text(diagnosis.ap)}. The missing {ap_text(1 - diagnosis.ap)} went to:"
    rows = [
        f"{ap_text(lost):>8}  {KINDS[kind].title.lower():<14}  {KINDS[kind].meaning}"
        for kind, lost in losses(diagnosis)
    ]
    blocks = ["\n".join([lead, *rows, wrapped(OVERLAP_NOTE)])]
    blocks.append(_keypoint_table(all_keypoint_rows(diagnosis)))
    if len(diagnosis.per_category) > 1:
        blocks.append(_category_table(diagnosis))
    return "\n\n".join([*blocks, wrapped(" ".join(settings_lines(diagnosis.settings)))])


def _keypoint_table(rows: list[Row]) -> str:
    names = shorten_all((row["keypoint"] for row in rows), 36)
    body = [
        (
            names[row["keypoint"]],
            ap_text(row["gain"], signed=True),
            *(number(row[k], ".0%") for k in LABELS),
            row["count"],
        )
        for row in rows[:_MOST_KEYPOINTS]
    ]
    return table(("keypoint", "AP if right", *LABELS, "n"), body) + _rest(len(rows) - len(body))


def _category_table(diagnosis: Diagnosis) -> str:
    names = shorten_all(diagnosis.per_category, 36)
    ranked = sorted(diagnosis.per_category.items(), key=lambda item: item[1].ap or 0)
    body = [
        (
            names[name],
            ", ".join(
                f"{KINDS[k].title.lower()} {ap_text(lost)}" for k, lost in losses(diagnosed)[:2]
            ),
            ap_text(diagnosed.ap),
        )
        for name, diagnosed in ranked[:_MOST_CATEGORIES]
    ]
    return table(("category", "largest losses", "AP"), body, left=2) + _rest(
        len(ranked) - len(body)
    )


def _rest(count: int) -> str:
    return f"\n{count:,} more, which cost less, are in the JSON." if count else ""


def breakdowns_text(breakdowns: dict[str, dict[str, Any]]) -> str:
    blocks = []
    for name, breakdown in breakdowns.items():
        rows = [_flat(row) for row in breakdown["table"] if row.get("of") != 0]
        blocks.append(_TITLES[name].format(**breakdown))
        if rows:
            left = max(1, sum(isinstance(value, str) for value in rows[0].values()))
            header = [key.replace("_", " ") for key in rows[0]]
            body = [[_cell(value) for value in row.values()] for row in rows]
            blocks[-1] += f"\n{table(header, body, left=left)}"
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
            blocks.append(table(header, [[_cell(case[key]) for key in keys] for case in cases]))
    return "\n\n".join(blocks)


def _flat(row: Row) -> Row:
    flat = {key: value for key, value in row.items() if not isinstance(value, dict)}
    if "keypoint" in flat:
        flat["keypoint"] = flat["keypoint"] or "all keypoints"
    return flat | ({"AP": row["cumulative"]["original"]} if "cumulative" in row else {})


def _cell(value: Any) -> str:
    return (
        "-" if value is None else number(value, ".3f") if isinstance(value, float) else str(value)
    )
