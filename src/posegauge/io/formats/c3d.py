"""C3D: the binary files of motion capture systems, read by the package ``c3d``."""

from __future__ import annotations

import io
import re
import struct
import warnings
from typing import Any

import numpy as np

from posegauge.io.formats import motion
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.problems import require
from posegauge.model.recording import Recording, Trial
from posegauge.model.units import length_unit

# The outputs of a body model, which are stored like markers and are none.
_NO_MARKERS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")
_UNLABELLED = re.compile(r"\*\d+|")
_DAMAGE = (
    *(struct.error, OSError, AssertionError, ArithmeticError),
    *(ValueError, TypeError, LookupError, AttributeError, NameError),
)


def takes(source: Source) -> bool:
    return source.suffix == ".c3d" and not source.path.is_dir()


def read(source: Source, request: Request) -> Recording:
    require("lab", "c3d")
    import c3d

    try:
        # It warns of every file without analog channels.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            reader = c3d.Reader(io.BytesIO(source.content))
            frames = [(number, points[:, :4]) for number, points, _ in reader.read_frames()]
        labels = [*_texts(reader, "LABELS"), *_texts(reader, "LABELS2")][: reader.point_used]
        others = {label for group in _NO_MARKERS for label in _texts(reader, group)}
        stated, rate = int(reader.frame_count), float(f"{reader.point_rate:.7g}")
        unit = length_unit("".join(_texts(reader, "UNITS")[:1]))
    except _DAMAGE as error:
        raise source.refusal(
            "file-unreadable",
            f"not a readable C3D file ({error}). It may be truncated: copy or export it again.",
        ) from None
    if len(frames) < stated:
        raise source.refusal(
            "file-truncated",
            f"it ends after {len(frames):,} of the {stated:,} frames that its header states: the "
            "file is truncated. Copy or export it again.",
        )
    kept = [
        n for n, name in enumerate(labels) if name not in others and not _UNLABELLED.fullmatch(name)
    ]
    if not frames or not kept or not rate > 0:
        raise source.refusal(
            "no-instances", "it holds no labelled markers. Label them, and export it again."
        )
    points = np.array([own[kept] for _, own in frames], np.float64)
    # A negative residual marks a point that was not seen.
    values = np.where(points[..., 3:] < 0, np.nan, points[..., :3])[:, None]
    motion.clear_zeros(values)
    numbers = np.array([number for number, _ in frames], np.int64)
    trial = Trial(motion.trial_name(source), values, numbers, (numbers - 1) / rate, rate)
    names = motion.marker_names([labels[at] for at in kept])
    return Recording(source.name, [trial], names, unit)


def _texts(reader: Any, name: str) -> list[str]:
    """Give the texts of a parameter of the group POINT; none if it is absent or empty."""
    parameter = reader.get(f"POINT:{name}")
    if parameter is None or not parameter.total_bytes:
        return []
    return [str(text).strip(" \0") for text in np.ravel(parameter.string_array)]
