"""The paired bootstrap: any number of models and all categories share each draw of images."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge._utils.progress import track
from posegauge._utils.text import listed, quoted
from posegauge._utils.threads import in_threads
from posegauge.dataset.dataset import Dataset
from posegauge.evaluation.matching import Matching
from posegauge.evaluation.reweighting import Reweighting
from posegauge.model.ids import as_id
from posegauge.model.problems import refusal


def image_groups(dataset: Dataset, field: str | None) -> Ints:
    """The unit of resampling that each image belongs to, from 0; -1 for one that is not scored."""
    included, records = np.flatnonzero(dataset.included), dataset.images.records
    groups = np.full(len(records), -1)
    if field is None:
        groups[included] = np.arange(len(included))
        return groups
    numbers: dict[object, int] = {}
    for image in included.tolist():
        value = records[image].get(field)
        if value is None and field == "folder":
            value = (dataset.images.file_name(image) or "").replace("\\", "/").rpartition("/")[
                0
            ] or None
        if value is None:
            raise refusal(
                "group-field-missing",
                f"{dataset.truth.source}: image {quoted(dataset.images.id(image))} has no field "
                f"{quoted(field)} to group by; it has {listed(records[image], 12)}.",
            )
        groups[image] = numbers.setdefault(as_id(value), len(numbers))
    return groups


def resample(
    dataset: Dataset, models: Sequence[Sequence[Matching]], groups: Ints, resamples: int, seed: int
) -> Floats:
    """(resample, model, category, metric) values; NaN where a draw leaves a metric undefined."""
    units = int(groups.max()) + 1
    scorers = [Reweighting(dataset, [matching.record for matching in model]) for model in models]

    def draw(index: int) -> list[Floats]:
        # A stream of its own for each draw, so that the threads cannot change the answer.
        drawn = np.random.default_rng([seed, index]).integers(max(units, 1), size=units)
        weights = np.bincount(drawn, minlength=units + 1)[groups]
        return [scorer.table(weights) for scorer in scorers]

    draws = in_threads(draw, range(resamples), dataset.settings.threads)
    return np.array(list(track(draws, "Resampling", resamples)))
