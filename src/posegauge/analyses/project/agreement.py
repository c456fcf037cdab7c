"""Holding our figures against those that the tool stored."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, number, quoted
from posegauge.dataset.options import Options
from posegauge.io.projects.project import Split, Stored
from posegauge.model.problems import Problem

# By figure: its name in a message, and a little over what DeepLabCut's rounding can make of it.
_FIGURES = {
    "pixel_error": ("pixel error", 0.006),
    "pixel_error_confident": ("confident pixel error", 0.006),
    "AP": ("AP", 1e-4),
    "AR": ("AR", 1e-4),
}


def disagreements(
    run: str, splits: Mapping[Split, Row], stored: Stored | None, cutoff: float, given: Options
) -> Iterator[Problem]:
    """A figure that the user's own options have changed is expected to differ."""
    if stored is None or given.keys() - {"cutoff", "threads"}:
        return
    differing = [
        (split, name, ours, theirs)
        for split, row in splits.items()
        for name, theirs in row["stored"].items()
        if not ("cutoff" in given and name == "pixel_error_confident")
        and not _agree(ours := (row | row["metrics"])[name], theirs, _FIGURES[name][1])
    ]
    if not differing:
        return
    cause = ", or ".join(stored.causes[:2])
    if {name for _, name, _, _ in differing} == {"pixel_error_confident"} and (
        stored.cutoff not in (None, cutoff)
    ):
        then = "one for each bodypart" if stored.cutoff != stored.cutoff else f"{stored.cutoff:g}"
        cause = f"its cut-off was {then}, and the project's is now {cutoff:g}"
    examples = tuple(
        f"{split} {_FIGURES[name][0]} {_text(name, theirs)}, here {_text(name, ours)}"
        for split, name, ours, theirs in differing
    )
    message = (
        f"For the run {quoted(run)}, {stored.path} has other figures: {'; '.join(examples)}. "
        f"Probably {cause}."
    )
    yield Problem("stored-figure-differs", message, count=len(examples), examples=examples)


def _agree(ours: float | None, theirs: float, tolerance: float) -> bool:
    # The tools write 0 or NaN for what is undefined.
    if ours is None:
        return not theirs > 0
    return math.isclose(ours, theirs, rel_tol=1e-5, abs_tol=tolerance)


def _text(name: str, value: float | None) -> str:
    return ap_text(value) if name in ("AP", "AR") else number(value, ".2f")
