"""What each mistake costs, for putting the costliest first.

The cost is the AP gained by mending that mistake alone. It is taken without interpolating the
precision, which would give most single mistakes a cost of exactly 0.
"""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints
from posegauge.engine.matching import FALSE_POSITIVE, HIT, Matches


def case_costs(matches: Matches, ranking: Ints, owners: Ints) -> tuple[Floats, Floats]:
    """The cost of each prediction and of each truth, as a mean over the thresholds.

    A false positive becomes a hit if its truth in ``owners`` is still free, and goes otherwise.
    A missed truth that no prediction belongs to is left out of the count.
    """
    counted = matches.counted[0]
    total, levels = int(counted.sum()), matches.outcomes.shape[1]
    of_predictions, of_truths = np.zeros(len(ranking)), np.zeros(len(counted))
    if not total:
        return of_predictions, of_truths
    for outcomes, partners in zip(matches.outcomes[0], matches.partners[0], strict=True):
        # The last entry answers for the owner -1.
        free = np.append(counted, False)
        free[partners[outcomes == HIT]] = False
        hits, false = outcomes[ranking] == HIT, outcomes[ranking] == FALSE_POSITIVE
        found, places = np.cumsum(hits), np.maximum(np.cumsum(hits | false), 1)
        as_hit = (found + 1) / places + _summed_from_here(hits, 1 / places)
        as_gone = _summed_from_here(hits, found / places / np.maximum(places - 1, 1))
        of_predictions[ranking] += false * np.where(free[owners[ranking]], as_hit, as_gone)
        free[owners] = False
        of_truths += free[:-1] * (found / places)[hits].sum() / max(total - 1, 1)
    return of_predictions / total / levels, of_truths / total / levels


def _summed_from_here(chosen: Flags, values: Floats) -> Floats:
    return np.cumsum((chosen * values)[::-1])[::-1]
