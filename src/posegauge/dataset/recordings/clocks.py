"""The times at which frames are compared, and a trial's values at those times."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.model.problems import refusal
from posegauge.model.recording import Trial
from posegauge.model.timing import GAP, usual_step

# In frames: times this near are the same, and times may be this far off from being rounded.
_SAME, _ROUNDED = 0.002, 0.1
_MOST_ADDED_FRAMES = 10**7
# Seconds between frames. Beside a faster estimate, one under 10 Hz has missed the frames between.
_SLOWEST = 0.101
# The first and the last time of a stretch, in seconds.
Window = tuple[float, float]


def times_of(trial: Trial) -> Floats:
    assert trial.times is not None
    return trial.times


def period(trial: Trial) -> float:
    """Give the seconds from one frame to the next, whatever frames are skipped."""
    if trial.rate:
        return 1 / trial.rate
    if not len(steps := np.diff(times_of(trial))):
        return 1.0
    return usual_step(steps)


def span(estimate: Trial, reference: Trial) -> float:
    """Give the share of the reference's duration that lies within the estimate's."""
    (start, stop), (first, last) = (times_of(trial)[[0, -1]] for trial in (reference, estimate))
    shared = min(stop, last) - max(start, first) + period(estimate)
    return float(np.clip(shared / (stop - start + period(reference)), 0, 1))


def due(estimate: Trial, reference: Trial, lag: float) -> Window:
    """Give the stretch of the reference that an estimate has to cover. Its lag is added already.

    That is all of it. But a system with a clock of its own may have been started later or earlier,
    so the stretch moves with the estimate's start, by no more than the lag.
    """
    (start, stop), (first, last) = (times_of(trial)[[0, -1]] for trial in (reference, estimate))
    moved = np.clip(first - start, -abs(lag), abs(lag))
    return max(start + moved, start), min(max(stop + moved, last), stop)


def shifted(trial: Trial, lag: float) -> Trial:
    return replace(trial, times=times_of(trial) + lag)


def sampled(trial: Trial, times: Floats, step: float | None = None) -> Floats:
    """Interpolate a trial linearly; NaN beyond its ends and across its gaps.

    ``step`` is its period, if that is known already.
    """
    own, step = times_of(trial), step or period(trial)
    before = np.clip(np.searchsorted(own, times + _SAME * step) - 1, 0, len(own) - 1)
    after = np.minimum(before + 1, len(own) - 1)
    past, apart = times - own[before], own[after] - own[before]
    exact = np.abs(past) <= _SAME * step
    # People without tracks cannot be followed from one frame to the next.
    followed = trial.people is not None or trial.values.shape[1] == 1
    between = ~exact & (past > 0) & (past < apart) & (apart <= GAP * step) & followed
    values = np.asarray(trial.values[before], np.float64)
    if between.any():
        change = trial.values[after[between]] - values[between]
        if values.shape[-1] == 1:
            change = wrapped(change)
        values[between] += change * (past[between] / apart[between])[:, None, None, None]
    values[~(exact | between)] = np.nan
    return values


def wrapped(degrees: Floats) -> Floats:
    """Bring differences of angles within ±180°."""
    return np.asarray(degrees - 360 * np.rint(degrees / 360))


def circular_mean(degrees: Floats) -> Floats:
    """Give the mean direction along the first axis: 180° for 179° and -179°."""
    return np.asarray(np.degrees(np.angle(np.nansum(np.exp(1j * np.radians(degrees)), axis=0))))


def resampled(trial: Trial, times: Floats, rate: float) -> Trial:
    """Give a trial at other times, with the other facts of each nearest frame."""
    nearest = trial.take(_nearest(times_of(trial), times))
    return on_clock(replace(nearest, values=sampled(trial, times)), times, rate)


def resampled_with_noise(trial: Trial, times: Floats, rate: float) -> Trial:
    """Give an estimate at other times, as noisy as it is at its own.

    Linear interpolation averages two frames, which takes up to 29% of their noise away. So some of
    the bend at the nearest frame is added, which makes the squares of the three frames' weights
    sum to 1. A steady movement has no bend, and stays exact.
    """
    moved, own, step = resampled(trial, times, rate), times_of(trial), period(trial)
    nearest = _nearest(own, times)
    centre = np.asarray(trial.values[nearest], np.float64)
    sides = [sampled(trial, own[nearest] + offset, step) - centre for offset in (-step, step)]
    bends = np.add(*(map(wrapped, sides) if centre.shape[-1] == 1 else sides))
    off = np.minimum(np.abs(times - own[nearest]) / step, 0.5)
    weights = (2 - np.sqrt(4 - 3 * off**2)) / 6 - off / 2
    return replace(moved, values=moved.values + weights[:, None, None, None] * np.nan_to_num(bends))


def placed(trial: Trial, times: Floats, rate: float) -> Trial:
    """Put a trial's own frames on a clock that has their times. Its other frames are empty."""
    nearest = _nearest(times_of(trial), times)
    near = np.abs(times_of(trial)[nearest] - times) <= _ROUNDED / rate
    return on_clock(trial.take(np.where(near, nearest, -1)), times, rate)


