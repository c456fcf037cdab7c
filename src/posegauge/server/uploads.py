"""What an upload may be: COCO results as JSON, plain or alone in a zip."""

from __future__ import annotations

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from posegauge.server.config import MEGABYTE

_ZIP_START = b"PK"
_ACCEPTED = "Upload COCO keypoint results as JSON, plain or alone in a zip."
# The end of a zip says how large its list of members is; ours has a handful.
_ZIP_END, _ZIP64_END, _LONGEST_LIST = b"PK\x05\x06", b"PK\x06\x07", 2**16


class UploadError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@contextmanager
def unpacked(file: IO[bytes], limit_mb: float) -> Iterator[tuple[IO[bytes], int]]:
    """The results as a stream, and their size. Nothing is unpacked before the size is checked."""
    size = file.seek(0, 2)
    file.seek(0)
    zipped = file.read(2) == _ZIP_START
    file.seek(0)
    try:
        stream, size = _only_member(file, size) if zipped else (file, size)
        if size > limit_mb * MEGABYTE:
            raise UploadError(
                413, f"The results are larger than the limit of {limit_mb:g} MB unpacked."
            )
        yield stream, size
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError):
        raise UploadError(400, f"The zip is damaged. {_ACCEPTED}") from None


def inspect(file: IO[bytes], limit_mb: float) -> None:
    """Refuse at once what can be told without reading it all."""
    with unpacked(file, limit_mb) as (stream, _):
        start = stream.read(4096)
    if not start.decode(json.detect_encoding(start), "ignore").lstrip().startswith(("[", "{")):
        raise UploadError(400, f"This is not JSON. {_ACCEPTED}")
    file.seek(0)


def _only_member(file: IO[bytes], size: int) -> tuple[IO[bytes], int]:
    file.seek(max(size - 2 * _LONGEST_LIST, 0))
    end = file.read()
    at = end.rfind(_ZIP_END)
    listed = int.from_bytes(end[at + 12 : at + 16], "little")
    if at >= 76 and end[at - 20 : at - 16] == _ZIP64_END:
        listed = int.from_bytes(end[at - 36 : at - 28], "little")
    if at >= 0 and listed > _LONGEST_LIST:
        raise UploadError(400, f"The zip holds too many files. {_ACCEPTED}")
    archive = zipfile.ZipFile(file)
    # macOS adds hidden companions to what it zips.
    members = [
        m
        for m in archive.infolist()
        if not m.is_dir() and not m.filename.rpartition("/")[2].startswith(".")
    ]
    members = [m for m in members if m.filename.lower().endswith(".json")] or members
    if len(members) != 1:
        raise UploadError(400, f"The zip holds {len(members)} candidate files. {_ACCEPTED}")
    # Other methods cannot be unpacked a little at a time.
    if members[0].flag_bits & 1 or members[0].compress_type not in (
        zipfile.ZIP_STORED,
        zipfile.ZIP_DEFLATED,
    ):
        raise UploadError(400, "The zip is encrypted or unusually compressed. Use plain deflate.")
    if members[0].header_offset < 0:
        raise zipfile.BadZipFile
    return archive.open(members[0]), members[0].file_size
