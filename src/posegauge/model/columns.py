"""Turning the arrays and tensors that a user gives into checked columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, on_host
from posegauge._utils.ragged import Ragged
from posegauge.model.arguments import choice, invalid
from posegauge.model.ids import Ids, as_ids
from posegauge.model.problems import refusal
from posegauge.model.units import MILLIMETRES, Conversion, unit_named


def float_array(name: str, values: Any) -> Floats:
    """Copy an array, a tensor or a list of them as float64."""
    if isinstance(values, list | tuple):
        values = [on_host(value) for value in values]
    try:
        return np.array(on_host(values), np.float64, order="C")
    except (ValueError, TypeError) as error:
        raise refusal("array-shape", f"{name} is not an array of numbers: {error}") from None


def number_column(name: str, values: Any, shape: tuple[int, ...]) -> Floats:
    """Give the values in this shape, or NaN for None; refuse another shape."""
    if values is None:
        return np.broadcast_to(np.nan, shape)
    column = float_array(name, values)
    if column.shape not in (shape, (*shape, 1)) and (column.size or shape[0]):
        raise refusal(
            "array-shape", f"{name} has the shape {column.shape}, but needs {shape}: a row each."
        )
    return column.reshape(shape)


def point_column(
    values: Any, length: int, dimensions: int, conversion: Conversion | None, third: float
) -> tuple[Floats, Ragged | None]:
    """Give the points without their z, and the z of 3D points apart.

    ``third`` takes the place of z where neither a flag nor a confidence follows it.
    """
    if dimensions not in (2, 3):
        raise invalid("dimensions", dimensions, "2 or 3")
    points = float_array("keypoints", values)
    if not length and not points.size and points.ndim < 3:
        points = points.reshape(0, 0, 3)
    widths = [(dimensions,), (dimensions + 1,), *([()] if dimensions == 2 else [])]
    if points.shape[:1] != (length,) or points.ndim < 2 or points.shape[2:] not in widths:
        raise refusal(
            "array-shape",
            f"keypoints has the shape {points.shape}, but needs ({length}, K, {dimensions}) or "
            f"({length}, K, {dimensions + 1}): a row for each of the {length} image ids.",
        )
    if dimensions == 2:
        return points, None
    if conversion is not None and conversion[1] != 1:
        points[..., :3] *= conversion[1]
    depths = points[..., 2].copy()
    absent = np.isnan(points[..., 0]) | np.isnan(points[..., 1]) | np.isnan(depths)
    if points.shape[2] == 4:
        points = np.delete(points, 2, axis=2)
    else:
        points[..., 2] = third
        points[absent, 2] = 0 * third
    points[absent, :2] = np.nan
    # The checks look for what is no number in x and y.
    points[np.isinf(depths), 0] = np.inf
    return points, Ragged.of_block(depths)


def conversion_from(unit: str | None, dimensions: int) -> Conversion | None:
    """Give the conversion to mm from the unit of 3D points, if one is given."""
    if unit is not None and dimensions == 2:
        raise invalid("unit", unit, "left out for 2D points, which are pixels. Add dimensions=3")
    known = choice("unit", unit and (unit_named(str(unit)) or unit), MILLIMETRES)
    return None if known is None else (known, MILLIMETRES[known])


def id_column(name: str, values: Any, length: int | None = None, default: int = 0) -> Ids:
    """Give an id for each row, or ``default`` for None; refuse another length."""
    if values is None and length is not None:
        return np.full(length, default, np.int64)
    values = on_host(values)
    if isinstance(values, str) or not np.iterable(values):
        raise refusal("array-shape", f"{name} must be a list or array of ids, one for each row.")
    ids = as_ids(values)
    if length not in (None, len(ids)):
        raise refusal("array-shape", f"{name} has {len(ids)} entries for {length} rows.")
    return ids
