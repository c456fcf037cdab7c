"""How much of one model's mean error is chance."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, Ints

_FEWEST_GROUPS = 3
# Student's t for a 95% interval, which is nearly linear in the inverse degrees of freedom.
_FREEDOMS = np.array([np.inf, 30, 10, 7, 5, 4, 3, 2])
_T = np.array([1.96, 2.042, 2.228, 2.365, 2.571, 2.776, 3.182, 4.303])


def mean_interval(errors: Floats, groups: Ints) -> list[float] | None:
    """The 95% interval of the mean of the errors that are not NaN, with groups as the units.

    It is the jackknife's on the logarithm, with Student's t. Labs test on a few frames, and on
    those a bootstrap's interval is far too narrow. None unless there are three groups, and two
    with an error above zero.
    """
    measured = ~np.isnan(errors)
    counts = np.bincount(groups[measured])
    sums, counts = np.bincount(groups[measured], errors[measured])[counts > 0], counts[counts > 0]
    others = sums.sum() - sums
    if len(sums) < _FEWEST_GROUPS or not (others > 0).all():
        return None
    freedom = len(sums) - 1
    spread = np.sqrt(freedom * np.log(others / (counts.sum() - counts)).var())
    reach = np.interp(1 / freedom, 1 / _FREEDOMS, _T) * spread
    with np.errstate(over="ignore"):
        ends = sums.sum() / counts.sum() * np.exp([-reach, reach])
    return list(ends.tolist()) if np.isfinite(ends).all() else None
