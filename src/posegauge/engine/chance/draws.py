"""Computing a figure again on other choices of the units, where no formula gives it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.progress import track
from posegauge._utils.threads import in_threads
from posegauge.engine.chance.units import Units
from posegauge.model.arguments import invalid, whole_number

RESAMPLES, MOST_RESAMPLES = 1000, 100_000
_BATCH = 64

# All the units once; each left out in turn; a random half; or as many, drawn with replacement.
Method = Literal["whole", "jackknife", "halves", "bootstrap"]


class Resampling(NamedTuple):
    """The options of every analysis that gives intervals."""

    resamples: int = RESAMPLES
    seed: int = 0
    group_by: str | None = None

    @staticmethod
    def of(resamples: int, seed: int, group_by: str | None) -> Resampling:
        resamples = whole_number("resamples", resamples, RESAMPLES)
        if resamples > MOST_RESAMPLES:
            raise invalid("resamples", resamples, f"at most {MOST_RESAMPLES:,}")
        return Resampling(resamples, whole_number("seed", seed, 0, 0), group_by)


class Reweighting:
    """Figures that are computed together, such as all of one model's APs, with their draws.

    Args:
        function: from (draw, image) weights, which say how often each image counts, to (draw,
            figure) values, with NaN for undefined.
        sizes: the number of labels in each image. Models with the same get the same draws.
        rough: a faster function for random draws, where the last digits do not matter.
    """

    def __init__(
        self,
        function: Callable[[Ints], Floats],
        sizes: Floats,
        threads: int = 1,
        rough: Callable[[Ints], Floats] | None = None,
    ) -> None:
        self._function, self._rough = function, rough or function
        self.sizes, self._threads = sizes, threads
        self._known: dict[tuple[object, ...], Floats] = {}

    def values(self, units: Units, method: Method, resampling: Resampling) -> Floats:
        """Give the (draw, figure) values."""
        key = (units.key, method, resampling.resamples, resampling.seed)
        if key not in self._known:
            self._known[key] = self._drawn(units, method, resampling)
        return self._known[key]

    def _drawn(self, units: Units, method: Method, resampling: Resampling) -> Floats:
        groups = units.of_images
        if method == "whole":
            return self._function((groups >= 0).astype(np.int64)[None])
        if method != "bootstrap":
            groups = self._among_labelled(units)
        count = int(groups.max()) + 1
        draws = count if method == "jackknife" else resampling.resamples
        function = self._function if method == "jackknife" else self._rough

        def batch(start: int) -> Floats:
            # A stream of its own for each batch, so that the threads cannot change the answer.
            random = np.random.default_rng([resampling.seed, start])
            weights = _weights(method, range(start, min(start + _BATCH, draws)), count, random)
            return function(np.pad(weights, ((0, 0), (0, 1))).take(groups, axis=1))

        starts = range(0, draws, _BATCH)
        batches = in_threads(batch, starts, self._threads)
        return np.concatenate(list(track(batches, "Resampling", len(starts))))

    def _among_labelled(self, units: Units) -> Ints:
        """Deal the units without labels out to the others, as they cannot stand in for those."""
        labelled = np.bincount(units.of_images + 1, self.sizes, units.count + 1)[1:] > 0
        dealt = np.cumsum(~labelled) % labelled.sum()
        return np.append(np.where(labelled, np.cumsum(labelled) - 1, dealt), -1)[units.of_images]


def _weights(method: Method, draws: range, units: int, random: np.random.Generator) -> Ints:
    if method == "jackknife":
        return np.asarray(np.array(draws)[:, None] != np.arange(units), np.int64)
    if method == "halves":
        half = (np.arange(units) < (units + 1) // 2).astype(np.int64)
        return random.permuted(np.tile(half, (len(draws), 1)), axis=1)
    drawn = random.integers(units, size=(len(draws), units))
    return np.array([np.bincount(row, minlength=units) for row in drawn])
