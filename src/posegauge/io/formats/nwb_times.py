"""NWB stores times where the other formats store frame numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Ints
from posegauge.io.formats import hdf5

# Times are compared to a microsecond, as one clock may be stored both as a list and as a rate.
_PLACES = 6


def times_of(series: Any, length: int) -> Floats | None:
    """Give a series' times, or None if they are lost: sleap-io rounds a rate under 1 down to 0."""
    if "timestamps" in series:
        times = np.asarray(hdf5.whole(series["timestamps"]), np.float64)
    else:
        start, rate = series["starting_time"][()], series["starting_time"].attrs["rate"]
        if not rate > 0 and length > 1:
            return None
        times = float(start) + np.arange(length) / (float(rate) or 1.0)
    if len(times) != length or not np.isfinite(times).all():
        raise ValueError(f"{series.name} does not have a time for each row")
    return times.round(_PLACES)


def frame_numbers(
    clocks: Sequence[Floats], video: Any, skips_frames: bool
) -> tuple[Floats, Ints, bool]:
    """Give the times that occur, the frame of each, and whether that is certain.

    Args:
        clocks: the times of each series of one video.
        video: that video's ImageSeries, or None.
        skips_frames: the writer leaves out the rows of frames in which a point was not found.
    """
    distinct: list[Floats] = []
    for clock in clocks:
        if not any(np.array_equal(clock, other) for other in distinct[-1:]):
            distinct.append(clock)
    times = np.unique(np.concatenate(distinct))
    whole = bool((times == np.floor(times)).all())
    if whole and (skips_frames or video is None):
        return times, times.astype(np.int64), True
    if (numbers := _by_video(times, video)) is not None:
        return times, numbers, True
    gaps = np.diff(times)
    period = float(np.median(gaps)) if len(gaps) else np.inf
    steps = np.rint(gaps / period)
    from_start = abs(times[0]) < period / 2
    if not skips_frames and max(map(len, clocks)) == len(times):
        return times, np.arange(len(times), dtype=np.int64), from_start and bool((steps == 1).all())
    if (steps == 0).any():
        raise ValueError("its keypoints' times do not fit one frame rate")
    numbers = np.rint(times[0] / period) + np.append(0, np.cumsum(steps))
    return times, numbers.astype(np.int64), False


def _by_video(times: Floats, video: Any) -> Ints | None:
    """The frames by the video's own clock, if the times are its times."""
    if video is None:
        return None
    if "timestamps" in video:
        clock = np.asarray(hdf5.whole(video["timestamps"]), np.float64)
        exact = np.interp(times, clock, np.arange(len(clock)), left=np.nan, right=np.nan)
    else:
        start = video["starting_time"]
        exact = (times - float(start[()])) * float(start.attrs["rate"])
    numbers = np.rint(exact)
    fits = (np.abs(exact - numbers) < 0.25).all() and (np.diff(numbers, prepend=-1) > 0).all()
    return numbers.astype(np.int64) if fits else None
