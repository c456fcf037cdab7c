"""The error and the coverage of each video, since one bad video hides in a mean over all."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from posegauge._utils.arrays import Floats, Ints, Row, plain, ratio
from posegauge._utils.text import counted, number, quoted, shorten_all
from posegauge.engine.errors import Totals
from posegauge.model.frames import Basis, Frames
from posegauge.model.problems import Problem
from posegauge.output.blocks import Block, Details, Table

_MOST_ROWS, _LONGEST = 12, 40
# A video stands out if its usual frame and its mean are this many times those of the others.
_TIMES_THE_OTHERS = 4


def video_rows(errors: Floats, images: Ints, frames: Frames, cap: float) -> dict[str, Row]:
    """Give each video's figures from the pixel error of each labelled point, NaN if not covered."""
    return rows_by_video(Totals.of(errors), Totals.of(np.fmin(errors, cap)), images, frames)


def rows_by_video(
    found: Totals, capped: Totals, images: Ints, frames: Frames, key: str = "pixel_error"
) -> dict[str, Row]:
    """Give each video's figures, or nothing for under two. ``images`` has the image of each row."""
    if len(frames.videos) < 2:
        return {}
    found, capped = found.pooled(images, len(frames)), capped.pooled(images, len(frames))
    chosen = np.flatnonzero((frames.basis >= Basis.FOLDER) & (capped.counts > 0))
    chosen = chosen[np.argsort(frames.video[chosen], kind="stable")]
    videos, starts = np.unique(frames.video[chosen], return_index=True)
    if len(videos) < 2:
        return {}
    rows = {}
    for video, own in zip(videos.tolist(), np.split(chosen, starts[1:]), strict=True):
        covered, labelled = found.take(own[found.counts[own] > 0]), capped.take(own)
        means = covered.sums / covered.counts
        rows[frames.videos[video]] = {
            "images": len(own),
            "points": int(labelled.counts.sum()),
            key: plain(covered.mean),
            "median_image_error": float(np.median(means)) if len(means) else None,
            "coverage": plain(ratio(covered.counts.sum(), labelled.counts.sum())),
            "capped_error": plain(labelled.mean),
        }
    return rows


def video_blocks(
    rows: Mapping[str, Row], unit: str | None = "px", spec: str = ".2f", noun: str = "video"
) -> list[Block]:
    """Give their table, worst first. Of many videos, the better ones are details."""
    short, suffix = shorten_all(rows, _LONGEST), f", {unit}" if unit else ""
    header = [noun, "frames", "labels", f"mean error{suffix}", "covered", f"capped error{suffix}"]
    body = [
        [
            short[name],
            f"{row['images']:,}",
            f"{row['points']:,}",
            number(_error(row), spec),
            number(row["coverage"], ".1%"),
            number(row["capped_error"], spec),
        ]
        for name, row in sorted(rows.items(), key=lambda item: -item[1]["capped_error"])
    ]
    if len(body) <= _MOST_ROWS:
        return [Table(header, body)] if body else []
    title = f"The {_MOST_ROWS} worst of {counted(len(body), noun)}"
    rest = Table(header, body[_MOST_ROWS:], title=f"The other {noun}s")
    return [Table(header, body[:_MOST_ROWS], title=title), Details([rest])]


def about_videos(
    rows: Mapping[str, Row], source: str, unit: str | None = "px", spec: str = ".2f"
) -> Iterator[Problem]:
    """Warn of the worst video, if it is far worse than the others throughout."""
    measured = {name: row for name, row in rows.items() if _error(row) is not None}
    if len(measured) < 2:
        return
    worst = max(measured, key=lambda name: measured[name]["median_image_error"])
    row = measured.pop(worst)
    usual = float(np.median([_error(other) for other in measured.values()]))
    if (
        row["images"] < 2
        or min(row["median_image_error"], _error(row)) <= _TIMES_THE_OTHERS * usual
    ):
        return
    causes = "frame size or crop, so that its points are at another scale or place"
    causes = causes if unit == "px" else "calibration, unit or lag"
    suffix = f" {unit}" if unit else ""
    yield Problem(
        "video-stands-out",
        f"{source}: the mean error is {number(_error(row), spec)}{suffix} in {quoted(worst)} and "
        f"about {number(usual, spec)}{suffix} elsewhere, so the overall mean describes neither. "
        f"Look at it, and check whether it has another {causes}.",
    )


def _error(row: Row) -> float:
    error: float = row["pixel_error"] if "pixel_error" in row else row["error"]
    return error
