"""A DeepLabCut project's labels: today's, and those that a run saw."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.ragged import Ragged
from posegauge._utils.text import counted, listed, quoted
from posegauge.io.formats.deeplabcut_crops import listed_videos, picture_size
from posegauge.io.projects.deeplabcut.splits import as_merged
from posegauge.io.projects.tables import as_ground_truth, read_poses, tables_among
from posegauge.model.ids import Id
from posegauge.model.inputs import GroundTruth
from posegauge.model.problems import InputError, Problem, refusal
from posegauge.model.selection import joined, keypoint_names, renumbered, with_keypoints

_PREFIX = "CollectedData_"
_ANY_SIZE = (np.inf, np.inf)


class RunLabels(NamedTuple):
    truth: GroundTruth
    # The images in the order of the file's rows, which a split refers to.
    rows: list[Id]
    # The run's own copy is lost, and these are today's.
    substituted: bool
    warnings: tuple[Problem, ...]


class Labels:
    """Reads each file once, however many runs share it."""

    def __init__(self, folder: Path, settings: Mapping[str, Any]) -> None:
        self._folder, self._settings = folder, settings
        self._stem = f"{_PREFIX}{settings.get('scorer')}"
        self._of_iteration: dict[Path, RunLabels] = {}
        self._picture_size = cache(picture_size)
        self.files = tables_among(folder.glob(f"labeled-data/*/{_PREFIX}*"))

    @cached_property
    def today(self) -> GroundTruth:
        """The labels that a new training set would have: the scorer's, of the listed videos."""
        own = [file for file in self.files if file.stem == self._stem] or self.files
        videos = listed_videos(self._settings)
        # DeepLabCut too takes every folder if none is that of a listed video.
        used = [file for file in own if file.parent.name in videos] or own
        truth, unlisted = self._gathered(used), [f.parent.name for f in own if f not in used]
        message = (
            f"The labels in {listed(unlisted)} of labeled-data are left out, as DeepLabCut leaves "
            "them out: video_sets in config.yaml has no such video. Add it there to use them."
        )
        warnings = [Problem("video-not-listed", message, count=len(unlisted))] if unlisted else []
        return replace(truth, warnings=(*truth.warnings, *warnings))

    def by_scorer(self) -> list[GroundTruth]:
        scorers = dict.fromkeys(file.stem for file in self.files)
        return [
            replace(self._gathered([f for f in self.files if f.stem == stem]), source=stem)
            for stem in scorers
        ]

    def of_run(self, training_set: Path) -> RunLabels:
        if training_set not in self._of_iteration:
            self._of_iteration[training_set] = self._read(training_set)
        return self._of_iteration[training_set]

    def within_pictures(
        self, truth: GroundTruth, video_sizes: Mapping[str, tuple[int, int]]
    ) -> tuple[GroundTruth, tuple[Problem, ...]]:
        """Unlabel the points on or beyond their image's edge, as version 3 does.

        ``video_sizes`` serve where the images were not copied along.
        """
        pictures, sizes = {}, {}
        for image, name in zip(truth.images.ids.tolist(), truth.images.file_names(), strict=True):
            path = Path(self._folder, "labeled-data", *PurePosixPath(str(name)).parts[-2:])
            pictures[image] = self._picture_size((path,)) or _ANY_SIZE
            sizes[image] = self._picture_size((path,)) or video_sizes.get(path.parent.name)
        inside, count = _within(truth, {i: size or _ANY_SIZE for i, size in sizes.items()})
        if 2 * count > np.count_nonzero(truth.keypoints.values[2::3]):
            # Sizes that most labels exceed are not those of these images.
            inside, count = _within(truth, pictures)
        message = (
            f"{truth.source} has {counted(count, 'label')} on or beyond the image's edge. As in "
            "DeepLabCut 3, those are not scored. Move or delete them."
        )
        return inside, (Problem("labels-beyond-image", message, count=count),) if count else ()

    def _read(self, training_set: Path) -> RunLabels:
        files = tables_among(training_set.glob(f"{_PREFIX}*"))
        if not files:
            message = (
                f"{training_set} has lost its copy of the labels, so those in labeled-data are "
                "used. Labels that were corrected since the training change the figures."
            )
            rows = as_merged(self.today.images.ids.tolist())
            return RunLabels(self.today, rows, True, (Problem("run-labels-missing", message),))
        table = read_poses(next((file for file in files if file.stem == self._stem), files[0]))
        truth = self._with_limbs(as_ground_truth(table, (self._folder,)))
        return RunLabels(truth, table.picture_ids().tolist(), False, self._changes(truth))

    def _gathered(self, files: list[Path]) -> GroundTruth:
        read = {}
        for file in files:
            try:
                read[file] = as_ground_truth(read_poses(file), (self._folder,))
            except InputError as error:
                # The labelling window saves a file even for a video that nobody has labelled.
                if error.code != "no-instances":
                    raise
        copies = _copies(read)
        if not (parts := [truth for file, truth in read.items() if file not in copies]):
            raise refusal(
                "no-annotations",
                f"{self._folder} has no labels in labeled-data/VIDEO/{self._stem}.h5 or .csv. "
                "Label frames with deeplabcut.label_frames, and save them.",
            )
        truth, folder = renumbered(joined(parts)), self._folder / "labeled-data"
        stated = self._listed("multianimalbodyparts") or self._listed("bodyparts")
        # DeepLabCut too leaves out the bodyparts that the settings no longer name.
        names = [name for name in dict.fromkeys(map(str, stated)) if name in keypoint_names(parts)]
        truth = with_keypoints(truth, names) if names else truth
        warnings = (*truth.warnings, *copies.values())
        return self._with_limbs(replace(truth, source=str(folder), path=folder, warnings=warnings))

    def _listed(self, key: str) -> list[Any]:
        value = self._settings.get(key)
        return value if isinstance(value, list) else []

    def _with_limbs(self, truth: GroundTruth) -> GroundTruth:
        (category,) = truth.categories
        names = category.skeleton.keypoints
        ends = [
            [names.index(str(name)) for name in limb if str(name) in names]
            for limb in self._listed("skeleton")
            if isinstance(limb, list)
        ]
        limbs = tuple((limb[0], limb[1]) for limb in ends if len(limb) == 2)
        skeleton = replace(category.skeleton, limbs=limbs)
        return replace(truth, categories=(replace(category, skeleton=skeleton),))

    def _changes(self, truth: GroundTruth) -> tuple[Problem, ...]:
        if not self.files:
            return ()
        try:
            names = keypoint_names([truth, self.today])
        except InputError as error:
            message = f"Today's labels could not be compared with those of the training. {error}"
            return (Problem("labels-changed", message),)
        then, now = _poses_by_image(truth, names), _poses_by_image(self.today, names)
        kinds = {
            "added": now.keys() - then.keys(),
            "changed": {image for image in then.keys() & now.keys() if then[image] != now[image]},
            "removed": then.keys() - now.keys(),
        }
        frames = [str(image) for images in kinds.values() for image in sorted(images, key=str)]
        if not frames:
            return ()
        counts = ", ".join(f"{counted(len(v), 'frame')} {kind}" for kind, v in kinds.items() if v)
        message = (
            f"The labels in labeled-data differ from those in {truth.source}: {counts}, first "
            f"{quoted(frames[0])}. A run is scored against the labels that it saw. To use today's, "
            "run deeplabcut.create_training_dataset, then train and evaluate again."
        )
        return (Problem("labels-changed", message, count=len(frames), examples=tuple(frames[:5])),)


