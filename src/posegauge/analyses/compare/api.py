"""``compare``: loading two models, judging them, and judging their slices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.hints import Unpack
from posegauge._utils.threads import in_threads
from posegauge.analyses.angles.api import paired_for
from posegauge.analyses.angles.result import Angles
from posegauge.analyses.compare.judging import Judge
from posegauge.analyses.compare.models import Finished, Model, build_model, measured_like
from posegauge.analyses.compare.result import Comparison
from posegauge.analyses.compare.sides import (
    check_same_measures,
    check_same_points,
    on_listed_frames,
    on_same_images,
)
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.figures import Measuring, deciding_figure, why_not_ap
from posegauge.analyses.scoring.slices import count_instances
from posegauge.dataset.common_ground import on_common_ground
from posegauge.dataset.dataset import Dataset, has_sigmas, sigma_warnings
from posegauge.dataset.loading import load_models
from posegauge.dataset.normalizers import Normalizer
from posegauge.dataset.options import Options
from posegauge.dataset.preparation import prepare_truth, with_source
from posegauge.dataset.slicing import Slices, find_slices
from posegauge.dataset.sources import datasets_in, find_sources
from posegauge.engine.chance import RESAMPLES, Resampling
from posegauge.model.needs import ONE_MODEL, Needs
from posegauge.model.problems import Problem

_ENOUGH_RESAMPLES = 200


def compare(
    gt: Any,
    a: Any = None,
    b: Any = None,
    *,
    on: str | None = None,
    normalizer: Normalizer | None = None,
    pck_threshold: float | None = None,
    size: float | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    group_by: str | None = None,
    slices: Slices | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Tell whether model B is better than model A, and give B minus A with 95% intervals.

    Frames of one video are not taken as independent. Runs with different test frames are compared
    unpaired. The frames and keypoints that a model lacks count as missed.

    Args:
        gt, a, b, options: the ground truth and two sets of predictions, as for ``load``.
            Or give two datasets or results alone, A's and then B's; those of ``measure_distances``
            or ``measure_angles`` are compared without AP. A project alone gives its last two runs,
            or the two that the option ``run`` names.
        on: the figure that decides: any of ``evaluate``, ``measure_distances`` or
            ``measure_angles``, or a WholeBody part as in "face/AP". By default it is AP; PCKh for
            MPII; and the capped error where there are no sigmas, or none to trust.
        normalizer, pck_threshold, size: of PCK and NME, as for ``measure_distances``.
        resamples: how many times the images are drawn anew for AP's intervals.
        seed: of those draws.
        group_by: a field of the images, or "folder", whose groups are taken to be independent;
            "image" takes each alone. By default, videos are kept together.
        slices: fields of the images or annotations to compare by as well, as for ``evaluate``.

    Raises:
        InputError: if the input cannot be scored, or the results are on different labels or
            settings.

    Example:
        >>> import posegauge
        >>> a = posegauge.evaluate("gt.json", "model_a.json")
        >>> b = posegauge.evaluate("gt.json", "model_b.json")
        >>> posegauge.compare(a, b).verdict, posegauge.compare(a, b, on="pck").verdict_on
        ('better', 'pck')
    """
    resampling = Resampling.of(resamples, seed, group_by)
    datasets = load_models(gt, [a, b], options, Needs(2, 2, own_frames=True))
    datasets = paired_for([on] if on else [], datasets)
    # What a given result has computed already is kept.
    finished = {id(side.dataset): side for side in (gt, a, b) if isinstance(side, Finished)}
    sides = [finished.get(id(dataset), dataset) for dataset in datasets]
    if isinstance(gt, Distances | Angles) and type(a) is type(gt) and b is None:
        check_same_measures(gt, a)
        sides = [measured_like(gt, side, group_by) for side in sides]
    return _compared(sides, resampling, slices, on, Measuring(normalizer, pck_threshold, size))


