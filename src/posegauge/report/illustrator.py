"""Poses on their photos, as the cases of a gallery."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from posegauge._utils.arrays import Flags, Floats
from posegauge._utils.files import PathLike
from posegauge._utils.text import shorten_all
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.io.photos.photos import Photos, crop
from posegauge.io.photos.search import NoPhotoError
from posegauge.model.frames import is_made_up
from posegauge.model.ids import Id
from posegauge.model.inputs import record_numbers
from posegauge.model.skeleton import IndexPairs
from posegauge.output import poses as drawing
from posegauge.output.blocks import Block, Case, Gallery, Lines
from posegauge.output.mean_pose import guess_limbs, mean_pose
from posegauge.output.paths import ShortPaths

_LONGEST_NAME = 60
# Enough of the photo's own pixels to zoom into, in a file that can still be mailed.
_LEAST_PIXELS, _MOST_PIXELS = 400, 800


class Sketch(NamedTuple):
    """One case to draw. Its ``faulty`` keypoints are marked in ``colour`` on the second pose."""

    image: int
    category: JoinedCategory
    poses: Sequence[drawing.Pose]
    caption: str
    box: Floats | None = None
    faulty: Sequence[int] = ()
    colour: str = ""
    behind: Sequence[drawing.Pose] = ()
    first_on_top: bool = False

    @property
    def needs_close_up(self) -> bool:
        return bool(self.faulty) and len(self.category.skeleton.keypoints) > drawing.MANY_KEYPOINTS


class Illustrator:
    def __init__(self, dataset: Dataset, image_dir: PathLike | None) -> None:
        self._dataset, self._photos = dataset, Photos(dataset.truth, image_dir)
        self._advice = "" if image_dir else " Name their folder with --image-dir."
        self._short = ShortPaths(map(str, self._photos.folders))
        self._limbs: dict[Id, IndexPairs] = {}
        self._credits: dict[str, str] = {}

    @cached_property
    def photographed(self) -> Flags:
        return self._photos.available() & self._dataset.included

    def photo_note(self, *, short: bool = True) -> str:
        """Say how many photos there are, and where a missing one was looked for; or nothing."""
        included = self._dataset.included
        try:
            for image in (included & ~self.photographed).nonzero()[0][:1].tolist():
                self._photos.locate(image)
        except NoPhotoError as error:
            cause = self._short(str(error)) if short else str(error)
            return (
                f"There are photos for {self.photographed.sum():,} of {included.sum():,} images. "
                f"{cause}{self._advice}"
            )
        return ""

    def gallery(self, title: str, sketches: Sequence[Sketch]) -> Gallery:
        names = shorten_all((self._name(sketch.image) for sketch in sketches), _LONGEST_NAME)
        return Gallery(
            title, [case for s in sketches for case in self._cases(s, names[self._name(s.image)])]
        )

    def credits(self) -> list[Block]:
        """Credit the photos that were drawn since the last call."""
        lines = [f"Photo {name}: {source}" for name, source in self._credits.items()]
        self._credits.clear()
        return [Lines("notes", lines)] if lines else []

    def _name(self, image: int) -> str:
        images = self._dataset.images
        record, frame = images.records[image], images.frames.place(image)
        if frame and (not record.get("file_name") or is_made_up(record)):
            return f"{frame[0]}, frame {frame[1]}"
        return images.file_name(image) or f"Image {images.id(image)}"

    def _cases(self, sketch: Sketch, name: str) -> list[Case]:
        photo, note = None, ""
        try:
            photo = self._photos.picture(sketch.image)
            if source := self._dataset.images.records[sketch.image].get("flickr_url"):
                self._credits[name] = str(source)
        except NoPhotoError as error:
            if self.photographed[sketch.image]:
                note = f" {self._short(str(error))}"
            elif self.photographed.any():
                note = " No photo found."
        whole = drawing.window_around(sketch.poses, sketch.box)
        views = [(whole, sketch.caption + note)]
        if sketch.needs_close_up:
            close = drawing.close_up(sketch.poses, sketch.faulty, whole)
            views.append((close, "Close-up of the case to the left, where most of its faults are."))
        cases = []
        for window, caption in views:
            pixels = round(min(max(window.side, _LEAST_PIXELS), _MOST_PIXELS))
            svg = drawing.drawing(
                sketch.poses,
                self._limbs_of(sketch.category),
                sketch.faulty,
                sketch.colour,
                window,
                None if photo is None else crop(photo, *window, pixels),
                sketch.behind,
                sketch.category.skeleton.keypoints,
                first_on_top=sketch.first_on_top,
            )
            cases.append(Case(svg, name, caption))
        return cases

    def _limbs_of(self, category: JoinedCategory) -> IndexPairs:
        if category.id not in self._limbs:
            skeleton = category.skeleton
            limbs = skeleton.limbs or guess_limbs(skeleton, mean_pose(category.truths.points))
            self._limbs[category.id] = limbs
        return self._limbs[category.id]


def keypoint_list(category: JoinedCategory, names: Sequence[str]) -> str:
    short = shorten_all(category.skeleton.keypoints, 30)
    rest = f" and {len(names) - 2} more" if len(names) > 2 else ""
    return ", ".join(short[name] for name in names[:2]) + rest


def identity(dataset: Dataset, category: JoinedCategory, truth: int | None) -> list[str]:
    """Name the kind of animal, the individual and the annotation, as far as the source does."""
    source = dataset.truth
    unnamed = len(dataset.categories) == 1 and category.name in ("instance", str(category.id))
    parts = [] if unnamed else [category.name]
    if truth is None:
        return parts
    if source.tracks is not None and source.tracks[truth] is not None:
        parts.append(f"Individual {source.tracks[truth]}")
    stated = None if source.ids is None else source.ids.item(truth)
    return [
        *parts,
        f"Annotation {record_numbers(source, truth)}"
        if stated is None
        else f"Annotation id {stated}",
    ]
