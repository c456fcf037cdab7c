"""The false positives and false negatives that are left when keypoints and scores are right."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Row
from posegauge.analyses.diagnose.analysis import Analysis
from posegauge.analyses.diagnose.breakdowns.cases import (
    AREA_EDGES,
    AREA_NAMES,
    Breakdown,
    Categories,
    binned,
    by_crowding,
    instances_in_image,
    labelled_bins,
    labelled_names,
    ranked,
    takers,
    worst_cases,
)
from posegauge.analyses.diagnose.category import CategoryDiagnosis
from posegauge.engine.matching import FALSE_POSITIVE, HIT, match
from posegauge.engine.similarity import extents

THRESHOLD = 0.5
_ASPECT_EDGES = (0, 0.25, 0.5, 1, 2)
_ASPECT_NAMES = ("<0.25", "0.25–0.5", "0.5–1", "1–2", "≥2")
PLACES = [f"{y} {x}" for y in ("top", "middle", "bottom") for x in ("left", "centre", "right")]


def false_positives(categories: Categories) -> Breakdown:
    """Count false positives by fifth of the original scores, area, aspect ratio and crowding."""
    columns, worst = zip(*map(_predictions, categories), strict=True)
    faulty, scores, areas, aspects, crowding = map(np.concatenate, zip(*columns, strict=True))
    edges = np.percentile(scores, [0, 20, 40, 60, 80, 100]) if len(scores) else np.zeros(1)
    edges = np.unique(edges) if np.ptp(edges) else edges[:1].repeat(2)
    table = [
        *binned(
            "score", scores, faulty, edges[:-1], [f"{a:.3g}–{b:.3g}" for a, b in pairwise(edges)]
        ),
        *binned("area", areas, faulty, AREA_EDGES, AREA_NAMES),
        *binned("aspect_ratio", aspects, faulty, _ASPECT_EDGES, _ASPECT_NAMES),
        *by_crowding(crowding, faulty),
    ]
    return _breakdown(faulty, table, ranked(worst))


def false_negatives(categories: Categories) -> Breakdown:
    """Count false negatives by place in the image, area, labelled keypoints and crowding."""
    columns, worst = zip(*map(_truths, categories), strict=True)
    faulty, places, areas, labelled, crowding = map(np.concatenate, zip(*columns, strict=True))
    names = [name or "" for name in labelled_names(categories)]
    table = [
        *binned("position", places, faulty, range(len(PLACES)), PLACES),
        *binned("area", areas, faulty, AREA_EDGES, AREA_NAMES),
        *(
            row
            for row in binned("labelled_keypoints", labelled, faulty, range(4), names)
            if row["bin"]
        ),
        *by_crowding(crowding, faulty)[1:],
    ]
    return _breakdown(faulty, table, ranked(worst))


def _breakdown(faulty: Flags, table: list[Row], worst: list[Row]) -> Breakdown:
    counts = {"threshold": THRESHOLD, "count": int(faulty.sum()), "of": len(faulty)}
    return {**counts, "table": table, "worst": worst}


def left_over(analysis: Analysis) -> tuple[Flags, Flags]:
    """The predictions and the truths that count, and stay unmatched after all corrections."""
    matches = match(analysis.corrected, [THRESHOLD], [analysis.ignore])
    outcomes, missed = matches.outcomes[0, 0], matches.counted[0].copy()
    missed[matches.partners[0, 0][outcomes == HIT]] = False
    return outcomes == FALSE_POSITIVE, missed


def _predictions(diagnosed: CategoryDiagnosis) -> tuple[tuple[Any, ...], list[Row]]:
    poses = diagnosed.scenes.poses
    faulty, _ = left_over(diagnosed.overall)
    _, _, width, height = extents(poses.positions()).boxes.T
    with np.errstate(all="ignore"):
        aspects = width / height
    cases = np.flatnonzero(faulty)
    worst = worst_cases(
        diagnosed, "false_positive", poses.scores[cases], cases, np.full(len(cases), -1)
    )
    return (
        faulty,
        poses.scores,
        poses.areas,
        aspects,
        instances_in_image(diagnosed, poses.images),
    ), worst


def _truths(diagnosed: CategoryDiagnosis) -> tuple[tuple[Any, ...], list[Row]]:
    truths, counted = diagnosed.scenes.truths, ~diagnosed.overall.ignore.truths
    _, faulty = left_over(diagnosed.overall)
    boxes = diagnosed.category.boxes(truths)
    centres = (boxes[:, :2] + boxes[:, 2:] / 2) / diagnosed.dataset.images.sizes()[truths.images]
    column, row = np.clip(np.floor(3 * centres), 0, 2).T
    columns = (
        faulty,
        3 * row + column,
        truths.areas,
        labelled_bins(diagnosed),
        instances_in_image(diagnosed, truths.images),
    )
    cases = np.flatnonzero(faulty)
    worst = worst_cases(
        diagnosed, "false_negative", truths.areas[cases], takers(diagnosed)[cases], cases
    )
    return tuple(values[counted] for values in columns), worst
