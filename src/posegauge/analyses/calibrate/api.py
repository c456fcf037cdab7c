"""The entry point."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from posegauge._utils.files import PathLike
from posegauge._utils.text import listed
from posegauge.analyses.calibrate.annotators import (
    annotation_sets,
    categories_left_out,
    labellings,
    load_annotators,
    shared_units,
)
from posegauge.analyses.calibrate.fit import FEWEST_PAIRS, doubts, fit, has_enough
from posegauge.analyses.calibrate.result import Calibration
from posegauge.dataset.settings import resolve_options
from posegauge.model.arguments import whole_number
from posegauge.model.problems import Problem, refusal
from posegauge.model.protocol import ProtocolName
from posegauge.model.skeleton import AreaRule, Skeleton


def calibrate(
    annotations: Any,
    *,
    area: AreaRule | None = None,
    skeleton: PathLike | Skeleton | Mapping[str, Skeleton] | None = None,
    sigmas: ArrayLike | Mapping[str, ArrayLike] | None = None,
    protocol: ProtocolName | None = None,
    gt_format: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Calibration:
    """Measure sigmas and agreement from two or more annotations of the same images.

    σ² is the mean of d² / s², with d the distance between two annotators' labels of a keypoint
    and s² the instance's area, once slips are left out.

    Args:
        annotations: labels in any form that ``load`` takes; their instance ids are unrelated.
            A project stands for all its labels, and a project alone for those of each scorer.
        skeleton, sigmas: fixed sigmas to state the agreement under, in place of the measured ones.
        area, protocol, gt_format, threads: as for ``evaluate``.
        seed: has no effect, as the intervals draw nothing at random.

    Raises:
        InputError: if the annotations share no image, hold too few pairs, or are copies.

    Example:
        >>> import posegauge
        >>> measured = posegauge.calibrate(["gt.json", "second_annotation.json"])
        >>> result = posegauge.evaluate("gt.json", "model_a.json", skeleton=measured.skeletons)
        >>> 0 < result.metrics["AP"] < 1
        True
    """
    sources = annotation_sets(annotations)
    if len(sources) < 2:
        raise refusal(
            "too-few-annotations",
            "Calibration needs a list of two or more annotations of the same images. With only "
            "one, see how much the sigmas matter with 'evaluate --sigma-sweep'.",
        )
    settings = resolve_options(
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
    categories = [category for category in annotators[0].dataset.categories if len(category.truths)]
    fits = [fit(category, labellings(category, annotators)) for category in categories]
    if thin := [fitted for fitted in fits if not has_enough(fitted)]:
        message = (
            f"Too few pairs for {listed(fitted.category.name for fitted in thin)}: "
            f"{max(len(fitted.q) for fitted in thin)} instances found a partner and "
            f"{max(fitted.unpaired for fitted in thin)} on each side did not, and a sigma needs at "
            f"least {FEWEST_PAIRS} pairs with an area. Label about 100 instances twice, on images "
            "of the same size."
        )
        if len(thin) == len(fits):
            raise refusal("too-few-pairs", message)
        problems.append(Problem("too-few-pairs", message))
    fits = [fitted for fitted in fits if has_enough(fitted)]
    problems += [problem for fitted in fits for problem in doubts(fitted)]
    return Calibration(
        [annotator.dataset for annotator in annotators],
        fits,
        shared_units(annotators),
        whole_number("seed", seed, 0, least=0),
        problems,
    )
