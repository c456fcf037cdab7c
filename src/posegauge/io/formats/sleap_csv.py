"""SLEAP's CSV files, in the layouts that have a row for each instance, frame or point."""

from __future__ import annotations

import re
from itertools import dropwhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Floats, Ints, objects
from posegauge._utils.text import quoted
from posegauge.io.formats import frame_rows
from posegauge.io.source import Source
from posegauge.io.tables import is_total, numbers_in, read_table
from posegauge.model.names import fold

_HEADER = re.compile(
    r'(?i)(?<![^\r\n])(?:[^\r\n]*[,;\t|])?[" ]*frame[_ ]idx[" ]*[,;\t|\r\n][^\r\n]*[\r\n]*'
)
# Other tables have a frame_idx too.
_OWN_TITLES = re.compile(r"(?i)\.x\b|\bnode\b|\b(instance|track)[._ ]score\b")
_HEADER_WORD = r"(?i)frame[_ ]idx"
_FIRST_LINE = re.compile(rb"[^\r\n]*\r?\n")
_LONGEST_HEADER = 2**22
_TEXT_TITLE = re.compile(r"(inst\d+\.)?track|node|video(_path|_idx)?")
_POINT_NUMBERS = r"frame_idx|(track_|instance_)?score|x|y"
_INSTANCE_NUMBERS = r"frame_idx|(.*\.)?(track_)?score|.*\.[xy]"
_TWO_WORDS = re.compile(r"\b(frame|video|track|instance)[ -]?(idx|path|score)$")

Texts = NDArray[Any]


class Rows(NamedTuple):
    """A row per instance. A video or track is empty, and a score NaN, where the file has none."""

    videos: Texts
    frames: Ints
    tracks: Texts
    points: Floats
    scores: Floats


class _Columns:
    """The cells under the header, by title in any letter case."""

    def __init__(
        self, titles: list[str], texts: dict[int, list[str]], frames: Ints, values: Floats
    ) -> None:
        self.titles, self.frames, self._values = titles, frames, values
        keys = _keys(titles)
        self._texts = {keys[place]: objects(cells) for place, cells in reversed(texts.items())}
        numbered = [keys[place] for place in _number_places(keys)[1:]]
        self._places = {key: place for place, key in reversed(list(enumerate(numbered)))}

    def has(self, title: str) -> bool:
        return title.lower() in self._texts or title.lower() in self._places

    def text(self, *titles: str) -> Texts:
        """Give the first of these columns that the file has, or else empty cells."""
        found = (self._texts[title] for title in titles if title in self._texts)
        return next(found, np.full(len(self.frames), "", object))

    def numbers(self, *titles: str) -> Floats:
        """Give these columns side by side, with NaN for one that the file lacks."""
        places = np.array([self._places.get(title.lower(), -1) for title in titles], np.int64)
        if (places < 0).all():
            return np.full((len(self.frames), len(places)), np.nan)
        values = self._values.take(places, axis=1)
        values[:, places < 0] = np.nan
        return values

    @property
    def videos(self) -> Texts:
        return self.text("video_path", "video", "video_idx")


def takes(source: Source) -> bool:
    is_table = source.suffix in (".csv", ".tsv") and not source.path.is_dir()
    header = _HEADER.search(source.head) if is_table else None
    return header is not None and bool(_OWN_TITLES.search(header[0]))


def read_rows(source: Source) -> tuple[list[str], Rows]:
    """Read the keypoints' names and the instances, of which some may have no point."""
    columns = _scanned(source) or _spelled(source)
    keypoints, rows = (_from_points if columns.has("node") else _from_instances)(columns, source)
    if not any(rows.videos):
        _refuse_several_videos(rows, source)
    return keypoints, rows


def _from_instances(columns: _Columns, source: Source) -> tuple[list[str], Rows]:
    """Read the layouts "sleap" and "instances", and "frames", which has instances side by side."""
    named = [title[:-2] for title in columns.titles if title.lower().endswith(".x")]
    if not named:
        raise source.refusal(
            "structure-invalid", "has neither columns such as 'nose.x', nor 'node', 'x' and 'y'."
        )
    if lacking := [name for name in named if not columns.has(f"{name}.y")]:
        raise source.refusal("structure-invalid", f"{quoted(lacking[0])} has no column for y.")
    prefixes = _prefixes(columns.titles)
    first = prefixes[0].lower()
    keypoints = [name[len(first) :] for name in named if name.lower().startswith(first)]
    axes = [f"{name}.{axis}" for name in keypoints for axis in ("x", "y", "score")]
    points = columns.numbers(*(prefix + axis for prefix in prefixes for axis in axes))
    score = "instance.score" if columns.has("instance.score") else "score"
    scores = columns.numbers(*(prefix + score for prefix in prefixes)).reshape(-1)
    tracks = np.stack([_tracks(columns, prefix) for prefix in prefixes], axis=1).reshape(-1)
    videos, frames = columns.videos.repeat(len(prefixes)), columns.frames.repeat(len(prefixes))
    points = points.reshape(len(frames), len(keypoints), 3)
    return keypoints, Rows(videos, frames, tracks, points, scores)


def _prefixes(titles: list[str]) -> list[str]:
    """List how each instance's titles begin, as in "inst0.", once in whatever letter case."""
    prefixes: dict[str, str] = {}
    for title in titles:
        if found := re.fullmatch(r"(?i)(.+\.)track([_ -]?score)?", title):
            prefixes.setdefault(found[1].lower(), found[1])
    return list(prefixes.values()) or [""]


