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
    for timeline in shown:
        line, kinds = screening.per_video[timeline.video], list(_SCREENING_COLOURS)
        bars = [
            {**bar, "kind": kinds[(bar["to"] >= SUSPECT) + (bar["to"] >= EXCHANGE_SCORE)]}
            for bar in _bars(timeline, "score")
        ]
        rows += [
            {**bar, "panel": len(panels), "to": min(bar["to"], EXCHANGE_SCORE)} for bar in bars
        ]
        scale = {"type": "sqrt", "domain": [0, EXCHANGE_SCORE]}
        y = amount("to", "score", scale=scale, axis={"values": [0, SUSPECT, 4, EXCHANGE_SCORE]})
        title = (
            f"{names[timeline.video]}: {line['suspect']:.1%} of {counted(line['frames'], 'frame')} "
            f"suspect, {counted(line['exchanges'], 'exchange')}"
        )
        rows.append({"panel": len(panels), "title": title})
        panels.append(_panel(len(panels), timeline, y, _SCREENING_COLOURS, len(shown)))
    caption = "Each bar is the worst frame of its stretch of the video. From 1, a frame is suspect."
    title = "How likely each frame is wrong"
    return _figure("screening", title, caption, rows, panels, len(screening.timelines))


def tracks_timeline(result: TrackEvaluation) -> Figure:
    panels, rows = list[Spec](), list[Row]()
    names = shorten_all(result.timelines, 70)
    worst = sorted(result.per_video, key=lambda video: result.per_video[video]["HOTA"] or 0)
    for video in worst[:MOST_VIDEOS] if len(worst) > MOST_VIDEOS else result.per_video:
        timeline, metrics = result.timelines[video], result.per_video[video]
        missed, false = _bars(timeline, "missed"), _bars(timeline, "false_positives")
        most = max(1, *(bar["to"] for bar in missed + false)) * 1.25
        bars = [
            *({**b, "kind": "labelled", "from": -most / 40, "to": most / 40} for b in missed),
            *({**b, "kind": "missed"} for b in missed if b["to"]),
            *({**b, "kind": "false positives", "to": -b["to"]} for b in false if b["to"]),
            *(
                {**b, "kind": "switch", "from": -most, "to": most}
                for b in _bars(timeline, "switches")
                if b["to"]
            ),
        ]
        switches = int(metrics["switches"] or 0)
        title = (
            f"{names[video]}: HOTA {number(metrics['HOTA'])}, IDF1 {number(metrics['IDF1'])}, "
            f"{switches:,} switch{'' if switches == 1 else 'es'}"
        )
        rows += [{**row, "panel": len(panels)} for row in (*bars, {"title": title})]
        axis = {
            "tickMinStep": 1,
            "tickCount": 4,
            "labelExpr": "datum.value % 1 ? '' : abs(datum.value)",
        }
        y = amount("to", "animals", scale={"domain": [-most, most], "nice": False}, axis=axis)
        panels.append(_panel(len(panels), timeline, y, _TRACK_COLOURS, len(worst)))
    caption = (
        "Missed animals go up and false positives down, at OKS 0.5; each bar is the worst frame "
        f"of its stretch. {departure_note(result.settings)}"
    )
    return _figure("tracks", "Where the tracks go wrong", caption.strip(), rows, panels, len(worst))


def _bars(timeline: Timeline, name: str) -> list[Row]:
    frames, values = timeline.peaks(name, _STRETCHES)
    first, length = int(timeline.frames[0]), int(timeline.frames[-1] - timeline.frames[0]) + 1
    width = max(length / _STRETCHES, 1)
    # From the video's first frame, as charts keep only six digits.
    starts = ((frames - first) // width * width - 0.5).tolist()
    return [
        {"start": start, "stop": start + width, "from": 0, "to": value}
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
            "x": amount("start", "frame", scale=scale, axis=axis),
            "x2": {"field": "stop"},
            "y": y,
            "y2": {"field": "from"},
            "color": colour,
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
