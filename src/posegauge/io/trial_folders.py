"""A folder with a file for each trial, as one recording."""

from __future__ import annotations

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.progress import track
from posegauge._utils.text import quoted
from posegauge.io.discovery import is_project
from posegauge.io.formats import nwb
from posegauge.io.reading import detect_format, read_ground_truth, read_predictions
from posegauge.io.registry import formats, takes
from posegauge.io.source import Source
from posegauge.model.formats import Format
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.names import are_numbers, partners
from posegauge.model.problems import InputError, refusal
from posegauge.model.recording import Recording, Trial, is_recording
from posegauge.model.units import DEGREES, MILLIMETRES, Conversion

_ONLY_MOTION = (".trc", ".c3d", ".mot", ".sto")
_SUFFIXES = (*_ONLY_MOTION, ".npy", ".npz", ".csv", ".tsv", ".h5", ".hdf5", ".nwb", ".slp")


def read_trials(side: Any, stated: str | None, units: tuple[str, ...], *, predictions: bool) -> Any:
    """Read a folder of trials as labels or predictions. Any other source is returned as it is."""
    if not isinstance(side, str | os.PathLike) or not (found := _trial_files(Path(side), stated)):
        return side
    format, files = found
    parts, conversions = [], set()
    for file in track(files, "Reading the trials", len(files)):
        read: GroundTruth | Predictions = (
            read_predictions(file, format.name, 1, None, units)
            if predictions
            else read_ground_truth(file, format.name, 1, units=units)
        )
        if not is_recording(read):
            raise refusal(
                "structure-invalid",
                f"{file} holds single images, and so is no trial of {os.fspath(side)}. Give that "
                "file alone, or put the rows of all images into one table.",
            )
        parts.append(Recording.of(read))
        conversions.add(read.conversion)
    top = os.path.commonpath([file.parent for file in files])
    joined = _joined(parts, [file.parent.relative_to(top) for file in files], os.fspath(side))
    return replace(
        joined.predictions() if predictions else joined.ground_truth(),
        conversion=_shared_conversion(conversions),
        format=format,
        path=Path(side),
        files=frozenset(map(Path.absolute, files)),
    )


def _shared_conversion(found: set[Conversion | None]) -> Conversion | None:
    """Give the conversion that all files had. It must be known, or --unit would apply twice."""
    if len(found) == 1:
        return found.pop()
    factors = {conversion and conversion[1] for conversion in found}
    return (None, factor) if len(factors) == 1 and (factor := factors.pop()) else None


def _trial_files(folder: Path, stated: str | None) -> tuple[Format, list[Path]] | None:
    """Choose a format of motion, unless most files are of other tools. Points go before angles."""
    if not folder.is_dir() or is_project(folder):
        return None
    if any(takes(format, Source(folder)) for format in formats()):
        return None
    by_format, others = defaultdict(list), 0
    for file in map(Source, sorted(folder.rglob("*"))):
        if file.suffix in _SUFFIXES and file.path.is_file() and file.path.name[0] != ".":
            try:
                format = detect_format(file, None)
                if file.suffix == ".nwb" and nwb.holds_3d_points(file):
                    format = format._replace(holds_motion=True)
            except InputError:
                format = Format()
            by_format[format].append(file.path)
            others += not format.holds_motion
    order = [format.name for format in formats()]
    kinds = sorted((k for k in by_format if k.holds_motion), key=lambda k: order.index(k.name))
    kinds = [format for format in kinds if stated is None or format.name == stated.lower()]
    certain = [kind for kind in kinds if by_format[kind][0].suffix.lower() in _ONLY_MOTION]
    chosen = next(iter(certain), None) or max(kinds, key=lambda k: len(by_format[k]), default=None)
    if chosen is None or not (certain or stated or len(by_format[chosen]) >= others):
        return None
    return chosen, by_format[chosen]


def _joined(parts: list[Recording], folders: list[Path], source: str) -> Recording:
    """Join recordings with all their keypoints, by name, and in one unit."""
    first, names = parts[0], list[str]()
    for part in parts:
        _refuse_unlike(first, part)
        places = partners(part.keypoints, names)
        names += [name for name, at in zip(part.keypoints, places, strict=True) if at is None]
    sizes = MILLIMETRES | DEGREES
    trials: dict[str, Trial] = {}
    for part, folder in zip(parts, folders, strict=True):
        order = [-1 if at is None else at for at in partners(names, part.keypoints)]
        factor = sizes[part.unit] / sizes[first.unit] if part.unit and first.unit else 1.0
        for trial in part.trials:
            name = (folder / trial.name).as_posix()
            if name in trials:
                raise refusal(
                    "frame-repeated",
                    f"{source} holds the trial {quoted(name)} twice. Keep one file for each trial.",
                )
            rated = trial.confidences
            trials[name] = replace(
                trial,
                name=name,
                values=factor * _arranged(trial.values, order),
                confidences=None if rated is None else _arranged(rated, order),
            )
    warnings = tuple(warning for part in parts for warning in part.warnings)
    return Recording(
        source, list(trials.values()), tuple(names), first.unit, first.normalized, warnings
    )


def _arranged(values: Any, order: list[int]) -> Any:
    return np.concatenate([values, np.full_like(values[:, :, :1], np.nan)], axis=2)[:, :, order]


def _refuse_unlike(first: Recording, other: Recording) -> None:
    dimensions = {part.trials[0].values.shape[-1] for part in (first, other)}
    unnamed = are_numbers(first.keypoints) and len(first.keypoints) != len(other.keypoints)
    differences = {
        "one has 2D points and the other 3D points": len(dimensions) > 1,
        "only one states its unit": (first.unit is None) != (other.unit is None),
        "only one holds fractions of the image": first.normalized != other.normalized,
        "they have different counts of unnamed keypoints": unnamed,
    }
    if causes := [cause for cause, holds in differences.items() if holds]:
        raise refusal(
            "structure-invalid",
            f"{first.source} and {other.source} cannot be trials of one set: {causes[0]}. Save "
            "them alike, or score them apart.",
        )
