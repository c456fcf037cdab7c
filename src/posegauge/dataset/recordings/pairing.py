"""Putting estimates on the frames of their reference: by frame number, or in time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posegauge._utils.text import counted
from posegauge.dataset.joining.means import with_means
from posegauge.dataset.recordings import clocks, notes
from posegauge.dataset.recordings.lags import LagSearch, find_lag
from posegauge.dataset.recordings.naming import named, shared_keypoints
from posegauge.dataset.recordings.origin import is_centred, without_placeholders
from posegauge.dataset.recordings.trials import trials_for
from posegauge.dataset.recordings.units import in_one_unit
from posegauge.dataset.settings import Settings
from posegauge.model.images import Images, RecordedFrames
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import Problem, refusal
from posegauge.model.recording import Recording, Trial, is_recording, keypoints_of
from posegauge.model.selection import Side
from posegauge.model.timing import Timing, TrialTiming


@dataclass
class _Estimate:
    """A model on its way: its trials in the reference's order, None where it lacks one."""

    side: Predictions
    recording: Recording
    trials: list[Trial | None]
    searches: dict[str, LagSearch]
    timings: list[TrialTiming]
    problems: list[Problem]


def fitted(
    truth: GroundTruth, models: Sequence[Predictions], settings: Settings
) -> tuple[GroundTruth, list[Predictions]]:
    """Give the labels and the models in one unit, with the map's means, and on the same frames.

    A side that is changed keeps what was read as its ``whole``.
    """
    whole, given = _as_read(truth), [_as_read(model) for model in models]
    truth, ready = whole, []
    for model in given:
        if is_recording(whole) and is_recording(model):
            model = named(model, settings)
            lends = () if settings.keypoint_map else (keypoints_of(model),)
            truth = named(truth, settings, *lends)
            truth, model = without_placeholders(truth, model, settings)
        truth, model = in_one_unit(truth, model, settings)
        truth, model = with_means(truth, model, settings.keypoint_map)
        ready.append(model)
    if is_recording(truth) and all(map(is_recording, ready)):
        truth, ready = _on_shared_frames(truth, ready, settings)
    ready = [replace(model, fitted_to=truth.keypoints) for model in ready]
    return _keeping(truth, whole), list(map(_keeping, ready, given))


def _as_read(side: Side) -> Side:
    whole: Any = side.whole
    return side if whole is None else whole


def _keeping(side: Side, whole: Side) -> Side:
    if side is whole:
        return side
    # A change of unit can be undone, so the points need not be kept twice for it.
    if side.dimensions == 3 and side.keypoints.counts is whole.keypoints.counts:
        changed = ("keypoints", "depths", "unit", "conversion")
        whole = replace(whole, **{name: getattr(side, name) for name in changed})
    return replace(side, whole=whole)


def _on_shared_frames(
    truth: GroundTruth, models: list[Predictions], settings: Settings
) -> tuple[GroundTruth, list[Predictions]]:
    in_time = [_pairs_in_time(truth, model, settings) for model in models]
    keypoints = [shared_keypoints(truth, model, settings) for model in models]
    if not any(in_time) and all(_have_same_frames(truth, model) for model in models):
        # The largest inputs come this way, so their points stay where they are.
        return truth, [_on_same_frames(truth, model, settings) for model in models]
    reference = _as_recording(truth, settings.rates[:1])
    estimates = []
    for model in models:
        recording = _as_recording(model, settings.rates[-1:])
        trials, problems = trials_for(reference, recording)
        estimates.append(_Estimate(model, recording, trials, {}, [], problems))
    paired = []
    for index, trial in enumerate(reference.trials):
        if all(in_time):
            for estimate, shared in zip(estimates, keypoints, strict=True):
                _apply_lag(trial, estimate, index, shared, truth, settings)
            trial = _in_time(trial, estimates, index, truth)
        else:
            _by_number(trial, estimates, index, truth)
        paired.append(trial)
    # All estimates are aligned alike, so that none gains by leaving out where the body is.
    timing = Timing((), all(in_time), is_centred(truth) != all(map(is_centred, models)))
    truth = _like(truth, replace(reference, trials=paired).ground_truth())
    return truth, [_finished(estimate, truth, paired, timing) for estimate in estimates]


