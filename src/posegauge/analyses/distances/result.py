"""The result of ``measure_distances``."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Row, as_rows, lengths, plain, ratio
from posegauge.analyses.distances import charts, display
from posegauge.analyses.distances.aligning import CHANGES
from posegauge.analyses.distances.cutoffs import Promise, find_cutoff
from posegauge.analyses.distances.figures import Limits, describe, error_cap, overall
from posegauge.analyses.distances.mpii import mpii_row
from posegauge.analyses.distances.points import LANDMARKS, Measured, Spatial
from posegauge.analyses.distances.statistics import Statistics, invented_points, length_format
from posegauge.analyses.distances.videos import about_videos, rows_by_video, video_blocks
from posegauge.analyses.result import PICTURES, SUFFIXES, Result
from posegauge.analyses.scoring.instances import image_columns
from posegauge.dataset.dataset import Dataset, keypoint_cutoffs, stated_cutoff
from posegauge.dataset.normalizers import Normalizer
from posegauge.dataset.options import PAIRING, RECORDING
from posegauge.dataset.slicing import Slice, find_units
from posegauge.dataset.stating import stated_settings
from posegauge.engine.alignment import ALIGNMENTS
from posegauge.engine.chance import Estimate, Statistic
from posegauge.model.inputs import record_numbers
from posegauge.model.problems import Problem
from posegauge.output.blocks import Abreast, Block, Details, Figure, Lines, Table


class Request(NamedTuple):
    """The options that are the distances' own."""

    normalizer: Normalizer | None
    pck_threshold: float | None
    size: float | None
    group_by: str | None


