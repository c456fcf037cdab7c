"""Guesses at the image that predictions were written for, each in words and undone."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from posegauge._utils.arrays import Floats, defined_mean, typical_least
from posegauge.engine.scenes import Scenes
from posegauge.model.images import Images

Guess = tuple[str, Floats]
# A smaller factor is the model's bias, and no other image size.
_LEAST_CHANGE = np.log(1.05)
_STRIDE, _LONGEST_INPUT, _MOST_PAIRS = 32, 1920, 1000


def rescalings(scenes: Scenes, points: Floats, images: Images) -> Iterator[Guess]:
    """One factor per axis: alone, or on top of each image's own size or longer side."""
    sizes = images.sizes()[scenes.poses.images]
    predictions, truths = scenes.pairs()
    targets = scenes.truths.positions(truths)
    for base in (np.ones_like(sizes), sizes, sizes.max(axis=1, keepdims=True).repeat(2, axis=1)):
        logs = np.log(targets / (points * base[:, None])[predictions]).reshape(-1, 2)
        logs = logs[np.isfinite(logs).all(axis=1)]
        if not len(logs):
            continue
        x, y = np.exp(_densest(logs[:, 0])), np.exp(_densest(logs[:, 1]))
        if np.nanmedian(np.abs(np.log(base * (x, y))).max(axis=1)) < _LEAST_CHANGE:
            continue
        if (base == 1).all():
            how = f"x needs multiplying by {x:.3g} and y by {y:.3g}"
        elif np.allclose((x, y), 1, atol=0.05):
            how = "they seem to be fractions of the image's size"
        else:
            how = f"they seem to be for images resized to {1 / x:.3g} by {1 / y:.3g}"
        yield how, points * (base * (x, y))[:, None]


def letterboxes(scenes: Scenes, images: Images) -> Iterator[Guess]:
    """The image shrunk and centred in a model's input, by its size or else by a common shift."""
    points, sizes = scenes.poses.positions(), images.sizes()[scenes.poses.images]
    predictions, truths = (side[:_MOST_PAIRS] for side in scenes.pairs())
    paired, targets = points[predictions], scenes.truths.positions(truths)

    def misfit(candidate: tuple[int, bool]) -> float:
        shifts = _unpadded(paired, sizes[predictions], *candidate) - targets
        gaps = defined_mean(np.hypot(shifts[..., 0], shifts[..., 1]), axis=1)
        return typical_least(gaps, truths, len(scenes.truths))

    # A side of 1 stands for fractions of the input.
    sides = range(4 * _STRIDE, _LONGEST_INPUT + 1, _STRIDE)
    candidates = [(1, True), *((side, square) for side in sides for square in (True, False))]
    side, square = min(candidates, key=misfit)
    if np.isfinite(sizes).any() and (sizes[:, 0] != sizes[:, 1]).any():
        shape = (
            "a square"
            if side == 1
            else f"{side} by {side} pixels"
            if square
            else f"a longer side of {side} pixels"
        )
        yield (
            f"each image seems shrunk and padded to {shape}",
            _unpadded(points, sizes, side, square),
        )
    yield from _shifted(points, paired, targets)


def _unpadded(points: Floats, sizes: Floats, side: int, square: bool) -> Floats:
    scale = side / sizes.max(axis=1, keepdims=True)
    padding = side - sizes * scale
    padding = padding if square else padding.round() % _STRIDE
    return np.asarray((points - padding[:, None] / 2) / scale[:, None])


def _shifted(points: Floats, paired: Floats, targets: Floats) -> Iterator[Guess]:
    """One scale and one offset for all images."""
    both = np.where(np.isnan(paired + targets), np.nan, 1.0)
    centres = [defined_mean(side * both, axis=1) for side in (paired, targets)]
    spreads = [
        defined_mean(((side * both - centre[:, None]) ** 2).sum(axis=2), axis=1)
        for side, centre in zip((paired, targets), centres, strict=True)
    ]
    logs = np.log(spreads[1] / spreads[0]) / 2
    if not (known := np.isfinite(logs)).any():
        return
    scale = np.exp(_densest(logs[known]))
    offset = np.array([_densest(axis) for axis in (centres[0] - centres[1] / scale)[known].T])
    if np.abs(offset).max() > np.sqrt(np.median(spreads[0][known])) / 2:
        how = (
            f"they seem offset by {offset[0]:.0f} pixels in x and {offset[1]:.0f} in y, at "
            f"{1 / scale:.3g} times the scale, as by padding or a crop"
        )
        yield how, (points - offset) * scale


def _densest(values: Floats) -> float:
    """The middle of the shortest interval that holds a tenth of the values."""
    ordered, span = np.sort(values), max(len(values) // 10, min(len(values) - 1, 8))
    start = int(np.argmin(ordered[span:] - ordered[: len(ordered) - span]))
    return float(ordered[start + span // 2])
