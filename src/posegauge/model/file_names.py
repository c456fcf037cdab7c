"""What the name of an image's file says."""

from __future__ import annotations

import re
import unicodedata

_EXTENSION = re.compile(
    r"(?i)\.(jpe?g|jfif|jp2|png|bmp|webp|tiff?|gif|p[bgpn]m|mpo|dng|hei[cf]|avif|exr|dcm|npy"
    r"|mp4|avi|mov|mkv|txt|json)$"
)


def without_extension(name: str) -> str:
    """Take the extension off a file's name.

    Only a known one goes, as stems have dots too: ``cam.left`` is not ``cam.right``.
    """
    return _EXTENSION.sub("", name)


_LAST_NUMBER = re.compile(r"([0-9]{1,18})[^0-9]*$")
Parts = tuple[str, ...]


def path_parts(name: str) -> Parts:
    """Split a path that was written on any system."""
    parts = re.split(r"[/\\]+", unicodedata.normalize("NFC", name.strip()))
    return tuple(part for part in parts if part not in ("", ".")) or ("",)


def suggested_frame(path: Parts) -> tuple[str, int] | None:
    """Read a video and a frame number out of ``video/img005.png`` or ``video_005.png``."""
    stem = without_extension(path[-1])
    if not (found := _LAST_NUMBER.search(stem)):
        return None
    return path[-2] if len(path) > 1 else stem[: found.start()].rstrip("_- "), int(found[1])
