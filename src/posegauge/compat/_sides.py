"""From two ``COCO`` objects and the reference's parameters to the engine's scenes."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.ragged import Ragged
from posegauge.compat._coco import COCO, result_boxes
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.preparation import prepare_truth, with_predictions
from posegauge.dataset.settings import resolve_options
from posegauge.dataset.shaping.parts import scored_part
from posegauge.engine.scenes import Scenes, group
from posegauge.io.formats import coco
from posegauge.model.ids import as_id, as_ids, find_ids, id_order
from posegauge.model.images import Images
from posegauge.model.inputs import Category, GroundTruth, Predictions
from posegauge.model.names import numbered
from posegauge.model.problems import Scope, declared, raise_errors, within
from posegauge.model.protocol import Part, Protocol
from posegauge.model.skeleton import AreaRule, Skeleton


class Rules(NamedTuple):
    protocol: Protocol
    sigmas: Any
    area: AreaRule | None = None
    # A part of WholeBody that is scored alone.
    part: Part | None = None


@dataclass(frozen=True)
class Sides:
    """Scenes in the order of ``params.catIds``, with images numbered by ``params.imgIds``."""

    scenes: list[Scenes]
    truth_ids: Sequence[Any]
    result_ids: Sequence[Any]


def sides_of(gt: COCO, dt: COCO, params: Any, rules: Rules) -> Sides:
    truth, truth_ids = _truth(gt, params.imgIds)
    results, result_ids, areas = _results(dt, params.imgIds)
    if rules.part is not None:
        truth, results = _cut_to(truth, results, rules.part)
    settings = replace(
        resolve_options(
            {"sigmas": rules.sigmas, "area": rules.area, "ignore_unknown_images": True}
        ),
        protocol=replace(rules.protocol, max_detections=int(params.maxDets[-1])),
        strict_categories=True,
    )
    image_ids, kinds = as_ids(params.imgIds), [as_id(kind) for kind in params.catIds]
    if not params.useCats:
        kinds, truth, results = (
            [-1],
            replace(truth, category_ids=None),
            replace(results, category_ids=None),
        )
    if not kinds:
        return Sides([], truth_ids, result_ids)
    skeleton = Skeleton(numbered(np.size(rules.sigmas)))
    ordered = sorted((kind for kind in kinds if kind is not None), key=id_order)
    truth = replace(
        truth,
        images=Images.bare(image_ids.tolist()),
        categories=tuple(Category(kind, str(kind), skeleton) for kind in ordered),
    )
    dataset = with_predictions(prepare_truth(truth, settings), results)
    _tell(dataset)
    # Ties go by the caller's order of images, which sorts numbers in strings as strings.
    places = np.argsort(find_ids(image_ids, truth.images.ids))
    categories, protocol, scenes = {s.id: s for s in dataset.categories}, settings.protocol, []
    for category in (categories[kind] for kind in kinds if kind is not None):
        truths = replace(category.truths, images=places[category.truths.images])
        poses = replace(
            category.poses, images=places[category.poses.images], areas=areas[category.poses.rows]
        )
        part_sides = scored_part(
            truths, poses, protocol.whole, results.part_fields.get(protocol.whole.score), protocol
        )
        scenes.append(
            group(
                *part_sides,
                np.array(category.skeleton.sigmas),
                protocol.max_detections,
                settings.threads,
            )
        )
    return Sides(scenes, truth_ids, result_ids)


def _tell(dataset: Dataset) -> None:
    """Refuse what cannot be scored, and warn only where the reference would differ."""
    hint = " Here, sigmas come from params.kpt_oks_sigmas, or xtcocotools' sigmas argument."
    raise_errors(
        replace(problem, text=problem.text + hint) if problem.code == "keypoint-count" else problem
        for problem in within(dataset.problems, Scope.SCORING)
    )
    for problem in declared(dataset.problems, Scope.PARITY):
        warnings.warn(problem.message, stacklevel=4)


def _records(side: COCO, images: Sequence[Any]) -> list[Any]:
    """Give the annotations of these images.

    Callers replace entries of ``anns``; it serves unless repeated ids have lost some.
    """
    records = side._in_images(images)
    repeated = len(side.anns) < len(side.dataset.get("annotations", ()))
    return records if repeated else [side.anns[record["id"]] for record in records]


def _truth(gt: COCO, images: Sequence[Any]) -> tuple[GroundTruth, Sequence[Any]]:
    if isinstance(truth := gt._columns, GroundTruth):
        return truth, range(1, len(truth) + 1) if truth.ids is None else truth.ids.tolist()
    records = _records(gt, images)
    return coco.ground_truth_from({"annotations": records}, "ground truth"), [
        r["id"] for r in records
    ]


def _results(dt: COCO, images: Sequence[Any]) -> tuple[Predictions, Sequence[Any], Floats]:
    if isinstance(results := dt._columns, Predictions):
        return results, range(1, len(results) + 1), result_boxes(results)[1]
    records = _records(dt, images)
    results = coco.by_id_alone(coco.predictions_from(records, "results"))
    stated = Ragged.of_cells([record.get("area") for record in records]).scalars()
    areas = np.where(np.isnan(stated), result_boxes(results)[1], stated)
    return results, [record["id"] for record in records], areas


def _cut_to(
    truth: GroundTruth, results: Predictions, part: Part
) -> tuple[GroundTruth, Predictions]:
    fields = results.part_fields
    part_scores = fields.get(part.score, Ragged.absent(len(results))).scalars()
    return (
        replace(truth, keypoints=truth.part_fields.get(part.field, Ragged.absent(len(truth)))),
        replace(
            results,
            keypoints=fields.get(part.field, Ragged.absent(len(results))),
            scores=np.where(np.isnan(part_scores), results.scores, part_scores),
        ),
    )