def _within(truth: Any, sizes: Mapping[Id, tuple[float, float]]) -> tuple[GroundTruth, int]:
    """Give the labels without the points outside their images, and the number of those."""
    points = truth.keypoints.values.reshape(len(truth), -1, 3).copy()
    limits = np.array([sizes[image] for image in truth.image_ids.tolist()]).reshape(-1, 1, 2)
    outside = ((points[..., :2] <= 0) | (points[..., :2] >= limits)).any(axis=2)
    points[outside] = np.nan, np.nan, 0
    landmarks, more = _within(truth.landmarks, sizes) if truth.landmarks else (None, 0)
    inside = replace(truth, keypoints=Ragged.of_block(points), landmarks=landmarks)
    return inside, int(outside.sum()) + more


def _copies(read: Mapping[Path, GroundTruth]) -> dict[Path, Problem]:
    """The files whose rows are about another video's folder, which has labels of its own."""
    about = {
        file: {PurePosixPath(record["file_name"]).parent.name for record in truth.images.records}
        for file, truth in read.items()
    }
    originals = {file.parent.name for file, folders in about.items() if file.parent.name in folders}
    return {
        file: Problem(
            "labels-copy-skipped",
            f"{file} is left out. Its rows are for the images in {listed(sorted(folders))}, whose "
            "own labels are used. If it is a backup, move it out of labeled-data.",
        )
        for file, folders in about.items()
        if file.parent.name not in folders and folders <= originals
    }


def _poses_by_image(truth: GroundTruth, names: list[str]) -> dict[Id, set[bytes]]:
    """Give each image's poses in a form that can be compared.

    To a hundredth of a pixel, as a CSV copy may be rounded; who is who does not count.
    """
    poses = defaultdict(set)
    landmarks: Any = truth.landmarks
    for side in filter(None, (with_keypoints(truth, names), landmarks)):
        xy = side.keypoints.values.reshape(len(side), -1, 3)[..., :2]
        rounded = np.nan_to_num(xy.round(2), nan=-1.0) + 0.0
        for image, pose in zip(side.image_ids.tolist(), rounded, strict=True):
            poses[image].add(pose.tobytes())
    return poses
