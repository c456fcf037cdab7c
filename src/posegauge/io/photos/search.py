"""Finding the file that a data set names, often by its path on another machine."""

from __future__ import annotations

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from posegauge._utils.files import PathLike
from posegauge.model.inputs import GroundTruth, Predictions

Parts = tuple[str, ...]


class NoPhotoError(Exception):
    """Its text says what was looked for, where, and why it cannot be shown."""


class Place(NamedTuple):
    folder: Path
    # Nobody said that the files are here, so a file's name alone is not enough to go by.
    guessed: bool = False


def folder_and_video(image_dir: PathLike | None) -> tuple[Path | None, Path | None]:
    """Give the folder that ``image_dir`` means, and the video if it names one in that folder."""
    if image_dir is None:
        return None, None
    given = Path(os.path.abspath(image_dir))
    return (given.parent, given) if given.is_file() else (given, None)


def places_for(truth: GroundTruth | Predictions, given: Path | None) -> list[Place]:
    """List where to look: the folder given, those that the source names, else those near it."""
    stated = [Path(os.path.abspath(folder)) for folder in truth.picture_folders]
    places = [Place(folder) for folder in dict.fromkeys([given, *stated]) if folder is not None]
    if given is not None or truth.path is None:
        return places
    source = Path(os.path.abspath(truth.path))
    projects = [folder for folder in source.parents[:4] if os.path.isfile(folder / "config.yaml")]
    near = dict.fromkeys([source if source.is_dir() else source.parent, *projects])
    return places + [Place(folder, guessed=True) for folder in near if folder not in stated]


def parts_of(name: str) -> Parts:
    return tuple(part for part in name.strip().replace("\\", "/").split("/") if part.strip("."))


def is_local_file(name: str) -> bool:
    """Whether a whole path names a file here; two slashes would name another machine."""
    remote = name.replace("\\", "/").startswith("//")
    return os.path.isabs(name) and not remote and os.path.isfile(name)


def _folded(parts: Iterable[str]) -> Parts:
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in parts)


class Search:
    """Looks for each of ``names`` in ``places``, by ever shorter endings of its path."""

    def __init__(
        self, names: Iterable[str], places: Sequence[Place], *, follow_links: bool = False
    ) -> None:
        self.places, self._follow_links = places, follow_links
        paths = {_folded(parts_of(name)) for name in names}
        self._endings = Counter(path[start:] for path in paths for start in range(len(path)))
        self._folders = {path[-2] for path in paths if len(path) > 1}

    def path(self, name: str) -> Path:
        parts, obstacle = parts_of(name), ""
        for start in range(len(parts)):
            for place in self.places:
                path = place.folder.joinpath(*parts[start:])
                # A drive letter in the name would replace the folder.
                if not os.path.isfile(path) or not path.is_relative_to(place.folder):
                    continue
                if not (
                    self._follow_links or path.resolve().is_relative_to(place.folder.resolve())
                ):
                    obstacle = f" {path} is a link that leads outside the folder."
                elif self._is_named(_folded(path.parts), _folded(parts), place):
                    return path
                else:
                    obstacle = f" {path} has that name, but may belong to another folder."
        if not obstacle and (".." in name.replace("\\", "/").split("/") or os.path.isabs(name)):
            obstacle = " Files outside the folder are not opened."
        raise NoPhotoError(f"No photo found: {self.looked_for(name)}{obstacle}")

    def looked_for(self, name: str) -> str:
        if not self.places:
            return f"there is no folder in which to look for {name}."
        folders = [str(place.folder) for place in self.places]
        more = f" and {len(folders) - 3:,} more folders" if len(folders) > 3 else ""
        return f"looked for {name} in {', '.join(folders[:3])}{more}."

    def _is_named(self, found: Parts, wanted: Parts, place: Place) -> bool:
        """Say whether a file is the one wanted, and no frame of that name from another video."""
        shared = max(n for n in range(1, len(wanted) + 1) if found[-n:] == wanted[-n:])
        if shared == len(wanted):
            return True
        if self._endings[wanted[-shared:]] > 1:
            return False
        if shared > 1:
            return True
        side_by_side = len(wanted) > 2 and found[-3:-2] == wanted[-3:-2]
        return not (place.guessed or side_by_side or found[-2] in self._folders)
