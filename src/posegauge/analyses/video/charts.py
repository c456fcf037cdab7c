"""What the charts of videos share: a panel for each video, with bars along its frames."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from posegauge._utils.arrays import Row
from posegauge.analyses.video.timeline import Timeline
from posegauge.output.blocks import Figure, Spec
from posegauge.output.charts import MUTED, amount, grid_of

MOST_VIDEOS = 20
_WIDTH, _STRETCHES, _PALE = 800, 400, 0.25


def _is_long(timeline: Timeline) -> bool:
    """So long that most stretches hold a bad frame, however good the video is."""
    return len(timeline.frames) > 10 * _STRETCHES


def bars_note(shown: Sequence[Timeline]) -> str:
    note = "Each bar is the worst frame of its stretch of the video."
    if any(map(_is_long, shown)):
        note += " In a long video that bar is pale, and the solid one is the stretch's mean."
    return note


def stretch_bars(timeline: Timeline, name: str) -> list[Row]:
    peaks = peak_bars(timeline, name)
    if not _is_long(timeline):
        return peaks
    means = timeline.means(name, _STRETCHES).tolist()
    return [
        *({**bar, "opacity": _PALE} for bar in peaks),
        *({**bar, "to": mean} for bar, mean in zip(peaks, means, strict=True)),
    ]


def peak_bars(timeline: Timeline, name: str) -> list[Row]:
    frames, values = timeline.peaks(name, _STRETCHES)
    first, length = int(timeline.frames[0]), int(timeline.frames[-1] - timeline.frames[0]) + 1
    width = max(length / _STRETCHES, 1)
    # From the video's first frame, as charts keep only six digits.
    starts = ((frames - first) // width * width - 0.5).tolist()
    return [
        {"start": start, "stop": start + width, "from": 0, "to": value, "opacity": 1}
        for start, value in zip(starts, values.tolist(), strict=True)
    ]


def video_panel(
    index: int, timeline: Timeline, y: Spec, colours: dict[str, str], count: int
) -> Spec:
    first, last = int(timeline.frames[0]), int(timeline.frames[-1])
    scale = {"domain": [first - 0.5, last + 0.5], "nice": False, "zero": False}
    axis = {"format": "d", "grid": False, "tickMinStep": 1, "tickCount": 10}
    colour = {
        "field": "kind",
        "title": None,
        "scale": {"domain": list(colours), "range": list(colours.values())},
        "legend": {"orient": "top"},
    }
    bars = {
        "transform": [
            {"filter": "isValid(datum.kind)"},
            *({"calculate": f"datum.{end} + {first}", "as": end} for end in ("start", "stop")),
        ],
        # The outline keeps neighbouring bars from showing seams.
        "mark": {"type": "rect", "strokeWidth": 0.4},
        "encoding": {
            "x": amount("start", "frame" if index == count - 1 else None, scale=scale, axis=axis),
            "x2": {"field": "stop"},
            "y": y,
            "y2": {"field": "from"},
            "color": colour,
            "opacity": {"field": "opacity", "type": "quantitative", "scale": None},
            "stroke": {**colour, "legend": None},
        },
    }
    heading = {
        "transform": [{"filter": "isValid(datum.title)"}],
        "mark": {"type": "text", "align": "left", "x": 0, "y": -12, "fontWeight": "bold"},
        "encoding": {"text": {"field": "title"}},
    }
    return {
        "transform": [{"filter": f"datum.panel == {index}"}],
        "width": _WIDTH,
        "height": 130 if count <= 3 else 60,
        "layer": [bars, heading],
    }


def stacked_panels(
    name: str, title: str, caption: str, rows: Sequence[Row], panels: list[Spec], videos: int
) -> Figure:
    if videos > len(panels):
        caption += f" These are the worst {len(panels)} of {videos:,} videos."
    heading = {
        "text": title,
        "subtitle": textwrap.wrap(caption, 140),
        "subtitleColor": MUTED,
        "anchor": "start",
    }
    spec = grid_of(rows, vconcat=panels, title=heading, spacing=14)
    return Figure(f"{name}-timeline", title, caption, spec, wide=True)
