"""A diagnosis in words and as text tables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from posegauge.core.arrays import Row
from posegauge.core.text import number, shorten, table
from posegauge.diagnosis.errors import KEYPOINT_ERRORS, KINDS, LABELS, OVERLAP_NOTE
from posegauge.evaluation.display import settings_lines, wrapped

if TYPE_CHECKING:
    from posegauge.diagnosis.result import Diagnosis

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


def points(ap: float | None, sign: str = "") -> str:
    """AP in points, which are hundredths."""
    return number(None if ap is None else 100 * ap, f"{sign}.1f")


def losses(diagnosis: Diagnosis) -> list[tuple[str, float]]:
    """The kinds of error, the costliest first."""
    known = [(kind, lost) for kind, lost in diagnosis.ap_lost.items() if lost is not None]
    return sorted(known, key=lambda item: -item[1])


def keypoint_rows(diagnosis: Diagnosis) -> list[Row]:
    """Each keypoint with its gain and its share of each label."""
    counts, rows = diagnosis.counts or {}, []
    for index, name in enumerate(diagnosis.keypoints or ()):
        total = sum(own[index] for own in counts.values())
        shares = {label: own[index] / total if total else None for label, own in counts.items()}
        gain = (diagnosis.keypoint_gain or [])[index]
        rows.append({"keypoint": name, "gain": gain, "count": total, **shares})
    return rows


def all_keypoint_rows(diagnosis: Diagnosis) -> list[Row]:
    """Where skeletons differ, each category's keypoints under its name; the costliest first.

    Gains are in the overall AP, of which each category is an equal share.
    """
    share = 1 / len(diagnosis.per_category)
    rows = keypoint_rows(diagnosis) or [
        {
            **row,
            "keypoint": f"{name}: {row['keypoint']}",
            "gain": row["gain"] and row["gain"] * share,
        }
        for name, own in diagnosis.per_category.items()
        for row in keypoint_rows(own)
    ]
    return sorted(rows, key=lambda row: -(row["gain"] or 0))


def summary(diagnosis: Diagnosis) -> str:
    if diagnosis.ap is None:
        return "Nothing to diagnose: the ground truth has no instance that counts."
    lead = f"AP is {points(diagnosis.ap)}. The missing {points(1 - diagnosis.ap)} points went to:"
    rows = [
        f"{points(lost):>6}  {KINDS[kind].title.lower():<14}  {KINDS[kind].meaning}"
        for kind, lost in losses(diagnosis)
    ]
    blocks = ["\n".join([lead, *rows, wrapped(OVERLAP_NOTE)])]
    blocks.append(_keypoint_table(all_keypoint_rows(diagnosis)))
    if len(diagnosis.per_category) > 1:
        blocks.append(_category_table(diagnosis))
    return "\n\n".join([*blocks, wrapped(" ".join(settings_lines(diagnosis.settings)))])


def _keypoint_table(rows: list[Row]) -> str:
    body = [
        (
            shorten(row["keypoint"], 36),
            points(row["gain"], "+"),
            *(number(row[k], ".0%") for k in LABELS),
            row["count"],
        )
        for row in rows[:_MOST_KEYPOINTS]
    ]
    return table(("keypoint", "AP if right", *LABELS, "n"), body) + _rest(len(rows) - len(body))


def _category_table(diagnosis: Diagnosis) -> str:
    ranked = sorted(diagnosis.per_category.items(), key=lambda item: item[1].ap or 0)
    body = [
        (
            shorten(name, 36),
            ", ".join(f"{KINDS[k].title.lower()} {points(lost)}" for k, lost in losses(own)[:2]),
            points(own.ap),
        )
        for name, own in ranked[:_MOST_CATEGORIES]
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
