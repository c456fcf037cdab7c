"""Bringing lengths to millimetres, angles to degrees, and fractions of an image to pixels."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from posegauge._utils.ragged import Ragged
from posegauge.dataset.settings import Settings
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import Problem, refusal
from posegauge.model.recording import is_recording
from posegauge.model.selection import Side
from posegauge.model.units import DEGREES, MILLIMETRES, chosen_unit


def converted(side: Side, settings: Settings, assumed: str | None = None) -> Side:
    """Give a side in millimetres, degrees or pixels, if its unit is known.

    ``assumed`` serves where neither the file nor the option says anything.
    """
    if side.dimensions == 2:
        if not (side.normalized and settings.image_size and is_recording(side)):
            return side
        return replace(_scaled(side, *settings.image_size), normalized=False)
    sizes, shown = (DEGREES, "deg") if side.holds_angles else (MILLIMETRES, "mm")
    stated, applied = side.conversion or (side.unit, 1.0)
    unit = chosen_unit(stated, settings.units, of_predictions=isinstance(side, Predictions))
    if (unit := unit or assumed) is None:
        return side
    if unit not in sizes:
        raise refusal(
            "option-invalid",
            f"{side.source} holds {'angles' if side.holds_angles else '3D points'}, so --unit "
            f"must be one of {', '.join(sizes)}, and not {unit}. If it holds the other kind, say "
            "so with --gt-format and --pred-format: angles, or landmarks.",
        )
    if side.conversion and sizes[unit] == applied:
        return side
    side = replace(side, unit=shown, conversion=(stated, sizes[unit]))
    factor = sizes[unit] / applied
    return side if factor == 1 else _scaled(side, factor, 1 if side.holds_angles else factor)


def in_one_unit(
    truth: GroundTruth, predictions: Predictions, settings: Settings
) -> tuple[GroundTruth, Predictions]:
    """Convert both sides. A length's unit is never guessed, and an angle's only with a warning."""
    truth, predictions = converted(truth, settings), converted(predictions, settings)
    sides, given, problems = (truth, predictions), settings.units, []
    unknown = [side for side in sides if side.unit is None]
    if truth.holds_angles and unknown:
        unit, problem = _unit_of_angles(truth, predictions)
        truth, predictions = (
            converted(truth, settings, unit),
            converted(predictions, settings, unit),
        )
        problems.append(problem)
    elif len(unknown) == 1 and len(predictions):
        known = predictions if unknown[0] is truth else truth
        raise refusal(
            "unit-missing",
            f"{unknown[0].source} states no unit, so its points cannot be set against those of "
            f"{known.source}. Give its unit with --unit: {', '.join(MILLIMETRES)}.",
        )
    stated = {side.conversion[0] for side in sides if side.conversion}
    if len(given) == 1 and stated and not stated & {None, *given}:
        message = (
            f"--unit {given[0]} is not used, since both files state their unit. To overrule them, "
            "give two, one for each file."
        )
        problems.append(Problem("unit-unused", message))
    return truth, replace(predictions, warnings=(*predictions.warnings, *problems))


def size_missing(side: GroundTruth | Predictions) -> Problem:
    message = (
        f"{side.source} holds fractions of the image, whose width and height differ, so neither "
        "lengths nor angles follow from them. Give its pixels, as in --image-size 1920x1080."
    )
    return Problem("image-size-missing", message, "error")


def _unit_of_angles(truth: GroundTruth, predictions: Predictions) -> tuple[str, Problem]:
    unknown = [side for side in (truth, predictions) if side.unit is None]
    small = [
        np.fmax.reduce(np.abs(side.keypoints.values[::3]), initial=0) <= 2 * np.pi
        for side in unknown
    ]
    names = " and ".join(side.source for side in unknown)
    if all(small):
        unit, reason = "rad", "All angles there lie within ±2π, so they are taken as radians."
    elif any(small):
        odd = unknown[small.index(True)].source
        unit, reason = (
            "deg",
            f"Both are taken as degrees, but those of {odd} lie within ±2π and look like radians.",
        )
    else:
        unit, reason = "deg", "Some angles lie beyond ±2π, so they are taken as degrees."
    message = (
        f"No unit is stated in {names}. {reason} Say which with --unit deg or --unit rad, or for "
        "each file as in --unit deg,rad."
    )
    return unit, Problem("unit-assumed", message)


def _scaled(side: Side, x: float, y: float) -> Side:
    """Multiply x and y by these factors, and z as x."""
    keypoints, depths = side.keypoints, side.depths
    # Rows as long as a pose are multiplied several times faster than rows of three.
    width = int(np.gcd.reduce(keypoints.counts)) or 3
    values = (keypoints.values.reshape(-1, width) * np.tile((x, y, 1), width // 3)).ravel()
    return replace(
        side,
        keypoints=Ragged(keypoints.counts, values),
        depths=None if depths is None else Ragged(depths.counts, depths.values * x),
    )
