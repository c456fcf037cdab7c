"""Describing images, labels and models so that they are known again in changed files.

Rows and ids shift when a label is added or removed, so they only decide where the points cannot.
"""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Ints, run_offsets
from posegauge._utils.text import printable
from posegauge.model.file_names import path_parts
from posegauge.model.images import Images
from posegauge.model.inputs import Instances, record_numbers
from posegauge.viewer import records
from posegauge.viewer.cases import Cases
from posegauge.viewer.marks.storage import (
    ImageName,
    LabelFile,
    MarkedLabel,
    MarkedModel,
    Outline,
    digest,
)
from posegauge.viewer.models import Model

_SAMPLE = 16
# How much speaks for two outlines being one label, the strongest first.
_SAME_POINTS, _NEAR, _SAME_NAME, _NOTHING = range(4)


class FoundLabel(NamedTuple):
    row: int
    changed: bool


class ImageIndex:
    """An image is known by its file name, and by its id only where that does not tell."""

    def __init__(self, images: Images) -> None:
        self._ids = list(map(printable, images.ids.tolist()))
        self._names = [n and printable("/".join(path_parts(n))) for n in images.file_names()]
        self._by_id = {key: image for image, key in enumerate(self._ids)}
        self._by_name = defaultdict(list)
        for image, name in enumerate(self._names):
            self._by_name[name].append(image)

    def name(self, image: int) -> ImageName:
        return ImageName(self._names[image], self._ids[image])

    def find(self, name: ImageName) -> int | None:
        named = self._by_name.get(name.file_name, [])
        if len(named) == 1 and name.file_name is not None:
            return named[0]
        image = self._by_id.get(name.id)
        return image if image is not None and self._names[image] == name.file_name else None

    def with_id(self, name: ImageName) -> int | None:
        return self._by_id.get(name.id)


class LabelIndex:
    """``cases`` are those of all the labels alone."""

    def __init__(self, cases: Cases, images: ImageIndex) -> None:
        self._cases, self._images = cases, images
        self._outlines: dict[int, dict[int, Outline]] = {}
        self._evidence: dict[LabelFile, int] = {}

    @cached_property
    def file(self) -> LabelFile:
        cases, truth = self._cases, self._cases.dataset.truth
        drawn = np.flatnonzero(np.bincount(cases.point_cases))
        spread = np.linspace(0, len(drawn) - 1, min(len(drawn), _SAMPLE)).astype(int)
        sample = tuple(
            (self._images.name(cases.images[case]), self._outline(case).digest)
            for case in drawn[spread].tolist()
        )
        return LabelFile(_path(truth), sample)

    def describe(self, image: int, row: int) -> MarkedLabel:
        outlines = self._in_image(image)
        return MarkedLabel(tuple(outlines.values()), list(outlines).index(row))

    def is_version_of(self, file: LabelFile) -> bool:
        """Tell whether these labels are those of that file, mended or not."""
        return self._weakest_evidence(file) == _SAME_NAME

    def find(self, image: int, label: MarkedLabel, file: LabelFile | None) -> FoundLabel | None:
        """Find a marked label among those that its image has now.

        Without a ``file`` that these labels stem from, only the very same points count.
        """
        outlines = self._in_image(image)
        weakest = _SAME_POINTS if file is None else self._weakest_evidence(file)
        now = list(outlines.values())
        if (place := _successors(label.in_image, now, weakest).get(label.place)) is None:
            return None
        changed = now[place].digest != label.in_image[label.place].digest
        return FoundLabel(list(outlines)[place], changed)

    def _weakest_evidence(self, file: LabelFile) -> int:
        """Give the least evidence that counts. With no label in common, a file may be another."""
        if file not in self._evidence:
            shares_a_label = any(
                outline.digest == known
                for name, known in file.sample
                if (image := self._images.find(name)) is not None
                for outline in self._in_image(image).values()
            )
            same_place = file.path is not None and file.path == self.file.path
            related = shares_a_label or (same_place and len(file.sample) <= 1)
            self._evidence[file] = _SAME_NAME if related else _NEAR if same_place else _SAME_POINTS
        return self._evidence[file]

    def _in_image(self, image: int) -> dict[int, Outline]:
        if image not in self._outlines:
            cases = np.flatnonzero(self._cases.images == image).tolist()
            self._outlines[image] = {
                int(self._cases.truth_rows[c]): self._outline(c) for c in cases
            }
        return self._outlines[image]

    def _outline(self, case: int) -> Outline:
        pairs, row = self._cases.place(case)
        truths, truth = pairs.category.truths, self._cases.dataset.truth
        points, box = truths.positions(pairs.truths[row]), truths.boxes[pairs.truths[row]]
        if np.isnan(points).all():
            points = np.array([box[:2], box[:2] + box[2:]])
        there, source_row = points[np.isfinite(points).all(axis=1)], self._cases.truth_rows[case]
        x, y = np.median(there, axis=0).tolist() if len(there) else (None, None)
        return Outline(
            digest=_points_digest(points),
            category=printable(pairs.category.name),
            centre=None if x is None or y is None else (round(x, 2), round(y, 2)),
            size=round(float(np.ptp(there, axis=0).max()), 2) if len(there) else 0,
            id=records.text_at(truth.ids, source_row),
            individual=records.text_at(truth.tracks, source_row),
        )


