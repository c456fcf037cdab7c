"""What an analysis takes of whatever the user gives it."""

from __future__ import annotations

from typing import NamedTuple


class Needs(NamedTuple):
    """It takes labels and from ``least`` to ``most`` models; None is any number."""

    least: int = 1
    most: int | None = 1
    # It is about the labels, so a project gives all of today's in place of a run's test frames.
    all_labels: bool = False
    # A project gives all its runs if none is named, and not only the last.
    all_runs: bool = False
    # The first run that is named is a baseline, beside the run that would be taken anyway.
    baseline: bool = False
    # Runs whose held-out frames differ each keep their own, and are not cut to the shared ones.
    own_frames: bool = False


ONE_MODEL, TWO_MODELS = Needs(), Needs(2, 2)
