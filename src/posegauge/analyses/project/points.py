"""The labelled points of one run's split with their errors, whether or not it left poses."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Row, defined_mean, plain, ratio
from posegauge.analyses.distances.figures import error_cap
from posegauge.analyses.distances.points import measure
from posegauge.analyses.distances.videos import video_rows
from posegauge.dataset.dataset import Dataset, keypoint_cutoffs
from posegauge.dataset.normalizers import normalizing_lengths
from posegauge.engine.chance import Estimate, Mean, Quantity, Units
from posegauge.io.projects.project import SavedDistances
from posegauge.model.ids import find_ids
from posegauge.model.images import Images
from posegauge.model.inputs import GroundTruth


class SplitPoints(NamedTuple):
    """An entry for each labelled point. Its error is NaN if the run did not find it.

    ``all_images`` are those of every split, and ``included`` marks this one's.
    """

    all_images: Images
    included: Flags
    images: Ints
    errors: Floats
    confident: Flags
    cap: float

    @staticmethod
    def of_poses(dataset: Dataset) -> SplitPoints:
        measured = measure(dataset, "box")
        points, cutoffs = measured.labelled, keypoint_cutoffs(dataset, measured.keypoints)
        confident = points.confidences >= cutoffs[points.keypoints]
        columns = points.images, points.errors, confident
        return SplitPoints(dataset.images, dataset.included, *columns, error_cap(measured.sizes))

    @staticmethod
    def of_distances(labels: Dataset, saved: SavedDistances) -> SplitPoints:
        """Take the distances that DeepLabCut 2 saves, which are of the found points only."""
        images = find_ids(saved.images, labels.images.ids)
        confident = saved.confidences >= keypoint_cutoffs(labels, saved.keypoints.tolist())
        own = labels.included[images]
        columns = images[own], saved.distances[own], confident[own]
        sizes = [normalizing_lengths(labels, c, c.truths, "box") for c in labels.categories]
        cap = error_cap(np.concatenate(sizes))
        return SplitPoints(labels.images, labels.included, *columns, cap)._with_missed(labels.truth)

    @property
    def coverage(self) -> float:
        return float(ratio(np.isfinite(self.errors).sum(), len(self.errors)))

    def units(self) -> Units:
        labelled = np.bincount(self.images, minlength=len(self.included)) > 0
        return Units.of_frames(self.all_images.frames, self.included, labelled)

    def among(self, images: Images, cap: float) -> SplitPoints:
        """Number the points by a longer list of images, which other runs share, under their cap."""
        places, included = find_ids(self.all_images.ids, images.ids), np.zeros(len(images), bool)
        included[places[self.included]] = True
        return self._replace(
            all_images=images, included=included, images=places[self.images], cap=cap
        )

    def capped_error(self) -> Estimate:
        """Give the mean error if a missed point costs the cap, so that omitting never pays."""
        quantity = Quantity.error("capped_error", "the capped error", ceiling=self.cap)
        return Estimate(Mean(quantity, np.fmin(self.errors, self.cap), self.images), self.units())

    def figures(self) -> Row:
        capped = self.capped_error()
        quantity = Quantity.error("pixel_error", "the pixel error")
        found = Estimate(Mean(quantity, self.errors, self.images), capped.units)
        return {
            "images": int(self.included.sum()),
            "pixel_error": found.value,
            "capped_error": capped.value,
            "error_cap": self.cap,
            "intervals": {"pixel_error": found.interval(), "capped_error": capped.interval()},
            **capped.units.to_dict(),
            "coverage": plain(self.coverage),
            "pixel_error_confident": plain(defined_mean(self.errors[self.confident])),
            "kept": plain(ratio(self.confident.sum(), len(self.errors))),
            "per_video": video_rows(self.errors, self.images, self.all_images.frames, self.cap),
        }

    def _with_missed(self, truth: GroundTruth) -> SplitPoints:
        """Add an entry for each labelled point that has none yet."""
        lacking = -np.bincount(self.images, minlength=len(self.included))
        for side in filter(None, (truth, truth.landmarks)):
            labelled = (side.keypoints.values[2::3] > 0).reshape(len(side), -1).sum(axis=1)
            np.add.at(lacking, find_ids(side.image_ids, truth.images.ids), labelled)
        images = np.arange(len(lacking)).repeat(np.where(self.included, lacking.clip(0), 0))
        return self._replace(
            images=np.append(self.images, images),
            errors=np.append(self.errors, np.full(len(images), np.nan)),
            confident=np.append(self.confident, np.zeros(len(images), bool)),
        )