def _frames(side: GroundTruth | Predictions) -> RecordedFrames | None:
    frames = None if side.images is None else side.images.records
    return frames if isinstance(frames, RecordedFrames) else None


def _pairs_in_time(truth: GroundTruth, model: Predictions, settings: Settings) -> bool:
    """Tell whether frames are paired by their times.

    Times decide where a file has them, or where the options say that the frames differ.
    """
    frames = [_frames(side) for side in (truth, model)]
    timed = [own is not None and own.times is not None for own in frames]
    if all(timed):
        return True
    counted_frames = truth.format.counts_frames or model.format.counts_frames
    lengths_differ = _length(truth) != _length(model)
    asked = settings.lag not in (None, 0) or len(set(settings.rates)) > 1
    if settings.rates:
        return any(timed) or asked or (counted_frames and lengths_differ)
    # Two sets of 2D points are of one video, so their frame numbers agree.
    if asked or (any(timed) and truth.dimensions != 2 and lengths_differ):
        untimed = model if timed[0] else truth
        raise refusal(
            "rate-missing",
            f"{untimed.source} has no times, so its frames cannot be paired in time. Give its "
            "frames per second with --rate, or those of both files as in --rate 100,30.",
        )
    return False


def _length(side: GroundTruth | Predictions) -> int:
    return len(Images.of_frames(side.image_ids) if side.images is None else side.images)


def _have_same_frames(truth: GroundTruth, model: Predictions) -> bool:
    ours, theirs = _frames(truth), _frames(model)
    if ours is None or theirs is None:
        return True
    named_alike = ours.videos == theirs.videos or len(ours.videos) == len(theirs.videos) == 1
    same = np.array_equal(ours.video, theirs.video) and np.array_equal(ours.numbers, theirs.numbers)
    return named_alike and same and np.array_equal(truth.images.ids, np.arange(len(ours)))


def _on_same_frames(truth: GroundTruth, model: Predictions, settings: Settings) -> Predictions:
    timing = _timing_by_number(truth, settings)
    if model.images is None:
        return replace(model, timing=timing)
    return replace(model, images=truth.images, aligned=True, timing=timing)


def _timing_by_number(truth: GroundTruth, settings: Settings) -> Timing:
    """Give the rates of a reference whose frames are taken as they are."""
    if (frames := _frames(truth)) is None:
        return Timing()
    given = settings.rates[0] if settings.rates else None
    stated = zip(frames.videos, frames.stated, strict=True)
    return Timing(tuple(TrialTiming(name, facts.get("rate", given)) for name, facts in stated))


def _as_recording(side: GroundTruth | Predictions, given: tuple[float, ...]) -> Recording:
    """Take a side apart into trials, and give those without times the ``given`` rate."""
    recording = Recording.of(side)
    for trial in recording.trials:
        # Interpolation would hide it from the checks, or spread it.
        if len(wrong := np.nonzero(np.isinf(trial.values))[0]):
            raise refusal(
                "coordinate-not-finite",
                f"{notes.trial_in(side.source, trial)}: frame {trial.numbers[wrong[0]]} has an "
                "infinite value. Write a finite number, or nothing for a point that is absent.",
            )
    trials = [
        replace(trial, times=trial.numbers / given[0], rate=given[0])
        if given and trial.times is None
        else trial
        for trial in recording.trials
    ]
    return replace(recording, trials=trials)


def _by_number(
    reference: Trial, estimates: list[_Estimate], index: int, truth: GroundTruth
) -> None:
    for estimate in estimates:
        estimate.timings.append(TrialTiming(reference.name, reference.rate))
        if (trial := estimate.trials[index]) is None:
            continue
        one_timed = (reference.times is None) != (trial.times is None) and truth.dimensions != 2
        if one_timed or truth.format.counts_frames or estimate.side.format.counts_frames:
            if len(trial) != len(reference):
                raise refusal(
                    "frame-count",
                    f"{notes.trial_in(truth.source, reference)} has "
                    f"{counted(len(reference), 'frame')}, and "
                    f"{notes.trial_in(estimate.side.source, trial)} has {len(trial):,}. They are "
                    "paired by position, so cut them to the same frames. Or give their frames per "
                    "second with --rate, to pair them in time.",
                )
            continue
        places = np.minimum(np.searchsorted(trial.numbers, reference.numbers), len(trial) - 1)
        places[trial.numbers[places] != reference.numbers] = -1
        estimate.problems += notes.about_numbers(estimate.side.source, reference, trial)
        estimate.trials[index] = trial.take(places)


