"""Photos and video frames as the page gets them."""

from __future__ import annotations

import io
from collections.abc import Callable

from PIL import Image

from posegauge._utils.arrays import Row
from posegauge._utils.text import printable
from posegauge.io.photos.search import NoPhotoError

CROP_PIXELS = 480


def reference(address: str, locate: Callable[[], object]) -> Row:
    """Where the page finds a picture, or else where it was looked for."""
    try:
        locate()
    except NoPhotoError as error:
        return {"missing": printable(error)}
    return {"address": address}


def whole(photo: Image.Image) -> bytes:
    packed = io.BytesIO()
    photo.save(packed, "JPEG", quality=93, subsampling=0)
    return packed.getvalue()


def square(photo: Image.Image, left: float, top: float, side: float) -> bytes:
    """Crop a square. Beyond the photo's edge it is transparent, to suit a light or dark page."""
    crop, scale = Image.new("RGBA", (CROP_PIXELS, CROP_PIXELS)), CROP_PIXELS / side
    box = max(left, 0), max(top, 0), min(left + side, photo.width), min(top + side, photo.height)
    if box[0] < box[2] and box[1] < box[3]:
        x0, y0, x1, y1 = (
            round((edge - start) * scale) for edge, start in zip(box, (left, top) * 2, strict=True)
        )
        size = max(x1 - x0, 1), max(y1 - y0, 1)
        crop.paste(photo.resize(size, Image.Resampling.BICUBIC, box), (x0, y0))
    packed = io.BytesIO()
    crop.save(packed, "WEBP", quality=85, method=0)
    return packed.getvalue()
