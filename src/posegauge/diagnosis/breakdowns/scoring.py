"""Truths whose most similar prediction is not their best scored one."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Row, plain
from posegauge.diagnosis.breakdowns.cases import Breakdown, Categories, ranked, worst_of
from posegauge.diagnosis.category import CategoryDiagnosis

_CANDIDATE_OKS = 0.5
_BINS = 10


def scoring(categories: Categories) -> Breakdown:
    """The table gives score against OKS. In a case, ``rival`` is the better scored prediction."""
    found = [_errors(diagnosed) for diagnosed in categories]
    oks = np.concatenate(
        [diagnosed.scenes.best_oks(~diagnosed.overall.ignore.truths) for diagnosed in categories]
    )
    scores = np.concatenate([diagnosed.scenes.poses.scores for diagnosed in categories])
    bins, table = np.minimum(oks * _BINS, _BINS - 1).astype(int), []
    for index in range(_BINS):
        binned = scores[bins == index]
        spread = np.percentile(binned, [10, 25, 50, 75, 90]) if len(binned) else np.full(5, np.nan)
        names = ("score_p10", "score_p25", "score_median", "score_p75", "score_p90")
        span = {"oks_low": index / _BINS, "oks_high": (index + 1) / _BINS, "count": len(binned)}
        table.append(span | dict(zip(names, plain(spread), strict=True)))
    return {
        **{key: sum(counts[key] for counts, _ in found) for key in found[0][0]},
        "table": table,
        "worst": ranked(cases for _, cases in found),
    }


def _errors(diagnosed: CategoryDiagnosis) -> tuple[dict[str, int], list[Row]]:
    scenes = diagnosed.scenes
    predictions, truths = scenes.pairs()
    near = (scenes.oks >= _CANDIDATE_OKS) & ~diagnosed.overall.ignore.truths[truths]
    predictions, truths, oks = predictions[near], truths[near], scenes.oks[near]
    scores = scenes.poses.scores[predictions]
    _, starts, counts = np.unique(np.sort(truths), return_index=True, return_counts=True)
    closest = np.lexsort((-scores, -oks, truths))[starts]
    surest = np.lexsort((-oks, -scores, truths))[starts]
    closest, surest = closest[closest != surest], surest[closest != surest]
    cases = worst_of(
        diagnosed,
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