def _apply_lag(
    reference: Trial,
    estimate: _Estimate,
    index: int,
    shared: tuple[list[int], list[int]],
    truth: GroundTruth,
    settings: Settings,
) -> None:
    if (trial := estimate.trials[index]) is None:
        estimate.timings.append(TrialTiming(reference.name))
        return
    for source, own in ((truth.source, reference), (estimate.side.source, trial)):
        if own.times is None:
            raise refusal(
                "rate-missing",
                f"{notes.trial_in(source, own)} has no times. Give its frames per second with "
                "--rate.",
            )
    names = [keypoints_of(truth)[place] for place in shared[0]]
    sides = [
        replace(own, values=own.values[:, :, places])
        for own, places in zip((reference, trial), shared, strict=True)
    ]
    search = find_lag(sides[0], sides[1], names, settings.lag_signal)
    lag = settings.lag
    if lag is None and search is not None and search.is_needed:
        lag, estimate.searches[reference.name] = search.best, search
    found = (None, None) if search is None else (search.best, search.other)
    estimate.timings.append(TrialTiming(reference.name, None, lag or 0.0, *found))
    estimate.trials[index] = clocks.shifted(trial, lag or 0.0)


def _in_time(reference: Trial, estimates: list[_Estimate], index: int, truth: GroundTruth) -> Trial:
    """Bring the reference to the estimates' times, over all that any of them has to cover."""
    present = [(e, trial) for e in estimates if (trial := e.trials[index]) is not None]
    if not present:
        others = [t for e in estimates for t in e.recording.trials if t.times is not None]
        return clocks.at_rate_of(others, reference)
    trials = [trial for _, trial in present]
    starts, stops = zip(
        *(clocks.due(trial, reference, e.timings[index].lag or 0.0) for e, trial in present),
        strict=True,
    )
    window = min(starts), max(stops)
    for estimate, trial in present:
        sources = truth.source, estimate.side.source
        estimate.problems += notes.about_overlap(sources, reference, trial, window)
    times, step, between = clocks.common_clock(trials, reference, window)
    rate = float(f"{1 / step:.7g}")
    for (estimate, trial), interpolated in zip(present, between, strict=True):
        estimate.timings[index] = estimate.timings[index]._replace(
            rate=rate, span=round(clocks.span(trial, reference), 4)
        )
        if interpolated:
            estimate.trials[index] = clocks.resampled_with_noise(trial, times, rate)
            estimate.problems.append(notes.clocks_differ(estimate.side.source, rate))
        else:
            estimate.trials[index] = clocks.placed(trial, times, rate)
    return clocks.resampled(reference, times, rate)


def _finished(
    estimate: _Estimate, truth: GroundTruth, references: list[Trial], timing: Timing
) -> Predictions:
    shape = estimate.recording.trials[0].values.shape[2:]
    trials = [
        Trial(own.name, np.full((len(own), 1, *shape), np.nan), own.numbers) if t is None else t
        for t, own in zip(estimate.trials, references, strict=True)
    ]
    side = _like(estimate.side, replace(estimate.recording, trials=trials).predictions())
    lags = notes.about_lags(side, estimate.searches, len(references))
    return replace(
        side,
        images=truth.images,
        aligned=True,
        timing=replace(timing, trials=tuple(estimate.timings)),
        warnings=tuple(dict.fromkeys((*side.warnings, *estimate.problems, *lags))),
    )


def _like(old: Side, new: Side) -> Side:
    """Give a side that was rebuilt all that is known of its source."""
    kept = ("format", "path", "files", "conversion", "picture_folders", "recast")
    return replace(new, **{name: getattr(old, name) for name in kept})
