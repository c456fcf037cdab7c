"""The verdict on two models, for all images or for a slice of them."""

from __future__ import annotations

from typing import NamedTuple

from posegauge._utils.arrays import Row
from posegauge.analyses.compare.differences import Differences, Verdict, in_metrics, in_pixels
from posegauge.analyses.compare.models import Model
from posegauge.analyses.compare.sides import missing_images
from posegauge.analyses.evaluate.resampling import Resampling
from posegauge.analyses.evaluate.result import Evaluation
from posegauge.dataset.slicing import Slice
from posegauge.model.problems import Problem

_RANKS = ("worse", "inconclusive", "better")


class Judgement(NamedTuple):
    """``scored`` is None without sigmas, and ``missing_images`` unless a model lacks images."""

    scored: Differences | None
    pixels: Differences
    verdict: Verdict
    leaning: Verdict
    missing_images: Row | None = None
    warnings: tuple[Problem, ...] = ()


def judge(a: Model, b: Model, resampling: Resampling, part: Slice | None = None) -> Judgement:
    scored, pixels = _differences(a, b, resampling, part)
    on_all = scored or pixels
    first, second = (part.of(model.dataset) if part else model.dataset for model in (a, b))
    if not (lacking := missing_images(first, second)):
        return Judgement(scored, pixels, on_all.verdict, on_all.leaning)
    shared = Slice(first.included & first.seen & second.seen, part.truths if part else None)
    on_shared = next(filter(None, _differences(a, b, resampling, shared)))
    verdict = _less_favourable(on_all.verdict, on_shared.verdict)
    leaning = _less_favourable(on_all.leaning, on_shared.leaning)
    missing = lacking[0] | {
        "on_shared": on_shared.rows[on_shared.decisive],
        "verdict_on_shared": on_shared.verdict,
    }
    return Judgement(scored, pixels, verdict, leaning, missing, (lacking[1],))


def _less_favourable(on_all: Verdict, on_shared: Verdict) -> Verdict:
    """The one that favours B less, so that neither model's gaps get B past a gate."""
    if on_all == "undefined":
        return on_all
    other: Verdict = "inconclusive" if on_shared == "undefined" else on_shared
    return min(on_all, other, key=_RANKS.index)


def _differences(
    a: Model, b: Model, resampling: Resampling, part: Slice | None
) -> tuple[Differences | None, Differences]:
    pixels = in_pixels(a.distances, b.distances, resampling, part)
    if a.evaluation is None or b.evaluation is None:
        return None, pixels
    if part is None:
        return in_metrics(a.evaluation, b.evaluation, resampling), pixels
    first, second = (Evaluation(part.of(model.dataset), in_full=True) for model in (a, b))
    return in_metrics(first, second, resampling), pixels
