"""How much of a figure is chance. Every interval and every verdict comes from here.

A ``Statistic`` says how a figure follows from the images, and ``Units`` say which images are
independent. Together they make an ``Estimate``, which has an interval. Two estimates have a
``difference`` with a verdict, and many can be ranked.
"""

from posegauge.engine.chance.binomial import lower_bound, sign_test, upper_bound
from posegauge.engine.chance.differences import Difference, Ranking, Verdict, difference, rank
from posegauge.engine.chance.draws import RESAMPLES, Resampling, Reweighting
from posegauge.engine.chance.estimates import CONFIDENCE, Estimate
from posegauge.engine.chance.promises import RISK, Cuts, fewest_needed, rounded_down
from posegauge.engine.chance.statistics import (
    Mean,
    OfSums,
    Placing,
    Quantile,
    Quantity,
    Reweighted,
    Statistic,
)
from posegauge.engine.chance.units import Units

__all__ = [
    "CONFIDENCE",
    "RESAMPLES",
    "RISK",
    "Cuts",
    "Difference",
    "Estimate",
    "Mean",
    "OfSums",
    "Placing",
    "Quantile",
    "Quantity",
    "Ranking",
    "Resampling",
    "Reweighted",
    "Reweighting",
    "Statistic",
    "Units",
    "Verdict",
    "difference",
    "fewest_needed",
    "lower_bound",
    "rank",
    "rounded_down",
    "sign_test",
    "upper_bound",
]
