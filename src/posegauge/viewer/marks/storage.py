"""A mark as it is stored, and the folder that holds them.

Each mark is a file of its own, which is written whole and never changed. So any number of tabs and
viewers can mark at once without a lock, also in a home folder on a network drive.
"""

from __future__ import annotations

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import click
import msgspec
from msgspec.structs import replace

from posegauge._utils.files import write_whole

VERSION = 2


class ImageName(msgspec.Struct, frozen=True):
    file_name: str | None
    id: str


class Outline(msgspec.Struct, frozen=True):
    """Enough of a label to know it again: the digest, median and extent of its points."""

    digest: str
    category: str
    centre: tuple[float, float] | None
    size: float
    id: str | None
    individual: str | None


class LabelFile(msgspec.Struct, frozen=True):
    """``sample`` has the digests of a few labels, by which a moved or mended file is known."""

    path: str | None
    sample: tuple[tuple[ImageName, str], ...]


class MarkedLabel(msgspec.Struct, frozen=True):
    """The label at ``place`` among all those of its image."""

    in_image: tuple[Outline, ...]
    place: int

    def __post_init__(self) -> None:
        if not 0 <= self.place < len(self.in_image):
            raise ValueError("the place is not among the image's labels")


class MarkedModel(msgspec.Struct, frozen=True):
    """``origin`` is its file or its run. The digests are of all its poses, and of the image's."""

    name: str
    origin: str | None
    digest: str
    image_digest: str
    # The prediction's number in its file and its digest, if the case has one.
    record: int | None
    pose_digest: str | None


class Mark(msgspec.Struct, frozen=True):
    """Without a ``label`` it is on a lone prediction. ``made`` is in seconds since 1970."""

    version: int
    wrong: Literal["label", "model"]
    image: ImageName
    labels: LabelFile
    label: MarkedLabel | None
    model: MarkedModel | None
    made: float = 0


class _Versioned(msgspec.Struct):
    version: int


def digest(*parts: bytes) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part)
    return hashed.hexdigest()[:24]


def file_name(mark: Mark) -> str:
    """Name a mark by what it says, so that making it twice makes one file."""
    return f"{digest(msgspec.json.encode(replace(mark, made=0)))}.json"


def marks_folder() -> Path:
    return Path(click.get_app_dir("posegauge"), "marks")


class MarkFolder:
    """The marks on all data sets. ``unreadable`` says why some files are passed over."""

    def __init__(self) -> None:
        self.path = marks_folder() / "saved"
        self.unreadable: list[str] = []
        self._read: dict[str, Mark] = {}

    def marks(self) -> dict[str, Mark]:
        """Give those that are there now by their files' names, the oldest first."""
        names = set()
        with suppress(FileNotFoundError, NotADirectoryError):
            names = {name for name in os.listdir(self.path) if name.endswith(".json")}
        self.unreadable = []
        for name in names - self._read.keys():
            # Another viewer may have removed it since it was listed.
            with suppress(FileNotFoundError):
                self._load(name)
        present = [(name, mark) for name, mark in self._read.items() if name in names]
        return dict(sorted(present, key=lambda item: item[1].made))

    def add(self, mark: Mark) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        content = msgspec.json.encode(replace(mark, made=mark.made or time.time()))
        write_whole(self.path / file_name(mark), content)

    def remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)
        self._read.pop(name, None)

    def _load(self, name: str) -> None:
        path = self.path / name
        content = path.read_bytes()
        try:
            if msgspec.json.decode(content, type=_Versioned).version > VERSION:
                self.unreadable.append(f"{path} is a mark from a newer posegauge. Upgrade.")
            else:
                self._read[name] = msgspec.json.decode(content, type=Mark)
        except msgspec.DecodeError:
            self.unreadable.append(f"{path} should hold a mark, but is damaged. Move it away.")
