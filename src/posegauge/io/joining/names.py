"""Finding the ground truth's images from file names."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import repeat, takewhile
from weakref import WeakKeyDictionary

from posegauge.model.file_names import Parts, path_parts, suggested_frame, without_extension
from posegauge.model.frames import is_made_up
from posegauge.model.images import Images
from posegauge.model.names import fold

UNKNOWN, AMBIGUOUS = -1, -2
_ROBOFLOW = re.compile(r"_(jpe?g|png|bmp|webp)\.rf\.[0-9A-Za-z]+")
_UPLOADED = str.maketrans(" ", "_", "()[]")

# How loosely a name fits: the spelling it takes, then how few of its folders agree.
Distance = tuple[int, int]


def _original_stem(name: str) -> str:
    stem = _ROBOFLOW.sub("", without_extension(name)).casefold()
    # Label Studio stores an upload with underscores for spaces, and without brackets.
    stem = stem.translate(_UPLOADED)
    return stem.lstrip("0") if stem.isdigit() else stem


# Ever looser spellings of a file's name.
_SPELLINGS: tuple[Callable[[str], str], ...] = (str, without_extension, _original_stem)


def _endings(parts: Parts, spelling: Callable[[str], str]) -> list[Parts]:
    """Ever shorter endings of a path."""
    last = spelling(parts[-1])
    return [(*parts[start:-1], last) for start in range(len(parts))]


class _Catalogue:
    """The images by their names. It is kept, as a trainer asks for a few at a time."""

    def __init__(self, images: Images) -> None:
        self._names = images.file_names()
        self._ids, self._records = images.ids, images.records
        self._by_spelling: dict[Callable[[str], str], dict[Parts, int]] = {}

    @cached_property
    def names(self) -> list[str]:
        return [name or str(key) for name, key in zip(self._names, self._ids.tolist(), strict=True)]

    @cached_property
    def has_folders(self) -> bool:
        return _have_folders(self.names)

    @cached_property
    def by_path(self) -> dict[str, int]:
        return _tidy_index(self.names)

    @cached_property
    def by_file(self) -> dict[str, int]:
        return _tidy_index(_without_folders(self.names))

    @cached_property
    def paths(self) -> list[Parts]:
        return list(map(path_parts, self.names))

    @cached_property
    def folders(self) -> set[Parts]:
        return {path[-2:-1] for path in self.paths}

    @cached_property
    def whole(self) -> dict[Parts, int]:
        return _index((path, image) for image, path in enumerate(self.paths))

    def endings(self, spelling: Callable[[str], str]) -> dict[Parts, int]:
        if spelling not in self._by_spelling:
            self._by_spelling[spelling] = _index(
                (ending, i)
                for i, path in enumerate(self.paths)
                for ending in _endings(path, spelling)
            )
        return self._by_spelling[spelling]

    @cached_property
    def flattened(self) -> dict[Parts, int]:
        """As Ultralytics' validation names them: a/1.jpg below their shared folder is a_1."""
        if self._records and "folder" in self._records[0]:
            folders = (str(record.get("folder")) for record in self._records)
            paths = [path_parts(f"{f}/{p[-1]}") for f, p in zip(folders, self.paths, strict=True)]
        elif len(distinct := {path[:-1] for path in self.paths}) > 1:
            levels = zip(*distinct, strict=False)
            shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
            paths = [path[shared:] for path in self.paths]
        else:
            return {}
        return _index(((without_extension("_".join(p)),), image) for image, p in enumerate(paths))

    @cached_property
    def frames(self) -> dict[Parts, int]:
        """Those that are frames of a video, by its name and their number."""
        return _index(
            ((fold(record["video"].rpartition("/")[2]), str(record["frame"])), image)
            for image, record in enumerate(self._records)
            if is_made_up(record)
        )


_CATALOGUES: WeakKeyDictionary[Images, _Catalogue] = WeakKeyDictionary()


