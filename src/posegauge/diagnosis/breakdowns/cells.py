"""The whole analysis again for groups of truths: by occlusion and crowding, and by size."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from posegauge.core.arrays import Floats, Ints, Row, defined_mean, pairs_by_image, plain
from posegauge.core.progress import track
from posegauge.core.protocol import RECALLS
from posegauge.core.threads import in_threads
from posegauge.diagnosis.analysis import CUMULATIVE
from posegauge.diagnosis.breakdowns.cases import (
    AREA_EDGES,
    AREA_NAMES,
    Breakdown,
    Categories,
    labelled_bins,
    labelled_names,
    ranked,
    takers,
    worst_of,
)
from posegauge.diagnosis.breakdowns.localization import label_shares
from posegauge.diagnosis.category import CategoryDiagnosis
from posegauge.diagnosis.errors import LABELS
from posegauge.scoring.matching import Ignore

THRESHOLD = 0.75
_OVERLAP_IOU = 0.1
_OVERLAP_EDGES, _OVERLAP_NAMES = (0, 1, 3), ("0", "1–2", "3+")
Cell = tuple[Row, Callable[[CategoryDiagnosis], Ignore]]


def occlusion(categories: Categories) -> Breakdown:
    """Labelled keypoints by the number of other truths whose box overlaps."""
    overlaps = {own: _overlaps(own) for own in categories}

    def mask(labelled: int, crowded: int, own: CategoryDiagnosis) -> Ignore:
        crowding = np.searchsorted(_OVERLAP_EDGES, overlaps[own], side="right") - 1
        inside = (labelled_bins(own) == labelled) & (crowding == crowded)
        return own.overall.ignore._replace(truths=own.overall.ignore.truths | ~inside)

    cells: list[Cell] = [
        ({"labelled_keypoints": name, "overlaps": others}, partial(mask, labelled, crowded))
        for labelled, name in enumerate(labelled_names(categories))
        for crowded, others in enumerate(_OVERLAP_NAMES)
        if name
    ]
    worst = ranked(_worst(own, "occlusion", overlaps[own].astype(float)) for own in categories)
    return {"threshold": THRESHOLD, "table": _table(categories, cells), "worst": worst}


def size(categories: Categories) -> Breakdown:
    """Each bin includes its lower edge alone. Its worst cases are the smallest failures."""

    def mask(index: int, own: CategoryDiagnosis) -> Ignore:
        truths, predictions = (
            np.searchsorted(AREA_EDGES, side.areas, side="right") - 1 != index
            for side in (own.scenes.truths, own.scenes.poses)
        )
        return Ignore(own.overall.ignore.truths | truths, predictions)

    floor = min(own.area_ranges["all"][0] for own in categories)
    cells: list[Cell] = [
        ({"area": name}, partial(mask, index))
        for index, name in enumerate(AREA_NAMES)
        if index or floor < AREA_EDGES[1]
    ]
    worst = ranked(_worst(own, "size", 1 / (1 + own.scenes.truths.areas)) for own in categories)
    return {"threshold": THRESHOLD, "table": _table(categories, cells), "worst": worst}


def _table(categories: Categories, cells: Sequence[Cell]) -> list[Row]:
    def row(cell: Cell) -> Row:
        masks = [(own, cell[1](own)) for own in categories]
        analyses = [own.under(mask, [THRESHOLD]) for own, mask in masks if not mask.truths.all()]
        counts = np.zeros(len(LABELS), np.int64)
        for analysis in analyses:
            analysis.compute(CUMULATIVE.values())
            counts += analysis.labels.counts(~analysis.ignore.truths[analysis.labels.owners]).sum(
                axis=1
            )
        curves = {
            step: defined_mean(
                np.reshape([a.precision(steps) for a in analyses], (-1, len(RECALLS))), 0
            )
            for step, steps in CUMULATIVE.items()
        }
        return {
            **cell[0],
            "count": sum(int((~analysis.ignore.truths).sum()) for analysis in analyses),
            **label_shares(counts),
            "cumulative": {step: plain(curve.mean()) for step, curve in curves.items()},
            "precision": {step: plain(curve) for step, curve in curves.items()},
        }

    return list(track(in_threads(row, cells, categories[0].threads), "Breaking down", len(cells)))


def _overlaps(own: CategoryDiagnosis) -> Ints:
    truths = own.scenes.truths
    boxes = own.subject.boxes(truths)
    one, other = pairs_by_image(truths.images, truths.images)
    one, other = one[one != other], other[one != other]
    common, areas = np.ones(len(one)), boxes[:, 2] * boxes[:, 3]
    for start, length in (boxes[:, ::2].T, boxes[:, 1::2].T):
        stop = start + length
        common *= (np.minimum(stop[one], stop[other]) - np.maximum(start[one], start[other])).clip(
            0
        )
    overlapping = common > _OVERLAP_IOU * (areas[one] + areas[other] - common)
    return np.bincount(one[overlapping], minlength=len(truths))


def _worst(own: CategoryDiagnosis, kind: str, severity: Floats) -> list[Row]:
    """The truths that no prediction comes close enough to."""
    scenes = own.scenes
    reached = np.zeros(len(scenes.truths), bool)
    reached[scenes.pairs()[1][scenes.oks >= THRESHOLD]] = True
    cases = np.flatnonzero(~reached & ~own.overall.ignore.truths & (severity > 0))
    return worst_of(
        own, kind, severity[cases], takers(own)[cases], cases, area=scenes.truths.areas[cases]
    )
