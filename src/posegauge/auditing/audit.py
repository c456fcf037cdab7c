"""The entry point: ``audit``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Row
from posegauge._utils.hints import Unpack
from posegauge._utils.text import quoted
from posegauge.auditing.bound import ap_bound
from posegauge.auditing.findings import SUSPECT, Finding, shared_keypoints
from posegauge.auditing.misfits import misfits
from posegauge.auditing.missing import missing
from posegauge.auditing.result import Audit
from posegauge.auditing.rules import by_rule
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.options import Options, resolve_options
from posegauge.dataset.preparation import prepare_truth, with_source
from posegauge.dataset.stating import stated_settings
from posegauge.evaluation.evaluate import evaluation_of
from posegauge.evaluation.other_rules import coco_beside, under
from posegauge.evaluation.result import Evaluation, dataset_of
from posegauge.model.inputs import GroundTruth
from posegauge.model.problems import InputError, Problem, Scope, refusal
from posegauge.scoring.similarity import extents


def audit(gt: Any, *predictions: Any, **options: Unpack[Options]) -> Audit:
    """Rank the annotations by how likely each is to be mislabelled. No file is changed.

    Rules find what is impossible or labelled twice. The other kinds come from comparing each pose
    with the others of its category, which takes at least 20 poses, but no sigmas and no images.

    Args:
        gt: the ground truth, in any form that ``evaluate`` takes; or the result of ``evaluate``,
            which brings its predictions and options.
        predictions: those of any number of models, or their results of ``evaluate``. They sharpen
            the ranking, show instances that nobody labelled and, given sigmas, how much AP hangs
            on the suspects.
        options: those of ``evaluate``. ``skeleton`` gives the left/right pairs where the
            keypoints' names do not.

    Raises:
        InputError: if the files cannot be read or joined.

    Example:
        >>> import posegauge
        >>> poses = [[[10, 10], [50, 20], [90, 10]], [[10, 11], [50, 20], [90, 10]]]
        >>> found = posegauge.audit(posegauge.GroundTruth.from_arrays([1, 1], poses))
        >>> [(finding["truth"], finding["kind"]) for finding in found.suspects]
        [(1, 'duplicate')]
    """
    labels, models = _datasets(gt, predictions, options)
    warnings = [w for d in (labels, *models) for w in d.checked(Scope.LABELS | Scope.COMPLETENESS)]
    notes: list[str] = []
    findings = [
        finding
        for index, category in enumerate(labels.categories)
        if category.truth_extents.counts.any()
        for finding in _examined(category, labels, [m.categories[index] for m in models], notes)
    ]
    if labels.truth.landmarks is not None:
        notes.append("The unique bodyparts, which belong to no animal, were not examined.")
    findings.sort(key=lambda finding: -finding.score)
    suspects = [finding for finding in findings if finding.score >= SUSPECT]
    bounds = _bounds(models, suspects, notes, warnings)
    return Audit(
        findings=[finding.row(labels) for finding in findings],
        annotations=sum(int((c.truth_extents.counts > 0).sum()) for c in labels.categories),
        ap_bounds=bounds,
        notes=notes,
        inputs=[side.path for d in (labels, *models) for side in (d.truth, d.predictions) if side],
        settings=stated_settings(models[0] if models else labels),
        warnings=warnings,
    )


def _datasets(
    gt: Any, predictions: Sequence[Any], options: Options
) -> tuple[Dataset, list[Dataset]]:
    """The labels alone, and joined with each model's predictions."""
    first, *others = (dataset_of(s) if isinstance(s, Evaluation) else s for s in (gt, *predictions))
    if not isinstance(first, Dataset):
        labels = prepare_truth(first, resolve_options(options))
    elif any(value is not None for value in options.values()):
        raise TypeError("a result brings its own options")
    elif first.predictions is None:
        labels = first
    else:
        # An evaluation may have been cut to some images or keypoints.
        labels, others = prepare_truth(first.truth, first.settings), [first, *others]
    models = [side if isinstance(side, Dataset) else with_source(labels, side) for side in others]
    if not all(_same_labels(model.truth, labels.truth) for model in models):
        raise refusal(
            "evaluations-differ",
            "The evaluations are of different ground truths. Audit one at a time.",
        )
    return labels, [model for model in models if model.predictions is not None]


def _same_labels(one: GroundTruth, other: GroundTruth) -> bool:
    return one is other or (
        np.array_equal(one.images.ids, other.images.ids)
        and np.array_equal(one.image_ids, other.image_ids)
        and np.array_equal(one.keypoints.values, other.keypoints.values, equal_nan=True)
    )


def _examined(
    category: JoinedCategory, labels: Dataset, models: list[JoinedCategory], notes: list[str]
) -> list[Finding]:
    """At most one finding for each annotation, and those for instances without one."""
    ruled = by_rule(category, labels, notes)
    settled = np.isin(np.arange(len(category.truths)), np.array([f.truth for f in ruled], np.int64))
    models = [_beside(category, model) for model in models if len(model.poses)]
    ranked = misfits(category, settled, models, notes)
    if ranked and not category.skeleton.flip_pairs:
        notes.append(
            f"No left/right pairs are known for {quoted(category.name)}, so mirrored poses were "
            "not looked for. If it has such pairs, name them in a file for --skeleton."
        )
    return [*ruled, *ranked, *(missing(models) if models else ())]


def _beside(category: JoinedCategory, model: JoinedCategory) -> JoinedCategory:
    """All the category's labels with the model's poses, NaN at keypoints that it does not have."""
    points = np.full((len(model.poses), len(category.skeleton.keypoints), 3), np.nan)
    found = np.dstack([model.poses.found_xy(), model.poses.confidences()])
    points[:, shared_keypoints(category, model)] = found
    poses = model.poses.with_points(points)
    return replace(category, poses=poses, pose_extents=extents(poses.xy()))


def _bounds(
    models: list[Dataset], suspects: list[Finding], notes: list[str], warnings: list[Problem]
) -> list[Row]:
    bounds = []
    for model in models:
        if (tool := model.protocol.tool) is not None:
            model = under(model, coco_beside(model.protocol))
            notes += [
                f"AP is by COCO's rules here, as those of {tool.title} cannot ignore an annotation."
            ] * bool(suspects)
        try:
            evaluation = evaluation_of(model)
        except InputError as error:
            notes.append(f"What the suspects do to AP is not known. {error.problems[0].message}")
        else:
            warnings += evaluation.warnings
            bounds.append(ap_bound(evaluation, suspects))
    return bounds
