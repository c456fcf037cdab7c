"""The rows of SLEAP's analysis CSV: an instance each, with its track and frame."""

from __future__ import annotations

import re
from itertools import dropwhile
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.text import quoted
from posegauge.io.formats import frame_rows
from posegauge.io.source import Source
from posegauge.io.tables import numbers_in, read_table

_HEADER = re.compile(
    r'(?i)(?<![^\r\n])(?:[^\r\n]*[,;\t|])?[" ]*frame[_ ]idx[" ]*[,;\t|\r\n][^\r\n]*[\r\n]*'
)
_SUMS = {"total", "sum", "mean", "average"}


class Rows(NamedTuple):
    """``points`` is (N, K, 3). A track is empty, and a score NaN, where the file has none."""

    keypoints: list[str]
    tracks: list[str]
    frames: Ints
    points: Floats
    scores: Floats


class _Header:
    def __init__(self, text: str, separator: str, titles: list[str]) -> None:
        self.text, self.separator, self.titles = text, separator, titles
        self._places: dict[str, int] = {}
        for place, title in enumerate(titles):
            self._places.setdefault(title.lower().replace("frame idx", "frame_idx"), place)

    def place(self, title: str) -> int:
        """The first column with that title, or -1."""
        return self._places.get(title.lower(), -1)


def takes(source: Source) -> bool:
    is_table = source.suffix in (".csv", ".tsv") and not source.path.is_dir()
    return is_table and bool(_HEADER.search(source.head))


def read_rows(source: Source) -> Rows:
    found = _HEADER.search(source.head)
    assert found is not None
    text = found[0].splitlines(keepends=True)[0]
    table = read_table(source, text=text)
    header = _Header(text, table.separator, table.rows[0][1])
    keypoints = [title[:-2] for title in header.titles if title.lower().endswith(".x")]
    if lacking := [name for name in keypoints if header.place(f"{name}.y") < 0]:
        raise source.refusal("structure-invalid", f"{quoted(lacking[0])} has no column for y.")
    wanted = [f"{name}.{axis}" for name in keypoints for axis in ("x", "y", "score")]
    places = np.array([header.place(title) for title in (*wanted, "instance.score")])
    tracks, frames, values = _scanned(source, header, places) or _spelled(source, header, places)
    _refuse_several_videos(tracks, frames, source)
    values[:, places < 0] = np.nan
    points = values[:, :-1].reshape(len(values), len(keypoints), 3)
    return Rows(keypoints, tracks, frames, points, values[:, -1])


def _scanned(
    source: Source, header: _Header, places: Ints
) -> tuple[list[str], Ints, Floats] | None:
    """The file as SLEAP wrote it, which may have millions of rows."""
    start, names = header.text.encode(), list[str]()
    as_written = header.titles[:2] == ["track", "frame_idx"] and len(header.titles) > 2
    ends = bytes(source.read(0, len(start))), bytes(source.read(source.size - 1, 1))
    if not as_written or ends != (start, b"\n"):
        return None
    width = len(header.titles) - 2
    if not (rows := frame_rows.scan(source, len(start), width, header.separator.encode(), names)):
        return None
    if names and names[-1].lower() in _SUMS:
        return None
    return names, rows[0], rows[1].take(np.maximum(places - 2, 0), axis=1)


def _spelled(source: Source, header: _Header, places: Ints) -> tuple[list[str], Ints, Floats]:
    width = len(header.titles)
    _, rows, ends_line = read_table(source, r"(?i)frame[_ ]idx")
    below = dropwhile(lambda entry: entry[1] != header.titles, rows)
    data = [(n, row) for n, row in below if row != header.titles and row[0].lower() not in _SUMS]
    for line, row in data:
        cut_off = len(row) < width and line == data[-1][0] and not ends_line
        if cut_off or any(row[width:]):
            raise source.refusal(
                "structure-invalid",
                f"line {line} has {len(row)} cells, and the header {width}. Check that the file "
                "is whole; with decimal commas, save it with semicolons between cells.",
            )
    frame, track = header.place("frame_idx"), header.place("track")
    values = numbers_in(data, [frame, *np.where(places < 0, frame, places)], source)
    if not frame_rows.are_frame_numbers(values[:, 0]):
        line = data[[frame_rows.are_frame_numbers(row[:1]) for row in values].index(False)][0]
        raise source.refusal("number-invalid", f"line {line} has no whole number as its frame_idx.")
    tracks = [row[track] if 0 <= track < len(row) else "" for _, row in data]
    return tracks, values[:, 0].astype(np.int64), values[:, 1:]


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
