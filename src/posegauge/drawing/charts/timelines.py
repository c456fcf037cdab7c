"""Videos as rows along their frames: where tracks go wrong, and where predictions look wrong."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from posegauge._utils.arrays import Row
from posegauge._utils.text import counted, number, shorten_all
from posegauge.drawing.charts.style import COLOURS, MUTED, Figure, Spec, amount, grid_of
from posegauge.evaluation.display import departure_note
from posegauge.video.screening.animal_checks import EXCHANGE_SCORE
from posegauge.video.screening.findings import SUSPECT
from posegauge.video.screening.result import Screening
from posegauge.video.timeline import Timeline
from posegauge.video.tracking.result import TrackEvaluation

MOST_VIDEOS = 20
_WIDTH, _STRETCHES = 800, 400
_MOST_LINES, _PALE = 20, 0.25
_SCREENING_COLOURS = {
    "looks sound": "#b9bfc8",
    "suspect": COLOURS["miss"],
    "identities exchanged": "#332288",
}
_TRACK_COLOURS = {
    "missed": COLOURS["inversion"],
    "false positives": COLOURS["score"],
    "switch": "#332288",
    "labelled": "#b9bfc8",
}


def screening_timeline(screening: Screening) -> Figure:
    panels, rows = list[Spec](), list[Row]()
    shown = list(screening.timelines.values())[:MOST_VIDEOS]
    names = shorten_all(screening.timelines, 70)
    scale = {"type": "sqrt", "domain": [0, EXCHANGE_SCORE]}
    y = amount("to", "score", scale=scale, axis={"values": [0, SUSPECT, 4, EXCHANGE_SCORE]})
    for panel, timeline in enumerate(shown):
        title = f"{names[timeline.video]}: {_screening_line(screening.per_video[timeline.video])}"
        rows += [{**row, "panel": panel} for row in (*_screening_bars(timeline), {"title": title})]
        panels.append(_panel(panel, timeline, y, _SCREENING_COLOURS, len(shown)))
    caption = f"From a score of 1, a frame is suspect. {_bars_note(shown)}"
    title = "How likely each frame is wrong"
    return _figure("screening", title, caption, rows, panels, len(screening.timelines))


def _screening_line(line: Row) -> str:
    parts = [
        f"{line['suspect']:.1%} of {counted(line['frames'], 'frame')} suspect",
        counted(line["exchanges"], "exchange"),
        *(f"{line[name]:.1%} {name}" for name in line["stands_out"] if name != "suspect"),
    ]
    return ", ".join(parts)


def _screening_bars(timeline: Timeline) -> list[Row]:
    sound, suspect, exchanged = _SCREENING_COLOURS
    bars = []
    for bar in _bars(timeline, "score"):
        if bar["to"] >= EXCHANGE_SCORE:
            bars.append({**bar, "kind": exchanged, "to": EXCHANGE_SCORE, "opacity": 1})
        else:
            bars.append({**bar, "kind": suspect if bar["to"] >= SUSPECT else sound})
    return bars


def tracks_timeline(result: TrackEvaluation) -> Figure:
    panels, rows = list[Spec](), list[Row]()
    names, videos = shorten_all(result.timelines, 70), list(result.per_video)
    if len(videos) > MOST_VIDEOS:
        videos.sort(key=lambda video: result.per_video[video]["HOTA"] or 0)
    shown = [result.timelines[video] for video in videos[:MOST_VIDEOS]]
    axis = {
        "tickMinStep": 1,
        "tickCount": 4,
        "labelExpr": "datum.value % 1 ? '' : abs(datum.value)",
    }
    for panel, timeline in enumerate(shown):
        metrics = result.per_video[timeline.video]
        switches = int(metrics["switches"] or 0)
        title = (
            f"{names[timeline.video]}: HOTA {number(metrics['HOTA'])}, "
            f"IDF1 {number(metrics['IDF1'])}, {switches:,} switch{'' if switches == 1 else 'es'}"
        )
        most = max(int(timeline.values[name].max()) for name in ("missed", "false_positives"))
        reach = 1.3 * max(most, 1)
        bars = _track_bars(timeline, reach)
        rows += [{**row, "panel": panel} for row in (*bars, {"title": title})]
        y = amount("to", "animals", scale={"domain": [-reach, reach], "nice": False}, axis=axis)
        panels.append(_panel(panel, timeline, y, _TRACK_COLOURS, len(shown)))
    caption = (
        f"Missed animals go up and false positives down, at OKS 0.5. {_bars_note(shown)} "
        f"{departure_note(result.settings)}"
    )
    return _figure(
        "tracks", "Where the tracks go wrong", caption.strip(), rows, panels, len(videos)
    )


def _track_bars(timeline: Timeline, reach: float) -> list[Row]:
    missed, false = _bars(timeline, "missed"), _bars(timeline, "false_positives")
    switches = [bar for bar in _peaks(timeline, "switches") if bar["to"]]
    # Many lines across the panel would hide the rest, so then they are marks along its top.
    foot = -reach if len(switches) <= _MOST_LINES else 0.82 * reach
    labelled = _peaks(timeline, "truths")
    return [
        *({**b, "kind": "labelled", "from": -reach / 40, "to": reach / 40} for b in labelled),
        *({**b, "kind": "missed"} for b in missed if b["to"]),
        *({**b, "kind": "false positives", "to": -b["to"]} for b in false if b["to"]),
        *({**b, "kind": "switch", "from": foot, "to": reach} for b in switches),
    ]


def _is_long(timeline: Timeline) -> bool:
    """So long that most stretches hold a bad frame, however good the video is."""
    return len(timeline.frames) > 10 * _STRETCHES


def _bars_note(shown: Sequence[Timeline]) -> str:
    note = "Each bar is the worst frame of its stretch of the video."
    if any(map(_is_long, shown)):
        note += " In a long video that bar is pale, and the solid one is the stretch's mean."
    return note


def _bars(timeline: Timeline, name: str) -> list[Row]:
    peaks = _peaks(timeline, name)
    if not _is_long(timeline):
        return peaks
    means = timeline.means(name, _STRETCHES).tolist()
    return [
        *({**bar, "opacity": _PALE} for bar in peaks),
        *({**bar, "to": mean} for bar, mean in zip(peaks, means, strict=True)),
    ]


def _peaks(timeline: Timeline, name: str) -> list[Row]:
    frames, values = timeline.peaks(name, _STRETCHES)
    first, length = int(timeline.frames[0]), int(timeline.frames[-1] - timeline.frames[0]) + 1
    width = max(length / _STRETCHES, 1)
    # From the video's first frame, as charts keep only six digits.
    starts = ((frames - first) // width * width - 0.5).tolist()
    return [
        {"start": start, "stop": start + width, "from": 0, "to": value, "opacity": 1}
        for start, value in zip(starts, values.tolist(), strict=True)
    ]


def _panel(index: int, timeline: Timeline, y: Spec, colours: dict[str, str], count: int) -> Spec:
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


def _figure(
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
