"""The entry point."""

from __future__ import annotations

from typing import Any

from posegauge._utils.arrays import Row, defined_mean
from posegauge._utils.hints import Unpack
from posegauge._utils.text import counted
from posegauge.comparison.bootstrap import image_groups, resample
from posegauge.comparison.result import Comparison, intervals, verdict_of
from posegauge.comparison.sides import check_alike, missing_images
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.options import Options, resolve_options
from posegauge.dataset.preparation import prepare_truth, with_source
from posegauge.diagnosis.result import Diagnosis, diagnose
from posegauge.evaluation.evaluate import narrowed
from posegauge.evaluation.result import Evaluation, dataset_of, matchings_of
from posegauge.model.arguments import invalid, whole_number
from posegauge.model.problems import Problem

RESAMPLES, MOST_RESAMPLES = 1000, 100_000
_ENOUGH_UNITS, _ENOUGH_RESAMPLES = 50, 200


def compare(
    gt: Any,
    a: Any,
    b: Any = None,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
    group_by: str | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Model B minus model A on every metric, with 95% intervals from a paired bootstrap.

    Args:
        gt, a, b, options: the ground truth and two sets of predictions, as for ``evaluate``.
            Or give two finished results alone, A's and then B's, of ``evaluate`` or ``diagnose``.
        resamples: how many times the images are drawn anew.
        seed: of those draws.
        group_by: a field of the images, such as a video's id, whose groups are drawn whole.
            "folder" stands for the folder in each image's file name.
    """
    finished = [isinstance(side, Evaluation | Diagnosis) for side in (gt, a, b)]
    if b is not None and not any(finished):
        truth = prepare_truth(gt, resolve_options(options))
        return comparison_of(*diagnose_both(truth, a, b), resamples, seed, group_by)
    if b is not None or not all(finished[:2]):
        raise TypeError("give ground truth and two sets of predictions, or two results alone")
    if any(value is not None for value in options.values()):
        raise TypeError("results bring their own options")
    check_alike(*(dataset_of(getattr(result, "evaluation", result)) for result in (gt, a)))
    first, second = (r if isinstance(r, Diagnosis) else diagnose(r) for r in (gt, a))
    return comparison_of(first, second, resamples, seed, group_by)


def diagnose_both(truth: Dataset, a: Any, b: Any) -> tuple[Diagnosis, Diagnosis]:
    """Two models on the same images: with only_predicted_images, those of either."""
    first, second = with_source(truth, a), with_source(truth, b)
    seen = first.seen | second.seen
    return diagnose(Evaluation(narrowed(first, seen))), diagnose(Evaluation(narrowed(second, seen)))


def comparison_of(
    a: Diagnosis,
    b: Diagnosis,
    resamples: int = RESAMPLES,
    seed: int = 0,
    group_by: str | None = None,
) -> Comparison:
    resamples, seed = (
        whole_number("resamples", resamples, RESAMPLES),
        whole_number("seed", seed, 0, 0),
    )
    if resamples > MOST_RESAMPLES:
        raise invalid("resamples", resamples, f"at most {MOST_RESAMPLES:,}")
    dataset, first, second = (
        dataset_of(a.evaluation),
        *map(matchings_of, (a.evaluation, b.evaluation)),
    )
    groups = image_groups(dataset, group_by)
    units, problems = int(groups.max()) + 1, []
    if units < _ENOUGH_UNITS:
        what = counted(units, "image" if group_by is None else "group")
        message = (
            f"Only {what} to resample. Below {_ENOUGH_UNITS} the intervals are too "
            "narrow (with 20, a nominal 95% covers about 89%). Use a larger test set."
        )
        problems.append(Problem("few-images", message))
    if resamples < _ENOUGH_RESAMPLES:
        message = f"{resamples} resamples make rough intervals. Use at least {_ENOUGH_RESAMPLES}."
        problems.append(Problem("few-resamples", message))
    draws = resample(dataset, (first, second), groups, resamples, seed)
    missing = None
    if found := missing_images(dataset, dataset_of(b.evaluation)):
        missing = found[0] | _on_shared_images(a, b, resamples, seed, group_by)
        problems.append(found[1])
    drawing = {"seed": seed, "group_by": group_by, "units": units}
    return Comparison(a, b, draws, drawing, missing, problems)


def _on_shared_images(
    a: Diagnosis, b: Diagnosis, resamples: int, seed: int, group_by: str | None
) -> Row:
    datasets = [dataset_of(model.evaluation) for model in (a, b)]
    shared = datasets[0].included & datasets[0].seen & datasets[1].seen
    first, second = (Evaluation(dataset.within(shared)) for dataset in datasets)
    groups = image_groups(dataset_of(first), group_by)
    models = (matchings_of(first), matchings_of(second))
    draws = defined_mean(resample(dataset_of(first), models, groups, resamples, seed), axis=2)
    ap = intervals(first.metrics, second.metrics, draws)["AP"]
    return {"on_shared": ap, "verdict_on_shared": verdict_of(ap, int(groups.max()) + 1)}
