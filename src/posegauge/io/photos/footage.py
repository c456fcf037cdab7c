"""The videos that a data set names, wherever their frames are kept."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from posegauge._utils.files import PathLike
from posegauge.io.photos.search import NoPhotoError, Place, Search, is_local_file
from posegauge.io.photos.videos import SUFFIXES, VideoFile
from posegauge.model.arguments import invalid

if TYPE_CHECKING:
    from PIL import Image

Record = Mapping[str, Any]


def check_folder(folder: PathLike | None) -> None:
    """Refuse a mistyped ``image_dir`` before any work is done."""
    if folder is None or os.path.isdir(folder):
        return
    if not (os.path.isfile(folder) and str(folder).lower().endswith(SUFFIXES)):
        raise invalid("image_dir", str(folder), "a folder, or a video file")


class Footage:
    """``videos`` has an image record of each video. ``file`` is a video that the user named."""

    def __init__(
        self, videos: Mapping[str, Record], places: Sequence[Place], file: Path | None
    ) -> None:
        self._videos, self._file = videos, file
        # Labs keep one copy of a video and link to it, and its name alone tells it.
        folders = [p.folder / below for p in places for below in ("", "videos")]
        stated = [record.get("video_file") for record in videos.values()]
        self._search = Search(
            (str(name) for name in stated if name),
            [Place(folder) for folder in dict.fromkeys(folders) if os.path.isdir(folder)],
            follow_links=True,
        )
        self._paths: dict[str, Path] = {}
        self._opened: dict[Path, VideoFile] = {}

    def frame(self, video: str, number: int) -> Image.Image:
        # Finding a video needs no Pillow, which this imports.
        from posegauge.io.photos.packages import packed_frame

        path = self.path(video)
        if dataset := self._videos[video].get("video_dataset"):
            return packed_frame(path, str(dataset), number)
        return self._opened.setdefault(path, VideoFile(path)).frame(number)

    def path(self, video: str) -> Path:
        if video not in self._videos:
            raise NoPhotoError(f"No photo found: the data set has no video {video}.")
        if video not in self._paths:
            self._paths[video] = self._find(video)
        return self._paths[video]

    def _find(self, video: str) -> Path:
        if self._file and (len(self._videos) == 1 or self._file.stem == video):
            return self._file
        stated = str(self._videos[video].get("video_file") or "")
        spelled = [video + suffix for s in SUFFIXES for suffix in (s, s.upper())]
        found = self._found([stated] if stated else [video, *spelled])
        rivals = [p for p in found if not p.samefile(found[0]) and p.parent == found[0].parent]
        if rivals:
            raise NoPhotoError(
                f"No photo is shown: both {found[0]} and {rivals[0].name} could be the video "
                f"{video}. Name the right one in place of the folder."
            )
        if not found:
            raise NoPhotoError(
                f"No photo found: {self._search.looked_for(f'the video {stated or video}')}"
            )
        return found[0]

    def _found(self, names: Iterable[str]) -> list[Path]:
        found = []
        for name in (name for name in names if name.lower().endswith((*SUFFIXES, ".h5", ".hdf5"))):
            if is_local_file(name):
                found.append(Path(name))
                continue
            try:
                found.append(self._search.path(name))
            except NoPhotoError:
                continue
        return found
