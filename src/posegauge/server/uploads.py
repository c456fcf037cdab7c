"""What an upload may be: COCO results as .json or .jsonl, plain or alone in a zip."""

from __future__ import annotations

import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, NamedTuple

from posegauge.server.config import MEGABYTE

_ZIP_START = b"PK"
_ACCEPTED = "Upload COCO keypoint results as .json or .jsonl, plain or alone in a zip."
SHRINK = "Round the coordinates to two decimals, and keep only the best predictions of each image."
# Values are counted by the marks between them. Past so many, parsing takes gigabytes.
_BLOCK, _MANY_VALUES, _SPARE_VALUES_EACH = 2**20, 2_000_000, 2000
# The end of a zip says how large its list of members is; ours has a handful.
_ZIP_END, _ZIP64_END, _LONGEST_LIST = b"PK\x05\x06", b"PK\x06\x07", 2**16


class UploadError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Results(NamedTuple):
    """``name`` is that within a zip, and else empty."""

    stream: IO[bytes]
    size: int
    name: str


@contextmanager
def unpacked(file: IO[bytes], limit_mb: float) -> Iterator[Results]:
    """Open the results, plain or in a zip. Their size is checked before any is unpacked."""
    size = file.seek(0, 2)
    file.seek(0)
    zipped = file.read(2) == _ZIP_START
    file.seek(0)
    try:
        results = _only_member(file, size) if zipped else Results(file, size, "")
        if results.size > limit_mb * MEGABYTE:
            raise UploadError(
                413, f"The results are larger than the limit of {limit_mb:g} MB unpacked. {SHRINK}"
            )
        yield results
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError):
        raise UploadError(400, f"The zip is damaged. {_ACCEPTED}") from None


def inspect(file: IO[bytes], limit_mb: float, keypoints: Sequence[int]) -> None:
    """Refuse what can be told without parsing. ``keypoints`` are the skeletons' sizes."""
    with unpacked(file, limit_mb) as results:
        block = results.stream.read(_BLOCK)
        if not block.decode(json.detect_encoding(block), "ignore").lstrip().startswith(("[", "{")):
            raise UploadError(400, f"This is not JSON. {_ACCEPTED}")
        values = predictions = 0
        while block:
            # Without the zeros, UTF-16 and UTF-32 read alike.
            text = block.replace(b"\0", b"")
            values += text.count(b",") + text.count(b"[")
            predictions += text.count(b'"keypoints"')
            if values > _MANY_VALUES + predictions * (4 * max(keypoints) + _SPARE_VALUES_EACH):
                raise UploadError(400, _no_results(values, predictions))
            block = results.stream.read(_BLOCK)
    if values > _MANY_VALUES and values < predictions * min(keypoints):
        raise UploadError(400, _no_results(values, predictions))
    file.seek(0)


def _no_results(values: int, predictions: int) -> str:
    return (
        f'These are no keypoint results: "keypoints" stands {predictions:,} times among {values:,} '
        "values. Send a list of objects, each with image_id, keypoints and score."
    )


def _only_member(file: IO[bytes], size: int) -> Results:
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
    members = [m for m in members if m.filename.lower().endswith((".json", ".jsonl"))] or members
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
    return Results(archive.open(members[0]), members[0].file_size, members[0].filename)
