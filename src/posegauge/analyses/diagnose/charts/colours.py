"""The kinds of error, as charts name and colour them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from posegauge.analyses.diagnose.errors import KINDS
from posegauge.output.blocks import Spec
from posegauge.output.charts import COLOURS

TITLES = {
    "original": "Original",
    "good": "Good",
    **{key: kind.title for key, kind in KINDS.items()},
}


def by_error(kinds: Sequence[str], **legend: Any) -> Spec:
    """Colour by the field ``error``, which holds titles."""
    scale = {"domain": [TITLES[kind] for kind in kinds], "range": [COLOURS[kind] for kind in kinds]}
    shown = (
        {"orient": "bottom", "columns": 4, "symbolOpacity": 1, **legend}
        if legend.get("disable") is None
        else None
    )
    return {"field": "error", "type": "nominal", "title": None, "scale": scale, "legend": shown}
