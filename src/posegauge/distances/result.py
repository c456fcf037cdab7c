"""The result of ``measure_distances``."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from posegauge._utils.arrays import Row, rows_of
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.normalizers import Normalizer
from posegauge.dataset.stating import stated_settings
from posegauge.distances.cutoffs import Promise, find_cutoff
from posegauge.distances.figures import Limits, averaged, keypoint_figures, overall_figures
from posegauge.distances.intervals import mean_interval
from posegauge.distances.mpii import mpii_row
from posegauge.distances.notes import about_units
from posegauge.distances.points import Measured, Points
from posegauge.evaluation.instances import image_columns
from posegauge.evaluation.resampling import image_groups
from posegauge.model.document import Document
from posegauge.model.problems import Problem

_WITH_INTERVALS = ("pixel_error", "pixel_error_confident", "capped_error")


class Distances(Document):
    """Errors in pixels over every labelled point. Shares are fractions; None is undefined.

    A labelled point is *covered* when its instance has a prediction that found the point.

    Attributes:
        pixel_error: the mean distance of the covered points.
        coverage: the share of the labelled points that are covered.
        pixel_error_confident: the mean distance of those with a confidence from the cut-off up.
        kept: the share of the labelled points that are covered with such a confidence.
        pck, auc: means over the keypoints, in which a point that is not covered is wrong.
        nme: the mean distance of the covered points, in units of the normalizer.
        metrics: all of these by name, with the number of labelled ``points``, the ``_median``
            and ``_p90`` of both errors, and ``capped_error``: the mean over all labelled points
            when one that is further than ``settings["error_cap"]``, or not covered, counts as that.
        intervals: the 95% interval, low and high, of those three mean errors by name; None for
            one that rests on under three images.
        per_keypoint, per_category: the same by name. Where categories differ in their skeletons,
            a keypoint's name is "category: keypoint".
        instances: how many are ``labelled``, how many of those are ``paired``, and the number of
            ``unpaired_predictions``, which are in no figure.
        cutoffs: None unless asked for. By keypoint: the ``cutoff``, the ``precision`` of the
            points from there up and its bound ``precision_low``, the share of labelled points
            ``kept``, and how many points are ``right``, ``too_far`` and ``unlabelled``; or None.
        cutoff_reasons: for each keypoint without one: ``reason``, ``labels_needed``, ``message``.
        slices: if asked for, by field and value: ``images``, ``instances``, ``pixel_error`` with
            its ``interval``, and ``coverage``.
        mpii: the benchmark's usual row of PCKh, given MPII's joints and head sizes; else None.

    Example:
        >>> import posegauge
        >>> gt = posegauge.GroundTruth.from_arrays([1], [[[10, 10], [60, 90]]])
        >>> found = {"image_id": [1], "keypoints": [[[13, 14], [0, 0]]], "score": [0.9]}
        >>> distances = posegauge.measure_distances(gt, found)
        >>> distances.per_keypoint["0"]["pixel_error"], distances.per_keypoint["1"]["coverage"]
        (5.0, 0.0)
    """

    def __init__(
        self,
        dataset: Dataset,
        measured: Measured,
        normalizer: Normalizer,
        limits: Limits,
        promise: Promise | None,
        group_by: str | None,
        warnings: Iterable[Problem],
    ) -> None:
        points, names = measured.labelled, measured.keypoints
        groups = image_groups(dataset, group_by)[points.images]
        settings = {
            **stated_settings(dataset),
            "pairing": measured.rules,
            "normalizer": normalizer,
            **limits._asdict(),
            **(promise._asdict() if promise else dict.fromkeys(Promise._fields)),
            "group_by": group_by,
            "units": int(np.count_nonzero(np.bincount(groups))),
        }
        super().__init__(settings, (*warnings, *about_units(settings["units"], group_by)))
        self._dataset, self._measured, self._limits = dataset, measured, limits
        by_keypoint = points.split(points.keypoints, len(names))
        rows = [keypoint_figures(keypoint, limits) for keypoint in by_keypoint]
        self.per_keypoint: dict[str, Row] = dict(zip(names, rows, strict=True))
        self.metrics: Row = overall_figures(points, rows, limits)
        self.pixel_error: float | None = self.metrics["pixel_error"]
        self.coverage: float | None = self.metrics["coverage"]
        self.pixel_error_confident: float | None = self.metrics["pixel_error_confident"]
        self.kept: float | None = self.metrics["kept"]
        self.pck: float | None = self.metrics["pck"]
        self.auc: float | None = self.metrics["auc"]
        self.nme: float | None = self.metrics["nme"]
        values = averaged(points, limits)
        self.intervals = {name: mean_interval(values[name], groups) for name in _WITH_INTERVALS}
        self.per_category: dict[str, Row] = self._per_category()
        self.instances = measured.instances
        self.mpii = mpii_row(dataset, measured)
        self.slices: dict[str, dict[str, Row]] = {}
        self.cutoffs: dict[str, Row | None] | None = None
        self.cutoff_reasons: dict[str, Row] = {}
        if promise:
            unlabelled = measured.unlabelled.split(measured.unlabelled.keypoints, len(names))
            answers = {
                name: find_cutoff(labelled, strays, promise)
                for name, labelled, strays in zip(names, by_keypoint, unlabelled, strict=True)
            }
            self.cutoffs = {name: cutoff for name, (cutoff, _) in answers.items()}
            self.cutoff_reasons = {name: why for name, (_, why) in answers.items() if why}

    def point_rows(self) -> list[Row]:
        """A row per labelled point, which ``pandas.DataFrame`` takes, by category and truth.

        ``truth`` and ``prediction`` are positions in the sources. ``error`` is in pixels, and
        None where the point is not covered; ``prediction`` is None where its truth is unpaired.
        """
        measured, points = self._measured, self._measured.labelled
        points = points.take(np.lexsort((points.truths, points.categories)))
        return rows_of(
            **image_columns(self._dataset, points.images),
            category=[measured.categories[index] for index in points.categories.tolist()],
            keypoint=[measured.keypoints[index] for index in points.keypoints.tolist()],
            truth=points.truths,
            prediction=[row if row >= 0 else None for row in points.predictions.tolist()],
            error=points.errors,
            confidence=points.confidences,
        )

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """The defined ``metrics`` as a flat dict for a logger."""
        return {prefix + k: float(v) for k, v in self.metrics.items() if v is not None}

    def to_dict(self) -> dict[str, Any]:
        """The document that ``--json`` prints."""
        names = ["intervals", "instances", "per_keypoint", "per_category"]
        names += ["cutoffs", "cutoff_reasons"] * (self.cutoffs is not None)
        names += ["slices"] * bool(self.slices) + ["mpii"] * (self.mpii is not None)
        return self._document(**self.metrics, **{name: getattr(self, name) for name in names})

    def __str__(self) -> str:
        from posegauge.distances.display import summary

        return summary(self)

    def _per_category(self) -> dict[str, Row]:
        names, points, limits = self._measured.categories, self._measured.labelled, self._limits
        if len(names) == 1:
            return {names[0]: self.metrics}

        def figures(category: Points) -> Row:
            present, keypoints = np.unique(category.keypoints, return_inverse=True)
            rows = [keypoint_figures(k, limits) for k in category.split(keypoints, len(present))]
            return overall_figures(category, rows, limits)

        return dict(
            zip(names, map(figures, points.split(points.categories, len(names))), strict=True)
        )


# What later stages build on. These are functions so that they stay out of the public interface.


def measured_dataset(distances: Distances) -> Dataset:
    return distances._dataset


def measured_of(distances: Distances) -> Measured:
    return distances._measured


def points_of(distances: Distances) -> Points:
    """Their ``keypoints`` are places in ``per_keypoint``."""
    return distances._measured.labelled


def limits_of(distances: Distances) -> Limits:
    return distances._limits
