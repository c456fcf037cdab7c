"""Image files of any depth and orientation, as 8-bit RGB."""

from __future__ import annotations

from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from posegauge.io.photos.search import NoPhotoError

# Pillow hands some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM")
_SHAPE_TOLERANCE = 0.02

Size = tuple[float, float]


def read_still(file: Path | IO[bytes], name: str, size: Size = (np.nan, np.nan)) -> Image.Image:
    """Read an image file upright, unless only the stored form fits the labels' ``size``."""
    try:
        with Image.open(file, formats=_FORMATS) as stored:
            upright = ImageOps.exif_transpose(stored)
            as_stored = _has_shape(stored, size) and not _has_shape(upright, size)
            photo = stored if as_stored else upright
            deep = photo.mode.startswith(("I", "F"))
            return from_levels(np.asarray(photo)) if deep else photo.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise NoPhotoError(f"The photo {name} could not be read.") from None


def from_levels(pixels: ArrayLike) -> Image.Image:
    """Make 8-bit RGB. Deeper levels are stretched, as a 12-bit camera fills little of 16."""
    levels = np.asarray(pixels)
    if levels.dtype != np.uint8:
        levels = np.nan_to_num(levels.astype(np.float32), posinf=0, neginf=0)
        # A few hot pixels must not darken the rest.
        low, high = np.percentile(levels, [0.1, 99.9])
        low, high = (low, high) if high > low else (min(levels.min(), 0), levels.max())
        levels = np.clip((levels - low) * (255 / (high - low or 1)), 0, 255).round()
    grey = levels.ndim == 3 and levels.shape[2] == 1
    return Image.fromarray((levels[..., 0] if grey else levels).astype(np.uint8)).convert("RGB")


def in_annotated_pixels(photo: Image.Image, size: Size, name: str) -> Image.Image:
    """Scale a photo to the labels' size. One of another shape would misplace every point."""
    width, height = size
    if np.isnan(width + height) or photo.size == size:
        return photo
    if not _has_shape(photo, size) or not 1 <= width * height <= (Image.MAX_IMAGE_PIXELS or np.inf):
        raise NoPhotoError(
            f"The photo {name} is not shown: it has {photo.width} × {photo.height} pixels, but "
            f"the labels were made on {width:g} × {height:g}."
        )
    return photo.resize((max(round(width), 1), max(round(height), 1)), Image.Resampling.BILINEAR)


def _has_shape(photo: Image.Image, size: Size) -> bool:
    return abs(photo.width * size[1] / (photo.height * size[0]) - 1) <= _SHAPE_TOLERANCE
