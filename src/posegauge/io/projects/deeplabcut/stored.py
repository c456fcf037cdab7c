"""The figures that DeepLabCut saved for a snapshot."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import dropwhile
from pathlib import Path

from posegauge.io.projects.project import Split, Stored
from posegauge.io.projects.tables import read_cells
from posegauge.io.tables import cell_number
from posegauge.model.names import fold

_SPLITS: tuple[Split, ...] = ("train", "test")
# Our name, what the value is multiplied by, and its headings in versions 2 and 3.
_FIGURES = (
    ("pixel_error", 1.0, ("{} error(px)", "{} rmse")),
    ("pixel_error_confident", 1.0, ("{} error with p-cutoff", "{} rmse_pcutoff")),
    ("AP", 0.01, ("{} mAP",)),
    ("AR", 0.01, ("{} mAR",)),
)


def read_stored(
    files: list[Path], wanted: Mapping[str, float], causes: tuple[str, ...]
) -> Stored | None:
    """Read the last row with the ``wanted`` values, as evaluating again appends one."""
    for file in filter(Path.is_file, files):
        cells = dropwhile(lambda row: "shufflenumber" not in map(fold, row), read_cells(file))
        header, *body = list(cells) or [[]]
        for cells_of_row in reversed(body):
            texts = dict(zip(map(fold, header), cells_of_row, strict=False))
            row = {heading: cell_number(text) for heading, text in texts.items()}
            if all(row.get(fold(heading), value) == value for heading, value in wanted.items()):
                cutoffs = texts.get("pcutoffused", texts.get("pcutoff", "")).split(", ")
                stated = tuple(filter(math.isfinite, map(cell_number, cutoffs)))
                return Stored(file, {s: _figures(row, s) for s in _SPLITS}, stated, causes)
    return None


def _figures(row: Mapping[str, float], split: Split) -> dict[str, float]:
    return {
        name: round(value * factor, 9)
        for name, factor, headings in _FIGURES
        for heading in headings
        if math.isfinite(value := row.get(fold(heading.format(split)), math.nan))
    }
