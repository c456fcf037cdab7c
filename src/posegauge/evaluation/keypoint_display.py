"""The per-keypoint figures as a text table."""

from __future__ import annotations

from posegauge._utils.text import counted, number, table, wrapped
from posegauge.evaluation.keypoint_metrics import KeypointMetrics

_COLUMNS = {
    "similarity": ("similarity", ".3f"),
    "error_mean": ("mean px", ".1f"),
    "error_median": ("median px", ".1f"),
    "error_p90": ("90% px", ".1f"),
    "pck": ("PCK", ".3f"),
    "auc": ("AUC", ".3f"),
    "nme": ("NME", ".3f"),
}


def keypoint_text(figures: KeypointMetrics, by_visibility: bool = False) -> str:
    """A row per keypoint; ``by_visibility`` adds a row each for its visible and hidden points."""
    if figures.rows is None:
        return "\n\n".join(
            f"{wrapped(name)}\n{keypoint_text(category, by_visibility)}"
            for name, category in figures.per_category.items()
        )
    header = ("keypoint", "n", "not found", *(title for title, _ in _COLUMNS.values()))
    body = [
        (
            f"  {row['visibility']}"
            if row["visibility"] != "all"
            else row["keypoint"] or "all keypoints",
            row["count"],
            row["not_found"],
            *(number(row[key], spec) for key, (_, spec) in _COLUMNS.items()),
        )
        for row in figures.rows + figures.overall
        if row["visibility"] == "all" or (by_visibility and row["count"])
    ]
    title = (
        f"Per keypoint, matched only: {number(figures.unmatched_share, '.1%')} of the truths have "
        f"no match at OKS {figures.threshold:g}, and are in none of these figures. "
        "'posegauge distances' counts them too."
    )
    note = (
        f"PCK at {figures.pck_threshold:g} and NME use the normalizer '{figures.normalizer}'; AUC "
        "is over 0 to 30 pixels."
    )
    if lost := figures.overall[0]["not_found"]:
        note += (
            f" The model did not find {counted(lost, 'point')}. Those fail PCK and AUC, and are "
            "left out of the pixel errors and NME."
        )
    return f"{wrapped(title)}\n{table(header, body)}\n{wrapped(note)}"
