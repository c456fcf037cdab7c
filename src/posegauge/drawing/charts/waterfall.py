"""From COCO's AP to a tool's, a bar for each rule."""

from __future__ import annotations

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text
from posegauge.drawing.charts.style import (
    ACCENT,
    COLOURS,
    MUTED,
    Figure,
    amount,
    chart,
    named,
    rows_height,
    tip,
)
from posegauge.explanation.result import Explanation
from posegauge.explanation.rules import TITLES

_WIDTH, _ROW_HEIGHT = 620, 30
_COLOURS = {"AP": ACCENT, "Lowers AP": COLOURS["miss"], "Raises AP": COLOURS["score"]}


def waterfall(explanation: Explanation, *, titled: bool = False) -> Figure:
    """A ``titled`` chart can stand alone, without the page that gives its title and caption."""
    title = f"From COCO's AP to that of {explanation.settings['reproduces']}"
    lines = ["Each bar changes one rule, on top of those above it; the sizes depend on the order."]
    if explanation.borrows_sigmas:
        lines.append("Both ends use the tool's sigmas.")
    if changed := explanation.settings["departures"]:
        lines.append(f"Unlike the tool's own figure, this one uses {', '.join(changed)}.")
    rows = _rows(explanation)
    most = max(row["right"] for row in rows) or 1
    ticks = {"values": [fifth / 5 for fifth in range(6)]} if most > 0.8 else {"tickCount": 5}
    x = amount("start", "AP", scale={"domain": [0, 1.14 * most], "nice": False}, axis=ticks)
    colour = named("kind", None, scale={"domain": [*_COLOURS], "range": [*_COLOURS.values()]})
    heading = {"text": title, "subtitle": lines, "fontSize": 14, "subtitleColor": MUTED}
    spec = chart(
        rows,
        width=_WIDTH,
        height=rows_height(len(rows), _ROW_HEIGHT),
        encoding={
            "y": named("name", None),
            "tooltip": [tip("description", "Rule"), tip("after", "AP")],
        },
        layer=[
            {
                "mark": {"type": "bar", "height": {"band": 0.7}},
                "encoding": {"x": x, "x2": {"field": "end"}, "color": colour | {"legend": None}},
            },
            {
                # Where each step leaves AP; a step that changes nothing has no other mark.
                "mark": {"type": "tick", "color": MUTED, "size": _ROW_HEIGHT, "opacity": 1},
                "encoding": {"x": amount("end", "AP")},
            },
            {
                "mark": {"type": "text", "align": "left", "dx": 6},
                "encoding": {"x": amount("right", "AP"), "text": {"field": "label"}},
            },
        ],
        **({"title": heading} if titled else {}),
    )
    return Figure("waterfall", title, " ".join(lines), spec, wide=True)


def _rows(explanation: Explanation) -> list[Row]:
    rows = [_total("COCO", explanation.coco_ap)]
    for step in explanation.steps:
        kind = "Raises AP" if (step["change"] or 0) > 0 else "Lowers AP"
        rows.append(
            {
                "name": TITLES[step["rule"]],
                "description": step["description"],
                "kind": kind,
                "start": rows[-1]["end"],
                "end": step["AP"] or 0.0,
                "label": ap_text(step["change"], signed=True),
                "after": ap_text(step["AP"]),
            }
        )
    rows.append(_total(explanation.tool, explanation.tool_ap))
    return [{**row, "right": max(row["start"], row["end"])} for row in rows]


def _total(name: str, ap: float | None) -> Row:
    texts = {"description": f"All the rules of {name}", "label": ap_text(ap), "after": ap_text(ap)}
    return {"name": name, "kind": "AP", "start": 0.0, "end": ap or 0.0, **texts}