def compare_with(
    baseline: Any, result: Finished, resampling: Resampling, slices: Slices | None = None
) -> Comparison:
    """Compare a finished result, as B, with predictions that are still to be read, as A.

    B is scored again only where the two need common ground, in their images or their keypoints.
    """
    dataset = result.dataset
    truth = prepare_truth(dataset.truth, dataset.settings)
    (given,) = find_sources(dataset, [baseline], {}, ONE_MODEL).models
    first = with_source(truth, given.predictions if isinstance(given, Dataset) else given)
    if not dataset.settings.only_predicted_images and first.keypoints == dataset.keypoints:
        return _compared((first, result), resampling, slices)
    sides = on_common_ground(truth, first, with_source(truth, dataset.predictions))
    return _compared(sides, resampling, slices)


def _compared(
    sides: Sequence[Dataset | Finished],
    resampling: Resampling,
    slices: Slices | None,
    on: str | None = None,
    measuring: Measuring = Measuring(),  # noqa: B008 (a tuple)
) -> Comparison:
    dataset = datasets_in(sides[0])[-1]
    measured = any(isinstance(side, Distances | Angles) for side in sides)
    with_ap = dataset.dimensions == 2 and has_sigmas(dataset) and not measured
    if not all(isinstance(side, Angles) for side in sides):
        sides = [side.dataset if isinstance(side, Angles) else side for side in sides]
    if with_ap:
        sides = on_listed_frames(*(datasets_in(side)[-1] for side in sides)) or sides
    a, b = in_threads(
        lambda side: build_model(side, resampling, measuring, with_ap=with_ap),
        sides,
        dataset.settings.threads,
    )
    models = a.figures, b.figures
    check_same_measures(a.measured, b.measured)
    if on_same_images(a.dataset, b.dataset) and not a.figures.by_angles:
        check_same_points(a.figures.distances, b.figures.distances)
    if on is not None:
        deciding, reason = a.figures.name(on), None
    elif with_ap:
        deciding, reason = deciding_figure(models), why_not_ap(models)
    else:
        deciding, reason = a.measured.decisive, None
    judge = Judge(deciding, with_ap)
    judgement = judge.judge(*models)
    by_category = judge.by_category(*models) if with_ap else {}
    warnings = [
        *judgement.warnings,
        *_method_warnings(dataset, resampling, in_pixels=on is None and not a.figures.by_angles),
    ]
    rows = _slice_rows(a, b, judge, slices)
    return Comparison(a, b, judgement, reason, by_category, rows, warnings)


def _method_warnings(
    dataset: Dataset, resampling: Resampling, *, in_pixels: bool
) -> Iterator[Problem]:
    if dataset.dimensions != 2:
        return
    if has_sigmas(dataset) and resampling.resamples < _ENOUGH_RESAMPLES:
        message = f"{resampling.resamples} resamples make rough intervals."
        yield Problem("few-resamples", f"{message} Use at least {_ENOUGH_RESAMPLES}.")
    if in_pixels:
        yield from (replace(own, code="compared-in-pixels") for own in sigma_warnings(dataset))


def _slice_rows(
    a: Model, b: Model, judge: Judge, wanted: Slices | None
) -> dict[str, dict[str, Row]]:
    """Judge each slice that both models have test images in."""
    of_a = of_b = find_slices(b.dataset, wanted)
    if not on_same_images(a.dataset, b.dataset):
        of_a = find_slices(a.dataset, wanted)
    values = {field: [value for value in of_b[field] if value in of_a[field]] for field in of_b}
    judge = judge._replace(tests=sum(map(len, values.values())))

    def row(field: str, value: str) -> Row:
        judgement = judge.judge(a.figures, b.figures, (of_a[field][value], of_b[field][value]))
        return {
            **count_instances(of_b[field][value].of(b.dataset)),
            "metrics": judgement.metrics,
            "pixels": judgement.pixels,
            "verdict": judgement.verdict,
            "missing_images": judgement.missing_images,
        }

    return {field: {value: row(field, value) for value in own} for field, own in values.items()}
