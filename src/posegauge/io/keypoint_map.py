"""A mapping file: pairs of names, the predictions' first and the labels' second."""

from __future__ import annotations

import re

from posegauge.io.source import Source

_BETWEEN = re.compile(r"->|=>|[,;:=\t|]")


def read_keypoint_map(source: Source) -> tuple[tuple[str, str], ...]:
    """A JSON object, or a pair on each line, as in CSV or simple YAML."""
    if source.head.lstrip().startswith("{"):
        pairs = [(key, str(value)) for key, value in source.json().items() if value is not None]
    else:
        pairs = []
        for line in source.lines():
            text = line.partition("#")[0]
            cells = _BETWEEN.split(text) if _BETWEEN.search(text) else text.split()
            names = [name for cell in cells if (name := cell.strip(" \"'"))]
            # Anything else is a title, or a keypoint that has no partner.
            if len(names) == 2:
                pairs.append((names[0], names[1]))
    if not pairs:
        raise source.refusal(
            "keypoint-map-invalid",
            "no pair of names was found. Write a line such as 'nose, snout' for each keypoint, "
            "with the predictions' name first.",
        )
    return tuple(pairs)
