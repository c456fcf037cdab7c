"""From one AP to another, with a bar for each step between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text
from posegauge.output.blocks import Figure
from posegauge.output.charts import ACCENT, COLOURS, MUTED, amount, chart, named, rows_height, tip

_WIDTH, _ROW_HEIGHT = 620, 30
_COLOURS = {"AP": ACCENT, "Lowers AP": COLOURS["miss"], "Raises AP": COLOURS["score"]}


class Step(NamedTuple):
    """A bar: its name, a sentence on it, and the AP that it leaves."""

    name: str
    description: str
    ap: float | None


def waterfall(
    title: str,
    lines: Sequence[str],
    first: Step,
    steps: Sequence[Step],
    last: Step,
    *,
    titled: bool,
) -> Figure:
    """A ``titled`` chart can stand alone, without the page that gives its title and caption."""
    rows = _rows(first, steps, last)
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
            "tooltip": [tip("description", "Step"), tip("after", "AP")],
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


def _rows(first: Step, steps: Sequence[Step], last: Step) -> list[Row]:
    rows, before = [_total(first)], first.ap
    for step in steps:
        change = None if step.ap is None or before is None else step.ap - before
        kind = "Raises AP" if (change or 0) > 0 else "Lowers AP"
        label = ap_text(change, signed=True)
        rows.append({**_total(step), "kind": kind, "start": rows[-1]["end"], "label": label})
        before = step.ap
    rows.append(_total(last))
    return [{**row, "right": max(row["start"], row["end"])} for row in rows]


def _total(step: Step) -> Row:
    texts = {"description": step.description, "label": ap_text(step.ap), "after": ap_text(step.ap)}
    return {"name": step.name, "kind": "AP", "start": 0.0, "end": step.ap or 0.0, **texts}
