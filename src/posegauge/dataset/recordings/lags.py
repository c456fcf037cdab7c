"""Finding the lag at which an estimate fits its reference best.

Correlations give the misfit at every whole frame at once. The best few lags are then refined by
the error itself: the rigid error for points, and the RMSE without the bias for angles.

An estimate that fits at no lag is often mirrored, centred or counted the other way round. It would
get a lag that only hides the fault, so the search is then repeated with such faults undone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, defined_mean, lengths, ratio
from posegauge.dataset.recordings.clocks import circular_mean, period, sampled, times_of, wrapped
from posegauge.engine.alignment import fit_transform
from posegauge.model.names import mirror_pairs
from posegauge.model.recording import Trial
from posegauge.model.skeleton import Skeleton, mirror_order

_MOST_STEPS, _MOST_CANDIDATES, _REFINED_FRAMES, _FEWEST_FRAMES = 2**16, 6, 1000, 5
# Two lags fit alike if their errors differ by less than this share.
_ALIKE = 0.1
# Errors under this share of the motion's extent are rounding, and tell no lag from another.
_NEGLIGIBLE = 1e-5
# A fit is poor from this share of the reference's spread. Undoing a fault must then leave at most
# the second share of its error.
_POOR, _LEAP = 1 / 3, 0.7

# Turns points with these names into the values by which the lag is found.
Signal = Callable[[Floats, Sequence[str]], Floats]


class LagSearch(NamedTuple):
    """The best lag, another that fits alike if there is one, and the errors with and without it."""

    best: float
    other: float | None
    error: float
    error_without: float

    @property
    def is_needed(self) -> bool:
        """Tell whether it lowers the error by more than a third. Less may be a model's delay."""
        return self.error < self.error_without * 2 / 3


def find_lag(
    reference: Trial, estimate: Trial, names: Sequence[str], signal: Signal | None = None
) -> LagSearch | None:
    """Search all lags at which half of the shorter trial overlaps. Both have these keypoints."""

    def searched(trial: Trial, order: Any = slice(None)) -> Trial:
        values = trial.values[:, :, order]
        return _as_one_person(replace(trial, values=signal(values, names) if signal else values))

    if min(len(reference), len(estimate)) < _FEWEST_FRAMES or not names:
        return None
    wanted, found = searched(reference), searched(estimate)
    if (plain := _search(wanted, found)) is None:
        return None
    is_poor = plain.error > _POOR * _spread(wanted.values)
    of_angles = wanted.values.shape[-1] == 1
    from_points = of_angles and estimate.values.shape[-1] > 1
    if not is_poor and not (from_points and plain.is_needed):
        return plain
    sides = Skeleton(tuple(names), flip_pairs=mirror_pairs(names))
    readings = [searched(estimate, mirror_order(sides))] if sides.flip_pairs else []
    if from_points:
        # In a walk, exchanged sides have much the angles of half a stride later. The points differ.
        by_points = find_lag(reference, estimate, names) if readings else None
        if by_points is None or _Misfit(wanted, readings[0]).at(by_points.best) >= plain.error:
            return plain
        return _search(wanted, readings[0])
    if of_angles:
        readings += _negated(wanted, found)
    else:
        mirrored = replace(found, values=found.values * [-1, 1, 1][: found.values.shape[-1]])
        wanted = replace(wanted, values=_centred(wanted.values))
        readings = [_like_in_size(own, wanted) for own in (found, mirrored, *readings)]
    searches = filter(None, (_search(wanted, reading) for reading in readings))
    best = min(searches, key=lambda search: search.error, default=plain)
    return best if best.error < _LEAP * plain.error else plain


def _centred(points: Floats) -> Floats:
    return np.asarray(points - defined_mean(points, axis=2)[:, :, None])


def _spread(values: Floats) -> float:
    """Give the mean radius of poses, or the standard deviation of angles over time."""
    if values.shape[-1] > 1:
        return float(defined_mean(lengths(_centred(values))))
    return float(np.sqrt(defined_mean(_about_mean(values) ** 2)))


def _about_mean(angles: Floats) -> Floats:
    """Give each angle less its mean over time, which is taken on the circle."""
    turned = wrapped(angles - circular_mean(angles))
    return np.asarray(turned - defined_mean(turned, axis=0))


