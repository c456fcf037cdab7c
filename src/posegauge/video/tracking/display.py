"""A track evaluation as text."""

from __future__ import annotations

from typing import Any

from posegauge._utils.text import counted, number, shorten_all, table, wrapped
from posegauge.evaluation.display import settings_lines
from posegauge.video.tracking.result import TrackEvaluation

MOST_SWITCHES = 20
_MEANINGS = {
    "HOTA": "finding the animals and keeping them apart, weighed equally",
    "DetA": "finding the animals",
    "AssA": "keeping each animal in one track",
    "LocA": "the mean OKS of the animals that were found",
    "MOTA": "1 less the misses, false positives and switches per truth",
    "IDF1": "how much of the time each animal has its one track",
    "switches": "times that an animal goes on under another track",
    "fragmentations": "times that an animal is lost and found again",
}
_LEFT_OUT = {
    "predictions_outside_labelled_frames": ("prediction", "in frames that are not labelled"),
    "ignored_truths": ("truth", "without a labelled point, or marked as a crowd"),
    "ignored_predictions": ("prediction", "on those truths"),
}


def tracks_text(result: TrackEvaluation, top: int = MOST_SWITCHES) -> str:
    rows = [(name, _MEANINGS[name], _figure(value)) for name, value in result.metrics.items()]
    # The first line of the settings is about the cap, which plays no part here.
    settings = settings_lines({**result.settings, "max_detections": None, "score": None})[1:]
    sections = (
        table(("metric", "what it measures", "value"), rows, left=2),
        _videos(result) if len(result.per_video) > 1 else "",
        _switches(result, top),
        "\n".join(wrapped(line, "  ") for line in (*_counts(result), *settings)),
    )
    return "\n\n".join(filter(None, sections))


def _figure(value: Any) -> str:
    return f"{value:,}" if isinstance(value, int) else number(value)


def _videos(result: TrackEvaluation) -> str:
    names = shorten_all(result.per_video, 22)
    rows = [
        (names[video], _figure(result.counts_per_video[video]["frames"]), *map(_figure, m.values()))
        for video, m in result.per_video.items()
    ]
    return table(("video", "frames", *list(result.metrics)[:-1], "frag."), rows)


def _switches(result: TrackEvaluation, top: int) -> str:
    switches = result.switch_rows()
    if not switches or not top:
        return ""
    texts = ("video", "truth", "from", "to")
    cells = [[row[key] or "(none)" for key in texts] for row in switches[:top]]
    short = shorten_all((cell for row in cells for cell in row), 20)
    rows = [
        (*(short[cell] for cell in names), row["frame"], row["last_frame"])
        for names, row in zip(cells, switches, strict=False)
    ]
    header = ("switch in", "of animal", "from track", "to track", "at frame", "last matched at")
    lines = [table(header, rows, left=4)]
    if len(switches) > top:
        lines.append(f"{len(switches) - top:,} more: -o FILE.csv lists them all.")
    return "\n".join(lines)


def _counts(result: TrackEvaluation) -> list[str]:
    counts = result.counts
    truths, predictions = (
        f"{counted(counts[f'{noun}s'], noun)} in {counted(counts[tracks], 'track')}"
        for noun, tracks in (("truth", "truth_tracks"), ("prediction", "predicted_tracks"))
    )
    frames, false = counted(counts["frames"], "labelled frame"), counts["false_positives"]
    lines = [
        f"{frames} of {counted(len(result.per_video), 'video')}: {truths}, and {predictions}.",
        f"At OKS 0.5: {counts['matches']:,} matched, {counts['missed']:,} missed and "
        f"{counted(false, 'false positive')}. Only a matched animal can switch.",
    ]
    left_out = [f"{counted(counts[k], n)} {why}" for k, (n, why) in _LEFT_OUT.items() if counts[k]]
    return [*lines, f"Left out: {'; '.join(left_out)}."] if left_out else lines
