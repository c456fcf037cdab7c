"""Crops of the photos behind the worst cases."""

from __future__ import annotations

import base64
import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from posegauge._utils.arrays import Flags
from posegauge._utils.output import PathLike
from posegauge.model.images import Images

_PIXELS = 400
# Pillow hands some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF")


class NoPhotoError(Exception):
    """Its text is the note under the drawing."""


class Photos:
    def __init__(self, folder: PathLike, images: Images) -> None:
        self._folder, self._images, self._sizes = Path(folder).resolve(), images, images.sizes()

    def available(self) -> Flags:
        flags = np.zeros(len(self._images), bool)
        for image in range(len(flags)):
            try:
                flags[image] = bool(self._path(image))
            except NoPhotoError:
                continue
        return flags

    def crop(self, image: int, left: float, top: float, side: float) -> str:
        """A square of the photo, in the annotations' pixels, as a data address."""
        width, height = self._sizes[image]
        try:
            with Image.open(self._path(image), formats=_FORMATS) as file:
                # The annotations' own size tells whether they were made on the turned photo.
                as_stored = (file.width > file.height) == (width > height) and not np.isnan(
                    width + height
                )
                photo = (file if as_stored else ImageOps.exif_transpose(file)).convert("RGB")
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            raise NoPhotoError("The photo could not be read.") from None
        x, y = np.nan_to_num([photo.width / width, photo.height / height], nan=1.0)
        box = (left * x, top * y, (left + side) * x, (top + side) * y)
        # Twice the size and then halved, because this transform does not smooth.
        square = photo.transform(
            (2 * _PIXELS,) * 2,
            Image.Transform.EXTENT,
            box,
            Image.Resampling.BILINEAR,
            fillcolor="#f3f4f6",
        )
        packed = io.BytesIO()
        square.reduce(2).save(packed, "JPEG", quality=80)
        return f"data:image/jpeg;base64,{base64.b64encode(packed.getvalue()).decode()}"

    def _path(self, image: int) -> Path:
        name = (self._images.file_name(image) or "").replace("\\", "/")
        outside = False
        for candidate in dict.fromkeys((name, name.rpartition("/")[2])):
            try:
                path = (self._folder / candidate).resolve()
                if not path.is_relative_to(self._folder):
                    outside = True
                elif path.is_file():
                    return path
            except (OSError, ValueError, RuntimeError):
                continue
        raise NoPhotoError("The photo lies outside the folder." if outside else "No photo found.")
