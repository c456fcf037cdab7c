"""Truths whose most similar prediction is not their best scored one."""

from __future__ import annotations

import numpy as np

from posegauge.core.arrays import Row, plain
from posegauge.diagnosis.breakdowns.cases import Breakdown, Categories, ranked, worst_of
from posegauge.diagnosis.category import CategoryDiagnosis

_CANDIDATE_OKS = 0.5
_BINS = 10


def scoring(categories: Categories) -> Breakdown:
    """The table gives score against OKS. In a case, ``rival`` is the better scored prediction."""
    found = [_errors(own) for own in categories]
    oks = np.concatenate([own.scenes.best_oks(~own.overall.ignore.truths) for own in categories])
    scores = np.concatenate([own.scenes.poses.scores for own in categories])
    bins, table = np.minimum(oks * _BINS, _BINS - 1).astype(int), []
    for index in range(_BINS):
        own = scores[bins == index]
        spread = np.percentile(own, [10, 25, 50, 75, 90]) if len(own) else np.full(5, np.nan)
        names = ("score_p10", "score_p25", "score_median", "score_p75", "score_p90")
        span = {"oks_low": index / _BINS, "oks_high": (index + 1) / _BINS, "count": len(own)}
        table.append(span | dict(zip(names, plain(spread), strict=True)))
    return {
        **{key: sum(counts[key] for counts, _ in found) for key in found[0][0]},
        "table": table,
        "worst": ranked(cases for _, cases in found),
    }


def _errors(own: CategoryDiagnosis) -> tuple[dict[str, int], list[Row]]:
    scenes = own.scenes
    predictions, truths = scenes.pairs()
    near = (scenes.oks >= _CANDIDATE_OKS) & ~own.overall.ignore.truths[truths]
    predictions, truths, oks = predictions[near], truths[near], scenes.oks[near]
    scores = scenes.poses.scores[predictions]
    _, starts, counts = np.unique(np.sort(truths), return_index=True, return_counts=True)
    closest = np.lexsort((-scores, -oks, truths))[starts]
    surest = np.lexsort((-oks, -scores, truths))[starts]
    closest, surest = closest[closest != surest], surest[closest != surest]
    cases = worst_of(
        own,
        "score",
        np.sqrt((scores[surest] - scores[closest]) * (oks[closest] - oks[surest])),
        predictions[closest],
        truths[closest],
        rival=scenes.poses.rows[predictions[surest]],
        rival_score=scores[surest],
        rival_oks=oks[surest],
    )
    return {
        "truths": len(starts),
        "contested": int((counts > 1).sum()),
        "errors": len(closest),
    }, cases
