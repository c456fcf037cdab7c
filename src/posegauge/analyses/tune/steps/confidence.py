"""What a point's confidence says of it: whether it is labelled, and how close it then is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import Floats, Ints, Row
from posegauge.analyses.tune.batch import Batch, squared
from posegauge.analyses.tune.examples import Paired
from posegauge.analyses.tune.stored import Entry

_SHARES = (0.01, 0.06, 0.15, 0.3, 0.55, 0.8, 0.99)
# A keypoint's own figure is drawn towards that of all keypoints, as by so many points.
_PRIOR = 30


@dataclass(frozen=True, eq=False)
class PointQuality:
    """Two (K, knots + 1) tables by confidence. The last column is for a point that was not found.

    ``labelled`` is how often such a point is labelled, and ``similarity`` its mean share of OKS.
    """

    knots: Floats
    labelled: Floats
    similarity: Floats

    @staticmethod
    def fit(paired: Paired) -> PointQuality:
        batch, targets, tolerances = paired
        assert tolerances is not None
        knots = knots_at(batch.confidences[batch.found], _SHARES)
        cells, upper = _cells(batch, knots)
        labelled = ~np.isnan(targets)
        close = np.exp(-np.fmin(squared(targets - batch.points) / tolerances**2 / 2, 50))
        shape = (labelled.shape[1], len(knots) + 1)

        def summed(values: np.ndarray) -> Floats:
            low = np.bincount(cells.ravel(), (values * (1 - upper)).ravel(), np.prod(shape))
            high = np.bincount(cells.ravel() + 1, (values * upper).ravel(), np.prod(shape) + 1)
            return np.asarray((low + high[:-1]).reshape(shape))

        def shrunk(sums: Floats, counts: Floats) -> Floats:
            overall = (sums.sum(axis=0) + 0.5) / (counts.sum(axis=0) + 1)
            return np.asarray((sums + _PRIOR * overall) / (counts + _PRIOR)).round(4)

        counts = summed(labelled)
        shares = shrunk(counts, summed(np.ones(labelled.shape)))
        return PointQuality(knots, shares, shrunk(summed(close * labelled), counts))

    def expected_oks(self, batch: Batch) -> Floats:
        cells, upper = _cells(batch, self.knots)
        labelled, similarity = (
            table.take(cells) * (1 - upper) + table.take(cells + 1, mode="clip") * upper
            for table in (self.labelled, self.similarity)
        )
        return np.asarray((labelled * similarity).sum(axis=1) / labelled.sum(axis=1).clip(1e-9))

    def to_dict(self) -> Row:
        return {name: table.tolist() for name, table in vars(self).items()}

    @staticmethod
    def read(entry: Entry, keypoints: int) -> PointQuality:
        knots = entry["knots"].ascending()
        tables = (entry[n].numbers(keypoints, len(knots) + 1) for n in ("labelled", "similarity"))
        return PointQuality(knots, *tables)


def knots_at(values: Floats, shares: tuple[float, ...]) -> Floats:
    """Give the distinct values under which these shares of all lie."""
    if not len(values):
        return np.zeros(1)
    knots = np.sort(values)[(np.array(shares) * (len(values) - 1)).round().astype(np.int64)]
    return np.unique([float(f"{knot:.7g}") for knot in knots])


def _cells(batch: Batch, knots: Floats) -> tuple[Ints, Floats]:
    """Find each point's cell in a table, and how far it is on the way to the next."""
    places = np.interp(batch.confidences, knots, np.arange(len(knots)))
    places[~batch.found] = len(knots)
    lower = places.astype(np.int64)
    return lower + np.arange(places.shape[1]) * (len(knots) + 1), places - lower
