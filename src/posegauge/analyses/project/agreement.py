"""Holding our figures against those that the tool stored."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator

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
    run: Row, stored: Stored | None, amended: Collection[Split], given: Options
) -> Iterator[Problem]:
    """Warn of figures that differ, unless the user's options or other frames account for that."""
    if stored is None or given.keys() - {"cutoff", "threads"}:
        return
    differing = [
        (split, name, ours, theirs)
        for split, row in run["splits"].items()
        for name, theirs in row["stored"].items()
        if split not in amended
        and not ("cutoff" in given and name == "pixel_error_confident")
        and not _agree(ours := (row | row["metrics"])[name], theirs, _FIGURES[name][1])
    ]
    if not differing:
        return
    cause = ", or ".join(stored.causes[:2])
    cutoffs = tuple(run["cutoffs"].values()) or (run["cutoff"],)
    only_confident = {name for _, name, _, _ in differing} == {"pixel_error_confident"}
    if only_confident and stored.cutoffs not in ((), cutoffs):
        then, now = (", ".join(f"{c:g}" for c in side) for side in (stored.cutoffs, cutoffs))
        cause = f"its cut-off was {then}, and the project's is now {now}"
    examples = tuple(
        f"{split} {_FIGURES[name][0]} {_text(name, theirs)}, here {_text(name, ours)}"
        for split, name, ours, theirs in differing
    )
    message = (
        f"{quoted(run['name'])}: the tool stored other figures in {stored.path.name}: "
        f"{'; '.join(examples)}. Probably {cause}."
    )
    yield Problem("stored-figure-differs", message, count=len(examples), examples=examples)


def _agree(ours: float | None, theirs: float, tolerance: float) -> bool:
    # The tools write 0 or NaN for what is undefined.
    if ours is None:
        return not theirs > 0
    return math.isclose(ours, theirs, rel_tol=1e-5, abs_tol=tolerance)


def _text(name: str, value: float | None) -> str:
    return ap_text(value) if name in ("AP", "AR") else number(value, ".2f")
