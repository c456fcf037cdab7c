"""The entry point: ``audit``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Row
from posegauge._utils.hints import Unpack
from posegauge._utils.text import quoted
from posegauge.analyses.audit.bound import ap_bound
from posegauge.analyses.audit.findings import SUSPECT, Finding, shared_keypoints
from posegauge.analyses.audit.misfits import misfits
from posegauge.analyses.audit.missing import missing
from posegauge.analyses.audit.result import Audit
from posegauge.analyses.audit.rules import by_rule
from posegauge.analyses.scoring.result import Evaluation
from posegauge.dataset.dataset import Dataset, JoinedCategory, lacks_sigmas
from posegauge.dataset.loading import with_folders_read
from posegauge.dataset.options import Options
from posegauge.dataset.other_rules import coco_beside, with_protocol
from posegauge.dataset.preparation import narrowed, prepare_truth, with_source, without_split
from posegauge.dataset.sources import find_sources
from posegauge.dataset.stating import stated_settings
from posegauge.engine.similarity import extents
from posegauge.model.inputs import GroundTruth
from posegauge.model.needs import Needs
from posegauge.model.problems import InputError, Problem, Scope, refusal


def audit(gt: Any, *predictions: Any, **options: Unpack[Options]) -> Audit:
    """Rank the annotations by how likely each is to be mislabelled. No file is changed.

    Rules find what is impossible or labelled twice. The other kinds come from comparing each pose
    with the others of its category, which takes at least 20 poses, but no sigmas and no images.

    Args:
        gt: the labels, in any form that ``load`` takes. Of a project all labels are examined;
            with the option ``split``, only that split's findings are listed.
        predictions: those of any number of models, or their datasets or results. They sharpen
            the ranking, show instances that nobody labelled and, given sigmas, how much AP hangs
            on the suspects.
        options: those of ``load``. ``skeleton`` gives the left/right pairs where the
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
    labels, scored, listed = _datasets(gt, predictions, options)
    models = [model if model.truth.in_split is None else without_split(model) for model in scored]
    warnings = [
        w
        for d in (labels, *models)
        for w in d.checked(Scope.LABELS | Scope.COMPLETENESS | Scope.PIXELS)
    ]
    notes: list[str] = []
    findings = [
        finding
        for index, category in enumerate(labels.categories)
        if category.truth_extents.counts.any()
        for finding in _examined(category, labels, [m.categories[index] for m in models], notes)
    ]
    if labels.truth.landmarks is not None:
        notes.append("The unique bodyparts, which belong to no animal, were not examined.")
    findings = [finding for finding in findings if listed[finding.image]]
    findings.sort(key=lambda finding: -finding.score)
    suspects = [finding for finding in findings if finding.score >= SUSPECT]
    bounds = _bounds(scored, suspects, notes, warnings)
    return Audit(
        ranked=findings,
        labels=labels,
        annotations=sum(
            int(listed[c.truths.images[c.truth_extents.counts > 0]].sum())
            for c in labels.categories
        ),
        ap_bounds=bounds,
        notes=notes,
        datasets=scored or [labels],
        settings=stated_settings(models[0] if models else labels),
        warnings=warnings,
    )


def _datasets(
    gt: Any, predictions: Sequence[Any], options: Options
) -> tuple[Dataset, list[Dataset], Flags]:
    """Give all the labels alone, each model joined with them, and the images to report on."""
    source, given, settings = find_sources(
        gt, predictions, options, Needs(0, None, all_labels=True, all_runs=True)
    )
    source, given = with_folders_read(source, given, settings)
    # The models need no common ground: each speaks for the keypoints that it has.
    labels = prepare_truth(source, settings)
    models = [side if isinstance(side, Dataset) else _joined(labels, side) for side in given]
    for dataset in (labels, *models):
        dataset.refuse_angles()
        dataset.checked(Scope.PIXELS)
    if not all(_same_labels(model.truth, labels.truth) for model in models):
        raise refusal(
            "evaluations-differ",
            "The evaluations are of different ground truths. Audit one at a time.",
        )
    listed = labels.included if options.get("split") else np.ones(len(labels.images), bool)
    return labels if labels.truth.in_split is None else without_split(labels), models, listed


def _joined(labels: Dataset, predictions: Any) -> Dataset:
    model = with_source(labels, predictions)
    return narrowed(model, model.seen)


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
    # What breaks a rule that many break may have a worse fault too.
    sure = [f.truth for f in ruled if f.kind == "duplicate" or f.score > SUSPECT]
    settled = np.isin(np.arange(len(category.truths)), np.array(sure, np.int64))
    models = [_beside(category, model) for model in models if len(model.poses)]
    ranked = misfits(category, labels.frames, settled, models, labels.settings.threads, notes)
    if ranked and not category.skeleton.flip_pairs:
        notes.append(
            f"No left/right pairs are known for {quoted(category.name)}, so mirrored poses were "
            "not looked for. If it has such pairs, name them in a file for --skeleton."
        )
    likeliest = {finding.truth: finding for finding in ruled}
    for finding in ranked:
        if finding.score > likeliest.setdefault(finding.truth, finding).score:
            likeliest[finding.truth] = finding
    return [*likeliest.values(), *(missing(models) if models else ())]


def _beside(category: JoinedCategory, model: JoinedCategory) -> JoinedCategory:
    """All the category's labels with the model's poses, NaN at keypoints that it does not have."""
    points = np.full((len(model.poses), len(category.skeleton.keypoints), 3), np.nan)
    found = np.dstack([model.poses.positions(), model.poses.confidences()])
    points[:, shared_keypoints(category, model)] = found
    poses = model.poses.with_points(points)
    return replace(category, poses=poses, pose_extents=extents(poses.xy()))


def _bounds(
    models: list[Dataset], suspects: list[Finding], notes: list[str], warnings: list[Problem]
) -> list[Row]:
    bounds, obstacles = [], dict[str, str]()
    for model in models:
        if (tool := model.protocol.tool) is not None:
            model = with_protocol(model, coco_beside(model.protocol))
            if suspects:
                notes.append(
                    f"AP is by COCO's rules here, as those of {tool.title} cannot ignore a label."
                )
        if lacks_sigmas(model):
            notes.append("What the suspects do to AP is not known, as there are no sigmas.")
            continue
        try:
            evaluation = Evaluation(model)
        except InputError as error:
            obstacles.setdefault(error.problems[0].code, error.problems[0].text)
        else:
            # Both figures rank equal scores alike, and the audit reports their difference.
            warnings += [w for w in evaluation.warnings if w.code != "scores-tied"]
            bounds.append(ap_bound(evaluation, suspects))
    notes += [f"What the suspects do to AP is not known. {text}" for text in obstacles.values()]
    return bounds