class Distances(Result):
    """The errors of every labelled point. Shares are fractions; None is undefined.

    A labelled point is *covered* when its instance has a prediction that found the point. In 3D,
    names lack the "pixel_" that they have in 2D, and the figures are under the alignment ``align``.

    Attributes:
        unit: "px"; for 3D points "mm", or None if their unit is not known.
        error, pixel_error: the mean distance of the covered points. The second is None in 3D.
        coverage: the share of the labelled points that are covered.
        pixel_error_confident: the mean distance of those with a confidence from the cut-off up.
        kept: the share of the labelled points that are covered with such a confidence.
        pck, auc: a point that is not covered is wrong in them. In 2D they are means over the
            keypoints.
        nme: in 2D, the mean distance of the covered points in units of the normalizer.
        errors: in 3D, the mean error under each alignment: "none", "rigid", "root" (MPJPE),
            "scale" (N-MPJPE) and "procrustes" (PA-MPJPE). It is empty in 2D.
        velocity_error, acceleration_error: in 3D with a rate, per second and per second squared.
        metrics: all of these by name, with the number of labelled ``points``, the ``_median``
            and ``_p90`` of the errors, and ``capped_error``: the mean over all labelled points
            when one that is further than ``settings["error_cap"]``, or not covered, counts as that.
            ``invented_points`` are confident points that a paired prediction has where there is no
            label, and ``invented`` is their share of the keypoints without a label. Given sigmas,
            ``similarity`` is the mean of OKS's term for each labelled point, 0 if not covered.
        intervals: the 95% interval, low and high, of each mean error by name; None for one that
            rests on a single image, video or group.
        per_keypoint, per_category: the same by name. Where categories differ in their skeletons,
            a keypoint's name is "category: keypoint". In 3D a keypoint also has its constant
            ``offset`` (a length, and ``offset_axes``), the ``scatter`` around that, and the mean
            error along each of the ``axes``.
        per_video: given several, each one's ``images``, ``points``, error and ``coverage``.
        by_visibility: for "all" and each keypoint, the same for its "visible" and "hidden" points.
        instances: how many are ``labelled``, how many of those are ``paired``, and the number of
            ``unpaired_predictions``, which are in no figure.
        cutoffs: None unless asked for. By keypoint: the ``cutoff``, the ``precision`` of the
            points from there up and its bound ``precision_low``, the share of labelled points
            ``kept``, and how many points are ``right``, ``too_far`` and ``unlabelled``; or None.
        cutoff_reasons: for each keypoint without one: ``reason``, ``labels_needed``, ``message``.
        slices: if asked for, by field and value: ``images``, ``instances``, the error with its
            ``intervals``, ``coverage`` and ``capped_error``; in 3D all five ``errors`` too.
        mpii: the benchmark's usual row of PCKh, given MPII's joints and head sizes; else None.

    Example:
        >>> import posegauge
        >>> gt = posegauge.GroundTruth.from_arrays([1], [[[10, 10], [60, 90]]])
        >>> found = {"image_id": [1], "keypoints": [[[13, 14], [0, 0]]], "score": [0.9]}
        >>> distances = posegauge.measure_distances(gt, found)
        >>> distances.per_keypoint["0"]["pixel_error"], distances.per_keypoint["1"]["coverage"]
        (5.0, 0.0)
    """

    title = "Errors of the keypoints"
    suffixes = (*SUFFIXES, *PICTURES)

    def __init__(
        self,
        dataset: Dataset,
        measured: Measured,
        request: Request,
        promise: Promise | None,
        warnings: Iterable[Problem],
    ) -> None:
        points, names, spatial = measured.labelled, measured.keypoints, measured.spatial
        self.measured, self.units = measured, find_units(dataset, request.group_by)
        self.limits = limits = Limits(
            cutoffs=keypoint_cutoffs(dataset, (name.rpartition(": ")[2] for name in names)),
            pck_threshold=request.pck_threshold,
            error_cap=error_cap(measured.sizes),
            dimensions=dataset.dimensions,
            rated=not (points.covered.any() and np.isnan(points.confidences).all()),
        )
        settings = {
            **stated_settings(dataset, (*PAIRING, *RECORDING)),
            **stated_cutoff(dataset),
            **request._asdict(),
            **(promise._asdict() if promise else dict.fromkeys(Promise._fields)),
            **({"align": spatial.align, "root": spatial.root} if spatial else {}),
            **self.units.to_dict(),
            "pairing": measured.rules,
            "error_cap": limits.error_cap,
        }
        super().__init__([dataset], settings, warnings)
        self.unit, self.error_name = dataset.unit, limits.key("error")
        self.style = display.Style(self.unit, length_format(self.unit, limits.error_cap))
        self.figures = Statistics(dataset, measured, limits)
        # Whether the text has the split by visibility, as the command has with --by-visibility.
        self.shows_visibility = False
        rows, self.metrics = describe(points, len(names), limits)
        self.per_keypoint: dict[str, Row] = dict(zip(names, rows, strict=True))
        self._count_invented()
        if spatial:
            self._add_3d(spatial)
        if "pckh" in self.figures:
            self.metrics["pckh"] = plain(self.figures.totals("pckh").mean)
        self.error: float | None = self.metrics[self.error_name]
        self.pixel_error: float | None = self.metrics.get("pixel_error")
        self.coverage: float | None = self.metrics["coverage"]
        self.pixel_error_confident: float | None = self.metrics.get("pixel_error_confident")
        self.kept: float | None = self.metrics.get("kept")
        self.pck: float | None = self.metrics["pck"]
        self.auc: float | None = self.metrics["auc"]
        self.nme: float | None = self.metrics.get("nme")
        self.align = spatial.align if spatial else None
        self.errors: Row = {name: self.metrics[name] for name in (ALIGNMENTS if spatial else ())}
        self.velocity_error: float | None = self.metrics.get("velocity_error")
        self.acceleration_error: float | None = self.metrics.get("acceleration_error")
        self.per_category, self.per_video = self._per_category(), self._per_video()
        self.instances = measured.instances
        self.mpii = None if spatial else mpii_row(dataset, measured)
        self.decisive = "pckh" if self.mpii else "capped_error"
        self.slices: dict[str, dict[str, Row]] = {}
        self.cutoffs: dict[str, Row | None] | None = None
        self.cutoff_reasons: dict[str, Row] = {}
        if promise:
            self._find_cutoffs(promise)
        if dataset.predictions is not None:
            source = dataset.predictions.source
            self.warnings += tuple(about_videos(self.per_video, source, *self.style))

    @cached_property
    def intervals(self) -> dict[str, list[float] | None]:
        names = [self.error_name, self.limits.key("error_confident"), "capped_error", *self.errors]
        return {
            name: self.estimate(name).interval() if self.metrics[name] is not None else None
            for name in names
            if name in self.metrics
        }

    @cached_property
    def by_visibility(self) -> dict[str, dict[str, Row]]:
        points, names = self.measured.labelled, self.measured.keypoints
        split: dict[str, dict[str, Row]] = {name: {} for name in ("all", *names)}
        hidden = points.visibility == 1
        for part, own in (("visible", points.take(~hidden)), ("hidden", points.take(hidden))):
            rows, split["all"][part] = describe(own, len(names), self.limits)
            for name, row in zip(names, rows, strict=True):
                split[name][part] = row
        return split

    def point_rows(self) -> list[Row]:
        """Give a row per labelled point, which ``pandas.DataFrame`` takes, by category and truth.

        ``truth`` and ``prediction`` are positions in the sources. ``error`` is in the ``unit``,
        and None where the point is not covered; ``prediction`` is None where its truth is unpaired.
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
        """Give the defined ``metrics`` as a flat dict for a logger."""
        return {prefix + k: float(v) for k, v in self.metrics.items() if v is not None}

    def to_dict(self) -> dict[str, Any]:
        """Give the document that ``--json`` prints."""
        names = ["unit", "intervals", "instances", "per_keypoint", "per_category", "per_video"]
        names += ["errors", "align"] if self.align else []
        names += ["by_visibility"] if self.shows_visibility or not self.align else []
        names += ["cutoffs", "cutoff_reasons"] if self.cutoffs is not None else []
        names += (["slices"] if self.slices else []) + (["mpii"] if self.mpii is not None else [])
        return self._document(
            **{name: value for name, value in self.metrics.items() if name not in self.errors},
            **(self.dataset.timing.to_dict() if self.align else {}),
            **{name: getattr(self, name) for name in names},
        )

    # What follows is for the layers above, and is not in the manual.

    def figure(
        self, name: str, part: Slice | None = None, keypoint: str | None = None
    ) -> Statistic:
        """Give one of the ``figures``, of a slice or a keypoint alone if one is given."""
        instances = None if part is None else self.instances_in(part)
        number = None if keypoint is None else self.measured.keypoints.index(keypoint)
        return self.figures.of(instances, number)[name]

    def estimate(self, name: str) -> Estimate:
        return Estimate(self.figures[name], self.units)

    def instances_in(self, part: Slice) -> Flags:
        """Flag the labelled instances of a slice."""
        instances = self.measured.labelled.instances
        chosen: Flags = part.images[instances.images]
        if part.truths is not None:
            chosen &= self.measured.are_annotations
            chosen[chosen] = part.truths[instances.truths[chosen]]
        return chosen

    def blocks(self) -> list[Block]:
        style = self.style
        extra: list[Block] = [display.mpii_table(self.mpii)] if self.mpii else []
        extra += self.video_blocks() if "video" not in self.slices else []
        extra += [display.slice_table(field, rows, style) for field, rows in self.slices.items()]
        if self.shows_visibility:
            extra.append(display.visibility_table(self.by_visibility, style))
        extra += self.cutoff_blocks()
        first, details = self._main_tables(beside_others=bool(extra))
        if len(self.per_category) > 1:
            details.append(display.figure_table("category", self.per_category, None, style))
        details.append(Lines("notes", self.notes()))
        tables = [first, *extra, *self._chart_rows()]
        if self.error is None:
            tables = [first, *extra] if any(self.errors.values()) else extra
        worst = display.worst_lines(self.per_keypoint, self.metrics, style) if self.align else []
        return [
            Lines("findings", self.headline()),
            *tables,
            Details(details),
            Lines("notes", worst),
        ]

    def headline(self) -> list[str]:
        """Give sentences with each mean, its interval and what it leaves out."""
        means = display.mean_lines(self.metrics, self.intervals, self.settings, self.style)
        if not self.align:
            return [*means, display.instance_line(self.instances, self.metrics)]
        # One person without a label is only a gap in the reference.
        crowded = np.bincount(self.dataset.categories[0].poses.images).max(initial=0) > 1
        timing, several = self.dataset.timing, crowded and self.instances["unpaired_predictions"]
        return [
            means[0],
            " ".join([*means[1:], display.share_line(self.metrics, self.settings, self.style)]),
            display.change_line(self.metrics, timing.rate, self.style),
            timing.sentence(),
            display.instance_line(self.instances, self.metrics) if several else "",
        ]

    def notes(self) -> list[str]:
        """Give sentences on how to read the keypoints' table, and on the method."""
        spatial = self.measured.spatial
        turn = display.turn_text(spatial.turns, self.dataset.timing.in_time) if spatial else ""
        chance = f"An interval shows the part of chance. {self.units.claim()}"
        method = [display.legend(self.settings), turn, display.pairing_text(self.settings)]
        return method + ([chance] if any(self.intervals.values()) else [])

    def charts(self) -> list[Figure]:
        """Give the error by keypoint; for 3D points also over time, and the worst poses."""
        figures = charts.by_keypoint(self)
        return figures[: 1 + (self.coverage != 1)] + charts.over_time(self) + charts.worst(self)

    def chart(self) -> Figure:
        return charts.by_keypoint(self)[0]

    def keypoint_table(self) -> Table:
        return display.figure_table("keypoint", self.per_keypoint, self.metrics, self.style)

    def video_blocks(self) -> list[Block]:
        return video_blocks(self.per_video, *self.style, "trial" if self.align else "video")

    def cutoff_blocks(self) -> list[Block]:
        if self.cutoffs is None:
            return []
        holds_for = self.units.claim()
        return display.cutoff_blocks(
            self.cutoffs, self.cutoff_reasons, self.settings, self.style, holds_for
        )

    def records(self) -> list[Row]:
        rows = [*self.per_keypoint.items(), ("all", self.metrics)]
        cutoffs = {name: row and row["cutoff"] for name, row in (self.cutoffs or {}).items()}
        records = [
            {"keypoint": name, **_flat(row), **({"cutoff": cutoffs.get(name)} if cutoffs else {})}
            for name, row in rows
        ]
        blank = dict.fromkeys(key for record in records for key in record)
        return [blank | record for record in records]

    def _main_tables(self, *, beside_others: bool) -> tuple[Table, list[Block]]:
        """Give the table for the first screen, and those that go with it as details."""
        style, every = self.style, self.keypoint_table()
        if self.align:
            first = display.alignment_table(self.errors, self.intervals, self.settings, style)
            return first, [every, display.offset_table(self.per_keypoint, style)]
        worst = display.worst_table(self.per_keypoint, self.metrics, style, beside_others)
        note = "Errors are in pixels." if self.pck is None else display.pck_note(self.settings)
        return replace(worst or every, note=note), [every] if worst else []

    def _chart_rows(self) -> list[Block]:
        figures = self.charts()
        narrow = Abreast([figure for figure in figures if not figure.wide])
        return [narrow, *(Abreast([figure]) for figure in figures if figure.wide)]

    def next_step(self) -> str:
        if self.align:
            return "--verbose has each keypoint's error, offset and scatter."
        if self.pck is None and self.error is not None:
            return "for PCK and NME, give the instances' size in pixels with --size."
        return "'posegauge view' shows the worst cases, and --verbose has every keypoint."

    def _count_invented(self) -> None:
        keypoints = invented_points(self.measured, self.limits).keypoints
        counts = np.bincount(keypoints, minlength=len(self.per_keypoint)).tolist()
        for row, count in zip(self.per_keypoint.values(), counts, strict=True):
            row["invented_points"] = count
        self.metrics["invented_points"] = len(keypoints)
        self.metrics["invented"] = plain(ratio(len(keypoints), self.measured.blanks.sum()))

    def _add_3d(self, spatial: Spatial) -> None:
        means = {name: plain(mean.found.mean) for name, mean in spatial.means.items()}
        self.metrics |= {name: means.get(name) for name in (*ALIGNMENTS, *CHANGES)}
        rows = list(self.per_keypoint.values())
        counts = np.array([round(row["points"] * (row["coverage"] or 0)) for row in rows])
        offsets, sizes, squares = ratio(spatial.axis_sums, counts[:, None])
        scatters = np.sqrt(np.maximum((squares - offsets**2).sum(axis=1), 0))
        for row, offset, size, scatter in zip(rows, offsets, sizes, scatters, strict=True):
            row |= {"offset": plain(lengths(offset)), "scatter": plain(scatter)}
            row |= {"offset_axes": _by_axis(offset), "axes": _by_axis(size)}
        along = _by_axis(ratio(spatial.axis_sums[1].sum(axis=0), counts.sum()))
        self.metrics |= {f"error_{axis}": value for axis, value in along.items()}

    def _find_cutoffs(self, promise: Promise) -> None:
        names, self.cutoffs = self.measured.keypoints, {}
        labelled, unlabelled = (
            points.split(points.keypoints, len(names))
            for points in (self.measured.labelled, self.measured.unlabelled)
        )
        for name, own, strays in zip(names, labelled, unlabelled, strict=True):
            self.cutoffs[name], reason = find_cutoff(own, strays, promise, self.units)
            self.cutoff_reasons |= {name: reason} if reason else {}

    def _per_category(self) -> dict[str, Row]:
        names, points = self.measured.categories, self.measured.labelled
        if len(names) == 1:
            return {names[0]: self.metrics}
        parts = points.split(points.categories, len(names))
        return {name: overall(own, self.limits) for name, own in zip(names, parts, strict=True)}

    def _per_video(self) -> dict[str, Row]:
        if len(self.dataset.frames.videos) < 2:
            return {}
        found, capped = self.figures.totals("error"), self.figures.totals("capped_error")
        images = self.measured.labelled.instances.images
        return rows_by_video(found, capped, images, self.dataset.frames, self.error_name)


def _by_axis(values: Any) -> Row:
    return dict(zip("xyz", plain(values), strict=True))


def _flat(row: Row) -> Row:
    """Give each axis a column of its own."""
    flat = {name: value for name, value in row.items() if not isinstance(value, dict)}
    for name, prefix in (("offset_axes", "offset"), ("axes", "error")):
        flat |= {f"{prefix}_{axis}": value for axis, value in row.get(name, {}).items()}
    return flat
