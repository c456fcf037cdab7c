"""Pictures inside other files: SLEAP's .pkg.slp, an HDF5 array, LabelMe's JSON."""

from __future__ import annotations

import base64
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from posegauge.io.photos.search import NoPhotoError
from posegauge.io.photos.stills import from_levels, read_still
from posegauge.model.problems import MissingExtraError, require


def packed_still(path: Path) -> Image.Image:
    try:
        content = base64.b64decode(json.loads(path.read_bytes())["imageData"])
    except (OSError, KeyError, ValueError, TypeError):
        raise NoPhotoError(f"The photo in {path} could not be read.") from None
    return read_still(io.BytesIO(content), f"in {path}")


def packed_frame(path: Path, dataset: str, number: int) -> Image.Image:
    """Read a frame out of an HDF5 file, by its number in the original video."""
    try:
        require("lab", "h5py")
    except MissingExtraError as error:
        raise NoPhotoError(f"The frames in {path} are not shown. {error}") from None
    import h5py

    try:
        with h5py.File(path, "r") as file:
            frames = file[dataset]
            numbers = frames.parent.get("frame_numbers")
            held = range(len(frames)) if numbers is None else numbers[:].tolist()
            if number not in held:
                raise NoPhotoError(f"No photo found: frame {number} is not packed into {path}.")
            stored = frames[held.index(number)]
            if stored.ndim > 1:
                return from_levels(stored)
            photo = read_still(io.BytesIO(stored.tobytes()), f"of frame {number} in {path}")
            return Image.fromarray(np.asarray(photo)[..., ::-1]) if _is_reversed(frames) else photo
    except (OSError, KeyError, ValueError, TypeError):
        raise NoPhotoError(f"The frames in {path} could not be read.") from None


def _is_reversed(frames: Any) -> bool:
    """Say whether red and blue are exchanged, as in the packages of older SLEAP."""
    old = "metadata" in frames.file and frames.file["metadata"].attrs.get("format_id", 0) < 1.4
    return bool(frames.attrs.get("channel_order", "BGR" if old else "RGB") == "BGR")
