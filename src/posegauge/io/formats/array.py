"""Bare arrays of points, (frames, K, 3): NumPy's .npy and .npz, and nested lists in JSON.

Nothing is unpickled.
"""

from __future__ import annotations

import io
import re
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.text import listed
from posegauge.io.formats import motion
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.limits import MAX_UNPACKED_BYTES
from posegauge.model.names import fold
from posegauge.model.problems import InputError, Problem
from posegauge.model.recording import Recording, Trial
from posegauge.model.units import length_unit

Arrays = Mapping[str, NDArray[Any]]

_NESTED_LISTS = re.compile(r"\s*(\[\s*){3,4}-?\d")
# What the arrays of a .npz file are called: the reference, the estimate, and either.
_SIDES = ("gt|truth|target|reference|label", "pred|estimate|output|reconstruction")
_POINTS = "3d|xyz|^s$", "keypoints|joints|points|positions|poses?$"
_NAMES = ("names", "keypointnames", "jointnames", "keypoints", "joints")
_SAMPLED_FRAMES, _MOST_METRES, _MOST_PEOPLE = 1000, 30, 15
# A larger file is mapped, and not copied into memory. Changes to it stay private.
_MAPPED_BYTES = 2**24
_DAMAGE = (
    *(ValueError, EOFError, OSError, RuntimeError, SyntaxError),
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError),
)


def takes(source: Source) -> bool:
    if source.path.is_dir():
        return False
    nested = source.suffix == ".json" and _NESTED_LISTS.match(source.head)
    return source.suffix in (".npy", ".npz") or bool(nested)


def read(source: Source, request: Request) -> Recording:
    arrays = _json_arrays(source) if source.suffix == ".json" else _numpy_arrays(source)
    chosen = _points_among(arrays, request, source)
    shapes = {array.shape[-2:] for array in chosen.values()}
    if len(shapes) > 1:
        raise source.refusal(
            "structure-invalid",
            f"its arrays {listed(chosen)} all look like points, but have different keypoints. "
            "Save the one that is meant as 'keypoints', or alone.",
        )
    texts = {fold(key): array for key, array in arrays.items() if array.dtype.kind in "US"}
    ((count, _),) = shapes
    listings = (texts[key] for key in _NAMES if key in texts and texts[key].shape == (count,))
    names = tuple(next(listings, np.empty(0)).astype(str).tolist())
    trials, warnings = [], list[Problem]()
    for key, array in chosen.items():
        values, confidences, found = _split_channels(array, source)
        trial = Trial(key, values, np.arange(len(values)), confidences=confidences)
        if values.shape[1] > _MOST_PEOPLE and values.shape[-1] == 3:
            found.append(_clips_assumed(source, array.shape))
            trial = _as_clips(trial, _columns(arrays, len(values), names))
        elif len(chosen) == 1:
            trial = replace(trial, columns=_columns(arrays, len(values), names))
        warnings += [*found, *motion.clear_placeholders(trial.values, names, source)]
        name = motion.trial_name(source) if len(chosen) == 1 else key
        people = tuple(range(trial.values.shape[1])) if trial.values.shape[1] > 1 else None
        trials.append(replace(trial, name=name, people=people))
    if len({trial.values.shape[-1] for trial in trials}) > 1:
        raise source.refusal("structure-invalid", f"of {listed(chosen)}, some are 2D and some 3D.")
    stated = texts.get("unit", texts.get("units"))
    unit = None if stated is None else length_unit("".join(np.ravel(stated).astype(str)))
    return Recording(source.name, trials, names, unit, warnings=tuple(dict.fromkeys(warnings)))


def _as_clips(trial: Trial, columns: Arrays) -> Trial:
    """Put (clips, frames, K, 3) points end to end. A number is skipped between two clips."""
    count, length = trial.values.shape[:2]
    clips = np.repeat(np.arange(count), length)
    rated = trial.confidences
    return Trial(
        trial.name,
        trial.values.reshape(len(clips), 1, -1, 3),
        np.arange(len(clips)) + clips,
        confidences=None if rated is None else rated.reshape(len(clips), 1, -1),
        columns={"clip": clips} | {name: column[clips] for name, column in columns.items()},
    )


def _clips_assumed(source: Source, shape: tuple[int, ...]) -> Problem:
    message = (
        f"{source.name} has the shape {shape}, which is taken as {shape[0]:,} clips of "
        f"{shape[1]:,} frames, and not as frames of {shape[1]:,} people. For over {_MOST_PEOPLE} "
        "people in a frame, save a table with a column 'person'."
    )
    return Problem("clips-assumed", message)