def _like_in_size(estimate: Trial, reference: Trial) -> Trial:
    factor = ratio(_spread(reference.values), _spread(estimate.values))
    return replace(estimate, values=_centred(estimate.values) * factor)


def _negated(reference: Trial, estimate: Trial) -> Iterator[Trial]:
    """Change the sign of all angles, and of only those that fall where the reference rises."""
    yield replace(estimate, values=-estimate.values)
    products = _about_mean(sampled(reference, times_of(estimate))) * _about_mean(estimate.values)
    opposed = np.nansum(products, axis=0) < 0
    if opposed.any() and not opposed.all():
        yield replace(estimate, values=np.where(opposed, -estimate.values, estimate.values))


def _search(reference: Trial, estimate: Trial) -> LagSearch | None:
    misfit = _Misfit(reference, estimate)
    lags, errors, step = misfit.at_every_step()
    padded = np.r_[np.inf, errors, np.inf]
    dips = np.flatnonzero((errors <= padded[:-2]) & (errors <= padded[2:]) & np.isfinite(errors))
    if not len(dips):
        return None
    depths = np.maximum(errors[dips], misfit.floor)
    dips = dips[np.lexsort((np.abs(lags[dips]), depths))[:_MOST_CANDIDATES]]
    # A dip between two steps looks shallower than it is, by up to the slope beside it.
    slopes = np.nan_to_num(np.minimum(padded[dips], padded[dips + 2]) - errors[dips], posinf=0)
    dips = dips[errors[dips] - slopes <= 1.5 * errors[dips[0]] + misfit.floor]
    without = misfit.at(0.0)
    found = [misfit.refined(lag, step) for lag in lags[dips].tolist()]
    if misfit.overlaps(0.0):
        found.append((without, 0.0))
    error, best = min(found, key=lambda pair: (pair[0], abs(pair[1])))
    if not np.isfinite(error):
        return None

    def is_apart(lag: float) -> bool:
        """Noise makes several dips in one valley. A repeat lies behind a ridge."""
        ridge = errors[(lags > min(lag, best)) & (lags < max(lag, best))]
        return bool(ridge.max(initial=0) > (1 + 2 * _ALIKE) * max(errors.min(), misfit.floor))

    alike = (lag for cost, lag in sorted(found) if cost <= (1 + _ALIKE) * error and is_apart(lag))
    return LagSearch(best, next(alike, None), error, without)


