"""How much of a model's AP hangs on the suspected labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Row, concatenated
from posegauge.analyses.audit.findings import Finding, shared_keypoints
from posegauge.analyses.scoring.result import Evaluation
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.shaping.truths import BOX_TO_AREA
from posegauge.engine.similarity import extents
from posegauge.model.poses import Truths


def ap_bound(evaluation: Evaluation, suspects: Sequence[Finding]) -> Row:
    """AP as it is, and with the suspects neither right nor wrong."""
    dataset = evaluation.dataset
    assert dataset.predictions is not None
    ap = lenient = evaluation.metrics["AP"]
    if suspects:
        categories = tuple(_excused(c, dataset, suspects) for c in dataset.categories)
        lenient = Evaluation(replace(dataset, categories=categories)).metrics["AP"]
    return {
        "name": dataset.predictions.source,
        "AP": ap,
        "AP_ignoring_suspects": lenient,
        "change": None if ap is None or lenient is None else lenient - ap,
    }


def _excused(
    category: JoinedCategory, dataset: Dataset, suspects: Sequence[Finding]
) -> JoinedCategory:
    """Ignore the suspects, and any prediction that follows a suspect's correction."""
    suspects = [s for s in suspects if s.category.id == category.id and dataset.included[s.image]]
    truths = category.truths
    rows = [s.category.truths.rows[s.truth] for s in suspects if s.truth is not None]
    truths = replace(truths, ignored=truths.ignored | np.isin(truths.rows, rows))
    if drawn := [s for s in suspects if s.suggested is not None and s.twin is None]:
        xy = np.array([suspect.suggested for suspect in drawn])
        xy = xy[:, shared_keypoints(drawn[0].category, category)]
        points = np.dstack([np.nan_to_num(xy), 2.0 * ~np.isnan(xy[..., 0])])
        spans = extents(points, labelled_only=True)
        areas = [
            area * (1 if category.area_rule == "keypoints" else BOX_TO_AREA)
            if s.truth is None
            else s.category.truths.areas[s.truth]
            for s, area in zip(drawn, spans.areas, strict=True)
        ]
        added = Truths(
            rows=np.full(len(drawn), -1, np.int64),
            images=np.array([suspect.image for suspect in drawn], np.int64),
            points=points,
            areas=np.array(areas),
            boxes=spans.boxes,
            crowd=np.zeros(len(drawn), bool),
            ignored=np.ones(len(drawn), bool),
        )
        truths = concatenated([truths, added])
    return replace(
        category, truths=truths, truth_extents=extents(truths.points, labelled_only=True)
    )
