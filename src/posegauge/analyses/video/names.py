"""Videos' names, short enough for a table."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

_WORD = re.compile(r"[^\W_]+[\W_]*|[\W_]+")
_GAP = "..."


def short_names(names: Iterable[str], length: int) -> dict[str, str]:
    """Leave out of long names the words that all of them have, and never one that differs."""
    words = {name: _WORD.findall(name) for name in names}
    if len(words) < 2 or max(map(len, words)) <= length:
        return {name: name for name in words}
    shared = set.intersection(*map(set, words.values()))

    def without_shared(own: list[str]) -> str:
        runs = [("".join(run), is_shared) for is_shared, run in groupby(own, shared.__contains__)]
        # A short run, such as part of a date, helps the reader more than it costs.
        return "".join(
            _GAP if is_shared and len(run) > 2 * len(_GAP) + 2 else run for run, is_shared in runs
        )

    short = {name: without_shared(own) for name, own in words.items()}
    uses = Counter(short.values())
    return {name: form if uses[form] == 1 else name for name, form in short.items()}
