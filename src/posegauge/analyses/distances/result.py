"""The result of ``measure_distances``."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from posegauge._utils.arrays import Row, as_rows
from posegauge._utils.text import counted, number
from posegauge.analyses.distances.cutoffs import Promise, find_cutoff
from posegauge.analyses.distances.display import (
    PIXELS,
    SHARE,
    cutoff_table,
    figure_table,
    legend,
    method_text,
    mpii_table,
    pixel_slice_table,
    promise_text,
    visibility_table,
)
from posegauge.analyses.distances.figures import Limits, averaged, keypoint_figures, overall_figures
from posegauge.analyses.distances.intervals import mean_interval
from posegauge.analyses.distances.mpii import mpii_row
from posegauge.analyses.distances.notes import about_units
from posegauge.analyses.distances.points import LANDMARKS, Measured
from posegauge.analyses.evaluate.instances import image_columns
from posegauge.analyses.evaluate.resampling import image_groups
from posegauge.analyses.result import Result
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.normalizers import Normalizer
from posegauge.dataset.options import PAIRING
from posegauge.dataset.stating import stated_settings
from posegauge.engine.errors import PointErrors
from posegauge.model.inputs import record_numbers
from posegauge.model.problems import Problem
from posegauge.output.blocks import Block, Lines, Text

_WITH_INTERVALS = ("pixel_error", "pixel_error_confident", "capped_error")


class Distances(Result):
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
            Given sigmas, ``similarity`` is the mean of OKS's term for each labelled point, which
            is 0 for one that is not covered.
        intervals: the 95% interval, low and high, of those three mean errors by name; None for
            one that rests on under three images.
        per_keypoint, per_category: the same by name. Where categories differ in their skeletons,
            a keypoint's name is "category: keypoint".
        by_visibility: for "all" and each keypoint, the same for its "visible" and "hidden" points.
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

    title = "Errors in pixels"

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
            **stated_settings(dataset, PAIRING),
            "pairing": measured.rules,
            "normalizer": normalizer,
            **limits._asdict(),
            **(promise._asdict() if promise else dict.fromkeys(Promise._fields)),
            "group_by": group_by,
            "units": int(np.count_nonzero(np.bincount(groups))),
        }
        super().__init__(
            [dataset], settings, (*warnings, *about_units(settings["units"], group_by))
        )
        self.measured, self.limits = measured, limits
        # Whether the text has the split by visibility, as the command has with --by-visibility.
        self.shows_visibility = False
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

    @cached_property
    def by_visibility(self) -> dict[str, dict[str, Row]]:
        points, names = self.measured.labelled, self.measured.keypoints
        split: dict[str, dict[str, Row]] = {name: {} for name in ("all", *names)}
        hidden = points.visibility == 1
        for part, own in (("visible", points.take(~hidden)), ("hidden", points.take(hidden))):
            rows = [keypoint_figures(k, self.limits) for k in own.split(own.keypoints, len(names))]
            for name, row in zip(names, rows, strict=True):
                split[name][part] = row
            split["all"][part] = overall_figures(own, rows, self.limits)
        return split

    def point_rows(self) -> list[Row]:
        """A row per labelled point, which ``pandas.DataFrame`` takes, by category and truth.

        ``truth`` and ``prediction`` are positions in the sources. ``error`` is in pixels, and
        None where the point is not covered; ``prediction`` is None where its truth is unpaired.
        """
        measured, points = self.measured, self.measured.labelled
        points = points.take(np.lexsort((points.truths, points.categories)))
        # Unique bodyparts are records of their own, an image each.
        own = np.array([name != LANDMARKS for name in measured.categories])[points.categories]
        numbers = [
            np.where(own, record_numbers(side, np.where(own, rows, -1)), rows)
            for side, rows in (
                (self.dataset.truth, points.truths),
                (self.dataset.predictions, points.predictions),
            )
        ]
        return as_rows(
            **image_columns(self.dataset, points.images),
            category=[measured.categories[index] for index in points.categories.tolist()],
            keypoint=[measured.keypoints[index] for index in points.keypoints.tolist()],
            truth=numbers[0],
            prediction=[row if row >= 0 else None for row in numbers[1].tolist()],
            error=points.errors,
            confidence=points.confidences,
        )

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """The defined ``metrics`` as a flat dict for a logger."""
        return {prefix + k: float(v) for k, v in self.metrics.items() if v is not None}

    def to_dict(self) -> dict[str, Any]:
        """The document that ``--json`` prints."""
        names = ["intervals", "instances", "per_keypoint", "per_category", "by_visibility"]
        names += ["cutoffs", "cutoff_reasons"] if self.cutoffs is not None else []
        names += (["slices"] if self.slices else []) + (["mpii"] if self.mpii is not None else [])
        return self._document(**self.metrics, **{name: getattr(self, name) for name in names})

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [
            Lines("findings", headline(self)),
            figure_table("keypoint", self.per_keypoint, self.metrics),
        ]
        if self.shows_visibility:
            blocks.append(visibility_table(self.by_visibility))
        if len(self.per_category) > 1:
            blocks.append(figure_table("category", self.per_category))
        blocks += [pixel_slice_table(field, slices) for field, slices in self.slices.items()]
        if self.mpii:
            blocks.append(mpii_table(self.mpii))
        notes = Lines("notes", [legend(self.settings), method_text(self.settings)])
        return [*blocks, notes, *self.cutoff_blocks()]

    def cutoff_blocks(self) -> list[Block]:
        blocks: list[Block] = []
        if self.cutoffs is not None and any(self.cutoffs.values()):
            blocks += [Text(promise_text(self.settings)), cutoff_table(self.cutoffs)]
        if reasons := reason_lines(self):
            lead = (
                f"No cut-off is sure to put {100 * self.settings['precision']:g}% of the points "
                "within "
                f"{self.settings['max_error']:g} px for:"
            )
            blocks.append(Lines("findings", [lead, *reasons]))
        return blocks

    def records(self) -> list[Row]:
        rows = [*self.per_keypoint.items(), ("all", self.metrics)]
        cutoffs = {name: row and row["cutoff"] for name, row in (self.cutoffs or {}).items()}
        return [
            {"keypoint": name, **row, **({"cutoff": cutoffs.get(name)} if cutoffs else {})}
            for name, row in rows
        ]

    def _per_category(self) -> dict[str, Row]:
        names, points, limits = self.measured.categories, self.measured.labelled, self.limits
        if len(names) == 1:
            return {names[0]: self.metrics}

        def figures(category: PointErrors) -> Row:
            present, keypoints = np.unique(category.keypoints, return_inverse=True)
            rows = [keypoint_figures(k, limits) for k in category.split(keypoints, len(present))]
            return overall_figures(category, rows, limits)

        return dict(
            zip(names, map(figures, points.split(points.categories, len(names))), strict=True)
        )


def headline(distances: Distances) -> list[str]:
    """Sentences that give each mean with its interval and with what it leaves out."""
    instances, cutoff = distances.instances, f"{distances.settings['cutoff']:g}"
    paired = (
        f"{instances['paired']:,} of {counted(instances['labelled'], 'labelled instance')} have a "
        f"prediction. Left over, and in no figure: "
        f"{counted(instances['unpaired_predictions'], 'prediction')}."
    )
    if distances.pixel_error is None:
        return ["No pixel error: the model covers none of the labelled points.", paired]
    if distances.kept is None:
        confident = "The model gives its points no confidences."
    elif distances.kept == distances.coverage:
        confident = f"All of those have a confidence of {cutoff} or more."
    elif distances.pixel_error_confident is None:
        confident = f"None of those has a confidence of {cutoff} or more."
    else:
        confident = (
            f"At a confidence of {cutoff} or more: {_pixels(distances, 'pixel_error_confident')}, "
            f"on {number(distances.kept, SHARE)} of the labelled points."
        )
    mean = (
        f"Mean error: {_pixels(distances, 'pixel_error')}, on {number(distances.coverage, SHARE)} "
        f"of {counted(distances.metrics['points'], 'labelled point')}."
    )
    return [mean, confident, paired]


def _pixels(distances: Distances, name: str) -> str:
    mean = f"{number(distances.metrics[name], PIXELS)} px"
    if (ends := distances.intervals[name]) is None:
        return mean
    return f"{mean} (95% interval {number(ends[0], PIXELS)} to {number(ends[1], PIXELS)})"


def reason_lines(distances: Distances) -> list[str]:
    """Why keypoints have no cut-off; those with the same reason share a line."""
    names: dict[str, list[str]] = {}
    for name, reason in distances.cutoff_reasons.items():
        names.setdefault(reason["message"], []).append(name)
    return [f"{', '.join(group)}: {message}" for message, group in names.items()]