def on_clock(trial: Trial, times: Floats, rate: float) -> Trial:
    steps = np.maximum(np.rint(np.diff(times) * rate), 1)
    numbers = np.cumsum(np.r_[np.rint(times[:1] * rate), steps]).astype(np.int64)
    return replace(trial, numbers=numbers - min(numbers.min(initial=0), 0), times=times, rate=rate)


def clock_of(estimate: Trial, reference: Trial, window: Window) -> Floats:
    """Give the estimate's times within a window, with those of the frames that it lacks there."""
    step, (first, last) = period(estimate), window
    own, slack = times_of(estimate), _SAME * period(reference)
    if (last - first) / step > _MOST_ADDED_FRAMES + len(own):
        raise refusal(
            "limit-frames",
            f"The reference lasts {last - first:,.0f} s, which at the estimate's {1 / step:.5g} Hz "
            f"is past the limit of {_MOST_ADDED_FRAMES:,} frames. Are all times seconds?",
        )
    if not len(inside := own[(own >= first - slack) & (own <= last + slack)]):
        return np.empty(0)
    early, late = ((slack + gap) // step for gap in (inside[0] - first, last - inside[-1]))
    start = [inside[0] - early * step] if early else []
    stop = [inside[-1] + late * step] if late else []
    known = np.r_[start, inside, stop]
    counts = np.cumsum(np.r_[0, np.maximum(np.rint(np.diff(known) / step), 1)])
    return np.asarray(np.interp(np.arange(counts[-1] + 1), counts, known))


def common_clock(
    estimates: Sequence[Trial], reference: Trial, window: Window
) -> tuple[Floats, float, list[bool]]:
    """Give the times at which estimates are judged, their step, and which must be interpolated.

    The slowest sets the clock, as it would lose most by interpolation. Those that are equally slow
    but out of phase meet on the reference's.
    """
    steps = np.array(list(map(period, estimates)))
    step = steps[steps <= _SLOWEST].max(initial=steps.min())
    alike = np.isclose(steps, step, rtol=_ROUNDED)
    faster = ~alike & (steps < step)
    slow = [own for own, is_alike in zip(estimates, alike, strict=True) if is_alike]
    longest, inner = max(slow, key=len), _inner(estimates, window)
    step, times = period(longest), clock_of(longest, reference, inner if faster.any() else window)
    if len(times) and all(own is longest or _is_on(times, own, step) for own in slow):
        return times, step, faster.tolist()
    times, slack = times_of(reference), _SAME * period(reference)
    chosen = (times >= inner[0] - slack) & (times <= inner[1] + slack)
    return times[chosen] if chosen.any() else times, period(reference), (alike | faster).tolist()


def _is_on(times: Floats, estimate: Trial, step: float) -> bool:
    own = times_of(estimate)
    own = own[(own >= times[0]) & (own <= times[-1])]
    return bool(np.abs(times[_nearest(times, own)] - own).max(initial=0) <= _ROUNDED * step)


def _inner(estimates: Sequence[Trial], window: Window) -> Window:
    """Cut off the ends where an estimate lacks no frame of its own, but cannot be interpolated."""
    start, stop = window
    for estimate in estimates:
        step, (first, last) = min(period(estimate), _SLOWEST), times_of(estimate)[[0, -1]]
        start = max(start, first) if first - window[0] < step * (1 - _SAME) else start
        stop = min(stop, last) if window[1] - last < step * (1 - _SAME) else stop
    return start, stop


def at_rate_of(others: Sequence[Trial], reference: Trial) -> Trial:
    """Give a reference without an estimate as many frames as if it had one like the others."""
    if reference.times is None or not (steps := [period(own) for own in others if len(own) > 1]):
        return reference
    step, (first, last) = float(np.median(steps)), reference.times[[0, -1]]
    if (last - first) / step > _MOST_ADDED_FRAMES:
        return reference
    times = first + step * np.arange((last - first) / step // (1 - 1e-9) + 1)
    return resampled(reference, times, 1 / step)


def _nearest(known: Floats, wanted: Floats) -> Ints:
    return np.searchsorted((known[1:] + known[:-1]) / 2, wanted)
