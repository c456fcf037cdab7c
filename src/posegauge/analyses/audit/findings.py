"""The kinds of finding, and a finding as the row that users get."""

from __future__ import annotations

from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Row, plain
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.model.inputs import record_file, record_numbers

Kind = Literal["impossible", "duplicate", "mirrored", "exchanged", "displaced", "missing"]
KINDS: dict[Kind, str] = {
    "impossible": "The label breaks a rule, such as lying outside the image.",
    "duplicate": "One instance is labelled twice.",
    "mirrored": "Left and right are exchanged.",
    "exchanged": "Two keypoints are exchanged.",
    "displaced": "One keypoint lies far from where the others put it.",
    "missing": "The models agree on an instance that nobody labelled.",
}
# The score from which a finding is a suspect.
SUSPECT = 0.5


class Finding(NamedTuple):
    """``truth`` and ``twin`` are positions among the category's truths; ``image`` is an index."""

    category: JoinedCategory
    truth: int | None
    image: int
    kind: Kind
    keypoints: Flags
    score: float
    reason: str
    suggested: Floats | None = None
    twin: int | None = None

    def row(self, dataset: Dataset) -> Row:
        truths, source, images = self.category.truths, dataset.truth, dataset.images
        row = None if self.truth is None else int(truths.rows[self.truth])
        video, frame = dataset.frames.place(self.image) or (None, None)
        return {
            "truth": None if row is None else record_numbers(source, row),
            "image": images.id(self.image),
            "kind": self.kind,
            "keypoints": keypoint_names_in(self.category, self.keypoints),
            "score": self.score,
            "reason": self.reason,
            "file_name": images.file_name(self.image),
            "video": video,
            "frame": frame,
            "individual": None if row is None or source.tracks is None else source.tracks.item(row),
            "annotation_id": None if row is None or source.ids is None else source.ids.item(row),
            "source": None if row is None else record_file(source, row),
            "category": self.category.name,
            "other_truth": None
            if self.twin is None
            else record_numbers(source, int(truths.rows[self.twin])),
            "points": None if row is None else plain(truths.positions(self.truth)),
            "suggested": None if self.suggested is None else plain(self.suggested),
        }


def keypoint_names_in(category: JoinedCategory, keypoints: Flags) -> list[str]:
    return list(compress(category.skeleton.keypoints, keypoints.tolist()))


def shared_keypoints(category: JoinedCategory, model: JoinedCategory) -> Flags:
    """The category's keypoints that the model predicts."""
    return np.array([name not in model.left_out for name in category.skeleton.keypoints], bool)


def evidence_score(evidence: Floats) -> Floats:
    """From log odds to 0..1, slowly enough that strong findings still differ."""
    return np.asarray(0.5 + np.arctan(evidence / 4) / np.pi)
