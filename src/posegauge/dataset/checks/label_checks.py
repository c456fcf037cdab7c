"""Labels that cannot be right, whatever the image shows.

Every evaluation runs these rules, so each first picks its candidates from the poses' extents.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, concatenated, ranges, ratio
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.shaping._plain import are_plain
from posegauge.model.faults import Fault
from posegauge.model.problems import Problem, Scope, scoped
from posegauge.model.protocol import WHOLEBODY

# How far a visible and a hidden point may lie outside the image, and outside the box, as shares
# of its longer side. Hidden points are placed by guess, and boxes cover only what can be seen.
_IMAGE_SLACK, _BOX_SLACK = (0.02, 0.25), (0.5, 1.0)
# The mean distance of a copy from its original, as a share of the span. Someone who labels an
# instance a second time is less exact; that is no certain fault, and is left to the audit.
_COPY_DISTANCE = 0.016
# Twins are neighbours from left to right. Looking no further keeps a huge crowd linear.
_TWIN_REACH = 32
_POINTS_AT_ONCE = 2**20
# Enough poses to tell flags from depths.
_SAMPLE = 100
_NONE = np.empty(0, np.int64)


class Breaches(NamedTuple):
    """Positions among a category's truths, with a row of flags for the keypoints concerned."""

    truths: Ints
    keypoints: Flags


Test = Callable[[JoinedCategory, Dataset], Breaches]


class Rule(NamedTuple):
    """``reason`` is said of one annotation, with its keypoints' names in place of ``{}``."""

    fault: Fault
    reason: str
    test: Test
    # Whether an annotation's verdict depends on the others of its category.
    comparing: bool

    def breaches(self, category: JoinedCategory, dataset: Dataset) -> Breaches:
        # The values under test may be infinite or NaN.
        with np.errstate(all="ignore"):
            return self.test(category, dataset)


RULES: list[Rule] = []


def run(dataset: Dataset) -> list[Problem]:
    if dataset.dimensions != 2:
        return []
    problems = []
    categories = [category for category in dataset.categories if len(category.truths)]
    pooled = _pooled(categories)
    # A reader's own warning is the better one, as it can name the file.
    told = {warning.code for warning in dataset.truth.warnings}
    for rule in (rule for rule in RULES if rule.fault.code not in told):
        groups = categories if rule.comparing else pooled
        rows = [group.truths.rows[rule.breaches(group, dataset).truths] for group in groups]
        problems += rule.fault.at(dataset.truth, np.sort(np.concatenate([_NONE, *rows])))
    return scoped(problems, Scope.LABELS)


def _pooled(categories: Sequence[JoinedCategory]) -> list[JoinedCategory]:
    """Join the categories with one count of keypoints, which spares small ones a pass each."""
    alike = defaultdict(list)
    for category in categories:
        alike[len(category.skeleton.keypoints)].append(category)
    return [
        replace(
            members[0],
            truths=concatenated([member.truths for member in members]),
            truth_extents=concatenated([member.truth_extents for member in members]),
        )
        for members in alike.values()
    ]


def _rule(fault: Fault, reason: str, *, comparing: bool = False) -> Callable[[Test], Rule]:
    def register(test: Test) -> Rule:
        RULES.append(Rule(fault, reason, test, comparing))
        return RULES[-1]

    return register


def _among(category: JoinedCategory, chosen: Ints, wrong: Any) -> Breaches:
    """Those of the chosen truths in which a labelled keypoint is wrong."""
    points = category.truths.points[chosen]
    if not len(chosen):
        return Breaches(chosen, np.empty(points.shape[:2], bool))
    # What is no number has an error of its own.
    keypoints = wrong & (points[..., 2] > 0) & np.isfinite(points).all(axis=2)
    found = keypoints.any(axis=1)
    return Breaches(chosen[found], keypoints[found])


def _outside(category: JoinedCategory, frames: Any, slack: tuple[float, float]) -> Breaches:
    """Find the labelled points that lie too far outside a rectangle.

    ``frames`` are the left, top, right and bottom for each truth; NaN where unknown.
    """
    left, top, right, bottom = frames
    bounds, side = category.truth_extents.bounds.T, np.maximum(right - left, bottom - top)
    beyond = np.maximum(
        np.maximum(left - bounds[0], top - bounds[1]),
        np.maximum(bounds[2] - right, bounds[3] - bottom),
    )
    chosen = np.flatnonzero((beyond > slack[0] * side) & (side > 0))
    x, y, flags = category.truths.points[chosen].T
    beyond = np.maximum(
        np.maximum(left[chosen] - x, top[chosen] - y),
        np.maximum(x - right[chosen], y - bottom[chosen]),
    )
    wrong = beyond > np.where(flags == 1, slack[1], slack[0]) * side[chosen]
    return _among(category, chosen, (wrong & ((x != 0) | (y != 0))).T)


