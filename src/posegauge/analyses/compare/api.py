"""The entry point."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.hints import Unpack
from posegauge.analyses.compare.judging import judge
from posegauge.analyses.compare.models import Finished, Model, build_model, scored_alike
from posegauge.analyses.compare.result import Comparison
from posegauge.analyses.compare.sides import check_same_points
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.evaluate.resampling import RESAMPLES, Resampling
from posegauge.analyses.evaluate.slices import count_instances, small_slices
from posegauge.dataset.common_ground import on_common_ground
from posegauge.dataset.dataset import Dataset, has_sigmas
from posegauge.dataset.loading import load_models
from posegauge.dataset.options import Options
from posegauge.dataset.preparation import prepare_truth, with_source
from posegauge.dataset.skeletons import SIGMA_REMEDY
from posegauge.dataset.slicing import Slice, Slices, find_slices
from posegauge.dataset.sources import datasets_in, find_sources
from posegauge.model.needs import ONE_MODEL, TWO_MODELS
from posegauge.model.problems import Problem


def compare(
    gt: Any,
    a: Any = None,
    b: Any = None,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
    group_by: str | None = None,
    slices: Slices | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Model B minus model A in every metric and in pixels, with 95% intervals.

    The intervals come from a paired bootstrap over images. Without sigmas only the figures in
    pixels are compared, and under another tool's protocol there is no diagnosis.

    Args:
        gt, a, b, options: the ground truth and two sets of predictions, as for ``load``.
            Or give two datasets or results alone, A's and then B's; those of ``measure_distances``
            are compared in pixels only. A project alone gives its last two runs, or the two that
            the option ``run`` names.
        resamples: how many times the images are drawn anew.
        seed: of those draws.
        group_by: a field of the images, such as a video's id, whose groups are drawn whole.
            "folder" stands for the folder in each image's file name.
        slices: fields of the images or annotations to compare by as well, as for ``evaluate``.

    Raises:
        InputError: if the input cannot be scored, or the results are on different labels, images
            or settings.

    Example:
        >>> import posegauge
        >>> a = posegauge.evaluate("gt.json", "model_a.json")
        >>> b = posegauge.evaluate("gt.json", "model_b.json")
        >>> posegauge.compare(a, b, resamples=200).verdict
        'better'
    """
    resampling = Resampling.of(resamples, seed, group_by)
    datasets = load_models(gt, [a, b], options, TWO_MODELS)
    # What a given result has computed already is kept.
    finished = {id(side.dataset): side for side in (gt, a, b) if isinstance(side, Finished)}
    return _compared([finished.get(id(d), d) for d in datasets], resampling, slices)


def compare_with(
    baseline: Any, result: Finished, resampling: Resampling, slices: Slices | None = None
) -> Comparison:
    """A finished result as B against predictions that are still to be read as A.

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
    sides: Sequence[Dataset | Finished], resampling: Resampling, slices: Slices | None = None
) -> Comparison:
    dataset = datasets_in(sides[0])[-1]
    with_ap = has_sigmas(dataset) and not any(isinstance(side, Distances) for side in sides)
    a, b = scored_alike(
        *(build_model(side, resampling.group_by, with_ap=with_ap) for side in sides)
    )
    check_same_points(a.distances, b.distances)
    parts = find_slices(dataset, slices)
    judgement = judge(a, b, resampling)
    rows = {
        field: {value: _slice_row(a, b, resampling, part) for value, part in by_value.items()}
        for field, by_value in parts.items()
    }
    units = (judgement.scored or judgement.pixels).labelled_units
    problems = [*resampling.warnings(units), *small_slices(rows), *judgement.warnings]
    if not has_sigmas(dataset):
        message = (
            f"{dataset.truth.source} has no sigmas, so AP and the kinds of error are left out, and "
            f"the verdict rests on the errors in pixels. To get them too: {SIGMA_REMEDY}"
        )
        problems.append(Problem("compared-in-pixels", message))
    return Comparison(a, b, judgement, rows, resampling, problems)


def _slice_row(a: Model, b: Model, resampling: Resampling, part: Slice) -> Row:
    judgement = judge(a, b, resampling, part)
    return {
        **count_instances(part.of(a.dataset)),
        "metrics": judgement.scored.rows if judgement.scored else {},
        "pixels": judgement.pixels.rows,
        "verdict": judgement.verdict,
        "missing_images": judgement.missing_images,
    }
