"""Ground truth and predictions, joined and split by category."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Value, objects
from posegauge._utils.hints import DataFrame
from posegauge._utils.text import counted, printable
from posegauge.dataset.settings import Settings
from posegauge.engine.similarity import Extents
from posegauge.model.frames import Basis, Frames
from posegauge.model.ids import Id
from posegauge.model.images import Images
from posegauge.model.inputs import GroundTruth, Predictions, record_numbers
from posegauge.model.poses import Poses, Truths
from posegauge.model.problems import InputError, Problem, Scope, declared, raise_errors, within
from posegauge.model.protocol import Protocol
from posegauge.model.skeleton import Skeleton
from posegauge.model.timing import Timing

USUAL_CUTOFF = 0.6


@dataclass(frozen=True, eq=False, repr=False)
class JoinedCategory:
    """One category's skeleton and instances."""

    id: Id
    name: str
    skeleton: Skeleton
    sigma_origin: str
    area_rule: str
    # Whether the rule was asked for, or is only the default.
    area_chosen: bool
    truths: Truths
    truth_extents: Extents
    poses: Poses
    pose_extents: Extents
    # Labelled keypoints that are not scored, since the predictions lack them.
    left_out: tuple[str, ...] = ()

    def within(self, included: Flags) -> JoinedCategory:
        truths, poses = included[self.truths.images], included[self.poses.images]
        return replace(
            self,
            truths=self.truths.take(truths),
            truth_extents=self.truth_extents.take(truths),
            poses=self.poses.take(poses),
            pose_extents=self.pose_extents.take(poses),
        )

    def boxes(self, truths: Truths) -> Floats:
        """Give the boxes of some of its truths, or else the extents of their labelled keypoints."""
        spans = self.truth_extents.boxes[np.searchsorted(self.truths.rows, truths.rows)]
        return np.where(np.isfinite(truths.boxes), truths.boxes, spans)

    def lacks_areas(self, truth: GroundTruth) -> Flags:
        """Flag its truths whose area was made up from the box or the keypoints, unasked."""
        return np.isnan(truth.areas[self.truths.rows]) & (not self.area_chosen)

    def settings(self) -> dict[str, Any]:
        return {
            "keypoints": list(self.skeleton.keypoints),
            "sigmas": list(self.skeleton.sigmas),
            "sigmas_from": self.sigma_origin,
            "area": self.area_rule,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Value):
    """Labels and one model's predictions, read, joined and checked. ``load`` makes one.

    Every analysis starts from it, and every result has its own as ``dataset``. Either side may be
    absent, and it needs no sigmas.

    Attributes:
        keypoints: the names of each category's keypoints, by the category's name.
        dimensions, unit: 2 and "px"; 3 and "mm", or None if the unit is not known; or for tables
            of angles 1 and "deg".
        warnings: a ``Problem`` for everything doubtful in the input.

    Example:
        >>> import posegauge
        >>> data = posegauge.load("gt.json", "model_a.json")
        >>> data.keypoints["person"][0], data.dimensions, data.warnings
        ('nose', 2, ())
        >>> posegauge.evaluate(data).dataset is data
        True
    """

    # ``included`` are the images that are scored, and ``seen`` those that the model saw. The
    # ``rows`` of each category's truths and poses lead back to all else that a record came with.
    truth: GroundTruth
    predictions: Predictions | None
    settings: Settings
    categories: tuple[JoinedCategory, ...]
    included: Flags
    seen: Flags
    problems: tuple[Problem, ...]
    # Where the predictions list their images: the labelled one of each, or a negative number.
    predicted_images: Ints | None = None

    @property
    def keypoints(self) -> dict[str, tuple[str, ...]]:
        return {category.name: category.skeleton.keypoints for category in self.categories}

    @property
    def dimensions(self) -> int:
        return self.truth.dimensions

    @property
    def unit(self) -> str | None:
        return "px" if self.dimensions == 2 else self.truth.unit

    @property
    def timing(self) -> Timing:
        timing = None if self.predictions is None else self.predictions.timing
        return timing or Timing()

    def refuse_angles(self) -> None:
        """Refuse a table of angles, for an analysis of points."""
        if self.truth.holds_angles:
            raise InputError(
                angles_not_points(
                    self.predictions if self.truth.stands_in and self.predictions else self.truth
                )
            )

    @property
    def warnings(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in self.problems if problem.severity == "warning")

    @property
    def files(self) -> frozenset[Path]:
        sides = (side for side in (self.truth, self.predictions) if side is not None)
        return self.settings.files.union(*(side.files for side in sides))

    @cached_property
    def frames(self) -> Frames:
        """Each image's video and frame: by the labels, unless only the predictions state them."""
        own, places = self.images.frames, self.predicted_images
        if own.times is None and self.timing.rate:
            return replace(own, times=own.numbers / self.timing.rate)
        predicted = None if self.predictions is None else self.predictions.images
        if predicted is None or places is None or (own.basis >= Basis.FOLDER).any():
            return own
        chosen = np.full(len(own), -1)
        chosen[places[places >= 0]] = np.flatnonzero(places >= 0)
        if (chosen < 0).any() or (predicted.frames.basis[chosen] < Basis.FOLDER).any():
            return own
        return predicted.frames.take(chosen)

    def to_frame(self) -> DataFrame:
        """Give a pandas table with a row for each labelled or predicted point that is scored.

        ``side`` is "label" or "prediction", and ``record`` the instance's place in its file.
        """
        import pandas

        return pandas.concat(map(pandas.DataFrame, self._point_columns()), ignore_index=True)

    def __repr__(self) -> str:
        labels = sum(len(category.truths) for category in self.categories)
        poses = sum(len(category.poses) for category in self.categories)
        sides = []
        if not self.truth.stands_in:
            sides.append(f"{counted(labels, 'label')} from {self.truth.source}")
        if self.predictions is not None:
            sides.append(f"{counted(poses, 'prediction')} from {self.predictions.source}")
        images = counted(int(self.included.sum()), "image")
        return printable(f"<Dataset of {images}: {' and '.join(sides)}>")

    def _point_columns(self) -> Iterator[dict[str, Any]]:
        names, axes = objects(self.images.file_names()), "xyz" if self.dimensions > 1 else ["angle"]
        places = [self.frames.place(image) or (None, None) for image in range(len(self.images))]
        videos, frames = (objects([place[part] for place in places]) for part in (0, 1))
        for category in self.categories:
            truths, poses = category.truths, category.poses
            sides: list[tuple[str, Any, Truths | Poses, str, Floats]] = [
                ("label", self.truth, truths, "visibility", truths.visibility),
                ("prediction", self.predictions, poses, "confidence", poses.confidences()),
            ]
            for side, source, instances, title, rating in sides:
                positions = instances.positions()
                rows, keypoints = np.nonzero(~np.isnan(positions[..., 0]))
                images = instances.images[rows]
                yield {
                    "side": side,
                    "record": record_numbers(source, instances.rows[rows]),
                    "image_id": self.images.ids[images],
                    "file_name": names[images],
                    "video": videos[images],
                    "frame": frames[images],
                    **({} if self.frames.times is None else {"time": self.frames.times[images]}),
                    "category": category.name,
                    "keypoint": objects(category.skeleton.keypoints)[keypoints],
                    **dict(zip(axes, positions[rows, keypoints].T, strict=False)),
                    title: rating[rows, keypoints],
                }

    @property
    def images(self) -> Images:
        return self.truth.images

    @property
    def protocol(self) -> Protocol:
        return self.settings.protocol

    @property
    def score_rule(self) -> str:
        return self.settings.score or self.usual_score_rule

    @property
    def usual_score_rule(self) -> str:
        scoreless = self.predictions is not None and self.predictions.scoreless
        return self.protocol.score or ("keypoint-mean" if scoreless else "instance")

    def checked(self, scopes: Scope) -> list[Problem]:
        """Give the warnings for a feature that depends on these scopes, and raise the errors."""
        problems = within(self.problems, scopes)
        raise_errors(problems)
        return problems

    def annotated(self) -> Flags:
        """Flag the images with a truth that counts."""
        flags = np.zeros(len(self.images), bool)
        for category in self.categories:
            flags[category.truths.images[~category.truths.ignored]] = True
        return flags

    def within(self, included: Flags) -> Dataset:
        categories = tuple(category.within(included) for category in self.categories)
        return replace(self, included=included, categories=categories)

    def truth_hash(self) -> str:
        """Hash all of the labels that scoring uses, whatever the files' format and spelling."""
        import hashlib

        images = self.images
        names = images.file_names()
        digest = hashlib.sha256(
            ascii((images.ids.tolist(), names, [s.id for s in self.categories])).encode()
        )
        columns = [images.numbers(subset.field) for subset in self.protocol.subsets]
        for column in (*columns, *(c for s in self.categories for c in vars(s.truths).values())):
            digest.update(b"" if column is None else column.tobytes())
        return digest.hexdigest()


