"""A report is sent to others, so it names the files that were read without their folders."""

from __future__ import annotations

import re
from collections.abc import Iterable

from posegauge.drawing.naming import distinct_names


class ShortPaths:
    """Called with a text, it gives that text with each of ``paths`` by its short name."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._names = distinct_names(filter(None, paths))
        longest_first = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._names[found[0]], text)
