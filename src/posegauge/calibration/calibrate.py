"""The entry point."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from posegauge.calibration.annotators import categories_left_out, labellings, load_annotators
from posegauge.calibration.fit import FEWEST_PAIRS, doubts, fit, has_enough
from posegauge.calibration.result import Calibration
from posegauge.core.output import PathLike
from posegauge.core.problems import Problem, refusal
from posegauge.core.skeleton import Skeleton
from posegauge.core.text import listed
from posegauge.evaluation.options import settle, whole_number


def calibrate(
    annotations: Iterable[Any],
    *,
    area: str | None = None,
    skeleton: PathLike | Skeleton | Mapping[str, Skeleton] | None = None,
    sigmas: ArrayLike | Mapping[str, ArrayLike] | None = None,
    protocol: str | None = None,
    gt_format: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Calibration:
    """Measure sigmas and agreement from two or more annotations of the same images.

    σ² is the mean of d² / s², with d the distance between two annotators' labels of a keypoint
    and s² the instance's area, once slips are left out.

    Args:
        annotations: ground truths as ``evaluate`` takes them; their instance ids are unrelated.
        skeleton, sigmas: fixed sigmas to state the agreement under, in place of the measured ones.
        area, protocol, gt_format, threads: as for ``evaluate``.
        seed: of the resampling for the intervals.
    """
    sources = [] if isinstance(annotations, str | os.PathLike | Mapping) else list(annotations)
    if len(sources) < 2:
        raise refusal(
            "too-few-annotations",
            "Calibration needs a list of two or more annotations of the same images. With only "
            "one, see how much the sigmas matter with 'evaluate --sigma-sweep'.",
        )
    settings = settle(
        {
            "area": area,
            "skeleton": skeleton,
            "sigmas": sigmas,
            "protocol": protocol,
            "gt_format": gt_format,
            "threads": threads,
        }
    )
    annotators, problems = load_annotators(sources, settings)
    problems += categories_left_out(annotators)
    subjects = [subject for subject in annotators[0].dataset.subjects if len(subject.truths)]
    fits = [fit(subject, labellings(subject, annotators)) for subject in subjects]
    if thin := [own for own in fits if not has_enough(own)]:
        message = (
            f"Too few pairs for {listed(own.subject.name for own in thin)}: "
            f"{max(len(own.q) for own in thin)} instances found a partner and "
            f"{max(own.unpaired for own in thin)} on each side did not, and a sigma needs at "
            f"least {FEWEST_PAIRS} pairs with an area. Label about 100 instances twice, on images "
            "of the same size."
        )
        if len(thin) == len(fits):
            raise refusal("too-few-pairs", message)
        problems.append(Problem("too-few-pairs", message))
    fits = [own for own in fits if has_enough(own)]
    problems += [problem for own in fits for problem in doubts(own)]
    return Calibration(
        annotators[0].dataset, fits, whole_number("seed", seed, 0, least=0), problems
    )
