"""A screening as text: the answer, a table of videos or of frames, and what to do next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from posegauge._utils.arrays import Row
from posegauge._utils.text import counted, number
from posegauge.analyses.screen.findings import SUSPECT
from posegauge.analyses.video.names import short_names
from posegauge.output.blocks import Block, Details, Lines, Table

MOST_ROWS = 10
# The diagnosis has an error that is called jitter, so the text says "shake".
COLUMNS = {
    "suspect": "suspect",
    "absent": "absent",
    "missing": "missing",
    "doubted": "doubted",
    "jitter": "shake",
}
_SHAKIEST = 3
_NAME_WIDTH = 24


def screening_blocks(
    per_video: Mapping[str, Row], frames: Sequence[Row], cutoff: str, *, frames_first: bool
) -> list[Block]:
    """Lead with the frames if they were asked for or there is one video, else with the videos."""
    listing = [_frame_table(frames, per_video)] if frames else []
    if frames_first or len(per_video) == 1:
        shown, details = listing, [_video_table(per_video)]
    else:
        shown = [_video_table(per_video, MOST_ROWS)]
        details = [*([_video_table(per_video)] if len(per_video) > MOST_ROWS else []), *listing]
    return [
        Lines("verdict", _verdict(per_video, cutoff)),
        *shown,
        Details([*details, *_shake_table(per_video), Lines("notes", _glossary(cutoff))]),
    ]


def next_step(per_video: Mapping[str, Row]) -> str:
    if not any(line["suspect_frames"] for line in per_video.values()):
        return "label some frames and evaluate, as a mistake in every frame alike hides here."
    return "--view shows these frames, and --pick 20 chooses the ones to label."


def picks_line(picks: Sequence[Row], wanted: int) -> str:
    line = f"Label these {len(picks):,} next; the most useful comes first."
    if len(picks) < wanted:
        line += f" There are not {wanted:,} frames that show different moments."
    if sound := sum(pick["score"] < SUSPECT for pick in picks):
        line += f" The suspect moments ran out, so they include {counted(sound, 'sound frame')}."
    return line


def _verdict(per_video: Mapping[str, Row], cutoff: str) -> list[str]:
    lines = per_video.values()
    frames, suspect, unlisted, exchanges = (
        sum(line[name] or 0 for line in lines)
        for name in ("frames", "suspect_frames", "frames_not_listed", "exchanges")
    )
    where = f" in {len(lines):,} videos" if len(lines) > 1 else ""
    verb = "is" if suspect == 1 else "are"
    answer = (
        f"{suspect:,} of {counted(frames, 'frame')}{where} {verb} suspect ({suspect / frames:.1%})."
    )
    if exchanges:
        times = "once" if exchanges == 1 else f"{exchanges:,} times"
        answer += f" Identities were exchanged {times}."
    if unlisted:
        answer += f" Not screened: {counted(unlisted, 'frame')} that the predictions skip."
    if len(lines) > 1:
        marked = sum(bool(line["stands_out"]) for line in lines)
        worse = f"Far worse than the others (*): {counted(marked, 'video')}."
        return [answer, worse] if marked else [answer]
    (line,) = lines
    return [answer, _gaps(line, cutoff), _shakiest(line["jitter_per_keypoint"])]


def _gaps(line: Row, cutoff: str) -> str:
    wordings = {
        "absent": "of the frames lack an individual",
        "missing": "of the points are missing",
        "doubted": f"of the points have a confidence under {cutoff}",
    }
    parts = [f"{line[name]:.1%} {words}" for name, words in wordings.items() if line[name]]
    return f"{'; '.join(parts)}." if parts else ""


def _shakiest(jitters: Mapping[str, float | None]) -> str:
    ranked = Counter({name: jitter for name, jitter in jitters.items() if jitter})
    parts = [f"{name} {jitter:.1%}" for name, jitter in ranked.most_common(_SHAKIEST)]
    return f"The keypoints that shake most, in body sizes: {', '.join(parts)}." if parts else ""


def _frame_table(frames: Sequence[Row], per_video: Mapping[str, Row]) -> Table:
    names, first = short_names(per_video, _NAME_WIDTH), 0 if len(per_video) > 1 else 1
    rows = [
        (names[row["video"]], str(row["frame"]), f"{row['score']:.2f}", _reasons(row))[first:]
        for row in frames
    ]
    return Table(("video", "frame", "score", "reason")[first:], rows, 1 - first, prose=True)


def _reasons(row: Row) -> str:
    if not row["reasons"]:
        return "none"
    first, *others = row["reasons"]
    return str(first["text"]) + (f" (and {len(others)} more)" if others else "")


def _video_table(per_video: Mapping[str, Row], most: int | None = None) -> Table:
    names, lines = short_names(per_video, _NAME_WIDTH), per_video.values()
    shares = [name for name in COLUMNS if name == "suspect" or any(line[name] for line in lines)]
    counts = ["frames", *(["exchanges"] if any(line["exchanges"] for line in lines) else [])]
    rows = [
        (
            names[video],
            *(number(line[name], ",.0f") for name in counts),
            *(number(line[n], ".1%") + ("*" if n in line["stands_out"] else " ") for n in shares),
            " ".join(filter(None, (line["commonest_keypoint"], line["commonest_kind"]))),
        )
        for video, line in list(per_video.items())[:most]
    ]
    rest = len(per_video) - len(rows)
    note = f"{counted(rest, 'better video')} not shown: --verbose lists all." if rest else ""
    header = ("video", *counts, *(f"{COLUMNS[name]} " for name in shares), "mostly")
    if not any(row[-1] for row in rows):
        return Table(header[:-1], [row[:-1] for row in rows], note=note)
    return Table(header, rows, prose=True, note=note)


def _shake_table(per_video: Mapping[str, Row]) -> list[Block]:
    by_keypoint: dict[str, dict[str, float]] = {}
    for video, line in per_video.items():
        for name, jitter in line["jitter_per_keypoint"].items():
            if jitter is not None:
                by_keypoint.setdefault(name, {})[video] = jitter
    names, rows = short_names(per_video, _NAME_WIDTH), []
    for name, jitters in by_keypoint.items():
        mean, worst = sum(jitters.values()) / len(jitters), max(jitters, key=jitters.__getitem__)
        rows.append((name, f"{mean:.1%}", f"{jitters[worst]:.1%}", names[worst]))
    header = ("keypoint", "shake", "at worst", "in video")
    if len(per_video) == 1:
        return [Table(header[:2], [row[:2] for row in rows])] if rows else []
    return [Table(header, rows, prose=True)] if rows else []


def _glossary(cutoff: str) -> list[str]:
    return [
        "Suspect frames score 1 or more, and absent ones lack an individual. Missing points were "
        f"not found, and doubted ones have a confidence under {cutoff}.",
        "Shake is how far a point lies from the middle of its last and next places, in body sizes "
        "(the diagonal of a pose). A * marks over three times the median of these videos.",
    ]
