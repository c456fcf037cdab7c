"""The pictures of a data set, for the report and the viewer alike."""

from __future__ import annotations

import base64
import io
from pathlib import Path

import numpy as np
from PIL import Image

from posegauge._utils.arrays import Flags
from posegauge._utils.files import PathLike
from posegauge.io.photos.footage import Footage
from posegauge.io.photos.packages import packed_frame, packed_still
from posegauge.io.photos.search import (
    NoPhotoError,
    Search,
    folder_and_video,
    is_local_file,
    places_for,
)
from posegauge.io.photos.stills import in_annotated_pixels, read_still
from posegauge.io.photos.videos import SUFFIXES
from posegauge.model.file_names import without_extension
from posegauge.model.frames import Basis
from posegauge.model.images import Images
from posegauge.model.inputs import GroundTruth, Predictions


class Photos:
    """Finds only what the data set names. One object serves any number of threads.

    Args:
        truth: the ground truth, or predictions where there are no labels.
        folder: where the user says the images or videos are, or one video file. It comes before
            the folders that the source names. Without it, the source's own folder is tried too.
    """

    def __init__(self, truth: GroundTruth | Predictions, folder: PathLike | None = None) -> None:
        self._images = images = Images.bare(()) if truth.images is None else truth.images
        self._sizes = images.sizes()
        given, video_file = folder_and_video(folder)
        places = places_for(truth, given)
        self.folders = [place.folder for place in places]
        self._frames = {i: frame for i in range(len(images)) if (frame := _frame(images, i))}
        names = (images.file_name(i) for i in range(len(images)) if i not in self._frames)
        self._search = Search(filter(None, names), places)
        videos = {video: images.records[i] for i, (video, _) in self._frames.items()}
        self._footage = Footage(videos, places, video_file)
        self._packed = {f: i for i, f in self._frames.items() if _package(images, i)}

    def picture(self, image: int) -> Image.Image:
        """An image by its index, as RGB in the annotations' pixels; else ``NoPhotoError``."""
        size = tuple(self._sizes[image].tolist())
        if package := _package(self._images, image):
            return in_annotated_pixels(self._unpacked(image, package), size, f"in {package}")
        if image in self._frames:
            video, number = self._frames[image]
            return in_annotated_pixels(self.frame(video, number), size, f"of {video}")
        path = self.locate(image)
        return in_annotated_pixels(read_still(path, str(path), size), size, str(path))

    def frame(self, video: str, number: int) -> Image.Image:
        """Any frame, from 0, of a video as ``Images.frames`` names it; else ``NoPhotoError``."""
        if (video, number) in self._packed:
            return self.picture(self._packed[video, number])
        return self._footage.frame(video, number)

    def locate(self, image: int) -> Path:
        """The image, video or package that holds an image; else ``NoPhotoError``."""
        if package := _package(self._images, image):
            return package
        if image in self._frames:
            return self._footage.path(self._frames[image][0])
        if (name := self._images.file_name(image)) is None:
            raise NoPhotoError("No photo found: the image has no file name.")
        return self._search.path(name)

    def available(self) -> Flags:
        """For each image, whether its file is there. Nothing is opened."""
        found: dict[int | str, bool] = {}
        keys = [
            self._frames[i][0] if i in self._frames and self._frames[i] not in self._packed else i
            for i in range(len(self._images))
        ]
        for image, key in enumerate(keys):
            if key not in found:
                try:
                    found[key] = bool(self.locate(image))
                except NoPhotoError:
                    found[key] = False
        return np.array([found[key] for key in keys], bool)

    def _unpacked(self, image: int, package: Path) -> Image.Image:
        record = self._images.records[image]
        if "embedded_dataset" not in record:
            return packed_still(package)
        return packed_frame(
            package, str(record["embedded_dataset"]), record.get("embedded_frame", -1)
        )


def crop(photo: Image.Image, left: float, top: float, side: float, pixels: int = 400) -> str:
    """A square of the photo as a data address; what lies beyond its edge is light grey."""
    # Twice the size and then halved, because this transform does not smooth.
    square = photo.transform(
        (2 * pixels,) * 2,
        Image.Transform.EXTENT,
        (left, top, left + side, top + side),
        Image.Resampling.BILINEAR,
        fillcolor="#f3f4f6",
    )
    packed = io.BytesIO()
    square.reduce(2).save(packed, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(packed.getvalue()).decode()}"


def _frame(images: Images, image: int) -> tuple[str, int] | None:
    """Give the video and frame to decode; None for an image file, even if it names a video."""
    name = images.file_name(image) or ""
    is_still = without_extension(name) != name and not name.lower().endswith(SUFFIXES)
    return None if is_still else images.frames.place(image, Basis.STATED)


def _package(images: Images, image: int) -> Path | None:
    stated = images.records[image].get("embedded_in")
    return Path(stated) if isinstance(stated, str) and is_local_file(stated) else None
