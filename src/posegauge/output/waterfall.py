"""From one AP or error to another, with a bar for each step between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from posegauge._utils.arrays import Row
from posegauge._utils.text import number
from posegauge.output.blocks import Figure
from posegauge.output.charts import (
    ACCENT,
    AP_FORMAT,
    COLOURS,
    MUTED,
    amount,
    chart,
    named,
    rows_height,
    tip,
)

_WIDTH, _ROW_HEIGHT = 620, 30
_COLOURS = {"Total": ACCENT, "Worse": COLOURS["miss"], "Better": COLOURS["score"]}


class Step(NamedTuple):
    """A bar: its name, a sentence on it, and the figure that it leaves."""

    name: str
    description: str
    value: float | None


class Measure(NamedTuple):
    """The figure that the bars show, and the format that it is printed in."""

    title: str = "AP"
    spec: str = AP_FORMAT
    lower_is_better: bool = False


_AP = Measure()


def waterfall(
    title: str,
    lines: Sequence[str],
    first: Step,
    steps: Sequence[Step],
    last: Step,
    *,
    titled: bool,
    measure: Measure = _AP,
    name: str = "waterfall",
) -> Figure:
    """Draw the bars. A ``titled`` chart stands alone, without a page's title and caption."""
    rows = _rows(first, steps, last, measure)
    most = max(row["right"] for row in rows) or 1
    near_one = most > 0.8 and not measure.lower_is_better
    ticks = {"values": [fifth / 5 for fifth in range(6)]} if near_one else {"tickCount": 5}
    x = amount(
        "start", measure.title, scale={"domain": [0, 1.14 * most], "nice": False}, axis=ticks
    )
    colour = named("kind", None, scale={"domain": [*_COLOURS], "range": [*_COLOURS.values()]})
    heading = {"text": title, "subtitle": lines, "fontSize": 14, "subtitleColor": MUTED}
    spec = chart(
        rows,
        width=_WIDTH,
        height=rows_height(len(rows), _ROW_HEIGHT),
        encoding={
            "y": named("name", None),
            "tooltip": [tip("description", "Step"), tip("after", measure.title)],
        },
        layer=[
            {
                "mark": {"type": "bar", "height": {"band": 0.7}},
                "encoding": {"x": x, "x2": {"field": "end"}, "color": colour | {"legend": None}},
            },
            {
                # Where each step leaves the figure; a step that changes nothing has no other mark.
                "mark": {"type": "tick", "color": MUTED, "size": _ROW_HEIGHT, "opacity": 1},
                "encoding": {"x": amount("end", measure.title)},
            },
            {
                "mark": {"type": "text", "align": "left", "dx": 6},
                "encoding": {"x": amount("right", measure.title), "text": {"field": "label"}},
            },
        ],
        **({"title": heading} if titled else {}),
    )
    return Figure(name, title, " ".join(lines), spec, wide=True)


def _rows(first: Step, steps: Sequence[Step], last: Step, measure: Measure) -> list[Row]:
    rows, before = [_total(first, measure)], first.value
    for step in steps:
        change = None if step.value is None or before is None else step.value - before
        kind = "Better" if ((change or 0) < 0) == measure.lower_is_better else "Worse"
        label = number(change, f"+{measure.spec}")
        rows.append(
            {**_total(step, measure), "kind": kind, "start": rows[-1]["end"], "label": label}
        )
        before = step.value
    rows.append(_total(last, measure))
    return [{**row, "right": max(row["start"], row["end"])} for row in rows]


def _total(step: Step, measure: Measure) -> Row:
    text = number(step.value, measure.spec)
    texts = {"description": step.description, "label": text, "after": text}
    return {"name": step.name, "kind": "Total", "start": 0.0, "end": step.value or 0.0, **texts}
