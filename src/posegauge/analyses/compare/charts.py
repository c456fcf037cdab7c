"""The differences between two models."""

from __future__ import annotations

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text
from posegauge.analyses.compare.result import Comparison
from posegauge.analyses.diagnose.charts.colours import TITLES, by_error
from posegauge.analyses.diagnose.errors import LOSSES
from posegauge.output.blocks import Figure
from posegauge.output.charts import ACCENT, interval_bars, labelled_bars

_CHANGE = "Change in AP lost, B minus A"
_MOST_CHANGES = 10


def _bar(name: str, change: Row) -> Row:
    difference = change["difference"] or 0
    return {
        "name": name,
        "error": name,
        "value": difference,
        "label": ap_text(difference, signed=True),
    }


def differences(result: Comparison) -> Figure:
    """Chart the metrics that share a unit: the protocol's shares, or else the deciding errors."""
    in_shares = result.evaluations is not None
    leading = result.quantities["AP" if in_shares else "capped_error"]
    unit, spec = leading.unit, leading.spec
    rows = [
        {
            "name": quantity.heading,
            "value": row["difference"],
            "low": row["low"],
            "high": row["high"],
        }
        for name, row in result.metrics.items()
        if row["low"] is not None
        and (quantity := result.quantities[name]).unit == unit
        and (quantity.kind == "share") == in_shares
    ]
    return Figure(
        "difference",
        "B minus A, with 95% intervals",
        f"To the {'right' if in_shares else 'left'} of 0, B is better. A line that crosses 0 "
        "leaves the question open.",
        interval_bars(rows, f"B minus A, {unit}" if unit else "B minus A", "Metric", 22, spec),
    )


def changes(result: Comparison) -> list[Figure]:
    """Chart the changes by kind of error and by keypoint; none where there is no diagnosis."""
    if not result.ap_lost:
        return []
    errors = [_bar(TITLES[kind], change) for kind, change in result.ap_lost.items()]
    keypoints = [_bar(*item) for item in result.keypoint_changes(_MOST_CHANGES).items()]
    return [
        Figure(
            "difference_by_error",
            "Change by kind of error",
            "To the left of 0, B loses less AP to this error than A does.",
            labelled_bars(errors, _CHANGE, "Kind of error", by_error(LOSSES, disable=True), 24),
        ),
        Figure(
            "difference_by_keypoint",
            "The keypoints that changed most",
            "To the left of 0, B loses less AP at this keypoint than A does.",
            labelled_bars(keypoints, _CHANGE, "Keypoint", {"value": ACCENT}),
        ),
    ]