class _Misfit:
    """The error of an estimate as a function of its lag."""

    def __init__(self, reference: Trial, estimate: Trial) -> None:
        self.reference, self.estimate = reference, estimate
        self.step = period(reference)
        self.of_angles = reference.values.shape[-1] == 1
        values = reference.values
        extent = np.fmax.reduce(values, axis=(0, 1, 2)) - np.fmin.reduce(values, axis=(0, 1, 2))
        self.floor = _NEGLIGIBLE * float(np.nan_to_num(extent).max())

    def overlaps(self, lag: Any) -> Any:
        own, other = (times_of(trial)[[0, -1]] for trial in (self.reference, self.estimate))
        shared = np.minimum(own[1], other[1] + lag) - np.maximum(own[0], other[0] + lag)
        return shared >= min(np.ptp(own), np.ptp(other)) / 2 - 1e-9

    def at(self, lag: float) -> float:
        own, times = times_of(self.reference), times_of(self.estimate) + lag
        start, stop = np.searchsorted(times, [own[0] - self.step / 2, own[-1] + self.step / 2])
        # So few frames fit well by chance.
        if stop - start < max(min(len(own), len(times)) / 10, _FEWEST_FRAMES - 2):
            return np.inf
        stride = (stop - start) // _REFINED_FRAMES + 1
        chosen = slice(-(-start // stride) * stride, stop, stride)
        wanted, found = (
            sampled(self.reference, times[chosen], self.step),
            self.estimate.values[chosen],
        )
        if self.of_angles:
            error = np.sqrt(defined_mean(_about_mean(found - wanted) ** 2))
        else:
            error = defined_mean(lengths(fit_transform(found, wanted).apply(found) - wanted))
        return max(float(error), self.floor) if np.isfinite(error) else np.inf

    def refined(self, lag: float, step: float) -> tuple[float, float]:
        """Give the least error near a lag, and its lag, to a tenth of a millisecond or so."""
        error = self.at(lag)
        while step > 1e-4:
            step /= 2
            for near in (lag - step, lag + step):
                if self.overlaps(near) and (found := self.at(near)) < error:
                    error, lag = found, near
        plain = round(lag, 3) + 0.0
        return (found, plain) if (found := self.at(plain)) <= error else (error, round(lag, 5))

    def at_every_step(self) -> tuple[Floats, Floats, float]:
        """Give lags a step apart, the root mean square misfit at each, and that step."""
        trials = self.reference, self.estimate
        spans = [float(np.ptp(times_of(trial))) for trial in trials]
        step = max(min(map(period, trials)), max(spans) / _MOST_STEPS)
        starts = [float(times_of(trial)[0]) for trial in trials]
        wanted, found = (
            sampled(trial, start + step * np.arange(int(span / step + 1e-6) + 1))[:, 0]
            for trial, start, span in zip(trials, starts, spans, strict=True)
        )
        counts, squares = (_of_angles if self.of_angles else _of_points)(wanted, found)
        lags = starts[0] - starts[1] + step * np.arange(1 - len(found), len(wanted))
        errors = np.sqrt(np.maximum(ratio(squares, counts), 0))
        usable = self.overlaps(lags) & (counts >= counts.max() / 4) & ~np.isnan(errors)
        return lags, np.where(usable, errors, np.inf), step


def _as_one_person(trial: Trial) -> Trial:
    """Take the mean of a frame's people, which needs no pairing of them."""
    values = trial.values if trial.values.shape[1] == 1 else defined_mean(trial.values, 1)[:, None]
    return Trial(trial.name, values, trial.numbers, trial.times, trial.rate)


def _correlated(pattern: str, wanted: Floats, found: Floats) -> Floats:
    """Sum the products that an einsum pattern names over time, at every shift of ``found``."""
    length = len(wanted) + len(found) - 1
    size = 1 << length.bit_length()
    spectra = (np.fft.rfft(series, size, axis=0) for series in (wanted, found[::-1]))
    return np.asarray(np.fft.irfft(np.einsum(pattern, *spectra), size, axis=0)[:length])


def _of_points(wanted: Floats, found: Floats) -> tuple[Floats, Floats]:
    """Count the shared points at each shift, and sum their squared errors after a rigid fit."""

    def terms(points: Floats) -> Floats:
        centred = points - defined_mean(points.reshape(-1, points.shape[-1]), axis=0)
        present = ~np.isnan(points).any(axis=2)
        return np.nan_to_num(np.dstack([present, lengths(centred) ** 2, centred]))

    sums = _correlated("tka,tkb->tab", terms(wanted), terms(found))
    counts = np.rint(sums[:, 0, 0])
    shared = np.maximum(counts, 1)
    ours, theirs = sums[:, 2:, 0], sums[:, 0, 2:]
    spread = sums[:, 1, 0] + sums[:, 0, 1] - (lengths(ours) ** 2 + lengths(theirs) ** 2) / shared
    products = sums[:, 2:, 2:] - ours[:, :, None] * theirs[:, None] / shared[:, None, None]
    strengths = np.linalg.svd(products, compute_uv=False)
    strengths[:, -1] *= np.sign(np.linalg.det(products))
    return counts, spread - 2 * strengths.sum(axis=1)


def _of_angles(wanted: Floats, found: Floats) -> tuple[Floats, Floats]:
    """Do the same for angles without their bias, on the circle, where nothing needs unwrapping."""

    def terms(angles: Floats) -> Floats:
        radians = np.radians(angles)
        columns: Floats = np.dstack([~np.isnan(angles), np.cos(radians), np.sin(radians)])
        return np.nan_to_num(columns)

    ours, theirs = terms(wanted), terms(found)
    counts, squares = np.zeros((2, len(wanted) + len(found) - 1))
    for angle in range(wanted.shape[1]):
        sums = _correlated("ta,tb->tab", ours[:, angle], theirs[:, angle])
        agreement = np.hypot(sums[:, 1, 1] + sums[:, 2, 2], sums[:, 1, 2] - sums[:, 2, 1])
        counts += np.rint(sums[:, 0, 0])
        squares += 2 * (sums[:, 0, 0] - agreement) * np.degrees(1) ** 2
    return counts, squares