def _holds_depths(category: JoinedCategory) -> bool:
    """Tell whether the third values are depths.

    A wrong flag is rare, or one of a few; depths are on most points, and large or varied.
    """
    labelled = np.flatnonzero(category.truth_extents.counts)
    values = category.truths.points[labelled[:: len(labelled) // _SAMPLE + 1], :, 2]
    high = values[(values > 2) & (values < np.inf)]
    # 255 is how some tools write "true".
    varied = len(set(high.tolist())) > 5 or high.max(initial=0) > 255
    return bool(3 * len(high) > np.count_nonzero(values) and varied)


@_rule(
    Fault(
        "label-three-dimensional",
        "warning",
        "third values that look like the depths of three-dimensional points",
        "They are read as visibility flags: depth is not scored, and a point whose depth is 0 or "
        "less counts as unlabelled. Write x and y in the image's pixels, and a flag of 0, 1 or 2.",
    ),
    "The third values look like depths, where visibility flags belong.",
    comparing=True,
)
def three_dimensional(category: JoinedCategory, _: Dataset) -> Breaches:
    chosen = np.arange(len(category.truths)) if _holds_depths(category) else _NONE
    return _among(category, chosen, True)


@_rule(
    Fault(
        "label-at-origin",
        "warning",
        "a keypoint that is labelled at (0, 0)",
        "AP scores it as a real point in the image's corner, as the reference does, and errors in "
        "pixels leave it out. If it stands for a point that was not labelled,"
        " give it the flag 0, or leave its cells empty.",
    ),
    "Labelled at (0, 0), which usually stands for no label: {}.",
)
def at_origin(category: JoinedCategory, _: Dataset) -> Breaches:
    bounds = category.truth_extents.bounds
    chosen = np.flatnonzero((bounds[:, 0] <= 0) & (bounds[:, 1] <= 0))
    return _among(category, chosen, (category.truths.points[chosen, :, :2] == 0).all(axis=2))


@_rule(
    Fault(
        "label-off-image",
        "warning",
        "a labelled keypoint outside the image",
        "A model can hardly find it there. Move it or remove it, or correct the image's width "
        "and height.",
    ),
    "Outside the image: {}.",
)
def off_image(category: JoinedCategory, dataset: Dataset) -> Breaches:
    images = category.truths.images
    shown = np.flatnonzero(np.bincount(images, category.truth_extents.counts))
    sizes = np.full((2, len(dataset.images)), np.nan)
    sizes[:, shown] = dataset.images.sizes(shown).T
    corner = np.zeros(len(images))
    return _outside(category, (corner, corner, sizes[0][images], sizes[1][images]), _IMAGE_SLACK)


@_rule(
    Fault(
        "label-outside-box",
        "warning",
        "a labelled keypoint far outside its bbox",
        "The point or the box may belong to another instance. Correct it, and check that bbox is "
        "[left, top, width, height].",
    ),
    "Far outside the annotation's box: {}.",
)
def outside_box(category: JoinedCategory, _: Dataset) -> Breaches:
    left, top, width, height = category.truths.boxes.T
    return _outside(category, (left, top, left + width, top + height), _BOX_SLACK)


@_rule(
    Fault(
        "label-flag-invalid",
        "warning",
        "a visibility flag other than 0, 1 or 2",
        "Any flag above 0 counts as labelled. Write 0 for not labelled, 1 for hidden and 2 for "
        "visible.",
    ),
    "A visibility flag other than 0, 1 or 2: {}.",
    comparing=True,
)
def flag_invalid(category: JoinedCategory, _: Dataset) -> Breaches:
    if are_plain(category.truths.points):
        return _among(category, _NONE, True)
    flags = np.ascontiguousarray(category.truths.points[:, :, 2])
    odd = (flags != 0) & (flags != 1) & (flags != 2)
    if flags.shape[1] == WHOLEBODY.whole.stop:
        # Its hands carry the confidence of the model that proposed them.
        odd &= flags > 2
    chosen = np.flatnonzero(odd.any(axis=1)) if odd.any() and not _holds_depths(category) else _NONE
    return _among(category, chosen, odd[chosen])


@_rule(
    Fault(
        "label-collapsed",
        "warning",
        "all keypoints on one spot",
        "They were probably never moved into place. Label them, or remove the annotation.",
    ),
    "All keypoints lie on one spot.",
)
def collapsed(category: JoinedCategory, _: Dataset) -> Breaches:
    extents = category.truth_extents
    left, top, right, bottom = extents.bounds.T
    # Two points of a larger skeleton can hide one another; (0, 0) has its own rule.
    several = extents.counts >= np.clip(len(category.skeleton.keypoints), 2, 3)
    on_a_spot = (left == right) & (top == bottom) & ((left != 0) | (top != 0))
    return _among(category, np.flatnonzero(several & on_a_spot), True)


@_rule(
    Fault(
        "label-duplicate",
        "warning",
        "the same pose as an earlier annotation of the image",
        "One instance seems to be labelled twice, and the second counts as missed. Remove one of "
        "the two; 'posegauge audit' names both.",
    ),
    "Lies on top of {}, so one instance seems to be labelled twice.",
    comparing=True,
)
def duplicate(category: JoinedCategory, _: Dataset) -> Breaches:
    return _among(category, twins(category, _COPY_DISTANCE, parts=False)[0], True)


def spans_of(category: JoinedCategory) -> Floats:
    """The longer side of the extent of each truth's labelled keypoints."""
    left, top, right, bottom = category.truth_extents.bounds.T
    return np.asarray(np.maximum(right - left, bottom - top))


def twins(category: JoinedCategory, limit: float, *, parts: bool) -> tuple[Ints, Ints, Floats]:
    """The truths that repeat an earlier one of their image, that one, and how far apart they are.

    That is the mean distance of their shared points as a share of the span, up to ``limit``.
    It takes longer to find ``parts`` too: twins of which one is labelled only in part.
    """
    points, counts = category.truths.points, category.truth_extents.counts
    spans, fewest = spans_of(category), min(3, points.shape[1])
    first, second = _nested(category, spans, 4 * limit, parts)
    if not len(first):
        return _NONE, _NONE, np.empty(0)
    apart = np.empty(len(first))
    step = _POINTS_AT_ONCE // max(points.shape[1], 1)
    for start in range(0, len(first), step):
        a, b = first[start : start + step], second[start : start + step]
        one, other = points[a], points[b]
        shared, shifts = (one[..., 2] > 0) & (other[..., 2] > 0), one - other
        distances = (np.sqrt(shifts[..., 0] ** 2 + shifts[..., 1] ** 2) * shared).sum(axis=1)
        count = shared.sum(axis=1)
        enough = (count >= fewest) & (2 * count >= np.minimum(counts[a], counts[b]))
        apart[start : start + step] = ratio(
            distances, enough * count * np.minimum(spans[a], spans[b])
        )
    alike = np.flatnonzero(apart <= limit)
    alike = alike[np.argsort(apart[alike], kind="stable")]
    later, nearest = np.unique(np.maximum(first, second)[alike], return_index=True)
    return later, np.minimum(first, second)[alike[nearest]], apart[alike[nearest]]


def _nested(
    category: JoinedCategory, spans: Floats, slack: float, parts: bool
) -> tuple[Ints, Ints]:
    """Pairs of truths in an image where one's extent holds the other's, within ``slack`` spans."""
    truths, bounds = category.truths, category.truth_extents.bounds
    usable = np.flatnonzero((spans > 0) & (spans < np.inf) & ~truths.crowd)
    if len(usable) < 2:
        return _NONE, _NONE
    # All images side by side on one axis, so that one sort brings the overlapping together.
    left, right = bounds[usable, 0], bounds[usable, 2 if parts else 0] + slack * spans[usable]
    shift = truths.images[usable] * (2 * (right.max() - left.min()))
    order = np.argsort(left + shift, kind="stable")
    ends = np.searchsorted((left + shift)[order], (right + shift)[order], side="right")
    nexts = np.arange(1, len(order) + 1, dtype=np.int64)
    counts, usable = np.clip(ends - nexts, 0, _TWIN_REACH), usable[order]
    first, second = usable.repeat(counts), usable[ranges(nexts, counts)]
    # By how much each side of the first lies beyond that of the second.
    beyond = (bounds.take(first, axis=0) - bounds.take(second, axis=0)) * (-1, -1, 1, 1)
    sticking_out = np.minimum(reduce(np.maximum, beyond.T), -reduce(np.minimum, beyond.T))
    close = sticking_out <= slack * np.minimum(spans[first], spans[second])
    close &= truths.images[first] == truths.images[second]
    return first[close], second[close]