class ModelIndex:
    """A model is known by its predictions as they were read, which no option changes."""

    def __init__(self, model: Model) -> None:
        predictions = model.cases.dataset.predictions
        assert predictions is not None
        self._name, self._cases, self._predictions = model.name, model.cases, predictions
        self._offsets = run_offsets(predictions.keypoints.counts)
        run = predictions.origin.get("run")
        self.origin = printable(run) if run else _path(predictions)
        self._digest = digest(predictions.keypoints.values.tobytes(), predictions.scores.tobytes())

    def describe(self, image: int, row: int) -> MarkedModel:
        """``row`` is that of the case's prediction, or -1."""
        return MarkedModel(
            name=printable(self._name),
            origin=self.origin,
            digest=self._digest,
            image_digest=self._image_digest(image),
            record=None if row < 0 else int(record_numbers(self._predictions, row)),
            pose_digest=None if row < 0 else self._pose_digest(row),
        )

    def is_same(self, image: int, model: MarkedModel) -> bool:
        """Tell whether it is that model: a copy of it, or its file with this image unchanged."""
        same_origin = self.origin is not None and self.origin == model.origin
        return model.digest == self._digest or (
            same_origin and model.image_digest == self._image_digest(image)
        )

    def find(self, image: int, model: MarkedModel) -> int | None:
        """Give the row of the marked prediction."""
        rows = [r for r in self._rows(image).tolist() if self._pose_digest(r) == model.pose_digest]
        numbered = [row for row in rows if record_numbers(self._predictions, row) == model.record]
        return next(iter(numbered or rows), None)

    def _rows(self, image: int) -> Ints:
        rows = self._cases.pose_rows[self._cases.images == image]
        return np.asarray(rows[rows >= 0])

    def _pose_digest(self, row: int) -> str:
        start, stop = self._offsets[row : row + 2]
        return _points_digest(self._predictions.keypoints.values[start:stop])

    def _image_digest(self, image: int) -> str:
        return digest("".join(sorted(map(self._pose_digest, self._rows(image).tolist()))).encode())


def _successors(before: Sequence[Outline], now: Sequence[Outline], weakest: int) -> dict[int, int]:
    """Pair an image's labels with what became of them, by their places in the two lists.

    All are paired, so that the mark of a removed label does not pass to its neighbour.
    """
    alone = len(before) == len(now) == 1
    candidates = sorted(
        (*_likeness(old, new, alone), abs(first - second), first, second)
        for first, old in enumerate(before)
        for second, new in enumerate(now)
    )
    successors: dict[int, int] = {}
    for evidence, *_, first, second in candidates:
        if evidence <= weakest and first not in successors and second not in successors.values():
            successors[first] = second
    return successors


def _likeness(old: Outline, new: Outline, alone: bool) -> tuple[int, float, bool]:
    """Give the kind of evidence, the distance, and whether the names differ; lower is likelier."""
    gap = math.dist(old.centre, new.centre) if old.centre and new.centre else math.inf
    names = (old.id, old.individual)
    same_name = any(names) and names == (new.id, new.individual)
    if old.digest == new.digest:
        evidence = _SAME_POINTS
    elif old.category == new.category and gap <= min(old.size, new.size) / 2:
        evidence = _NEAR
    else:
        evidence = _SAME_NAME if same_name or (alone and old.id is None) else _NOTHING
    return evidence, gap, not same_name


def _points_digest(values: Floats) -> str:
    """Rounded to a hundredth of a pixel, so that saving a file again does not change it."""
    return digest(" ".join(f"{value:.2f}" for value in values.ravel().tolist()).encode())


def _path(side: Instances) -> str | None:
    path = side.origin.get("path") or side.path
    return None if path is None else printable(os.path.realpath(path))
