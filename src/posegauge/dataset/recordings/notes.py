"""What to tell the user about the pairing of two recordings."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from posegauge._utils.text import counted, quoted
from posegauge.dataset.recordings.clocks import Window, period, span, times_of
from posegauge.dataset.recordings.lags import LagSearch
from posegauge.model.inputs import Predictions
from posegauge.model.problems import Problem, refusal
from posegauge.model.recording import Trial
from posegauge.model.timing import WHOLE_SPAN

# An estimate that spans less of its reference than this is worth a word.
_MOST_OF_IT = 0.8


def trial_in(source: str, trial: Trial) -> str:
    """Name a trial by its file, or by its folder and its own name."""
    return source if trial.name in source else f"{quoted(trial.name)} in {source}"


def clocks_differ(source: str, rate: float) -> Problem:
    message = (
        f"{source} has its frames at other times than another estimate, so it is interpolated at "
        f"{rate:.4g} Hz. Its figures differ a little from those that it has alone."
    )
    return Problem("clocks-differ", message)


def about_lags(side: Predictions, applied: Mapping[str, LagSearch], trials: int) -> list[Problem]:
    if not applied:
        return []
    name, first = next(iter(applied.items()))
    where = f" in {len(applied)} of {trials} trials, first {quoted(name)}" if trials > 1 else ""
    if np.isfinite(first.error_without):
        gain = f"lowers the error by {1 - first.error / first.error_without:.0%}"
    else:
        gain = "fits best; without it the recordings hardly overlap"
    message = (
        f"{side.source} is not in step with its reference{where}. A lag of {first.best:+.3f} s is "
        f"added to its times, which {gain}. If the clocks were synchronised, give --lag 0."
    )
    problems = [Problem("lag-applied", message, count=len(applied))]
    doubtful = {name: search for name, search in applied.items() if search.other is not None}
    for name, search in list(doubtful.items())[:1]:
        where = f" in {counted(len(doubtful), 'trial')}, first {quoted(name)}" if trials > 1 else ""
        message = (
            f"{side.source}: two lags fit alike{where}, {search.best:+.3f} s and "
            f"{search.other:+.3f} s, as happens when a movement repeats itself. The first is "
            "used. Check it against an event in both recordings, and give the right one with --lag."
        )
        problems.append(Problem("lag-ambiguous", message, count=len(doubtful)))
    return problems


def about_overlap(
    sources: tuple[str, str], reference: Trial, estimate: Trial, window: Window
) -> list[Problem]:
    """Refuse trials that share no time, and say when the estimate lacks an end."""
    (start, stop), times = times_of(reference)[[0, -1]], times_of(estimate)
    ours, theirs = trial_in(sources[0], reference), trial_in(sources[1], estimate)
    slack = period(reference) / 1000
    spans = (
        f"{ours} runs from {start:.3f} to {stop:.3f} s, and {theirs} from {times[0]:.3f} to "
        f"{times[-1]:.3f} s with its lag"
    )
    if not ((times >= start - slack) & (times <= stop + slack)).any():
        raise refusal(
            "no-overlap",
            f"{spans}, so they do not overlap. Check --lag, which is added to the estimate's "
            "times, and --rate.",
        )
    step, share = period(estimate), span(estimate, reference)
    missed = max(times[0] - window[0], 0) + max(window[1] - times[-1], 0)
    if missed > max(2 * step, (1 - WHOLE_SPAN) * (stop - start)):
        rest = (
            f"Of the rest, {missed:.2f} s count as missed, which lowers the coverage and "
            "raises the capped error. If it was not meant to be longer, use "
            "--only-predicted-images."
        )
    elif share < _MOST_OF_IT:
        rest = "The rest is left out, since the lag says that the two were started apart."
    else:
        return []
    message = f"{spans}, so the estimate spans {share:.0%} of the reference. {rest}"
    return [Problem("overlap-partial", message)]


def about_numbers(source: str, reference: Trial, estimate: Trial) -> list[Problem]:
    """Refuse trials that share no frame, and say when one seems to count from 1."""
    ours, theirs = reference.numbers, estimate.numbers
    counts = (
        f"The frames of {trial_in(source, estimate)} are numbered from {theirs[0]:,} to "
        f"{theirs[-1]:,}, and the reference's from {ours[0]:,} to {ours[-1]:,}"
    )
    remedy = "Number them alike, or give --rate and --lag to pair them in time."
    if not np.isin(ours, theirs).any():
        raise refusal("no-overlap", f"{counts}, so they share none. {remedy}")
    if len(ours) == len(theirs) and len(shifts := np.unique(theirs - ours)) == 1 and shifts[0]:
        message = f"{counts}. They are paired by number, but look shifted. {remedy}"
        return [Problem("frames-shifted", message)]
    return []
