"""The metrics of each slice, with counts and intervals."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Row, defined_mean
from posegauge.analyses.evaluate.matching import gather_evidence
from posegauge.analyses.evaluate.metrics import named_metrics, subset_weights, tally_evidence
from posegauge.analyses.evaluate.resampling import (
    Resampling,
    image_groups,
    interval,
    resample,
)
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.slicing import Slices, find_slices
from posegauge.model.problems import Problem

# By field, then by value.
SliceRows = dict[str, dict[str, Row]]
_ENOUGH_IMAGES = 50


def scored_slices(dataset: Dataset, wanted: Slices, resampling: Resampling) -> SliceRows:
    return {
        field: {value: _scored(part.of(dataset), resampling) for value, part in parts.items()}
        for field, parts in find_slices(dataset, wanted).items()
    }


def count_instances(dataset: Dataset) -> Row:
    instances = sum(int((~category.truths.ignored).sum()) for category in dataset.categories)
    return {"images": int(dataset.included.sum()), "instances": instances}


def small_slices(rows: SliceRows) -> list[Problem]:
    every = [row for parts in rows.values() for row in parts.values() if row["instances"]]
    units = "groups" if any("groups" in row for row in every) else "images"
    if not (small := sum(row[units] < _ENOUGH_IMAGES for row in every)):
        return []
    message = (
        f"{small:,} of the {len(every):,} slices have under {_ENOUGH_IMAGES} {units}, so their "
        "intervals are too narrow. Read little into how they differ."
    )
    return [Problem("few-images", message, count=small)]


def _scored(dataset: Dataset, resampling: Resampling) -> Row:
    protocol = dataset.protocol
    evidence = list(gather_evidence(dataset, protocol.whole).values())
    subsets, groups = (
        subset_weights(protocol, dataset.images),
        image_groups(dataset, resampling.group_by),
    )
    metrics = named_metrics(protocol, [tally_evidence(protocol, e, subsets) for e in evidence])
    # Every draw from one image is the same, and its interval of no width would mislead.
    draws = np.empty((0, len(metrics)))
    if groups.max() > 0:
        drawn = resample(dataset, [evidence], groups, resampling.resamples, resampling.seed)
        draws = defined_mean(drawn[:, 0], axis=1)
    intervals = dict(zip(metrics, map(interval, draws.T), strict=True))
    grouped = {} if resampling.group_by is None else {"groups": int(groups.max()) + 1}
    return {**count_instances(dataset), **grouped, "metrics": metrics, "intervals": intervals}
