"""The pixel errors of a run's points, frame by frame."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge.model.ids import Id, Ids


@dataclass(frozen=True)
class PointErrors:
    """An entry for each labelled point that has a predicted one."""

    images: Ids
    distances: Floats
    confidences: Floats

    def on(self, images: Collection[Id]) -> PointErrors:
        rows = np.flatnonzero([image in images for image in self.images.tolist()])
        return PointErrors(self.images[rows], self.distances[rows], self.confidences[rows])

    def by_frame(self) -> dict[Id, tuple[float, int]]:
        """The sum of the distances, and their number."""
        totals: dict[Id, tuple[float, int]] = {}
        for image, distance in zip(self.images.tolist(), self.distances.tolist(), strict=True):
            total, count = totals.get(image, (0.0, 0))
            totals[image] = total + distance, count + 1
        return totals
