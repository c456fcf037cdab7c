"""Where tracks go wrong, along each video."""

from __future__ import annotations

from collections.abc import Mapping

from posegauge._utils.arrays import Row
from posegauge._utils.text import number
from posegauge.analyses.video.charts import (
    MOST_VIDEOS,
    bars_note,
    peak_bars,
    stacked_panels,
    stretch_bars,
    video_panel,
)
from posegauge.analyses.video.names import short_names
from posegauge.analyses.video.timeline import Timeline
from posegauge.output.blocks import Figure, Spec
from posegauge.output.charts import COLOURS, amount

_MOST_LINES = 20


_TRACK_COLOURS = {
    "missed": COLOURS["inversion"],
    "false positives": COLOURS["score"],
    "switch": "#332288",
    "labelled": "#b9bfc8",
}


def tracks_timeline(
    timelines: Mapping[str, Timeline], per_video: Mapping[str, Row], note: str
) -> Figure:
    panels, rows = list[Spec](), list[Row]()
    names, videos = short_names(timelines, 70), list(per_video)
    if len(videos) > MOST_VIDEOS:
        videos.sort(key=lambda video: per_video[video]["HOTA"] or 0)
    shown = [timelines[video] for video in videos[:MOST_VIDEOS]]
    axis = {
        "tickMinStep": 1,
        "tickCount": 4,
        "labelExpr": "datum.value % 1 ? '' : abs(datum.value)",
    }
    for panel, timeline in enumerate(shown):
        metrics = per_video[timeline.video]
        switches = int(metrics["switches"] or 0)
        title = (
            f"{names[timeline.video]}: HOTA {number(metrics['HOTA'])}, "
            f"IDF1 {number(metrics['IDF1'])}, {switches:,} switch{'' if switches == 1 else 'es'}"
        )
        most = max(int(timeline.values[name].max()) for name in ("missed", "false_positives"))
        reach = 1.3 * max(most, 1)
        bars = _track_bars(timeline, reach)
        rows += [{**row, "panel": panel} for row in (*bars, {"title": title})]
        y = amount("to", "individuals", scale={"domain": [-reach, reach], "nice": False}, axis=axis)
        panels.append(video_panel(panel, timeline, y, _TRACK_COLOURS, len(shown)))
    caption = f"Missed labels go up and false positives down, at OKS 0.5. {bars_note(shown)} {note}"
    return stacked_panels(
        "tracks", "Where the tracks go wrong", caption.strip(), rows, panels, len(videos)
    )


def _track_bars(timeline: Timeline, reach: float) -> list[Row]:
    missed, false = stretch_bars(timeline, "missed"), stretch_bars(timeline, "false_positives")
    switches = [bar for bar in peak_bars(timeline, "switches") if bar["to"]]
    # Many lines across the panel would hide the rest, so then they are marks along its top.
    foot = -reach if len(switches) <= _MOST_LINES else 0.82 * reach
    labelled = peak_bars(timeline, "truths")
    return [
        *({**b, "kind": "labelled", "from": -reach / 40, "to": reach / 40} for b in labelled),
        *({**b, "kind": "missed"} for b in missed if b["to"]),
        *({**b, "kind": "false positives", "to": -b["to"]} for b in false if b["to"]),
        *({**b, "kind": "switch", "from": foot, "to": reach} for b in switches),
    ]
