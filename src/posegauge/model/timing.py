"""How the frames of an estimate were paired with those of its reference."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats

# An estimate that spans this much of its reference lacks no more than its ends' rounding.
WHOLE_SPAN = 0.985
# A step of more frames than this is a gap.
GAP = 1.5


class TrialTiming(NamedTuple):
    """One trial's rate in Hz, and its lags in seconds. A lag is added to the estimate's times.

    ``lag`` was applied, ``best_lag`` fits best, and ``other_lag`` fits about as well, if any does.
    ``span`` is the share of the reference's duration that lies within the estimate's.
    """

    trial: str
    rate: float | None = None
    lag: float | None = None
    best_lag: float | None = None
    other_lag: float | None = None
    span: float | None = None


@dataclass(frozen=True)
class Timing:
    """The trials are in the order of the dataset's videos.

    ``in_time`` says that frames were paired by their times, and not by their numbers. ``centred``
    says that either the reference or all its estimates keep their root at the origin, but not both.
    """

    trials: tuple[TrialTiming, ...] = ()
    in_time: bool = False
    centred: bool = False

    @property
    def rates(self) -> tuple[float | None, ...]:
        return tuple(trial.rate for trial in self.trials)

    @property
    def rate(self) -> float | None:
        return self._shared("rate")

    @property
    def lag(self) -> float | None:
        return self._shared("lag")

    @property
    def best_lag(self) -> float | None:
        """Of several trials, the median of their best lags."""
        found = [trial.best_lag for trial in self.trials if trial.best_lag is not None]
        return float(np.median(found)) if found else None

    def to_dict(self) -> dict[str, Any]:
        """Give the keys of a JSON document. The rate and the lag are None if the trials differ."""
        lags = [trial._asdict() for trial in self.trials if self.in_time]
        return {"rate": self.rate, "lag": self.lag, "best_lag": self.best_lag, "lags": lags}

    def sentence(self) -> str:
        """Say how the frames were paired in time; empty if they were not."""
        if not self.in_time:
            return ""
        rate = "" if self.rate is None else f" at {self.rate:.4g} Hz"
        lags = [trial.lag for trial in self.trials if trial.lag is not None]
        best = [trial.best_lag for trial in self.trials if trial.best_lag is not None]
        applied = f"a lag of {_seconds(lags)}" if any(lags) else "no lag"
        least = min((trial.span for trial in self.trials if trial.span is not None), default=1)
        share = f"{least:.0%}" if len(lags) == 1 else f"as little as {least:.0%}"
        span = f" The estimate spans {share} of the reference." if least < WHOLE_SPAN else ""
        # A lag of under a quarter of a frame is noise.
        if not best or (not any(lags) and max(map(abs, best)) * (self.rate or np.inf) < 0.25):
            return f"Paired in time{rate}, with {applied}.{span}"
        found = "which fits best" if lags == best else f"where {_seconds(best)} would fit best"
        others = [trial.other_lag for trial in self.trials if trial.other_lag is not None]
        alike = f" ({_seconds(others)} fits alike)" if others and len(best) == 1 else ""
        return f"Paired in time{rate}, with {applied}, {found}{alike}.{span}"

    def _shared(self, name: str) -> float | None:
        values = {getattr(trial, name) for trial in self.trials} - {None}
        return values.pop() if len(values) == 1 else None


def usual_step(steps: Floats) -> float:
    """Give the mean of the steps between frames, without those that skip a frame."""
    return float(steps[steps <= GAP * np.quantile(steps, 0.1)].mean())


def _seconds(lags: list[float]) -> str:
    low, high = (f"{round(end, 3) + 0.0:+.3f}" for end in (min(lags), max(lags)))
    return f"{low} s" if low == high else f"{low} to {high} s"
