"""The tables of a screening, and how to read them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from posegauge._utils.arrays import Row
from posegauge._utils.text import counted, number, shorten, shorten_all
from posegauge.analyses.screen.findings import SUSPECT
from posegauge.output.blocks import Table

MOST_FRAMES = 20
_SHARES = ("suspect", "absent", "missing", "doubted", "jitter")


def picks_text(picks: Sequence[Row], wanted: int) -> str:
    lines = [f"{counted(len(picks), 'frame')} to label next, the most useful first."]
    if len(picks) < wanted:
        lines.append(f"There are not {wanted:,} frames that show different moments.")
    if sound := sum(pick["score"] < SUSPECT for pick in picks):
        lines.append(
            f"The suspect moments ran out, so the picks include {counted(sound, 'sound frame')}."
        )
    lines.append(
        "For SLEAP, -o FILE.slp writes a project that suggests them. For DeepLabCut, -o FILE.json "
        'writes each video\'s frames2use for extract_outlier_frames(outlieralgorithm="list").'
    )
    return " ".join(lines)


def frame_table(frames: Sequence[Row], with_videos: bool) -> Table:
    names, first = shorten_all((row["video"] for row in frames), 22), 0 if with_videos else 1
    rows = [
        (names[row["video"]], str(row["frame"]), f"{row['score']:.2f}", _reasons(row))[first:]
        for row in frames
    ]
    return Table(("video", "frame", "score", "reason")[first:], rows, 1 - first, prose=True)


def _reasons(row: Row) -> str:
    if not row["reasons"]:
        return "none"
    first, *others = row["reasons"]
    return shorten(first["text"], 120) + (f" (and {len(others)} more)" if others else "")


def video_table(per_video: Mapping[str, Row]) -> Table:
    names = shorten_all(per_video, 30)
    rows = [
        (
            names[video],
            shorten(
                " ".join(filter(None, (line["commonest_keypoint"], line["commonest_kind"]))), 24
            ),
            f"{line['frames']:,}",
            f"{line['exchanges']:,}",
            *(number(line[n], ".1%") + ("*" if n in line["stands_out"] else " ") for n in _SHARES),
        )
        for video, line in per_video.items()
    ]
    header = ("video", "mostly", "frames", "exchanges", *(f"{name} " for name in _SHARES))
    return Table(header, rows, left=2)


def screening_notes(per_video: Mapping[str, Row], cutoff: float) -> list[str]:
    lines = per_video.values()
    notes = [
        "Suspect are frames that score 1 or more, and absent those that lack an animal. Missing "
        "are the points that an animal lacks, and "
        f"doubted those with a confidence under {cutoff:g}. Jitter is how far "
        "a point shakes from frame to frame, in body sizes (the diagonal of a pose)."
    ]
    if any(line["stands_out"] for line in lines):
        notes.append("* Over three times the median of these videos.")
    if unlisted := sum(line["frames_not_listed"] for line in lines):
        notes.append(f"Not screened: {counted(unlisted, 'frame')} that the predictions skip.")
    return [*notes, "A mistake that is the same in every frame can only be found with labels."]
