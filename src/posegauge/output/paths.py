"""Short names for files, on pages that are shown or sent to others."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from posegauge.output.blocks import Block, Lines, Table, Text


def distinct_names(paths: Iterable[str]) -> dict[str, str]:
    """For each path its shortest ending that no other has: ``a/results.json`` beside ``b/…``."""
    parts = {path: re.split(r"[/\\]+", path.rstrip("/\\")) for path in paths}

    def name(mine: list[str]) -> str:
        others = [other for other in parts.values() if other != mine]
        lengths = range(1, len(mine))
        unique = (n for n in lengths if all(other[-n:] != mine[-n:] for other in others))
        return "/".join(mine[-next(unique, len(mine)) :])

    return {path: name(mine) or path for path, mine in parts.items()}


class ShortPaths:
    """Shortens each of ``paths`` in a text, as a page that is sent on should name no folders."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._names = distinct_names(filter(None, paths))
        longest_first = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._names[found[0]], text)

    def block(self, block: Block) -> Block:
        """Shorten them in a block's sentences."""
        if isinstance(block, Text):
            return Text(self(block.text))
        if isinstance(block, Lines):
            return Lines(block.kind, list(map(self, block.lines)))
        if isinstance(block, Table) and block.prose:
            return replace(block, rows=[[*row[:-1], self(str(row[-1]))] for row in block.rows])
        return block
