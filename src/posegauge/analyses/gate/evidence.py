"""What each model finds once it is cut as deployed: against the labels, or else against A."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Value, concatenated, picked, ratio, rows_at
from posegauge.analyses.distances.aligning import choose_alignment, find_root, measure_aligned
from posegauge.analyses.distances.figures import error_cap
from posegauge.analyses.distances.pairing import pair_without_tool
from posegauge.analyses.distances.points import KeypointNumbering
from posegauge.analyses.gate.loading import unique_bodyparts
from posegauge.analyses.gate.thresholds import Thresholds
from posegauge.analyses.gate.twins import (
    Deployed,
    as_deployed,
    as_labels,
    before_rounding,
    sizes_of,
)
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.normalizers import instance_sizes
from posegauge.engine.errors import PointErrors, point_errors, tabulated
from posegauge.engine.pairs import Pairs
from posegauge.model.ids import find_ids
from posegauge.model.problems import Problem
from posegauge.model.units import MILLIMETRES

_RATINGS = ("scores", "confidences")


@dataclass(frozen=True, eq=False, repr=False)
class Instances(Value):
    """A row for each instance of the reference. The last four have a column for A and for B."""

    images: Ints
    sizes: Floats
    found: Flags
    scores: Floats
    # How many points the model keeps where the reference has none.
    invented: Ints
    # The mean error of its points as a share of its size, at most a half, as for one not kept.
    costs: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Points(Value):
    """A row for each point of the reference. An error is NaN where the model does not keep it."""

    images: Ints
    keypoints: Ints
    sizes: Floats
    # A column for A and one for B.
    errors: Floats
    # B's error, had it not rounded A's coordinates to whole pixels or to half precision.
    unrounded: Floats

    def take(self, chosen: Ints) -> Points:
        return Points(**{name: rows_at(column, chosen) for name, column in vars(self).items()})


class Evidence(NamedTuple):
    """All that the checks read. The reference is the labels if ``labelled``, and else A."""

    labelled: bool
    instances: Instances
    points: Points
    keypoints: list[str]
    # (images, 2): how many of A's and of B's predictions have no partner.
    extra: Ints
    # For "scores" and "confidences", how widely A's and B's are spread.
    spreads: dict[str, tuple[float, float]]
    # Those of the two that either model gives. A file without scores is read as all 1.
    ratings: list[str]
    # The error of a point that is not kept, and the length of a pixel, or of a millimetre in 3D.
    cap: float
    grain: float
    problems: list[Problem]


class _Part(NamedTuple):
    instances: Instances
    points: Points
    pairs: list[Pairs]
    models: tuple[Deployed, Deployed]
    problems: list[Problem]


def gather(a: Dataset, b: Dataset, thresholds: Thresholds) -> Evidence:
    numbering = KeypointNumbering(a.categories)
    parts = [_part(a, b, at, numbering.of(own), thresholds) for at, own in enumerate(a.categories)]
    instances, points = concatenated([p.instances for p in parts]), [p.points for p in parts]
    cap = error_cap(instances.sizes)
    if scene := unique_bodyparts(a, b):
        own = _part(
            *scene,
            0,
            numbering.of(scene[0].categories[0], bare=True),
            thresholds._replace(min_score=None),
        )
        images = find_ids(scene[0].images.ids, a.images.ids)[own.points.images]
        sizes = np.full(len(images), 2 * cap)
        points.append(replace(own.points, images=np.maximum(images, 0), sizes=sizes))
    extra = np.zeros((len(a.images), 2), np.int64)
    for part in parts:
        for model, pairs in enumerate(part.pairs):
            extra[:, model] += np.bincount(pairs.images[pairs.label_of < 0], minlength=len(extra))
    return Evidence(
        labelled=not a.truth.stands_in,
        instances=instances,
        points=concatenated(points),
        keypoints=list(numbering.names),
        extra=extra,
        spreads={name: _spreads(parts, name) for name in _RATINGS},
        ratings=[name for name in _RATINGS if any(_gives(part, name) for part in parts)],
        cap=cap,
        grain=1.0 if a.dimensions == 2 else 1 / MILLIMETRES.get(a.unit or "", 500 / cap),
        problems=[problem for part in parts for problem in part.problems],
    )


def _part(a: Dataset, b: Dataset, index: int, keypoints: Ints, thresholds: Thresholds) -> _Part:
    category = a.categories[index]
    models = as_deployed(b, category, b.categories[index], thresholds)
    problems: list[Problem] = []
    if a.truth.stands_in:
        pairs, sizes = _against_a(*models), sizes_of(as_labels(models[0].poses))
    else:
        pairs = []
        for dataset, model in zip((a, b), models, strict=True):
            pairing = pair_without_tool(dataset, replace(category, poses=model.in_turn()))
            pairs.append(replace(pairing.pairs, poses=model.cut()))
            problems += pairing.problems
        sizes = instance_sizes(a, category, pairs[0].truths)
    truths, errors, invented, costs = pairs[0].truths, [], [], []
    for own in pairs:
        labelled, unlabelled = _measured(a, category, own, keypoints, sizes)
        errors.append(labelled.errors)
        invented.append(np.bincount(unlabelled.owners, minlength=len(truths)))
        costs.append(_costs(labelled, len(truths)))
    instances = Instances(
        images=truths.images,
        sizes=sizes,
        found=np.column_stack([own.partners >= 0 for own in pairs]),
        scores=np.column_stack([picked(own.poses.scores, own.partners, np.nan) for own in pairs]),
        invented=np.column_stack(invented),
        costs=np.column_stack(costs),
    )
    unrounded = errors[1]
    if exact := before_rounding(pairs[1].poses, pairs[0].poses, models[1].twins):
        unrounded = _measured(a, category, replace(pairs[1], poses=exact), keypoints, sizes)[
            0
        ].errors
    both = np.column_stack(errors)
    points = Points(labelled.images, labelled.keypoints, labelled.scales, both, unrounded)
    return _Part(instances, points, pairs, models, problems)


def _measured(
    dataset: Dataset, category: JoinedCategory, pairs: Pairs, keypoints: Ints, sizes: Floats
) -> tuple[PointErrors, PointErrors]:
    """Give the tables of ``point_errors``. Against 3D labels, align as ``distances`` does."""
    if dataset.dimensions == 2 or dataset.truth.stands_in:
        return point_errors(pairs, 0, keypoints, sizes)
    root = find_root(dataset, category.skeleton)
    align = choose_alignment(dataset, has_root=bool(root))
    aligned = measure_aligned(dataset, pairs, align, root, error_cap(sizes))
    return tabulated(pairs, aligned.errors, aligned.counted, 0, keypoints, sizes)


def _costs(points: PointErrors, count: int) -> Floats:
    shares = np.fmin(ratio(points.errors, points.scales), 0.5)
    sums, counts = (np.bincount(points.owners, weights, count) for weights in (shares, None))
    return np.asarray(ratio(sums, counts))


def _against_a(a: Deployed, b: Deployed) -> list[Pairs]:
    """Pair each model with the points that A keeps, as if those were labels."""
    poses = a.cut()
    truths, twinned = as_labels(poses), b.twins >= 0
    return [
        Pairs.of(truths, poses, truths.rows, poses.rows),
        Pairs.of(truths, b.cut(), truths.rows[b.twins[twinned]], b.poses.rows[twinned]),
    ]


def _gives(part: _Part, name: str) -> bool:
    values = np.concatenate([model.ratings(name) for model in part.models])
    return bool((np.isfinite(values) & (values != 1)).any())


def _spreads(parts: list[_Part], name: str) -> tuple[float, float]:
    """Give the standard deviation of A's and of B's scores or confidences, or NaN."""
    spreads = []
    for models in zip(*(part.models for part in parts), strict=True):
        values = np.concatenate([model.ratings(name) for model in models])
        values = values[np.isfinite(values)]
        spreads.append(float(values.std()) if len(values) > 1 else np.nan)
    return spreads[0], spreads[1]
