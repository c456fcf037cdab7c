"""The model of one row, with its training seeds, and what is checked of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.text import listed, quoted
from posegauge.analyses.compare.sides import missing_images
from posegauge.analyses.figures import Figures
from posegauge.dataset.dataset import Dataset, lacks_sigmas
from posegauge.engine.chance import Estimate
from posegauge.model.problems import Problem, Scope, refusal


class Model(NamedTuple):
    name: str
    seeds: list[Figures]

    def estimate(self, figure: str) -> Estimate:
        """Give the mean over the seeds."""
        first = self.seeds[0]
        statistics = [seed.statistic(figure) for seed in self.seeds]
        return Estimate(statistics, first.units, first.resampling)


def check_seeds(name: str, seeds: Sequence[Dataset]) -> None:
    if any(not np.array_equal(seed.included, seeds[0].included) for seed in seeds):
        raise refusal(
            "results-differ",
            f"The training seeds of {quoted(name)} have different test images. Give each a row of "
            "its own, or train them on one split.",
        )


def check_sigmas(dataset: Dataset) -> None:
    """Refuse sigmas that are given wrongly. A table can do without any."""
    if dataset.dimensions == 2 and not lacks_sigmas(dataset):
        dataset.checked(Scope.SIGMAS)


def uneven_images(datasets: Sequence[Dataset]) -> Iterator[Problem]:
    """Warn of models that seem not to have been run on all the images that they are scored on."""
    fullest = max(datasets, key=lambda d: int((d.seen & d.annotated()).sum()))
    alike = (d for d in datasets if np.array_equal(d.included, fullest.included))
    if lacking := [source_of(d) for d in alike if missing_images(d, fullest)]:
        message = (
            f"No predictions for many annotated images that another model has, in "
            f"{listed(lacking)}. Their instances count as missed, so the table may only show which "
            "model was not run on them. Run all models on the same images."
        )
        yield Problem("images-differ", message, count=len(lacking))


def source_of(dataset: Dataset) -> str:
    return "" if dataset.predictions is None else dataset.predictions.source
