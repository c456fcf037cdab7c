"""What the readers of motion share: names, times, and points that stand for none."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Floats, Ints, lengths
from posegauge._utils.text import counted, listed
from posegauge.io.source import Source
from posegauge.model.problems import Problem
from posegauge.model.timing import usual_step

_SAMPLED_POSES = 200


def trial_name(source: Source) -> str:
    """Name a trial after its file, without the ending."""
    return re.sub(r"(?i)\.\w+(\.gz)?$", "", source.path.name)


def marker_names(labels: Sequence[str]) -> tuple[str, ...]:
    """Drop the subject that all markers are named after, and number the names that repeat."""
    subjects = {label.rpartition(":")[0] for label in labels} - {""}
    names = [label.rpartition(":")[2] if len(subjects) == 1 else label for label in labels]
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return tuple(distinct)


def exact_times(times: Floats, numbers: Ints, rate: float | None) -> tuple[Floats, float | None]:
    """Let rounded times follow the stated rate. Give them, and the rate if they do follow it."""
    if not rate or not rate > 0:
        return times, None
    steps = (numbers - numbers[0]) / rate
    if not np.ptp(np.nan_to_num(times)) and (len(times) > 1 or np.isnan(times[0])):
        return steps, rate
    places = next((n for n in range(7) if np.allclose(times.round(n), times, 0, 1e-9)), 6)
    rounding = min(10.0**-places, 0.01)
    start = np.rint(times[0] * rate) / rate
    for first, slack in ((start, rounding / 2), (times[0], rounding)):
        if np.abs(first + steps - times).max() <= slack * 1.01:
            return first + steps, rate
    return times, None


def numbers_for(times: Floats) -> Ints:
    """Number frames that have only ascending times, leaving room for those that are skipped."""
    if not len(steps := np.diff(times)):
        return np.zeros(len(times), np.int64)
    period = usual_step(steps)
    first = max(np.rint(times[0] / period), 0)
    return np.cumsum(np.r_[first, np.maximum(np.rint(steps / period), 1)]).astype(np.int64)


def refuse_disorder(times: Floats, source: Source) -> None:
    if not np.isfinite(times).all():
        raise source.refusal("structure-invalid", "a row has values, but no time. Give each one.")
    if len(wrong := np.flatnonzero(np.diff(times) <= 0)):
        raise source.refusal(
            "times-unordered",
            f"the time {times[wrong[0] + 1]:g} follows {times[wrong[0]]:g}. Each frame needs a "
            "later time than the one before it: write more decimals, or a file for each trial.",
        )


def refuse_missing_frames(source: Source, found: int, stated: float, field: str) -> None:
    # Some writers count one frame too many.
    if found < stated - 1:
        raise source.refusal(
            "file-truncated",
            f"it ends after {found:,} of the {stated:,.0f} frames that its header states: the "
            f"file is truncated. Copy it again, or if it was cut on purpose, correct {field}.",
        )


def clear_zeros(values: NDArray[Any]) -> None:
    """Empty the points at the very origin, which is how an unseen marker is written."""
    values[(values == 0).all(axis=-1)] = np.nan


def clear_placeholders(
    values: NDArray[Any], names: Sequence[str], source: Source
) -> tuple[Problem, ...]:
    """Empty the zeros of (frames, people, K, D) points, but none that may be a centred root.

    Which of those is the root is settled when the two sides are paired.
    """
    if values.shape[-1] == 2:
        clear_zeros(values)
        return ()
    zeros = values[..., 0] == 0
    if not zeros.any():
        return ()
    zeros &= (values[..., 1] == 0) & (values[..., 2] == 0)
    empty = zeros.all(axis=2) & (values.shape[2] > 1)
    values[empty], zeros[empty] = np.nan, False
    for person in range(values.shape[1]):
        own, poses = zeros[:, person, None], values[:, person, None]
        seen = (~empty[:, person] & ~np.isnan(poses[:, 0, :, 0]).all(axis=1)).sum()
        # Only a point that is at the origin in most poses, and amid the others, can be the root.
        usual = np.flatnonzero(own.sum(axis=(0, 1)) > seen / 2).tolist()
        own[..., [at for at in usual if _is_amid(poses, own, at)]] = False
    if not (count := int(zeros.sum())):
        return ()
    values[zeros] = np.nan
    cleared = np.flatnonzero(zeros.any(axis=(0, 1))).tolist()
    return (zeros_absent(source.name, [names[at] if names else str(at) for at in cleared], count),)


def zeros_absent(source: str, keypoints: Sequence[str], count: int) -> Problem:
    message = (
        f"{source}: a point at 0, 0, 0 is taken as absent, {counted(count, 'time')}, for the "
        f"keypoint{'s' if len(keypoints) > 1 else ''} {listed(keypoints)}. Write NaN for a point "
        "that is absent."
    )
    return Problem("zeros-absent", message, count=count)


def _is_amid(values: NDArray[Any], zeros: NDArray[Any], keypoint: int) -> bool:
    frames, people = (own[:_SAMPLED_POSES] for own in np.nonzero(zeros[..., keypoint]))
    others = np.where(zeros[frames, people, :, None], np.nan, values[frames, people])
    extents = lengths(np.fmax.reduce(others, axis=1) - np.fmin.reduce(others, axis=1))
    gaps = np.fmin.reduce(lengths(others), axis=1)
    return values.shape[2] < 4 or bool((gaps > extents / 2).mean() < 0.5)
