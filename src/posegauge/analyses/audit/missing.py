"""Instances that every model is sure of, and that nobody labelled."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, pairs_by_image
from posegauge.analyses.audit.findings import Finding, evidence_score
from posegauge.analyses.audit.pairing import agreements, closest
from posegauge.analyses.audit.points import ComplexPoints, as_complex
from posegauge.dataset.dataset import JoinedCategory
from posegauge.model.skeleton import mirror_order

# Agreement under which two poses have nothing in common, and from which they are the same.
_UNRELATED, _SAME = 0.15, 0.6
# A score is high if this share of the model's right predictions have a lower one.
_CONFIDENT = 0.1
_FEWEST_RIGHT = 5


def missing(models: Sequence[JoinedCategory]) -> list[Finding]:
    """Find the unlabelled instances of one category, given as joined with each model."""
    first, mirror = models[0], mirror_order(models[0].skeleton)
    (chosen, poses, ranks), *others = (_unexplained(model) for model in models)
    images, spans = first.poses.images[chosen], _spans(first)[chosen]
    for model, (rows, found, more) in zip(models[1:], others, strict=True):
        if not len(rows):
            return []
        best, agreed = closest(poses, images, spans, found, model.poses.images[rows], mirror)
        ranks = np.where(agreed >= _SAME, np.minimum(ranks, more[best]), np.nan)
    # One model alone must be surer, as it may be the one that is wrong.
    scores = evidence_score(4 * (ranks - (0.8 if len(models) == 1 else 0.4))).tolist()
    who = "The model finds" if len(models) == 1 else "All models find"
    reason = f"{who} an instance here with confidence, but it has no annotation."
    xy, has = first.poses.positions(chosen), ~np.isnan(poses)
    return [
        Finding(first, None, int(images[at]), "missing", has[at], scores[at], reason, xy[at])
        for at in _distinct(poses, images, spans, ranks, mirror)
    ]


def _distinct(
    poses: ComplexPoints, images: Ints, spans: Floats, ranks: Floats, mirror: Ints
) -> list[int]:
    """List the poses that have a rank, without those that repeat a better one."""
    order = np.argsort(-ranks, kind="stable")[: (~np.isnan(ranks)).sum()]
    poses, images, kept = poses[order], images[order], np.ones(len(order), bool)
    for later, earlier, values in agreements(poses, images, spans[order], poses, images, mirror):
        repeats = (values >= _SAME) & (earlier < later)
        for repeat, better in zip(later[repeats], earlier[repeats], strict=True):
            kept[repeat] &= not kept[better]
    return list(order[kept].tolist())


def _unexplained(model: JoinedCategory) -> tuple[Ints, ComplexPoints, Floats]:
    """Its confident predictions on no annotation, their poses, and the ranks of their scores."""
    poses, truths = as_complex(model.poses.positions()), model.truths
    images, spans, scores = model.poses.images, _spans(model), model.poses.scores
    labels, mirror = as_complex(truths.positions()), mirror_order(model.skeleton)
    agreed = closest(poses, images, spans, labels, truths.images, mirror)[1]
    right = np.sort(scores[(agreed >= _SAME) & ~np.isnan(scores)])
    ranks = (np.searchsorted(right, scores) + np.searchsorted(right, scores, "right")) / 2
    ranks /= max(len(right), 1)
    whole = (2 * model.pose_extents.counts >= model.pose_extents.counts.max()) & (spans > 0)
    sure = (ranks >= _CONFIDENT) & ~np.isnan(scores) & (len(right) >= _FEWEST_RIGHT)
    chosen = np.flatnonzero((agreed < _UNRELATED) & whole & sure)
    chosen = chosen[~_in_a_box(model, poses[chosen], images[chosen])]
    return chosen, poses[chosen], ranks[chosen]


def _in_a_box(model: JoinedCategory, poses: ComplexPoints, images: Ints) -> Flags:
    """Flag the poses in the box of a crowd, or of an instance with few keypoints."""
    boxes, inside = model.boxes(model.truths), np.zeros(len(poses), bool)
    counts = model.truth_extents.counts
    sketched = np.flatnonzero(model.truths.crowd | (2 * counts < counts.max()))
    order = sketched[np.argsort(model.truths.images[sketched], kind="stable")]
    pose, box = pairs_by_image(images, model.truths.images[order])
    left, top, width, height = boxes[order[box]].T[..., None]
    x, y = poses.real[pose] - left - width / 2, poses.imag[pose] - top - height / 2
    within = (np.abs(x) <= 0.6 * width) & (np.abs(y) <= 0.6 * height)
    inside[pose[2 * within.sum(axis=1) > (~np.isnan(poses)).sum(axis=1)[pose]]] = True
    return inside


def _spans(model: JoinedCategory) -> Floats:
    spans = model.pose_extents.boxes[:, 2:].max(axis=1)
    return np.where(spans > 0, spans, np.nan)
