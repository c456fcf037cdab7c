"""What cost the most: kinds of error, and keypoints."""

from __future__ import annotations

from posegauge._utils.arrays import Row
from posegauge.diagnosis.result import Diagnosis


def losses(diagnosis: Diagnosis) -> list[tuple[str, float]]:
    """The kinds of error, the costliest first."""
    known = [(kind, lost) for kind, lost in diagnosis.ap_lost.items() if lost is not None]
    return sorted(known, key=lambda item: -item[1])


def keypoint_rows(diagnosis: Diagnosis) -> list[Row]:
    """Each keypoint with its gain and its share of each label."""
    counts, rows = diagnosis.counts or {}, []
    for index, name in enumerate(diagnosis.keypoints or ()):
        total = sum(per_keypoint[index] for per_keypoint in counts.values())
        shares = {
            label: per_keypoint[index] / total if total else None
            for label, per_keypoint in counts.items()
        }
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
        for name, diagnosed in diagnosis.per_category.items()
        for row in keypoint_rows(diagnosed)
    ]
    return sorted(rows, key=lambda row: -(row["gain"] or 0))
