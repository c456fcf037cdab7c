"""The entry point."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.hints import Unpack
from posegauge.comparison.judging import judge
from posegauge.comparison.models import (
    Finished,
    Model,
    dataset_behind,
    has_sigmas,
    keypoints_of,
    model_of,
    on_common_ground,
    scored_alike,
)
from posegauge.comparison.result import Comparison
from posegauge.comparison.sides import check_alike, check_same_points
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.options import Options, resolve_options
from posegauge.dataset.preparation import prepare_truth, with_source
from posegauge.dataset.skeletons import SIGMA_REMEDY
from posegauge.dataset.slicing import Slice, Slices, slices_of
from posegauge.distances.result import Distances
from posegauge.evaluation.resampling import RESAMPLES, Resampling
from posegauge.evaluation.slices import counts_of, small_slices
from posegauge.model.problems import Problem


def compare(
    gt: Any,
    a: Any,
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
        gt, a, b, options: the ground truth and two sets of predictions, as for ``evaluate``.
            Or give two finished results alone, A's and then B's, of ``evaluate`` or ``diagnose``,
            or of ``measure_distances`` to compare in pixels only.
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
    finished = [isinstance(side, Finished) for side in (gt, a, b)]
    if b is not None and not any(finished):
        truth = prepare_truth(gt, resolve_options(options))
        sides = on_common_ground(truth, with_source(truth, a), with_source(truth, b))
        return _compared(sides, resampling, slices)
    if b is not None or not all(finished[:2]):
        raise TypeError("give ground truth and two sets of predictions, or two results alone")
    if any(value is not None for value in options.values()):
        raise TypeError("results bring their own options")
    check_alike(dataset_behind(gt), dataset_behind(a))
    return _compared((gt, a), resampling, slices)


def compare_with(
    baseline: Any, result: Finished, resampling: Resampling, slices: Slices | None = None
) -> Comparison:
    """A finished result as B against predictions that are still to be read as A.

    B is scored again only where the two need common ground, in their images or their keypoints.
    """
    dataset = dataset_behind(result)
    truth = prepare_truth(dataset.truth, dataset.settings)
    first = with_source(truth, baseline)
    if not dataset.settings.only_predicted_images and keypoints_of(first) == keypoints_of(dataset):
        return _compared((first, result), resampling, slices)
    sides = on_common_ground(truth, first, with_source(truth, dataset.predictions))
    return _compared(sides, resampling, slices)


def _compared(
    sides: Sequence[Dataset | Finished], resampling: Resampling, slices: Slices | None = None
) -> Comparison:
    dataset = dataset_behind(sides[0])
    with_ap = has_sigmas(dataset) and not any(isinstance(side, Distances) for side in sides)
    a, b = scored_alike(*(model_of(side, resampling.group_by, with_ap=with_ap) for side in sides))
    check_same_points(a.distances, b.distances)
    parts = slices_of(dataset, slices)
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
        **counts_of(part.of(a.dataset)),
        "metrics": judgement.scored.rows if judgement.scored else {},
        "pixels": judgement.pixels.rows,
        "verdict": judgement.verdict,
        "missing_images": judgement.missing_images,
    }
