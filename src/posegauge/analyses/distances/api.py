"""The entry point."""

from __future__ import annotations

from typing import Any

import numpy as np

from posegauge._utils.hints import Unpack
from posegauge._utils.ragged import as_number
from posegauge.analyses.distances.cutoffs import Promise
from posegauge.analyses.distances.figures import Limits, error_cap
from posegauge.analyses.distances.notes import about_pairs, about_scales
from posegauge.analyses.distances.points import measure
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.distances.slices import measured_slices
from posegauge.analyses.evaluate.slices import small_slices
from posegauge.dataset.dataset import Dataset, confident_from
from posegauge.dataset.loading import load_model
from posegauge.dataset.normalizers import Normalizer
from posegauge.dataset.options import Options
from posegauge.dataset.slicing import Slices
from posegauge.model.arguments import invalid
from posegauge.model.problems import Scope, refusal

_PCK_THRESHOLD, _PRECISION = 0.2, 0.95


def measure_distances(
    gt: Any,
    predictions: Any = None,
    *,
    normalizer: Normalizer = "box",
    pck_threshold: float = _PCK_THRESHOLD,
    max_error: float | None = None,
    precision: float | None = None,
    group_by: str | None = None,
    slices: Slices | None = None,
    **options: Unpack[Options],
) -> Distances:
    """Pixel errors, PCK, NME and AUC over every labelled point. It needs no sigmas.

    Crowds and truths without a labelled point are left out. A point that the model did not find,
    or whose instance got no prediction, lowers ``coverage`` and fails PCK and AUC.

    Args:
        gt, predictions, options: as for ``load``. The option
            ``cutoff`` is the confidence from which a point is confident, 0.6 by default. Under the
            protocols "deeplabcut" and "sleap", instances are paired as those tools pair them.
        normalizer: the length that PCK and NME measure against: "box" (its longer side), "area"
            (its square root), "head_size" (that field), a number of pixels, or two keypoint names
            (their distance). An instance without that length is left out of those two.
        pck_threshold: a point is right strictly under this many normalizers.
        max_error: in pixels. Asks for a confidence cut-off for each keypoint, from which on
            ``precision`` of the points are that close to a label.
        precision: that share, over 0 and under 1; 0.95 by default.
        group_by: a field of the images, such as a video's id, or "folder". The intervals then
            take such groups, and not the images, to be independent.
        slices: fields of the images or annotations to give the error by, as for ``evaluate``.

    Raises:
        InputError: if the input cannot be used; it names the record and the remedy.

    Example:
        >>> import posegauge
        >>> gt = posegauge.GroundTruth.from_arrays([1, 2], [[[10, 10], [60, 90]]] * 2)
        >>> found = {"image_id": [1], "keypoints": [[[13, 14], [60, 91]]], "score": [0.9]}
        >>> distances = posegauge.measure_distances(gt, found)
        >>> distances.pixel_error, distances.coverage, distances.pck
        (3.0, 0.5, 0.5)
    """
    promise = _promise(max_error, precision)
    pck_threshold = _positive("pck_threshold", pck_threshold)
    dataset = load_model(gt, predictions, options)
    distances = measure_dataset(dataset, group_by, normalizer, pck_threshold, promise)
    if slices:
        distances.slices = measured_slices(distances, slices)
        distances.warnings += tuple(small_slices(distances.slices))
    return distances


def measure_dataset(
    dataset: Dataset,
    group_by: str | None = None,
    normalizer: Normalizer = "box",
    pck_threshold: float = _PCK_THRESHOLD,
    promise: Promise | None = None,
) -> Distances:
    normalizer = np.asarray(normalizer).tolist()
    scopes = Scope.COMPLETENESS | (Scope.AREAS if normalizer == "area" else Scope.STRUCTURE)
    warnings = dataset.checked(scopes)
    if dataset.protocol.pixel_pairs:
        # The tools pair by score, so they need one; the warnings about scores concern AP.
        dataset.checked(Scope.SCORES)
    measured = measure(dataset, normalizer)
    warnings += [*about_pairs(dataset, measured), *about_scales(dataset, measured, normalizer)]
    limits = Limits(confident_from(dataset), pck_threshold, error_cap(measured.sizes))
    return Distances(dataset, measured, normalizer, limits, promise, group_by, warnings)


def _promise(max_error: float | None, precision: float | None) -> Promise | None:
    if max_error is None:
        if precision is not None:
            raise refusal(
                "option-invalid",
                "--precision needs --max-error too: the distance in pixels that counts as right.",
            )
        return None
    share = _PRECISION if precision is None else as_number(precision)
    if not 0 < share < 1:
        raise invalid("precision", precision, "a share over 0 and under 1, such as 0.95 for 95%")
    return Promise(_positive("max_error", max_error), share)


def _positive(name: str, value: object) -> float:
    if not 0 < (number := as_number(value)) < np.inf:
        raise invalid(name, value, "a positive number")
    return number
