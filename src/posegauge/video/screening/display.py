"""A screening as text."""

from __future__ import annotations

from collections.abc import Sequence

from posegauge._utils.arrays import Row
from posegauge._utils.text import counted, number, shorten, shorten_all, table, wrapped
from posegauge.video.screening.findings import SUSPECT
from posegauge.video.screening.result import Screening

MOST_FRAMES = 20
_SHARES = ("suspect", "absent", "missing", "doubted", "jitter")


def screening_text(result: Screening, top: int = MOST_FRAMES) -> str:
    return _text(result, result.frame_rows(top=top))


def picks_text(result: Screening, picks: Sequence[Row], wanted: int) -> str:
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
    return f"{wrapped(' '.join(lines))}\n\n{_text(result, picks)}"


def _text(result: Screening, frames: Sequence[Row]) -> str:
    sections = (
        _frames(frames, len(result.per_video) > 1) if frames else "",
        _videos(result),
        "\n".join(wrapped(line, "  ") for line in _notes(result)),
    )
    return "\n\n".join(filter(None, sections))


def _frames(frames: Sequence[Row], with_videos: bool) -> str:
    names = shorten_all((row["video"] for row in frames), 22)
    rows = [(names[row["video"]], row["frame"], f"{row['score']:.2f}") for row in frames]
    first = 0 if with_videos else 1
    header = ("video", "frame", "score")[first:]
    lines = table(header, [row[first:] for row in rows], left=1 - first).split("\n")
    # The reasons are flush left after numbers that are flush right, which a table cannot do.
    reasons = table(("reason",), [(_reasons(row),) for row in frames]).split("\n")
    return "\n".join(f"{line}  {reason}" for line, reason in zip(lines, reasons, strict=True))


def _reasons(row: Row) -> str:
    if not row["reasons"]:
        return "none"
    first, *others = row["reasons"]
    return shorten(first["text"], 120) + (f" (and {len(others)} more)" if others else "")


def _videos(result: Screening) -> str:
    names = shorten_all(result.per_video, 30)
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
        for video, line in result.per_video.items()
    ]
    header = ("video", "mostly", "frames", "exchanges", *(f"{name} " for name in _SHARES))
    return table(header, rows, left=2)


def _notes(result: Screening) -> list[str]:
    lines = result.per_video.values()
    notes = [
        "Suspect are frames that score 1 or more, and absent those that lack an animal. Missing "
        "are the points that an animal lacks, and "
        f"doubted those with a confidence under {result.settings['cutoff']:g}. Jitter is how far "
        "a point shakes from frame to frame, in body sizes (the diagonal of a pose)."
    ]
    if any(line["stands_out"] for line in lines):
        notes.append("* Over three times the median of these videos.")
    if unlisted := sum(line["frames_not_listed"] for line in lines):
        notes.append(f"Not screened: {counted(unlisted, 'frame')} that the predictions skip.")
    return [*notes, "A mistake that is the same in every frame can only be found with labels."]
