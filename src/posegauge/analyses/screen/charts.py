"""Where predictions look wrong, along each video."""

from __future__ import annotations

from collections.abc import Mapping

from posegauge._utils.arrays import Row
from posegauge._utils.text import counted
from posegauge.analyses.screen.display import COLUMNS
from posegauge.analyses.screen.findings import EXCHANGE_SCORE, SUSPECT
from posegauge.analyses.video.charts import (
    MOST_VIDEOS,
    bars_note,
    stacked_panels,
    stretch_bars,
    video_panel,
)
from posegauge.analyses.video.names import short_names
from posegauge.analyses.video.timeline import Timeline
from posegauge.output.blocks import Figure, Spec
from posegauge.output.charts import COLOURS, amount

_SCREENING_COLOURS = {
    "looks sound": "#b9bfc8",
    "suspect": COLOURS["miss"],
    "identities exchanged": "#332288",
}


def screening_timeline(timelines: Mapping[str, Timeline], per_video: Mapping[str, Row]) -> Figure:
    panels, rows = list[Spec](), list[Row]()
    shown = list(timelines.values())[:MOST_VIDEOS]
    names = short_names(timelines, 70)
    scale = {"type": "sqrt", "domain": [0, EXCHANGE_SCORE]}
    y = amount("to", "score", scale=scale, axis={"values": [0, SUSPECT, 4, EXCHANGE_SCORE]})
    for panel, timeline in enumerate(shown):
        title = f"{names[timeline.video]}: {_screening_line(per_video[timeline.video])}"
        rows += [{**row, "panel": panel} for row in (*_screening_bars(timeline), {"title": title})]
        panels.append(video_panel(panel, timeline, y, _SCREENING_COLOURS, len(shown)))
    caption = f"From a score of 1, a frame is suspect. {bars_note(shown)}"
    title = "How likely each frame is wrong"
    return stacked_panels("screening", title, caption, rows, panels, len(timelines))


def _screening_line(line: Row) -> str:
    parts = [
        f"{line['suspect']:.1%} of {counted(line['frames'], 'frame')} suspect",
        *([] if line["exchanges"] is None else [counted(line["exchanges"], "exchange")]),
        *(f"{line[name]:.1%} {COLUMNS[name]}" for name in line["stands_out"] if name != "suspect"),
    ]
    return ", ".join(parts)


def _screening_bars(timeline: Timeline) -> list[Row]:
    sound, suspect, exchanged = _SCREENING_COLOURS
    bars = []
    for bar in stretch_bars(timeline, "score"):
        if bar["to"] >= EXCHANGE_SCORE:
            bars.append({**bar, "kind": exchanged, "to": EXCHANGE_SCORE, "opacity": 1})
        else:
            bars.append({**bar, "kind": suspect if bar["to"] >= SUSPECT else sound})
    return bars
