"""Motion over time, of points or of angles, and its way into ground truth and predictions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Flags, Floats, Ints, objects, run_offsets
from posegauge._utils.ragged import Ragged
from posegauge.model.ids import Id, find_ids
from posegauge.model.images import Images, RecordedFrames
from posegauge.model.inputs import Category, GroundTruth, Predictions
from posegauge.model.names import numbered
from posegauge.model.problems import Problem
from posegauge.model.skeleton import Skeleton
from posegauge.model.units import MILLIMETRES, chosen_unit

_POINTS_AT_ONCE = 2**14


@dataclass(frozen=True, eq=False, repr=False)
class Trial:
    """One recording, with its frames in order.

    Attributes:
        values: (frames, people, K, D), NaN where absent. D is 1 for angles, else 2 or 3.
        numbers: each frame's number.
        times, rate: in seconds and in Hz, where they are known.
        confidences: (frames, people, K), where the source has them.
        people: who each is. Without it, the people of a frame are in no order.
        columns: other facts of each frame, such as the action.
    """

    name: str
    values: NDArray[Any]
    numbers: Ints
    times: Floats | None = None
    rate: float | None = None
    confidences: NDArray[Any] | None = None
    people: tuple[Id | None, ...] | None = None
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, frames: Ints) -> Trial:
        """Give these frames of it. The frame -1 has nobody in it."""

        def taken(column: NDArray[Any]) -> NDArray[Any]:
            chosen: NDArray[Any] = column[frames]
            chosen[frames < 0] = np.nan
            return chosen

        return replace(
            self,
            values=taken(self.values),
            numbers=self.numbers[frames],
            times=None if self.times is None else self.times[frames],
            confidences=None if self.confidences is None else taken(self.confidences),
            columns={name: column[frames] for name, column in self.columns.items()},
        )


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Where the readers of motion end: trials with the same keypoints, or the same angles.

    It serves as ground truth or as predictions. Each frame becomes an image, and each person in it
    an instance. ``normalized`` says that 2D points are fractions of the image. ``photos``
    has a record for each frame, if these are unrelated images that are joined by name or id.
    """

    source: str
    trials: Sequence[Trial]
    keypoints: tuple[str, ...] = ()
    unit: str | None = None
    normalized: bool = False
    warnings: tuple[Problem, ...] = ()
    photos: Sequence[Mapping[str, Any]] | None = None

    @staticmethod
    def of(side: GroundTruth | Predictions) -> Recording:
        """Take apart a side for which ``is_recording`` holds."""
        images = Images.of_frames(side.image_ids) if side.images is None else side.images
        frames, names = images.frames, keypoints_of(side)
        assert isinstance(frames, RecordedFrames)
        points = side.keypoints.values.reshape(len(side), len(names), 3)
        values = points[..., : min(side.dimensions, 2)]
        if side.depths is not None:
            values = np.dstack([values, side.depths.values.reshape(points.shape[:2])])
        if isinstance(side, GroundTruth):
            values = np.where(points[..., 2:] > 0, values, np.nan)
        rated = isinstance(side, Predictions) and not np.isnan(points[..., 2]).all()
        places = find_ids(side.image_ids, images.ids)
        order = np.argsort(places, kind="stable")
        starts = run_offsets(np.bincount(frames.video, minlength=len(frames.videos)))
        bounds, trials = np.searchsorted(places[order], starts), []
        for video, name in enumerate(frames.videos):
            own = frames.take(slice(starts[video], starts[video + 1]))
            rows = order[bounds[video] : bounds[video + 1]]
            tracks = None if side.tracks is None else side.tracks[rows]
            grid = Grid.of(places[rows] - starts[video], tracks, len(own))
            trials.append(
                Trial(
                    name,
                    grid.filled(values[rows]),
                    own.numbers,
                    None if own.times is None or np.isnan(own.times).any() else own.times,
                    frames.stated[video].get("rate"),
                    grid.filled(points[rows, :, 2]) if rated else None,
                    grid.people,
                    own.columns,
                )
            )
        return Recording(side.source, trials, names, side.unit, side.normalized, side.warnings)

    def ground_truth(self, units: Sequence[str] = ()) -> GroundTruth:
        """``units`` is the option. Converting to mm on the way spares a long recording a copy."""
        shared = self._shared(units, labels=True)
        absent = np.broadcast_to(np.nan, len(shared["image_ids"]))
        return GroundTruth(
            **shared,
            category_ids=np.broadcast_to(np.int64(1), len(absent)),
            ids=None,
            areas=absent,
            crowd=absent,
            stated_counts=absent,
            ignore_flags=absent,
            head_sizes=absent,
            area_rule="keypoints",
        )

    def predictions(self, units: Sequence[str] = ()) -> Predictions:
        shared = self._shared(units, labels=False)
        rated = any(trial.confidences is not None for trial in self.trials)
        return Predictions(
            **shared,
            category_ids=None,
            scores=np.broadcast_to(np.nan if rated else 1.0, len(shared["image_ids"])),
            scoreless=rated,
            marks_missing=True,
        )

    def _shared(self, units: Sequence[str], *, labels: bool) -> dict[str, Any]:
        count, dimensions = self.trials[0].values.shape[2:]
        unit = chosen_unit(self.unit, units, of_predictions=not labels)
        factor = MILLIMETRES.get(unit or "") if units and dimensions == 3 else None
        rows = list(map(_present, self.trials))
        ends, starts = run_offsets(np.array(list(map(len, rows)))), self._starts()
        points = np.empty((ends[-1], count, 3))
        depths = np.empty((ends[-1], count)) if dimensions == 3 else None
        for index, trial in enumerate(self.trials):
            part = slice(ends[index], ends[index + 1])
            z = None if depths is None else depths[part]
            _fill(points[part], z, trial, rows[index], factor or 1.0, labels)
        crowds = [trial.values.shape[1] for trial in self.trials]
        tracks = None
        if any(trial.people for trial in self.trials):
            people = (t.people or (None,) * n for t, n in zip(self.trials, crowds, strict=True))
            parts = zip(people, rows, crowds, strict=True)
            tracks = np.concatenate([objects(names)[own % n] for names, own, n in parts])
        places = zip(starts, rows, crowds, strict=False)
        return {
            "source": self.source,
            "images": Images(np.arange(starts[-1]), self.photos or self._frames()),
            "image_ids": np.concatenate([start + own // n for start, own, n in places]),
            "keypoints": Ragged.of_block(points),
            "depths": None if depths is None else Ragged.of_block(depths),
            "holds_angles": dimensions == 1,
            "boxes": np.broadcast_to(np.nan, (len(points), 4)),
            "categories": (Category(1, "instance", Skeleton(self.keypoints or numbered(count))),),
            "tracks": tracks,
            "unit": self.unit if factor is None else "mm",
            "conversion": None if factor is None else (self.unit, factor),
            "normalized": self.normalized,
            "warnings": self.warnings,
        }

    def _starts(self) -> Ints:
        return run_offsets(np.array(list(map(len, self.trials))))

    def _frames(self) -> RecordedFrames:
        trials, times = self.trials, None
        if any(trial.times is not None for trial in trials):
            times = np.concatenate(
                [np.full(len(t), np.nan) if t.times is None else t.times for t in trials]
            )
        columns = {
            name: np.concatenate([t.columns.get(name, np.full(len(t), None)) for t in trials])
            for name in dict.fromkeys(name for trial in trials for name in trial.columns)
        }
        return RecordedFrames(
            videos=tuple(trial.name for trial in trials),
            stated=tuple(map(_facts, trials)),
            video=np.repeat(np.arange(len(trials)), np.diff(self._starts())),
            numbers=np.concatenate([trial.numbers for trial in trials]),
            times=times,
            columns=columns,
        )


@dataclass(frozen=True, eq=False)
class Grid:
    """The place of each instance among a trial's frames and people."""

    frames: Ints
    slots: Ints
    length: int
    people: tuple[Id | None, ...] | None

    @staticmethod
    def of(frames: Ints, tracks: NDArray[Any] | None, length: int) -> Grid:
        """Place instances, which are in order of frame, by tracks if that tells them apart."""
        if tracks is not None and len(tracks):
            places: dict[Id | None, int] = {}
            slots = np.array([places.setdefault(track, len(places)) for track in tracks.tolist()])
            if len(np.unique(frames * len(places) + slots)) == len(frames):
                return Grid(frames, slots, length, tuple(places))
        return Grid(frames, np.arange(len(frames)) - np.searchsorted(frames, frames), length, None)

    def filled(self, rows: Floats) -> Floats:
        grid = np.full((self.length, self.slots.max(initial=0) + 1, *rows.shape[1:]), np.nan)
        grid[self.frames, self.slots] = rows
        return grid


def is_recording(side: GroundTruth | Predictions) -> bool:
    """Tell whether a side is motion that can be paired in time: a file of it, or 3D arrays."""
    if len(side.categories) > 1:
        return False
    if side.images is None:
        return side.dimensions == 3 and side.image_ids.dtype != object and len(side) > 0
    return isinstance(side.images.records, RecordedFrames)


def keypoints_of(side: GroundTruth | Predictions) -> tuple[str, ...]:
    """Give the keypoints of a side with one category; numbers if it names none."""
    named = side.categories[0].skeleton.keypoints if side.categories else ()
    return named or numbered(int(side.keypoints.counts.max(initial=0)) // 3)


def _facts(trial: Trial) -> dict[str, Any]:
    """Give the fields that all its frames share. A folder is often a participant."""
    facts = {"rate": trial.rate, "folder": trial.name.rpartition("/")[0]}
    return {name: value for name, value in facts.items() if value}


def _complete(values: NDArray[Any]) -> Flags:
    found: Flags = ~np.isnan(values[..., 0])
    for axis in range(1, values.shape[-1]):
        found &= ~np.isnan(values[..., axis])
    return found


def _present(trial: Trial) -> Ints:
    """Give the places, among all frames and people in turn, where somebody has a point."""
    poses = trial.values.reshape(-1, *trial.values.shape[2:])
    present = _complete(poses[:, 0])
    present[~present] = _complete(poses[~present]).any(axis=1)
    return np.flatnonzero(present)


def _fill(
    points: Floats, depths: Floats | None, trial: Trial, rows: Ints, factor: float, labels: bool
) -> None:
    """Write a trial's instances in the layout that scoring reads, with z apart."""
    poses = trial.values.reshape(-1, *trial.values.shape[2:])
    rated = None if labels else trial.confidences
    rated = None if rated is None else rated.reshape(poses.shape[:2])
    # Several passes over a block that stays in the cache cost little more than one.
    for start in range(0, len(rows), step := _POINTS_AT_ONCE // poses.shape[1] + 1):
        block = slice(start, start + step)
        values, own = np.multiply(poses[rows[block]], factor, dtype=np.float64), points[block]
        own[..., 0] = values[..., 0]
        # An angle's y is 1, so that an angle of 0 is not taken for a point that was not found.
        own[..., 1] = values[..., 1] if values.shape[-1] > 1 else 1
        own[..., 2] = rated[rows[block]] if rated is not None else 2 if labels else np.nan
        if depths is not None:
            depths[block] = values[..., 2]
        if np.isfinite(values).all():
            continue
        absent = ~_complete(values)
        # The checks look for what is no number in x and y.
        own[np.isinf(values[..., -1]), 0] = np.inf
        own[absent] = 0 if labels else np.nan
        if depths is not None:
            depths[block][absent] = np.nan
