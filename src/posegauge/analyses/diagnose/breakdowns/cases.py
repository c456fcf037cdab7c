"""What the breakdowns share: worst cases, and counting by bins."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Row, as_rows, picked, ratio
from posegauge.analyses.diagnose.category import CategoryDiagnosis
from posegauge.analyses.scoring.instances import image_columns, or_none, paired_oks, truth_columns
from posegauge.model.inputs import record_numbers

Breakdown = dict[str, Any]
Categories = Sequence[CategoryDiagnosis]

WORST = 20
AREA_EDGES = (0, 32**2, 64**2, 96**2, 128**2)
AREA_NAMES = ("<32²", "32²–64²", "64²–96²", "96²–128²", "≥128²")
_CROWD_EDGES = (0, 1, 2, 5, 9)
_CROWD_NAMES = ("0", "1", "2–4", "5–8", "9+")


def worst_cases(
    diagnosed: CategoryDiagnosis,
    kind: str,
    severity: Any,
    predictions: Ints,
    truths: Ints,
    **more: Any,
) -> list[Row]:
    """List the most severe of these cases. An index of -1 means that a case lacks that side."""
    scenes = diagnosed.scenes
    images = np.where(
        predictions >= 0,
        picked(scenes.poses.images, predictions, 0),
        picked(scenes.truths.images, truths, 0),
    )
    order = np.argsort(-np.asarray(severity), kind="stable")
    order = order[diagnosed.case_images[images[order]]][:WORST]
    predictions, truths, images = predictions[order], truths[order], images[order]
    return as_rows(
        kind=[kind] * len(order),
        category=[diagnosed.category.name] * len(order),
        **image_columns(diagnosed.dataset, images),
        **truth_columns(diagnosed.dataset, scenes, truths),
        prediction=or_none(
            record_numbers(diagnosed.dataset.predictions, scenes.poses.rows), predictions
        ),
        score=or_none(scenes.poses.scores, predictions),
        oks=paired_oks(scenes, predictions, truths),
        severity=np.asarray(severity, np.float64)[order],
        **{name: values[order] for name, values in more.items()},
    )


def ranked(cases: Iterable[list[Row]]) -> list[Row]:
    """Merge the categories' worst cases, and keep the most severe."""
    return sorted(
        (row for category_cases in cases for row in category_cases),
        key=lambda row: -row["severity"],
    )[:WORST]


def takers(diagnosed: CategoryDiagnosis) -> Ints:
    """For each truth the prediction that it was labelled with, or -1."""
    labels = diagnosed.overall.labels
    found = np.full(len(diagnosed.scenes.truths), -1)
    found[labels.owners] = labels.analysed
    return found


def binned(by: str, values: Floats, faulty: Flags, edges: Any, names: Sequence[str]) -> list[Row]:
    """How many are faulty, and of how many, in bins that begin at ``edges``; NaN is in none."""
    known = ~np.isnan(values)
    bins = np.maximum(np.searchsorted(edges, values[known], side="right") - 1, 0)
    total = np.bincount(bins, minlength=len(names))
    count = np.bincount(bins[faulty[known]], minlength=len(names))
    return as_rows(
        by=[by] * len(names), bin=list(names), count=count, of=total, rate=ratio(count, total)
    )


def instances_in_image(diagnosed: CategoryDiagnosis, images: Ints) -> Ints:
    truths = diagnosed.scenes.truths
    return np.bincount(truths.images[~truths.crowd], minlength=len(diagnosed.dataset.images))[
        images
    ]


def by_crowding(counts: Floats, faulty: Flags) -> list[Row]:
    return binned("instances_in_image", counts, faulty, _CROWD_EDGES, _CROWD_NAMES)


def labelled_bins(diagnosed: CategoryDiagnosis) -> Ints:
    """Bin each truth by its labelled keypoints: 1–5, 6–10, 11–15 or 16–17 of 17, in proportion."""
    counts = diagnosed.scenes.truths.labelled.sum(axis=1)
    return np.asarray(np.searchsorted(_tops(len(diagnosed.scenes.sigmas)), counts), np.int64)


def labelled_names(categories: Categories) -> list[str | None]:
    """The names of those bins; None for one that no count can fall in."""
    counts = {len(diagnosed.scenes.sigmas) for diagnosed in categories}
    if len(counts) > 1:
        return ["≤29%", "30–58%", "59–88%", "≥89%"]
    spans = pairwise([0, *_tops(counts.pop())])
    return [None if a == b else str(b) if a + 1 == b else f"{a + 1}–{b}" for a, b in spans]


def _tops(keypoints: int) -> list[int]:
    return [keypoints * top // 17 for top in (5, 10, 15, 17)]
