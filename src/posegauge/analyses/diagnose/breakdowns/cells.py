"""The whole analysis again for groups of truths: by occlusion and crowding, and by size."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from posegauge._utils.arrays import Floats, Ints, Row, defined_mean, pairs_by_image, plain
from posegauge._utils.progress import track
from posegauge._utils.threads import in_threads
from posegauge.analyses.diagnose.analysis import CUMULATIVE
from posegauge.analyses.diagnose.breakdowns.cases import (
    AREA_EDGES,
    AREA_NAMES,
    Breakdown,
    Categories,
    labelled_bins,
    labelled_names,
    ranked,
    takers,
    worst_cases,
)
from posegauge.analyses.diagnose.breakdowns.localization import label_shares
from posegauge.analyses.diagnose.category import CategoryDiagnosis
from posegauge.analyses.diagnose.errors import LABELS
from posegauge.engine.matching import Ignore
from posegauge.model.protocol import RECALLS

THRESHOLD = 0.75
_OVERLAP_IOU = 0.1
_OVERLAP_EDGES, _OVERLAP_NAMES = (0, 1, 3), ("0", "1–2", "3+")
Cell = tuple[Row, Callable[[CategoryDiagnosis], Ignore]]


def occlusion(categories: Categories) -> Breakdown:
    """Group the truths by their labelled keypoints, and by how many others' boxes overlap."""
    overlaps = {diagnosed: _overlaps(diagnosed) for diagnosed in categories}

    def mask(labelled: int, crowded: int, diagnosed: CategoryDiagnosis) -> Ignore:
        crowding = np.searchsorted(_OVERLAP_EDGES, overlaps[diagnosed], side="right") - 1
        inside = (labelled_bins(diagnosed) == labelled) & (crowding == crowded)
        return diagnosed.overall.ignore._replace(truths=diagnosed.overall.ignore.truths | ~inside)

    cells: list[Cell] = [
        ({"labelled_keypoints": name, "overlaps": others}, partial(mask, labelled, crowded))
        for labelled, name in enumerate(labelled_names(categories))
        for crowded, others in enumerate(_OVERLAP_NAMES)
        if name
    ]
    worst = ranked(
        _worst(diagnosed, "occlusion", overlaps[diagnosed].astype(float))
        for diagnosed in categories
    )
    return {"threshold": THRESHOLD, "table": _table(categories, cells), "worst": worst}


def size(categories: Categories) -> Breakdown:
    """Group the truths by area, lower edge included. The worst cases are the smallest failures."""

    def mask(index: int, diagnosed: CategoryDiagnosis) -> Ignore:
        truths, predictions = (
            np.searchsorted(AREA_EDGES, side.areas, side="right") - 1 != index
            for side in (diagnosed.scenes.truths, diagnosed.scenes.poses)
        )
        return Ignore(diagnosed.overall.ignore.truths | truths, predictions)

    floor = min(diagnosed.area_ranges["all"][0] for diagnosed in categories)
    cells: list[Cell] = [
        ({"area": name}, partial(mask, index))
        for index, name in enumerate(AREA_NAMES)
        if index or floor < AREA_EDGES[1]
    ]
    worst = ranked(
        _worst(diagnosed, "size", 1 / (1 + diagnosed.scenes.truths.areas))
        for diagnosed in categories
    )
    return {"threshold": THRESHOLD, "table": _table(categories, cells), "worst": worst}


def _table(categories: Categories, cells: Sequence[Cell]) -> list[Row]:
    def row(cell: Cell) -> Row:
        masks = [(diagnosed, cell[1](diagnosed)) for diagnosed in categories]
        analyses = [
            diagnosed.under(mask, [THRESHOLD]) for diagnosed, mask in masks if not mask.truths.all()
        ]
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


def _overlaps(diagnosed: CategoryDiagnosis) -> Ints:
    truths = diagnosed.scenes.truths
    boxes = diagnosed.category.boxes(truths)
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


def _worst(diagnosed: CategoryDiagnosis, kind: str, severity: Floats) -> list[Row]:
    """The truths that no prediction comes close enough to."""
    scenes = diagnosed.scenes
    reached = np.zeros(len(scenes.truths), bool)
    reached[scenes.pairs()[1][scenes.oks >= THRESHOLD]] = True
    cases = np.flatnonzero(~reached & ~diagnosed.overall.ignore.truths & (severity > 0))
    return worst_cases(
        diagnosed,
        kind,
        severity[cases],
        takers(diagnosed)[cases],
        cases,
        area=scenes.truths.areas[cases],
    )
