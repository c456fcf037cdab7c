"""The rows of SLEAP's analysis CSV: an instance each, with its track and frame."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.text import quoted
from posegauge.formats import frame_rows, spreadsheet
from posegauge.formats.source import Source

HEADER = re.compile(r'(?im)^[" ]*track[" ]*([,;\t|])[" ]*frame_idx\b[^\r\n]*(\r\n?|\n|$)')


class Rows(NamedTuple):
    """``points`` is (N, K, 3). A track is empty, and a score NaN, where the file has none."""

    keypoints: list[str]
    tracks: list[str]
    frames: Ints
    points: Floats
    scores: Floats


def read_rows(source: Source) -> Rows:
    header = HEADER.search(source.head)
    assert header is not None
    titles = spreadsheet.rows_of(header[0], header[1], source)[0][1][2:]
    tracks, frames, values = _scanned(source, header, len(titles)) or _spelled(source, len(titles))
    _refuse_several_videos(tracks, frames, source)
    columns = {title.lower(): place for place, title in enumerate(titles)}
    keypoints = [title[:-2] for title in titles if title.lower().endswith(".x")]
    if lacking := [name for name in keypoints if f"{name.lower()}.y" not in columns]:
        raise source.refusal("structure-invalid", f"{quoted(lacking[0])} has no column for y.")
    wanted = [f"{name.lower()}.{axis}" for name in keypoints for axis in ("x", "y", "score")]
    places = np.array([columns.get(title, -1) for title in (*wanted, "instance.score")])
    values = values[:, places]
    values[:, places < 0] = np.nan
    points = values[:, :-1].reshape(len(values), len(keypoints), 3)
    return Rows(keypoints, tracks, frames, points, values[:, -1])


def _scanned(
    source: Source, header: re.Match[str], width: int
) -> tuple[list[str], Ints, Floats] | None:
    """The file as SLEAP wrote it, which may have millions of rows."""
    start, tracks = header[0].encode(), list[bytes]()
    if bytes(source.read(0, len(start))) != start or not start.endswith(b"\n"):
        return None
    if bytes(source.read(source.size - 1, 1)) != b"\n":
        return None
    rows = frame_rows.scan(source, len(start), width, header[1].encode(), tracks)
    return rows and ([track.decode(errors="replace").strip() for track in tracks], *rows)


def _spelled(source: Source, width: int) -> tuple[list[str], Ints, Floats]:
    text = source.text()
    header = HEADER.search(text)
    assert header is not None
    rows = spreadsheet.rows_of(text, header[1], source)
    heads = [line for line, row in rows if [c.lower() for c in row[:2]] == ["track", "frame_idx"]]
    data = [(line, row) for line, row in rows if line > heads[0] and line not in heads]
    for line, row in data:
        cut_off = len(row) < width + 2 and line == data[-1][0] and not text.endswith(("\n", "\r"))
        if cut_off or any(row[width + 2 :]) or not "".join(row[1:2]):
            raise source.refusal(
                "structure-invalid",
                f"line {line} has no frame_idx, or has {len(row)} cells where the header has "
                f"{width + 2}. Check that the file is whole; with decimal commas, save it with "
                "semicolons between cells.",
            )
    values = spreadsheet.numbers_in(data, list(range(1, width + 2)), source)
    if not frame_rows.are_frame_numbers(values[:, 0]):
        raise source.refusal("number-invalid", "a frame_idx is no whole number from 0.")
    return [row[0] for _, row in data], values[:, 0].astype(np.int64), values[:, 1:]


def _refuse_several_videos(tracks: list[str], frames: Ints, source: Source) -> None:
    """sleap-io writes one video's rows under another's, without saying where they begin."""
    if not (np.diff(frames) < 0).any():
        return
    changes = np.append(True, np.diff(frames) != 0).tolist()
    seen: set[tuple[str, int]] = set()
    for track, frame, changed in zip(tracks, frames.tolist(), changes, strict=True):
        if (track or changed) and (track, frame) in seen:
            raise source.refusal(
                "frame-repeated",
                f"frame {frame:,} comes twice, so the file seems to hold several videos. Export "
                "each video by itself, or give the .slp file.",
            )
        seen.add((track, frame))
