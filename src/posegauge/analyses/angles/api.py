"""``measure_angles``: joint angles of an estimate against those of a reference."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from posegauge._utils.hints import Unpack
from posegauge._utils.text import listed
from posegauge.analyses.angles.figures import is_angle_figure
from posegauge.analyses.angles.joints import lag_signal
from posegauge.analyses.angles.result import Angles
from posegauge.analyses.angles.series import measure
from posegauge.analyses.distances.causes import large_error_causes
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.loading import join_sources
from posegauge.dataset.options import PAIRING, TIMING, Options
from posegauge.dataset.slicing import Slices, find_slices
from posegauge.dataset.sources import Sources, find_sources
from posegauge.dataset.stating import stated_settings
from posegauge.model.needs import ONE_MODEL
from posegauge.model.problems import Problem, Scope

# The options that it takes. Angles need neither sigmas nor areas.
_OF_OKS = ("sigmas", "area", "cutoff", "oks_nms")
OPTIONS = (*(name for name in PAIRING if name not in _OF_OKS), *TIMING, "angle")
_OPPOSITE = -0.8


def measure_angles(
    gt: Any,
    predictions: Any = None,
    *,
    group_by: str | None = None,
    slices: Slices | None = None,
    **options: Unpack[Options],
) -> Angles:
    """Give the RMSE, bias and limits of agreement of each joint angle, in degrees.

    From 2D or 3D points it takes the angle between two segments, from 0° to 180°, which is no
    inverse kinematics. From tables of angles it takes the columns that both have.

    Args:
        gt, predictions, options: as for ``load``: the reference and the estimate, each a file or a
            folder of trials. The option ``angle`` chooses the angles, as in
            ``{"knee": ("hip", "knee", "ankle")}``; by default they are the skeleton's usual ones.
        group_by: a field of the frames, or "folder". The intervals then take such groups, and not
            the trials, to be independent.
        slices: fields of the frames to give the figures by, such as "video" for each trial.

    Raises:
        InputError: if the input cannot be used; it names the cause and the remedy.

    Example:
        >>> import posegauge
        >>> knee = {"knee": ("left_hip", "left_knee", "left_ankle")}
        >>> files = "motion/markers.trc", "motion/markerless.trc"
        >>> list(posegauge.measure_angles(*files, angle=knee).angles)
        ['knee']
    """
    (dataset,) = join_for_angles(find_sources(gt, [predictions], options, ONE_MODEL))
    angles = measure_dataset_angles(dataset, group_by)
    angles.slices = {
        field: {value: angles.slice_row(part) for value, part in parts.items()}
        for field, parts in find_slices(dataset, slices).items()
    }
    return angles


def join_for_angles(sources: Sources) -> list[Dataset]:
    """Join as ``load`` does, but find the lag of recordings by the angles that are measured."""
    labels, models, settings = sources
    joined = [model for model in models if isinstance(model, Dataset)]
    in_time = any(dataset.timing.in_time for dataset in joined)
    by_all_columns = all(d.dimensions == 1 for d in joined) and not settings.angles
    if joined and (not in_time or by_all_columns or settings.lag_signal is not None):
        return join_sources(sources)
    signal = partial(lag_signal, settings.angles, settings.keypoint_map)
    settings = replace(settings, lag_signal=signal)
    models = [model.predictions if isinstance(model, Dataset) else model for model in models]
    return join_sources(Sources(labels, models, settings))


def paired_for(figures: Sequence[str], datasets: list[Dataset]) -> list[Dataset]:
    """Pair recordings anew, as ``measure_angles`` does, if they are judged by angles alone."""
    of_angles = bool(figures) and all(map(is_angle_figure, figures))
    if not datasets[0].timing.in_time or not (of_angles or datasets[0].dimensions == 1):
        return datasets
    truth, settings = datasets[0].truth, datasets[0].settings
    return join_for_angles(Sources(truth.whole or truth, datasets, settings))


def measure_dataset_angles(dataset: Dataset, group_by: str | None = None) -> Angles:
    warnings = dataset.checked(Scope.COMPLETENESS)
    series, problems = measure(dataset)
    settings = stated_settings(dataset, OPTIONS)
    of_ap = ("sigmas_from", "per_category")
    settings = {name: value for name, value in settings.items() if name not in of_ap}
    angles = Angles(dataset, series, settings, group_by, [*warnings, *problems])
    angles.warnings += (*_opposite(angles), *_wrong_keypoints(dataset))
    return angles


def _wrong_keypoints(dataset: Dataset) -> list[Problem]:
    """Name the faults of 3D points that change angles. Units, axes and a mirror do not."""
    codes = ("left-right-exchanged", "keypoint-order-differs")
    return [problem for problem in large_error_causes(dataset) if problem.code in codes]


def _opposite(angles: Angles) -> list[Problem]:
    """Warn of the angles that the estimate seems to count the other way round."""
    names = [
        name
        for name in angles.series.names
        if (angles.estimate(f"{name}/correlation").value or 0) < _OPPOSITE
    ]
    if not names:
        return []
    cause = (
        "The two systems seem to count them in opposite directions, as flexion and extension: "
        "change the sign in one file, or take the angle from 180°."
        if angles.dataset.dimensions == 1
        else "Left and right may be exchanged, or the recordings out of step."
    )
    message = f"The estimate falls where the reference rises in {listed(names)}. {cause}"
    return [Problem("angles-opposite", message, count=len(names))]
