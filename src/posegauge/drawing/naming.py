"""Short names for files, on pages that are shown or sent to others."""

from __future__ import annotations

import re
from collections.abc import Iterable


def distinct_names(paths: Iterable[str]) -> dict[str, str]:
    """For each path its shortest ending that no other has: ``a/results.json`` beside ``b/…``."""
    parts = {path: re.split(r"[/\\]+", path.rstrip("/\\")) for path in paths}

    def name(mine: list[str]) -> str:
        others = [other for other in parts.values() if other != mine]
        lengths = range(1, len(mine))
        unique = (n for n in lengths if all(other[-n:] != mine[-n:] for other in others))
        return "/".join(mine[-next(unique, len(mine)) :])

    return {path: name(mine) or path for path, mine in parts.items()}