def angles_not_points(side: GroundTruth | Predictions) -> Problem:
    message = f"{side.source} holds angles, and this analysis needs points. Use 'posegauge angles'."
    return Problem("angles-not-points", message, "error")


def shared(values: list[Any]) -> Any:
    """Give the value that all have, or None if they differ."""
    return values[0] if values and all(value == values[0] for value in values) else None


def has_sigmas(dataset: Dataset) -> bool:
    """Tell whether every category with annotations has them, so that AP can be computed."""
    return all(p.severity != "error" for p in declared(dataset.problems, Scope.SIGMAS))


def lacks_sigmas(dataset: Dataset) -> bool:
    """Tell whether sigmas are merely absent, and not given wrongly."""
    errors = {p.code for p in declared(dataset.problems, Scope.SIGMAS) if p.severity == "error"}
    return errors == {"sigmas-missing"}


def sigma_warnings(dataset: Dataset) -> list[Problem]:
    """Give the one warning on how to get AP, for a result that does without sigmas."""
    missing = (problem for problem in dataset.problems if problem.code == "sigmas-missing")
    return [replace(problem, severity="warning") for problem in missing]


def confident_from(dataset: Dataset) -> float:
    """Give the confidence from which a point counts as confident."""
    given = dataset.settings.cutoff
    return (dataset.protocol.cutoff or USUAL_CUTOFF) if given is None else given


def keypoint_cutoffs(dataset: Dataset, keypoints: Iterable[str]) -> Floats:
    """Give the confidence from which each of these keypoints counts as confident."""
    own, usual = dataset.settings.cutoffs, confident_from(dataset)
    return np.array([own.get(name, usual) for name in keypoints], np.float64)


def stated_cutoff(dataset: Dataset) -> dict[str, Any]:
    """Give the cut-off for a result's settings, with those of single keypoints if there are any."""
    own = dataset.settings.cutoffs
    return {"cutoff": confident_from(dataset)} | ({"cutoffs": dict(own)} if own else {})
