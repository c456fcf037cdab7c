"""AP by slice."""

from __future__ import annotations

from collections.abc import Mapping

from posegauge._utils.arrays import Row
from posegauge.output.blocks import Figure
from posegauge.output.charts import MOST_ROWS, interval_bars


def ap_by_slice(field: str, parts: Mapping[str, Row]) -> Figure:
    rows = [
        {"name": value, "value": row["metrics"]["AP"], "low": low, "high": high}
        for value, row in parts.items()
        for low, high in [row["intervals"]["AP"]]
        if row["metrics"]["AP"] is not None
    ]
    shown = (
        rows if len(rows) <= MOST_ROWS else sorted(rows, key=lambda row: row["value"])[:MOST_ROWS]
    )
    cut = f" These are the {len(shown)} lowest of {len(rows)}." if len(shown) < len(rows) else ""
    return Figure(
        f"ap_by_{field}",
        f"AP by {field}",
        f"Lines are 95% intervals; a slice of one image has none.{cut}",
        interval_bars(shown, "AP", "Slice", 22) | {"width": 640},
        wide=True,
    )
