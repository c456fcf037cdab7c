"""Errors that drift through a video, so that a stretch resembles the one before it.

Their mean is less sure than their scatter suggests. The deviations of the stretches are split into
cosine waves, which are equally strong if the stretches are independent. If they are not, only the
slowest waves show the doubt about the mean, and each is one degree of freedom.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge.engine.chance.units import Units

# Fewer adjoining stretches cannot show a drift.
_FEWEST_ADJOINING = 7
_FEWEST_WAVES = 3
# The degrees of freedom that are given up, as the same data choose the number of waves.
_SPENT = 0.5


class Drift(NamedTuple):
    """By what ``factor`` a variance grows, and the most degrees of ``freedom`` that it keeps."""

    factor: float = 1.0
    freedom: float = np.inf


NO_DRIFT = Drift()


def may_drift(units: Units) -> bool:
    return units.adjoining >= _FEWEST_ADJOINING


def find_drift(deviations: Floats) -> Drift:
    """Measure it in the jackknife's deviations of stretches, which are in order of time."""
    count, centred = len(deviations), deviations - deviations.mean()
    if count <= _FEWEST_WAVES or not (total := float(centred @ centred)):
        return NO_DRIFT
    # On so few values, a correlation r comes out too low by (1 + 3r) / count.
    seen = float(centred[1:] @ centred[:-1]) / total
    alike = np.clip(seen + (1 + 3 * seen) / count, 0, 1)
    # The cube allows for how roughly that correlation is known; see benchmarks/verdicts.py.
    waves = int(np.clip(count * ((1 - alike) / (1 + alike)) ** 3, _FEWEST_WAVES, count - 1))
    strengths = np.abs(np.fft.rfft(np.append(centred, centred[::-1]))[1:count]) ** 2
    factor = max(float(strengths[:waves].mean() / strengths.mean()), 1.0)
    return Drift(factor, waves - _SPENT)
