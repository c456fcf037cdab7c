"""A mapping file: pairs of names, the predictions' first and the labels' second.

Either may be the mean of several keypoints, which is kept as their names joined by plus signs.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import Any

from posegauge.io.source import Source
from posegauge.model.names import fold

_BETWEEN = re.compile(r"->|=>|[,;:=\t|]")
_GROUP = re.compile(r"(?i)(?:\bmean\s*)?\(([^()]*[,+][^()]*)\)|\[([^\[\]]*)\]")


def read_keypoint_map(source: Source) -> tuple[tuple[str, str], ...]:
    """Read a JSON object, or a pair on each line, as in CSV or simple YAML."""
    if source.head.lstrip().startswith("{"):
        pairs = [(key, as_name(value)) for key, value in source.json().items() if value is not None]
    else:
        pairs = []
        for line in source.lines():
            text = _GROUP.sub(_as_sum, line.partition("#")[0])
            cells = _BETWEEN.split(text) if _BETWEEN.search(text) else text.split()
            names = [name for cell in cells if (name := cell.strip(" \"'"))]
            # Anything else is a title, or a keypoint that has no partner.
            if len(names) == 2 or (len(names) > 2 and _BETWEEN.search(text)):
                pairs.append((names[0], as_name(names[1:])))
    if not pairs:
        raise source.refusal(
            "keypoint-map-invalid",
            "no pair of names was found. Write a line such as 'nose, snout' for each keypoint, "
            "with the predictions' name first.",
        )
    return tuple(pairs)


def as_name(entry: Any) -> str:
    """Spell a keypoint, or a list of those whose mean is meant."""
    return " + ".join(map(str, entry)) if isinstance(entry, list | tuple) else str(entry)


def is_mean(pair: tuple[str, str], names: Collection[str] = ()) -> bool:
    """Tell whether a pair defines a mean. One of the ``names`` may have a plus sign itself."""
    return any(len(members_of(text)) > 1 and text not in names for text in pair)


def partner_names(names: Sequence[str], pairs: Sequence[tuple[str, str]]) -> list[str]:
    """Call each keypoint as its partner in the map is called: a marker LANK may be left_ankle."""
    plain = [pair for pair in pairs if not is_mean(pair)]
    both_ways = [*plain, *(pair[::-1] for pair in plain)]
    others = {fold(name): partner for partner, name in reversed(both_ways)}
    return [others.get(fold(name), name) for name in names]


def members_of(name: str) -> list[str]:
    return [member for part in name.split("+") if (member := part.strip(" \"'"))]


def _as_sum(group: re.Match[str]) -> str:
    return (group[1] or group[2]).replace(",", "+")
