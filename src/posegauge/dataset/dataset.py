"""Ground truth and predictions, joined and split by category."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Value
from posegauge.dataset.options import Settings
from posegauge.model.ids import Id
from posegauge.model.images import Images
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.poses import Poses, Truths
from posegauge.model.problems import Problem, Scope, raise_errors, within
from posegauge.model.protocol import Protocol
from posegauge.model.skeleton import Skeleton
from posegauge.scoring.similarity import Extents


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
        """The boxes of some of its truths, or else the extents of their labelled keypoints."""
        spans = self.truth_extents.boxes[np.searchsorted(self.truths.rows, truths.rows)]
        return np.where(np.isfinite(truths.boxes), truths.boxes, spans)

    def lacks_areas(self, truth: GroundTruth) -> Flags:
        """Its truths whose area was made up from the box or the keypoints, unasked."""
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
    """What every feature starts from. It needs neither sigmas nor predictions.

    ``included`` are the images that are scored, and ``seen`` those that the model saw. The
    ``rows`` of each category's truths and poses lead back to all else that a record came with.
    """

    truth: GroundTruth
    predictions: Predictions | None
    settings: Settings
    categories: tuple[JoinedCategory, ...]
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
        return self.settings.score or self.usual_score_rule

    @property
    def usual_score_rule(self) -> str:
        scoreless = self.predictions is not None and self.predictions.scoreless
        return self.protocol.score or ("keypoint-mean" if scoreless else "instance")

    def checked(self, scopes: Scope) -> list[Problem]:
        """The warnings for a feature that depends on these scopes. Their errors are raised."""
        problems = within(self.problems, scopes)
        raise_errors(problems)
        return problems

    def annotated(self) -> Flags:
        """The images with a truth that counts."""
        flags = np.zeros(len(self.images), bool)
        for category in self.categories:
            flags[category.truths.images[~category.truths.ignored]] = True
        return flags

    def within(self, included: Flags) -> Dataset:
        categories = tuple(category.within(included) for category in self.categories)
        return replace(self, included=included, categories=categories)

    def truth_hash(self) -> str:
        """Of all that scoring uses, whatever the format and spelling of the files."""
        import hashlib

        images = self.images
        names = [images.file_name(image) for image in range(len(images))]
        digest = hashlib.sha256(
            ascii((images.ids.tolist(), names, [s.id for s in self.categories])).encode()
        )
        columns = [images.numbers(subset.field) for subset in self.protocol.subsets]
        for column in (*columns, *(c for s in self.categories for c in vars(s.truths).values())):
            digest.update(column.tobytes())
        return digest.hexdigest()


def shared(values: list[Any]) -> Any:
    """The one value that all are, or None."""
    return values[0] if values and all(value == values[0] for value in values) else None