def _split_channels(
    array: NDArray[Any], source: Source
) -> tuple[NDArray[Any], NDArray[Any] | None, list[Problem]]:
    """Give (frames, people, K, D) points, and the confidences that may follow the coordinates."""
    array = array if array.dtype.kind == "f" and array.flags.writeable else array.astype(float)
    if array.ndim == 3:
        array = array[:, None]
    elif len(array) == 1:
        # A batch of one sequence.
        array = array.swapaxes(0, 1)
    sample = array[:: len(array) // _SAMPLED_FRAMES + 1]
    if array.shape[-1] == 4:
        array[array[..., 3] == 0, :3] = np.nan
        return array[..., :3], array[..., 3], []
    if array.shape[-1] == 2:
        return array, None, []
    low, high = (own.reduce(sample, axis=(0, 1, 2)) for own in (np.fmin, np.fmax))
    if not (low[2] >= 0 and 0 < high[2] <= 2 and high[:2].min() > _MOST_METRES):
        return array, None, []
    message = (
        f"{source.name}: the third values lie from {low[2]:.3g} to {high[2]:.3g} beside much "
        "larger x and y, so they are taken as confidences or flags of 2D points, and not as z."
    )
    array[array[..., 2] == 0, :2] = np.nan
    return array[..., :2], array[..., 2], [Problem("points-taken-as-2d", message)]


def _numpy_arrays(source: Source) -> Arrays:
    try:
        with source.open() if source.in_pieces else io.BytesIO(source.content) as stream:
            if not stream.read(6).startswith((b"\x93NUMPY", b"PK")):
                raise source.refusal(
                    "file-unreadable", "this is no NumPy file. Save the array with numpy.save."
                )
            stream.seek(0)
            if source.in_pieces and source.suffix == ".npy" and source.size > _MAPPED_BYTES:
                return {"": np.asarray(np.load(source.path, mmap_mode="c", allow_pickle=False))}
            loaded = np.load(stream, allow_pickle=False)
            return {"": loaded} if isinstance(loaded, np.ndarray) else _unpacked(loaded, source)
    except InputError:
        raise
    except _DAMAGE as error:
        if re.search("allow_pickle|Python objects", str(error)):
            raise _pickled(source) from None
        raise source.refusal(
            "file-truncated", f"the file is truncated or damaged ({error}). Save or copy it again."
        ) from None
    except MemoryError:
        raise source.refusal(
            "file-unreadable", "its header claims more numbers than fit in memory. Is it whole?"
        ) from None


def _unpacked(archive: Any, source: Source) -> Arrays:
    size = sum(entry.file_size for entry in archive.zip.infolist())
    if size > max(MAX_UNPACKED_BYTES, 10 * source.size):
        raise source.refusal(
            "limit-unpacked-size",
            f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB. Save the points "
            "alone, with numpy.save.",
        )
    arrays, pickled = {}, False
    for key in archive.files:
        try:
            arrays[key] = np.asarray(archive[key])
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            pickled = True
    if pickled and not any(map(_holds_points, arrays.values())):
        raise _pickled(source)
    return arrays


def _pickled(source: Source) -> Exception:
    return source.refusal(
        "file-unreadable",
        "it holds pickled Python objects, which are not loaded, since that can run code. Save the "
        "points as one array of numbers, with the shape (frames, keypoints, 3).",
    )


def _json_arrays(source: Source) -> Arrays:
    content = source.json()
    # FreiHAND's predictions are a list of the joints and then the mesh's vertices.
    for nested in (content, content[0]):
        try:
            return {"": np.array(nested, np.float64)}
        except (ValueError, TypeError):
            if len(content) != 2:
                break
    raise source.refusal(
        "keypoint-count", "its lists are no array: each frame needs x, y and z of the same points."
    )


def _holds_points(array: NDArray[Any]) -> bool:
    shaped = array.ndim in (3, 4) and array.shape[-1] in (2, 3, 4)
    return shaped and array.dtype.kind in "fiu" and array.size > 0


def _points_among(arrays: Arrays, request: Request, source: Source) -> Arrays:
    """Choose by their names among several arrays of points. Those that are left are trials."""
    chosen = {key: array for key, array in arrays.items() if _holds_points(array)}
    if not chosen:
        shapes = ", ".join(f"{key} {array.shape}".strip() for key, array in arrays.items())
        raise source.refusal(
            "array-shape",
            f"it holds {shapes or 'no array'}, but points need the shape (frames, keypoints, 3), "
            "or (frames, people, keypoints, 3). Reshape or transpose the array.",
        )
    if any(array.shape[-1] > 2 for array in chosen.values()):
        chosen = {key: array for key, array in chosen.items() if array.shape[-1] > 2}
    for words in (_SIDES[request.predictions], *_POINTS):
        chosen = {k: a for k, a in chosen.items() if re.search(words, k.lower())} or chosen
    return chosen


def _columns(arrays: Arrays, length: int, names: tuple[str, ...]) -> dict[str, NDArray[Any]]:
    """Keep the arrays with a value for each frame, such as its action, to slice by."""
    fitting = {key: a for key, a in arrays.items() if a.shape == (length,) and a.dtype.kind != "V"}
    return {
        key: array.astype(str) if array.dtype.kind == "S" else array
        for key, array in fitting.items()
        if not (names and fold(key) in _NAMES)
    }
