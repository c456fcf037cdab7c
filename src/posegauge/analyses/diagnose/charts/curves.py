"""Precision-recall curves. A ``Choice`` fixes what is shown, or leaves it to the page's menus."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Row, plain
from posegauge._utils.text import ap_text, printable, threshold_text
from posegauge.analyses.diagnose.analysis import CUMULATIVE, Steps
from posegauge.analyses.diagnose.charts.colours import TITLES, by_error
from posegauge.analyses.diagnose.errors import STEPS
from posegauge.analyses.diagnose.result import Diagnosis, corrected_precision
from posegauge.output.blocks import Figure, Spec
from posegauge.output.charts import INK, chart, fraction

ALL_ERRORS = "cumulative"
_HEIGHT = 240
_VIEWS: dict[str, Mapping[str, Steps]] = {
    ALL_ERRORS: CUMULATIVE,
    **{step: {"original": (), step: (step,)} for step in STEPS},
    "false_negative": {
        "original": (),
        "false_positive": ("false_positive",),
        "false_negative": STEPS,
    },
}
# One row holds a whole curve, which keeps the page small.
UNFOLD: list[Spec] = [
    {"calculate": "sequence(0, 101)", "as": "point"},
    {"flatten": ["precision", "point"]},
    {"calculate": "datum.point / 100", "as": "recall"},
]
AXES = {
    "x": fraction("recall", "Recall"),
    "y": {**fraction("precision", "Precision"), "stack": None},
}


class Choice(NamedTuple):
    level: int
    area: str = "all"
    view: str = ALL_ERRORS
    selectable: bool = False


def _figure(
    diagnosis: Diagnosis, rows: list[Row], choice: Choice, fields: Sequence[str], **body: Any
) -> Spec:
    """The curves that the choice selects by ``fields``, with each one's AP in the legend."""
    chosen = {field: getattr(choice, field) for field in fields}
    rows = [row for row in rows if choice.selectable or all(row[f] == v for f, v in chosen.items())]
    legends: dict[str, Row] = {}
    for row in rows:
        legend = legends.setdefault(
            "/".join(str(row[f]) for f in fields),
            {"names": [], "aps": {}, "title": _scope(diagnosis, row)},
        )
        legend["names"].append(row["error"])
        legend["aps"][row["error"]] = ap_text(row["precision"].mean())
    key = " + '/' + ".join(f"chosen_{field}" for field in fields)
    return chart(
        # Later curves are painted first, so that each shows only what it adds.
        [{**row, "precision": plain(row["precision"])} for row in reversed(rows)],
        height=_HEIGHT,
        # In the chart itself, so that it follows the menus and stays on a print or a saved file.
        title={"text": {"expr": "shown.title"}},
        params=[
            *({"name": f"chosen_{field}", "value": value} for field, value in chosen.items()),
            {"name": "legends", "value": legends},
            {"name": "shown", "expr": f"legends[{key}]"},
        ],
        transform=[{"filter": " && ".join(f"datum.{f} == chosen_{f}" for f in fields)}, *UNFOLD],
        **body,
    )


def _scope(diagnosis: Diagnosis, row: Row) -> str:
    sizes = "all sizes" if row["area"] == "all" else f"area range {printable(row['area'])}"
    if "level" not in row:
        return f"For {sizes}"
    return f"For OKS threshold {threshold_text(diagnosis.thresholds[row['level']])} and {sizes}"


def _legend(title: str, **more: Any) -> Spec:
    label = "datum.label + ': ' + shown.aps[datum.label]"
    return {
        "title": title,
        # Its spoken form would list every error, shown or not.
        "aria": False,
        "labelExpr": label,
        "values": {"expr": "shown.names"},
        "columnPadding": 7,
        "offset": 8,
        "titlePadding": 3,
        **more,
    }


def _where(choice: Choice) -> str:
    return "" if choice.area == "all" else f", {choice.area}"


def by_threshold(diagnosis: Diagnosis, choice: Choice) -> Figure:
    names = [threshold_text(threshold) for threshold in diagnosis.thresholds]
    rows = [
        {"area": area, "error": name, "precision": curve}
        for area in diagnosis.area_ranges
        for name, curve in zip(names, corrected_precision(diagnosis, area, ()), strict=True)
    ]
    shades = np.linspace((196, 190, 232), (22, 12, 80), len(names) + 1).astype(np.uint8)[1:]
    scale = {"domain": names, "range": ["#" + shade.tobytes().hex() for shade in shades]}
    legend = _legend("OKS threshold: AP", orient="bottom", columns=4, symbolStrokeWidth=3)
    colour = {"field": "error", "type": "nominal", "scale": scale, "legend": legend}
    return Figure(
        "precision_recall",
        f"Precision and recall by OKS threshold{_where(choice)}",
        "Each line lowers the score threshold from left to right, and AP is the area under it. "
        "Darker lines demand a closer pose.",
        _figure(
            diagnosis,
            rows,
            choice,
            ["area"],
            mark={"type": "line", "strokeWidth": 1.8},
            encoding={**AXES, "color": colour},
        ),
    )


def errors(diagnosis: Diagnosis, choice: Choice) -> Figure:
    rows = [
        {"level": level, "area": area, "view": view, "error": TITLES[step], "precision": curve}
        for area in (diagnosis.area_ranges if choice.selectable else [choice.area])
        for view in (_VIEWS if choice.selectable else [choice.view])
        for step, steps in _VIEWS[view].items()
        for level, curve in enumerate(corrected_precision(diagnosis, area, steps))
    ]
    colour = by_error(
        list(CUMULATIVE),
        **_legend("Corrected up to here: AP", columns=3, direction="vertical", symbolType="square"),
    )
    edge = {"type": "line", "stroke": INK, "strokeWidth": 0.4, "opacity": 0.6}
    layers = [
        {"mark": {"type": "area", "opacity": 1}, "encoding": {**AXES, "color": colour}},
        {"mark": edge, "encoding": {**AXES, "detail": {"field": "error"}}},
    ]
    where = f" at OKS {threshold_text(diagnosis.thresholds[choice.level])}{_where(choice)}"
    return Figure(
        "errors",
        "The curve as errors are corrected" + ("" if choice.selectable else where),
        "Each band is the AP gained by correcting that error on top of those before it in the "
        "legend.",
        _figure(diagnosis, rows, choice, ["level", "area", "view"], layer=layers),
    )
