"""The times at which frames are compared, and a trial's values at those times."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.model.problems import refusal
from posegauge.model.recording import Trial

# These are in frames. A step longer than the first is a gap, and times nearer than the second are
# the same. The third allows for times that were rounded when they were written.
_GAP, _SAME, _ROUNDED = 1.5, 0.002, 0.1
_MOST_ADDED_FRAMES = 10**7


def times_of(trial: Trial) -> Floats:
    assert trial.times is not None
    return trial.times


def period(trial: Trial) -> float:
    """Give the seconds from one frame to the next, whatever frames are skipped."""
    if trial.rate:
        return 1 / trial.rate
    if not len(steps := np.diff(times_of(trial))):
        return 1.0
    return float(steps[steps <= _GAP * np.quantile(steps, 0.1)].mean())


def span(estimate: Trial, reference: Trial) -> float:
    """Give the share of the reference's duration that lies within the estimate's."""
    (start, stop), (first, last) = (times_of(trial)[[0, -1]] for trial in (reference, estimate))
    shared = min(stop, last) - max(start, first) + period(estimate)
    return float(np.clip(shared / (stop - start + period(reference)), 0, 1))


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
    between = ~exact & (past > 0) & (past < apart) & (apart <= _GAP * step) & followed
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


def resampled(trial: Trial, times: Floats, rate: float) -> Trial:
    """Give a trial at other times, with the other facts of each nearest frame."""
    nearest = trial.take(_nearest(times_of(trial), times))
    return on_clock(replace(nearest, values=sampled(trial, times)), times, rate)


def placed(trial: Trial, times: Floats, rate: float) -> Trial:
    """Put a trial's own frames on a clock that has their times. Its other frames are empty."""
    nearest = _nearest(times_of(trial), times)
    near = np.abs(times_of(trial)[nearest] - times) <= _ROUNDED / rate
    return on_clock(trial.take(np.where(near, nearest, -1)), times, rate)


def on_clock(trial: Trial, times: Floats, rate: float) -> Trial:
    steps = np.maximum(np.rint(np.diff(times) * rate), 1)
    numbers = np.cumsum(np.r_[np.rint(times[:1] * rate), steps]).astype(np.int64)
    return replace(trial, numbers=numbers - min(numbers.min(initial=0), 0), times=times, rate=rate)


def clock_of(estimate: Trial, reference: Trial, *, extended: bool) -> Floats:
    """Give the estimate's times within the reference, with those of the frames that it skipped.

    ``extended`` continues them over all of the reference.
    """
    step, (first, last) = period(estimate), times_of(reference)[[0, -1]]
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
    start = [inside[0] - early * step] if early and (extended or own[0] < inside[0]) else []
    stop = [inside[-1] + late * step] if late and (extended or own[-1] > inside[-1]) else []
    known = np.r_[start, inside, stop]
    counts = np.cumsum(np.r_[0, np.maximum(np.rint(np.diff(known) / step), 1)])
    return np.asarray(np.interp(np.arange(counts[-1] + 1), counts, known))


def shared_clock(estimates: Sequence[Trial], reference: Trial) -> Floats | None:
    """Give a clock over all of the reference on which every estimate has its frames, or None."""
    longest = max(estimates, key=len)
    step, times = period(longest), clock_of(longest, reference, extended=True)
    if not len(times):
        return None
    for estimate in estimates:
        own = times_of(estimate)
        own = own[(own >= times[0]) & (own <= times[-1])]
        off = np.abs(times[_nearest(times, own)] - own).max(initial=0)
        if off > _ROUNDED * step or not np.isclose(period(estimate), step, rtol=_ROUNDED):
            return None
    return times


def _nearest(known: Floats, wanted: Floats) -> Ints:
    return np.searchsorted((known[1:] + known[:-1]) / 2, wanted)
