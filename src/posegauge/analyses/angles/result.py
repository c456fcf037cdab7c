"""What ``measure_angles`` returns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from posegauge._utils.arrays import Row
from posegauge.analyses.angles import charts, display
from posegauge.analyses.angles.figures import ERROR_CAP, OVERALL, AngleFigures
from posegauge.analyses.angles.series import Series
from posegauge.analyses.result import PICTURES, SUFFIXES, Result
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.slicing import Slice, find_units
from posegauge.engine.chance import Estimate, Statistic, Units
from posegauge.model.problems import Problem
from posegauge.output.blocks import Abreast, Block, Details, Figure, Lines, Text

_KEYS = ("rmse", "mae", "bias", "rmse_without_bias", "correlation", "range_error")
_WITH_INTERVALS = ("rmse", "mae", "bias", "low_limit", "high_limit")


class Angles(Result):
    """How well the joint angles of an estimate agree with a reference, in degrees.

    Attributes:
        angles: for each angle its ``rmse``, ``mae``, ``bias`` (estimate less reference), ``limits``
            of agreement, ``rmse_without_bias``, ``correlation``, ``range_error``, ``coverage``,
            ``capped_error`` and 95% ``intervals``.
        metrics: ``rmse``, ``mae``, ``coverage`` and ``capped_error`` of all angles together.
        per_trial, slices: those four and each angle's figures, for each trial or slice.
        lag, best_lag: the seconds added to the estimate's times, and those that would fit best.

    Example:
        >>> import posegauge
        >>> result = posegauge.measure_angles("motion/markers.trc", "motion/markerless.trc")
        >>> low, high = result.angles["left_knee"]["limits"]
        >>> low < result.angles["left_knee"]["bias"] < high
        True
    """

    title = "Joint angles"
    suffixes = (*SUFFIXES, *PICTURES)
    # The figure that decides between two estimates: leaving out hard frames cannot improve it.
    decisive = "capped_error"

    def __init__(
        self,
        dataset: Dataset,
        series: Series,
        settings: dict[str, Any],
        group_by: str | None,
        warnings: Iterable[Problem],
    ) -> None:
        self.series, self._group_by = series, group_by
        self.units = self._units(dataset)
        stated = {**settings, "error_cap": ERROR_CAP, "group_by": group_by, **self.units.to_dict()}
        super().__init__([dataset], stated, warnings)
        self.lag, self.best_lag = dataset.timing.lag, dataset.timing.best_lag
        self.slices: dict[str, dict[str, Row]] = {}
        # A coordinate that the reference's model locks would only dilute the overall figures.
        moves = np.fmax.reduce(series.reference) > np.fmin.reduce(series.reference)
        self._pooled = np.flatnonzero(moves | (not moves.any()) | (dataset.dimensions > 1)).tolist()
        self.figures = AngleFigures(series, self._pooled)

    @cached_property
    def angles(self) -> dict[str, Row]:
        return {
            name: self._row(self.figures, name, self.units, intervals=True) | {"keypoints": points}
            for name, points in zip(self.series.names, self.series.points, strict=True)
        }

    @cached_property
    def metrics(self) -> dict[str, float | None]:
        return {key: self.estimate(key).value for key in OVERALL}

    @cached_property
    def per_trial(self) -> dict[str, Row]:
        frames = self.dataset.frames
        videos = frames.video[self.series.images]
        if self.units.videos < 2:
            return {}
        order = np.argsort(videos, kind="stable")
        present, starts = np.unique(videos[order], return_index=True)
        return {
            frames.videos[video]: self._part(self.series.take(np.sort(rows)), None)
            for video, rows in zip(present.tolist(), np.split(order, starts[1:]), strict=True)
            if video >= 0
        }

    def to_dict(self) -> dict[str, Any]:
        return self._document(
            unit="deg",
            metrics=self.metrics,
            intervals={key: self.estimate(key).interval() for key in OVERALL},
            angles=self.angles,
            **self.dataset.timing.to_dict(),
            per_trial=self.per_trial,
            **({"slices": self.slices} if self.slices else {}),
        )

    # What follows is for the layers above, and is not in the manual.

    def estimate(self, name: str) -> Estimate:
        return Estimate(self.figures[name], self.units)

    def figure(self, name: str, part: Slice | None = None) -> Statistic:
        """Give one of ``figures``, or the same within a slice."""
        return (self.figures if part is None else AngleFigures(self._in(part), self._pooled))[name]

    def slice_row(self, part: Slice) -> Row:
        return self._part(self._in(part), self._units(part.of(self.dataset)))

    def headline(self) -> str:
        return display.headline(self.angles, self.estimate("rmse"), self.metrics, self._locked())

    def notes(self) -> list[str]:
        return display.notes(self.dataset, self.units)

    def next_step(self) -> str:
        more = "--verbose lists all angles, and " if display.angle_tables(self.angles)[1] else ""
        return f"{more}-o angles.html draws the curves and Bland–Altman plots."

    def blocks(self) -> list[Block]:
        table, rest = display.angle_tables(self.angles)
        parts = [display.part_table(field, rows) for field, rows in self.slices.items()]
        trials = [display.part_table("trial", self.per_trial)] if self.per_trial else []
        details = [own for own in (*rest, display.interval_table(self.angles), *trials) if own.rows]
        return [
            Lines("verdict", [self.headline()]),
            table,
            *parts,
            Details([*details, Abreast(self.charts()), Lines("notes", self.notes())]),
            Text(display.basis(self.dataset)),
        ]

    def charts(self) -> list[Figure]:
        """Give the two curves of each angle over time, and its Bland–Altman plot."""
        return charts.of_angles(self.dataset, self.series, self.angles)

    def chart(self) -> Figure:
        return self.charts()[0]

    def records(self) -> list[Row]:
        return [
            {"angle": name}
            | {key: row[key] for key in _KEYS[:3]}
            | dict(zip(("low_limit", "high_limit"), row["limits"] or (None, None), strict=True))
            | {key: row[key] for key in (*_KEYS[3:], "coverage", "capped_error", "frames")}
            for name, row in self.angles.items()
        ]

    def _locked(self) -> Sequence[str]:
        return [name for at, name in enumerate(self.series.names) if at not in self._pooled]

    def _units(self, dataset: Dataset) -> Units:
        noun = "trial" if dataset.timing.trials else None
        return find_units(dataset, self._group_by, noun)

    def _in(self, part: Slice) -> Series:
        chosen = part.images[self.series.images]
        if part.truths is not None:
            chosen &= part.truths[self.series.truths]
        return self.series.take(chosen)

    def _part(self, series: Series, units: Units | None) -> Row:
        """Give the figures of some rows; with ``units``, the interval of their RMSE too."""
        figures = AngleFigures(series, self._pooled)
        row: Row = {"frames": len(np.unique(series.images))}
        row |= {key: Estimate(figures[key], self.units).value for key in OVERALL}
        if units is not None:
            row["intervals"] = {"rmse": Estimate(figures["rmse"], units).interval()}
        own = {name: self._row(figures, name, self.units, intervals=False) for name in series.names}
        return row | {"angles": own}

    @staticmethod
    def _row(figures: AngleFigures, name: str, units: Units, *, intervals: bool) -> Row:
        agreement = figures.of(name)
        keys = (*_KEYS, "low_limit", "high_limit", "coverage", "capped_error")
        estimates = {key: Estimate(agreement.figure(key), units) for key in keys}
        values: Row = {key: estimate.value for key, estimate in estimates.items()}
        limits = [values.pop("low_limit"), values.pop("high_limit")]
        row = values | {"limits": None if None in limits else limits, "frames": agreement.frames}
        if intervals:
            row["intervals"] = {key: estimates[key].interval() for key in _WITH_INTERVALS}
        return row