def _tracks(columns: _Columns, prefix: str) -> Texts:
    """An instance's columns may be named after its track, in place of a column that names it."""
    if prefix and not columns.has(f"{prefix}track"):
        return np.full(len(columns.frames), prefix[:-1], object)
    return columns.text(f"{prefix.lower()}track")


def _from_points(columns: _Columns, source: Source) -> tuple[list[str], Rows]:
    """Read the layout "points". The n-th time that a frame's track has a node is its n-th pose."""
    import pandas

    if not (columns.has("x") and columns.has("y")):
        raise source.refusal("structure-invalid", "has a column 'node', but none for x or for y.")
    videos, frames, tracks = columns.videos, columns.frames, columns.text("track")
    spelled, spellings = pandas.factorize(columns.text("node"))
    first_spelling = {fold(name): name for name in reversed(spellings)}
    places, keypoints = pandas.factorize(objects([first_spelling[fold(n)] for n in spellings]))
    nodes = places[spelled]
    table = pandas.DataFrame({"video": videos, "frame": frames, "track": tracks, "node": nodes})
    table["node"] = table.groupby(list(table.columns), sort=False).cumcount()
    instances = table.groupby(list(table.columns), sort=False).ngroup().to_numpy()
    first = np.unique(instances, return_index=True)[1]
    points = np.full((len(first), len(keypoints), 3), np.nan)
    points[instances, nodes] = columns.numbers("x", "y", "score")
    scores = columns.numbers("instance_score")[first, 0]
    return list(keypoints), Rows(videos[first], frames[first], tracks[first], points, scores)


def _keys(titles: list[str]) -> list[str]:
    return [_TWO_WORDS.sub(r"\1_\2", title.lower()) for title in titles]


def _text_places(keys: list[str]) -> list[int]:
    return [place for place, key in enumerate(keys) if _TEXT_TITLE.fullmatch(key)]


def _number_places(keys: list[str]) -> list[int]:
    """List the columns with numbers, the frame's first."""
    pattern = _POINT_NUMBERS if "node" in keys else _INSTANCE_NUMBERS
    places = (place for place, key in enumerate(keys) if re.fullmatch(pattern, key))
    return sorted(places, key=lambda place: keys[place] != "frame_idx")


def _scanned(source: Source) -> _Columns | None:
    """Read a file that is as SLEAP wrote it, which may have millions of rows."""
    if source.size < frame_rows.SHORTEST or bytes(source.read(source.size - 1, 1)) != b"\n":
        return None
    line = _FIRST_LINE.match(bytes(source.read(0, _LONGEST_HEADER)))
    if line is None or not _HEADER.match(text := Source(source.path.stem, line[0]).text()):
        return None
    separator, ((_, titles),), _ = read_table(source, text=text)
    keys = _keys(titles)
    texts: dict[int, list[str]] = {place: [] for place in _text_places(keys)}
    numbers = _number_places(keys)
    if numbers != [place for place in range(len(keys)) if place not in texts]:
        return None
    rows = frame_rows.scan(source, line.end(), len(numbers) - 1, separator.encode(), texts)
    if rows is None or any(map(is_total, texts.get(0, [])[-1:])):
        return None
    return _Columns(titles, texts, *rows)


def _spelled(source: Source) -> _Columns:
    """Read a file as a spreadsheet may have saved it."""
    _, rows, ends_line = read_table(source, _HEADER_WORD)
    below = list(dropwhile(lambda entry: "frame_idx" not in _keys(entry[1]), rows))
    if not below:
        raise source.refusal("structure-invalid", "has no header row with frame_idx.")
    titles = below[0][1]
    data = [(n, row) for n, row in below if row != titles and not is_total(row[0])]
    for line, row in data:
        cut_off = len(row) < len(titles) and line == data[-1][0] and not ends_line
        if cut_off or any(row[len(titles) :]):
            raise source.refusal(
                "structure-invalid",
                f"line {line} has {len(row)} cells, and the header {len(titles)}. Check that the "
                "file is whole; with decimal commas, save it with semicolons between cells.",
            )
    keys = _keys(titles)
    values = numbers_in(data, _number_places(keys), source)
    if not frame_rows.are_frame_numbers(values[:, 0]):
        line = data[[frame_rows.are_frame_numbers(row[:1]) for row in values].index(False)][0]
        raise source.refusal("number-invalid", f"line {line} has no whole number as its frame_idx.")
    texts = {at: [row[at] if at < len(row) else "" for _, row in data] for at in _text_places(keys)}
    return _Columns(titles, texts, values[:, 0].astype(np.int64), values[:, 1:])


def _refuse_several_videos(rows: Rows, source: Source) -> None:
    """Refuse a file whose frames repeat.

    The layout "sleap" has one video's rows under another's, and does not say where they meet.
    """
    if not (np.diff(rows.frames) < 0).any():
        return
    changes = np.append(True, np.diff(rows.frames) != 0).tolist()
    seen: set[tuple[str, int]] = set()
    for track, frame, changed in zip(rows.tracks, rows.frames.tolist(), changes, strict=True):
        if (track or changed) and (track, frame) in seen:
            raise source.refusal(
                "frame-repeated",
                f"frame {frame:,} comes twice, so the file seems to hold several videos. Export "
                "each video by itself, or give the .slp file.",
            )
        seen.add((track, frame))