def by_name(names: Sequence[str | None], images: Images) -> list[int]:
    """Find the image whose path, or else whose stem, shares the longest ending with each name."""
    if images not in _CATALOGUES:
        _CATALOGUES[images] = _Catalogue(images)
    if (found := _plain_fits(names, _CATALOGUES[images])) is not None:
        return found
    wanted = [None if name is None else path_parts(name) for name in names]
    distinct = {path for path in wanted if path}
    fits = _best_fits(distinct, _CATALOGUES[images])
    fits |= _frames_named(distinct - fits.keys(), _CATALOGUES[images])
    if any("_" in path[-1] for path in distinct):
        flat = _CATALOGUES[images].flattened
        if len(distinct & flat.keys()) >= max(len(fits), 1):
            fits = {path: (flat[path], (0, 0)) for path in distinct & flat.keys()}
    # Different files are not one image: the closer fit has it, and equal fits are in doubt.
    rivals = defaultdict(list)
    for image, distance in fits.values():
        rivals[image].append(distance)
    best = {image: sorted(distances)[:2] for image, distances in rivals.items()}

    def settled(image: int, distance: Distance) -> int:
        if image < 0 or best[image] == [distance]:
            return image
        if distance > best[image][0]:
            return UNKNOWN
        return AMBIGUOUS if best[image][1] == distance else image

    return [settled(*fits[path]) if path in fits else UNKNOWN for path in wanted]


def _plain_fits(names: Sequence[str | None], known: _Catalogue) -> list[int] | None:
    """Find the images quickly, if each name is plainly that of an image of its own."""
    given = [name for name in names if name]
    if len(given) < len(names):
        return None
    keys, index = (
        (given, known.by_path)
        if known.has_folders and _have_folders(given)
        else (_without_folders(given), known.by_file)
    )
    found = list(map(index.get, keys, repeat(UNKNOWN)))
    return found if UNKNOWN not in found and len(set(found)) == len(set(given)) else None


def _have_folders(names: list[str]) -> bool:
    joined = "".join(names)
    return "/" in joined or "\\" in joined


def _without_folders(names: list[str]) -> list[str]:
    if not _have_folders(names):
        return names
    return [name.replace("\\", "/").rpartition("/")[2] for name in names]


def _tidy_index(names: list[str]) -> dict[str, int]:
    """Index names; none if one repeats, or might be another spelling of a second."""
    index, joined = dict(zip(names, range(len(names)), strict=True)), "/".join(["", *names, ""])
    tidy = (
        len(index) == len(names)
        and not any(mark in joined for mark in ("//", "/./", "\\"))
        and unicodedata.is_normalized("NFC", joined)
        and list(map(str.strip, names)) == names
    )
    return index if tidy else {}


def _best_fits(wanted: set[Parts], known: _Catalogue) -> dict[Parts, tuple[int, Distance]]:
    paths, folders, whole = known.paths, known.folders, known.whole
    wanted_folders = {path[-2:-1] for path in wanted}

    def elsewhere(one: Parts, other: Parts) -> bool:
        """Frames of different videos have the same names, in folders side by side."""
        if min(len(one), len(other)) < 2 or one[-2].casefold() == other[-2].casefold():
            return False
        siblings = len(one) > 2 and one[-3:-2] == other[-3:-2]
        return siblings or one[-2:-1] in folders or other[-2:-1] in wanted_folders

    fits = {path: (whole[path], (-1, 0)) for path in wanted if path in whole}
    for looseness, spelling in enumerate(_SPELLINGS):
        if not (left := wanted - fits.keys()):
            break
        index = known.endings(spelling)
        for path in left:
            ending = next((e for e in _endings(path, spelling) if e in index), None)
            if ending and (index[ending] < 0 or not elsewhere(path, paths[index[ending]])):
                fits[path] = index[ending], (looseness, -len(ending))
    return fits


def _frames_named(wanted: set[Parts], known: _Catalogue) -> dict[Parts, tuple[int, Distance]]:
    """Frames of a labelled video, for pictures cut from it as ``video/img005.png``."""
    frames = known.frames if wanted else {}
    found = {path: suggested_frame(path) for path in wanted} if frames else {}
    keys = {path: (fold(place[0]), str(place[1])) for path, place in found.items() if place}
    return {path: (frames[k], (len(_SPELLINGS), 0)) for path, k in keys.items() if k in frames}


def _index(entries: Iterable[tuple[Parts, int]]) -> dict[Parts, int]:
    index: dict[Parts, int] = {}
    for key, image in entries:
        index[key] = AMBIGUOUS if key in index else image
    return index
