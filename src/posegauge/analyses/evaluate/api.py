"""``evaluate``: AP where there are sigmas, and else the errors in pixels."""

from __future__ import annotations

from typing import Any

from posegauge._utils.hints import Unpack
from posegauge.analyses.scoring.api import evaluate_dataset
from posegauge.analyses.scoring.result import Evaluation
from posegauge.dataset.dataset import lacks_sigmas
from posegauge.dataset.loading import load_model
from posegauge.dataset.options import Options
from posegauge.dataset.slicing import Slices
from posegauge.model.problems import Scope


def evaluate(
    gt: Any,
    predictions: Any = None,
    *,
    slices: Slices | None = None,
    group_by: str | None = None,
    **options: Unpack[Options],
) -> Evaluation:
    """Score predictions against ground truth.

    AP needs sigmas. Without any, ``metrics`` has the errors in pixels of ``measure_distances``,
    AP and AR are None, and a warning says how to get them.

    Args:
        gt, predictions: as for ``load``: two files or arrays, or a dataset, a result or a project
            alone.
        slices: fields of the images or annotations to score by as well, such as "video" or
            ["camera", "area=1024,9216"]; or a dict from such names to the edges of their bins.
        group_by: a field of the images, such as "video", whose groups the slices' intervals draw
            whole, as their images are not independent.
        options: those of ``load``.

    Raises:
        InputError: if the input cannot be scored; it names the record and the remedy.

    Example:
        >>> import posegauge
        >>> gt = posegauge.GroundTruth.from_arrays([1], [[[10, 10], [60, 90]]], areas=[4000])
        >>> found = {"image_id": [1], "keypoints": [[[12, 10], [60, 96]]], "score": [0.9]}
        >>> round(posegauge.evaluate(gt, found, sigmas=0.05).metrics["AP"], 3)
        0.6
    """
    dataset = load_model(gt, predictions, options)
    dataset.checked(Scope.PIXELS)
    if not lacks_sigmas(dataset):
        return evaluate_dataset(dataset, slices, group_by)
    from posegauge.analyses.evaluate.without_sigmas import PixelEvaluation

    return PixelEvaluation(dataset, slices, group_by)
