"""One size for all individuals, where there are no sigmas or no extent to scale OKS by."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from posegauge.dataset.dataset import Dataset, JoinedCategory, lacks_sigmas
from posegauge.dataset.normalizers import instance_sizes
from posegauge.model.problems import Problem, refusal

# With the size squared as the area, OKS is then 0.5 at half the size: the reach of 'distances'.
_SIGMA = 0.25 / math.sqrt(2 * math.log(2))


def with_sizes(dataset: Dataset, size: float | None) -> tuple[Dataset, float | None]:
    """Give labels an area by their size, and sigmas if they have none; also the size used.

    A given size holds for all labels. Without one, only labels of a single point get a size.
    """
    categories, problems, used = list(dataset.categories), list(dataset.problems), None
    for index, category in enumerate(categories):
        truths, alone = category.truths, len(category.skeleton.keypoints) == 1
        counts = category.truth_extents.counts
        sized = counts > 0 if size else alone & (counts == 1) & ~(truths.areas > 0)
        if not sized.any():
            continue
        sizes = np.full(len(truths), size) if size else instance_sizes(dataset, category, truths)
        used = float(np.median(sizes[sized]))
        if not used:
            raise refusal(
                "size-missing",
                f"{dataset.truth.source}: a label of one point has no size, so nothing says how "
                "near a prediction must be. Give the length of an individual with --size PX.",
            )
        if size is None:
            message = (
                f"{dataset.truth.source}: a label of one point has no size, so the usual distance "
                f"to its neighbour, {used:.3g} px, stands in. Give the length of an individual "
                "with --size PX."
            )
            problems.append(Problem("size-assumed", message))
        areas = np.where(sized, sizes**2, truths.areas)
        category = replace(category, truths=replace(truths, areas=areas), area_chosen=True)
        categories[index] = _with_sigmas(category)
    if used is None:
        return dataset, None
    # The checks ran on loading, before there were these areas and sigmas.
    labelled = [category for category in categories if len(category.truths)]
    stands = {
        "area-missing": any(c.lacks_areas(dataset.truth).any() for c in labelled),
        "area-zero": any((c.truths.areas[~c.truths.ignored] <= 0).any() for c in labelled),
        "sigmas-missing": not all(c.skeleton.sigmas for c in labelled),
    }
    problems = [problem for problem in problems if stands.get(problem.code, True)]
    return replace(dataset, categories=tuple(categories), problems=tuple(problems)), used


def require_sigmas_or_size(dataset: Dataset) -> None:
    if lacks_sigmas(dataset):
        raise refusal(
            "sigmas-missing",
            f"{dataset.truth.source}: nothing says how near a prediction must be to count as the "
            "same individual. Give the keypoints' sigmas with --skeleton or --sigmas. Tracks can "
            "do without, if you give 'track' the length of an individual with --size PX.",
        )


def _with_sigmas(category: JoinedCategory) -> JoinedCategory:
    if category.skeleton.sigmas:
        return category
    skeleton = replace(category.skeleton, sigmas=(_SIGMA,) * len(category.skeleton.keypoints))
    return replace(category, skeleton=skeleton, sigma_origin="the size")
