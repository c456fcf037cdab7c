"""The entry point."""

from __future__ import annotations

from typing import Any

import numpy as np

from posegauge._utils.hints import Unpack
from posegauge._utils.ragged import as_number
from posegauge.analyses.distances.cutoffs import Promise
from posegauge.analyses.distances.notes import about_pairs, about_scales
from posegauge.analyses.distances.points import measure
from posegauge.analyses.distances.result import Distances, Request
from posegauge.analyses.distances.slices import measured_slices
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.loading import load_model
from posegauge.dataset.normalizers import Normalizer
from posegauge.dataset.options import Options
from posegauge.dataset.slicing import Slices
from posegauge.model.arguments import invalid
from posegauge.model.problems import Scope, refusal

_PCK_NORMALIZERS, _PCK_MILLIMETRES, _PRECISION = 0.2, 150.0, 0.95


def measure_distances(
    gt: Any,
    predictions: Any = None,
    *,
    normalizer: Normalizer = "box",
    pck_threshold: float | None = None,
    size: float | None = None,
    max_error: float | None = None,
    precision: float | None = None,
    group_by: str | None = None,
    slices: Slices | None = None,
    **options: Unpack[Options],
) -> Distances:
    """Measure how far every labelled point is from its prediction, in 2D or 3D.

    It needs no sigmas. 2D points get errors in pixels, PCK, NME and AUC. 3D points get their error
    under five alignments, among them MPJPE and PA-MPJPE. A point that the model did not find lowers
    ``coverage`` and fails PCK and AUC. Crowds, and labels at (0, 0) in 2D, are left out.

    Args:
        gt, predictions, options: as for ``load``. ``cutoff`` is the confidence from which a point
            is confident, 0.6 by default. Under the protocols "deeplabcut" and "sleap", instances
            are paired as those tools pair them. 3D points take ``align``, ``root``, ``unit``,
            ``rate`` and ``lag``.
        normalizer: the length that 2D PCK and NME measure against: "box" (its longer side), "area"
            (its square root), "head_size" (that field), a number of pixels, or two keypoint names
            (their distance). An instance without that length is left out of those two.
        pck_threshold: a point is right strictly under this many normalizers, 0.2 by default. In 3D
            it is a length, 150 mm by default, and AUC runs up to it.
        size: in pixels, the size of an animal that has a single point and no box.
        max_error: in pixels, or mm in 3D. Asks for a confidence cut-off for each keypoint, from
            which on ``precision`` of the points are that close to a label.
        precision: that share, over 0 and under 1; 0.95 by default.
        group_by: a field of the images, or "folder", whose groups the intervals take to be
            independent; "image" takes each alone. By default, videos are kept together.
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
    pck_threshold = None if pck_threshold is None else _positive("pck_threshold", pck_threshold)
    size = None if size is None else _positive("size", size)
    dataset = load_model(gt, predictions, options)
    distances = measure_dataset(dataset, group_by, normalizer, pck_threshold, promise, size)
    if slices:
        distances.slices = measured_slices(distances, slices)
    return distances


def measure_dataset(
    dataset: Dataset,
    group_by: str | None = None,
    normalizer: Normalizer = "box",
    pck_threshold: float | None = None,
    promise: Promise | None = None,
    size: float | None = None,
) -> Distances:
    """Measure a dataset that is loaded already, with options that are checked already."""
    dataset.refuse_angles()
    normalizer, flat = np.asarray(normalizer).tolist(), dataset.dimensions == 2
    if not flat and (normalizer != "box" or size is not None):
        raise refusal(
            "option-invalid",
            "--normalizer and --size are for 2D points. For 3D points give --pck-threshold in mm.",
        )
    scopes = Scope.COMPLETENESS | (Scope.AREAS if normalizer == "area" else Scope.STRUCTURE)
    warnings = dataset.checked(scopes)
    if flat and dataset.protocol.pixel_pairs:
        # The tools pair by score, so they need one; the warnings about scores concern AP.
        dataset.checked(Scope.SCORES)
    measured = measure(dataset, normalizer, size)
    warnings += about_pairs(dataset, measured)
    warnings += about_scales(dataset, measured, normalizer) if flat else ()
    if pck_threshold is None and dataset.unit is not None:
        pck_threshold = _PCK_NORMALIZERS if flat else _PCK_MILLIMETRES
    request = Request(normalizer if flat else None, pck_threshold, size, group_by)
    return Distances(dataset, measured, request, promise, warnings)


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
