"""A file to be read: plain, gzipped, or a pipe."""

from __future__ import annotations

import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from posegauge._utils.files import PathLike
from posegauge.model.limits import MAX_UNPACKED_BYTES
from posegauge.model.problems import InputError, refusal

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

_BLOCK = 2**20
_HEAD = 2**16
# Unicode, and Windows' usual code pages. A few names among digits cannot tell more of them apart.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "cp932", "gb2312", "cp949"]
# Levels of charset-normalizer's measure of how odd a text looks.
_GARBLED, _ANY_TEXT = 0.1, 10.0
_TOP = 200
_LINE_END = re.compile(r"\r\n|\r|\n")
_UNFINISHED_TOKEN = re.compile(r"[\w.+\\-]*\s*")


_opened: ContextVar[set[Path] | None] = ContextVar("opened", default=None)


@contextmanager
def files_opened() -> Iterator[set[Path]]:
    """Collect the files that this thread reads in the block. A glance at a head does not count."""
    outer, files = _opened.get(), set[Path]()
    token = _opened.set(files)
    try:
        yield files
    finally:
        _opened.reset(token)
        if outer is not None:
            outer |= files


def note_opened(path: Path) -> None:
    """Note a file that a library opens by its path, so that no output replaces it."""
    if (files := _opened.get()) is not None:
        files.add(path.absolute())


class Source:
    """A plain file can be read piece by piece; any other is read whole, and only once."""

    def __init__(self, path: PathLike, content: bytes | None = None) -> None:
        self.path, self.name = Path(path), os.fspath(path)
        self._given = content
        self._packed = self.path.suffix.lower() == ".gz"
        self.suffix = Path(self.path.stem if self._packed else self.path).suffix.lower()
        self.in_pieces = content is None and not self._packed and os.path.isfile(path)

    @cached_property
    def content(self) -> bytes:
        if self._given is not None:
            return self._given
        with self.open() as file:
            content = file.read()
        return self._unpacked(content) if self._packed else content

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.in_pieces else len(self.content)

    @property
    def version(self) -> tuple[int, int] | None:
        """Differs once a plain file has been changed or removed."""
        if not self.in_pieces or not self.path.is_file():
            return None
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    @cached_property
    def head(self) -> str:
        """The beginning, for telling formats apart."""
        if self.in_pieces:
            with self._stream() as file:
                start = file.read(_HEAD)
        else:
            start = bytes(self.content[:_HEAD])
        return start.decode(json.detect_encoding(start), "ignore")

    @property
    def in_lines(self) -> bool:
        """Whether it is named as JSON lines, and is no list after all."""
        return self.suffix in (".jsonl", ".ndjson") and not self.head.lstrip().startswith("[")

    def read(self, start: int, size: int, reused: bytearray | None = None) -> memoryview:
        """Read a piece, which is valid until the ``reused`` buffer is used again."""
        if not self.in_pieces:
            return memoryview(self.content)[start : start + size]
        buffer = memoryview(reused if reused and len(reused) >= size else bytearray(size))[:size]
        with self.open() as file:
            file.seek(start)
            return buffer[: file.readinto(buffer)]

    def text(self) -> str:
        from charset_normalizer import from_bytes

        # A table's names stand at its top, and the digits below would only blur them.
        readings = from_bytes(
            self.content, steps=1, chunk_size=_TOP, threshold=_ANY_TEXT, cp_isolation=_ENCODINGS
        )
        if not readings:
            raise self.refusal("file-unreadable", "this is no text in UTF-8. Is it the right file?")
        return str(min(readings, key=_unlikeliness))

    def lines(self) -> list[str]:
        return _LINE_END.split(self.text())

    def json(self, *, lines: bool = False) -> Any:
        """The document; with ``lines``, or if named .jsonl, the list of its lines' documents."""
        if not (lines or self.in_lines):
            return self._parsed(self.content, 0)
        # JSON has a rule of its own for the encoding, so there is nothing to guess.
        try:
            text = self.content.decode(json.detect_encoding(self.content), "surrogatepass")
        except UnicodeDecodeError as error:
            raise self._not_unicode(error) from None
        numbered = enumerate(_LINE_END.split(text))
        return [self._parsed(line, n) for n, line in numbered if line.strip()]

    def refusal(self, code: str, message: str) -> InputError:
        return refusal(code, f"{self.name}: {message}")

    def open(self) -> io.BufferedReader:
        note_opened(self.path)
        return self._stream()

    def _stream(self) -> io.BufferedReader:
        try:
            return self.path.open("rb")
        except OSError as error:
            raise self.refusal("file-unreadable", f"{error.strerror}. Check the path.") from None

    def _unpacked(self, packed: bytes) -> bytes:
        try:
            with gzip.open(io.BytesIO(packed)) as stream:
                # Measured before it is kept, so that a refusal costs no memory.
                while stream.read(_BLOCK):
                    if stream.tell() > MAX_UNPACKED_BYTES:
                        raise self.refusal(
                            "limit-unpacked-size",
                            f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB. "
                            "Unpack it first, or split it for evaluate-shards.",
                        )
                size = stream.tell()
                stream.seek(0)
                return stream.read(size)
        except (OSError, EOFError, zlib.error) as error:
            raise self.refusal(
                "file-unreadable", f"damaged, truncated or not gzip ({error}). Copy it again."
            ) from None

    def _parsed(self, text: str | bytes, lines_before: int) -> Any:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno + lines_before}, column {error.colno}"
            raise self.refusal(
                "json-invalid", f"not valid JSON at {place}. {_explained(error)}"
            ) from None
        except UnicodeDecodeError as error:
            raise self._not_unicode(error) from None
        except RecursionError:
            raise self.refusal(
                "limit-nesting", "the JSON is nested past the limit of depth. Is it the right file?"
            ) from None
        except ValueError:
            raise self.refusal("json-invalid", "a number has thousands of digits.") from None

    def _not_unicode(self, error: UnicodeDecodeError) -> InputError:
        return self.refusal(
            "json-invalid",
            f"not valid JSON: byte {error.start} is not {error.encoding} text. Save the file "
            "with the UTF-8 encoding; if it is compressed, unpack it or name it .gz.",
        )


def _unlikeliness(reading: CharsetMatch) -> tuple[bool, bool, int]:
    """Rank a decoding, with the likeliest first.

    Other text is almost never valid UTF-8 by chance, however odd its signs look.
    """
    place = min(map(_ENCODINGS.index, reading.could_be_from_charset))
    return place > 0, reading.chaos > _GARBLED, place


def _explained(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :]
    if not error.doc.strip():
        return "The file is empty; results without predictions are written []."
    if error.msg == "Extra data":
        return (
            "More follows the first document. If there is one record per line, name the file "
            ".jsonl; if several lists were appended, join them into one."
        )
    if error.msg.startswith("Unterminated") or (error.pos and _UNFINISHED_TOKEN.fullmatch(rest)):
        return "The file ends too early: it is truncated. Write or copy it again."
    if "trailing comma" in error.msg or (
        rest[:1] in "]}" and error.doc[: error.pos].rstrip().endswith(",")
    ):
        return "Remove the comma before the closing bracket."
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments; remove them."
    return f"{error.msg} before {rest[:20]!r}. Write the file with a JSON library."
