"""Truths whose most similar prediction is not their best scored one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Ints, Row, plain
from posegauge.analyses.diagnose.analysis import Analysis
from posegauge.analyses.diagnose.breakdowns.cases import Breakdown, Categories, ranked, worst_cases
from posegauge.analyses.diagnose.category import CategoryDiagnosis
from posegauge.model.inputs import record_numbers

_CANDIDATE_OKS = 0.5
_BINS = 10


def scoring(categories: Categories) -> Breakdown:
    """Tabulate score against OKS. In a worst case, ``rival`` is the better scored prediction."""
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


class Contests(NamedTuple):
    """For each truth with a prediction near it: how many, the most similar and the best scored."""

    truths: Ints
    counts: Ints
    closest: Ints
    surest: Ints


def contests(analysis: Analysis) -> Contests:
    scenes = analysis.scenes
    predictions, truths = scenes.pairs()
    near = (scenes.oks >= _CANDIDATE_OKS) & ~analysis.ignore.truths[truths]
    predictions, truths, oks = predictions[near], truths[near], scenes.oks[near]
    scores = scenes.poses.scores[predictions]
    wanted, starts, counts = np.unique(np.sort(truths), return_index=True, return_counts=True)
    closest = np.lexsort((-scores, -oks, truths))[starts]
    surest = np.lexsort((-oks, -scores, truths))[starts]
    return Contests(wanted, counts, predictions[closest], predictions[surest])


def _errors(diagnosed: CategoryDiagnosis) -> tuple[dict[str, int], list[Row]]:
    scenes, found = diagnosed.scenes, contests(diagnosed.overall)
    truths, _, closest, surest = (column[found.closest != found.surest] for column in found)
    scores, rival_oks = scenes.poses.scores, scenes.oks_of(surest, truths)
    cases = worst_cases(
        diagnosed,
        "score",
        np.sqrt((scores[surest] - scores[closest]) * (scenes.oks_of(closest, truths) - rival_oks)),
        closest,
        truths,
        rival=record_numbers(diagnosed.dataset.predictions, scenes.poses.rows[surest]),
        rival_score=scores[surest],
        rival_oks=rival_oks,
    )
    return {
        "truths": len(found.truths),
        "contested": int((found.counts > 1).sum()),
        "errors": len(closest),
    }, cases
