"""Ground truth and predictions, joined and split by category."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posegauge.core.arrays import Flags, Floats, Value, plain
from posegauge.core.ids import Id
from posegauge.core.images import Images
from posegauge.core.inputs import GroundTruth, Predictions
from posegauge.core.poses import Poses, Truths
from posegauge.core.problems import Problem
from posegauge.core.protocol import Protocol
from posegauge.core.skeleton import Skeleton
from posegauge.evaluation.options import Settings
from posegauge.scoring.similarity import Extents


@dataclass(frozen=True, eq=False, repr=False)
class Subject:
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

    def within(self, included: Flags) -> Subject:
        truths, poses = included[self.truths.images], included[self.poses.images]
        return replace(
            self,
            truths=self.truths.take(truths),
            truth_extents=self.truth_extents.take(truths),
            poses=self.poses.take(poses),
            pose_extents=self.pose_extents.take(poses),
        )

    def boxes(self, truths: Truths) -> Floats:
        """The boxes of some of its truths, or else the extents of their labelled keypoints."""
        spans = self.truth_extents.boxes[np.searchsorted(self.truths.rows, truths.rows)]
        return np.where(np.isfinite(truths.boxes), truths.boxes, spans)

    def settings(self) -> dict[str, Any]:
        return {
            "keypoints": list(self.skeleton.keypoints),
            "sigmas": list(self.skeleton.sigmas),
            "sigmas_from": self.sigma_origin,
            "area": self.area_rule,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Value):
    """``included`` are the images that are scored, and ``seen`` those that the model saw."""

    truth: GroundTruth
    predictions: Predictions | None
    settings: Settings
    subjects: tuple[Subject, ...]
    included: Flags
    seen: Flags
    problems: tuple[Problem, ...]

    @property
    def images(self) -> Images:
        return self.truth.images

    @property
    def protocol(self) -> Protocol:
        return self.settings.protocol

    @property
    def score_rule(self) -> str:
        scoreless = self.predictions is not None and self.predictions.scoreless
        return self.settings.score or ("keypoint-mean" if scoreless else "instance")

    def annotated(self) -> Flags:
        """The images with a truth that counts."""
        flags = np.zeros(len(self.images), bool)
        for subject in self.subjects:
            flags[subject.truths.images[~subject.truths.ignored]] = True
        return flags

    def within(self, included: Flags) -> Dataset:
        subjects = tuple(subject.within(included) for subject in self.subjects)
        return replace(self, included=included, subjects=subjects)

    def truth_hash(self) -> str:
        """Of all that scoring uses, whatever the format and spelling of the files."""
        import hashlib

        images = self.images
        names = [images.file_name(image) for image in range(len(images))]
        digest = hashlib.sha256(
            ascii((images.ids.tolist(), names, [s.id for s in self.subjects])).encode()
        )
        columns = [images.numbers(subset.field) for subset in self.protocol.subsets]
        for column in (*columns, *(c for s in self.subjects for c in vars(s.truths).values())):
            digest.update(column.tobytes())
        return digest.hexdigest()

    def resolved(self) -> dict[str, Any]:
        """The settings as every JSON document states them; None where categories differ."""
        protocol = self.protocol
        categories = {subject.name: subject.settings() for subject in self.subjects}
        return {
            "protocol": protocol.name,
            **{key: shared([c[key] for c in categories.values()]) for key in _PER_CATEGORY},
            "max_detections": protocol.max_detections,
            "score": self.score_rule,
            "thresholds": list(protocol.thresholds),
            "area_ranges": {n: plain(np.array(r)) for n, r in protocol.area_ranges.items()},
            "only_predicted_images": self.settings.only_predicted_images,
            "ignore_unknown_images": self.settings.ignore_unknown_images,
            "per_category": categories,
        }


_PER_CATEGORY = ("keypoints", "sigmas", "sigmas_from", "area")


def shared(values: list[Any]) -> Any:
    """The one value that all are, or None."""
    return values[0] if values and all(value == values[0] for value in values) else None
