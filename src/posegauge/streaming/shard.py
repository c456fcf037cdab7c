"""Reading and matching one pair of files, where they lie."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posegauge.core.arrays import Bytes, Flags, Floats, Ints
from posegauge.core.ids import Ids, as_ids
from posegauge.core.images import Images
from posegauge.core.problems import Problem, raise_errors
from posegauge.evaluation.checks.causes import low_ap_cause
from posegauge.evaluation.dataset import Dataset
from posegauge.evaluation.joining import images_by_id
from posegauge.evaluation.metrics import curves_of, named_metrics, subset_weights
from posegauge.evaluation.options import Settings
from posegauge.evaluation.preparation import prepare
from posegauge.evaluation.scored import records_of
from posegauge.evaluation.shaping.poses import sized_by_boxes
from posegauge.formats.coco import by_id_alone
from posegauge.scoring.accumulation import Records

# True of a shard without being true of the whole; the whole is checked for them instead.
_OF_THE_WHOLE = {"no-annotations", "predictions-empty", "images-without-predictions"}
_SHIFTS = np.array([0, 2, 4, 6], np.uint8)[:, None]


class Packed(NamedTuple):
    """Records for travelling: four outcomes to a byte, and no ranking."""

    scores: Floats
    images: NDArray[np.int32]
    outcomes: Bytes
    truth_images: NDArray[np.int32]
    counted: Flags

    @staticmethod
    def of(records: Records) -> Packed:
        variants, thresholds, count = records.outcomes.shape
        cells = variants * thresholds
        rows = np.pad(records.outcomes.reshape(cells, count), ((0, -cells % 4), (0, 0)))
        packed = np.bitwise_or.reduce(rows.reshape(len(rows) // 4, 4, count) << _SHIFTS, axis=1)
        images, truth_images = (
            records.images.astype(np.int32),
            records.truth_images.astype(np.int32),
        )
        return Packed(records.scores, images, packed, truth_images, records.counted)

    def unpacked_outcomes(self, cells: int) -> Bytes:
        rows = (self.outcomes[:, None] >> _SHIFTS) & 3
        return np.asarray(rows.reshape(4 * len(self.outcomes), len(self.scores))[:cells], np.uint8)


@dataclass(frozen=True)
class Shard:
    """All that comes back from a worker. ``records`` are by part, then by category."""

    name: str
    image_ids: Ids
    # Of predictions that were left out for their image.
    unknown_ids: Ids
    annotated: Flags
    seen: Flags
    subsets: Mapping[str, Ints]
    records: Mapping[str, Mapping[str, Packed]]
    settings: dict[str, Any]
    # How each side was read, where the shard has any of it: this too must be alike in all.
    readings: Mapping[str, Any]
    problems: tuple[Problem, ...]


def match_shard(name: str, gt: str, predictions: str, settings: Settings) -> Shard:
    dataset = prepare(gt, predictions, settings)
    problems = [problem for problem in dataset.problems if problem.code not in _OF_THE_WHOLE]
    raise_errors(problems)
    if settings.only_predicted_images:
        dataset = dataset.within(dataset.seen)
    protocol, subsets = dataset.protocol, subset_weights(dataset.protocol, dataset.images)
    records = {part.name: records_of(dataset, part) for part in (protocol.whole, *protocol.parts)}
    curves = [curves_of(own, subsets) for own in records[protocol.whole.name].values()]
    problems += low_ap_cause(dataset, named_metrics(protocol, curves)["AP"])
    return Shard(
        name=name,
        image_ids=dataset.images.ids,
        unknown_ids=_unknown_ids(dataset),
        annotated=dataset.annotated(),
        seen=dataset.seen,
        subsets=subsets,
        records={part: {c: Packed.of(r) for c, r in own.items()} for part, own in records.items()},
        settings=dataset.resolved(),
        readings=_readings(dataset),
        problems=tuple(replace(problem, examples=()) for problem in problems),
    )


def _unknown_ids(dataset: Dataset) -> Ids:
    assert dataset.predictions is not None
    if not any(problem.code == "image-unknown-ignored" for problem in dataset.problems):
        return as_ids([])
    ids = Images.bare(by_id_alone(dataset.predictions).image_ids.tolist()).ids
    return ids[images_by_id(ids, dataset.images) < 0]


def _readings(dataset: Dataset) -> dict[str, Any]:
    predictions = dataset.predictions
    rules = {"the area rule": [s.area_rule for s in dataset.subjects]} if dataset.truth else {}
    if not predictions:
        return rules
    assumed = any(problem.code == "category-assumed" for problem in dataset.problems)
    ids = predictions.category_ids
    return {
        **rules,
        "whether predictions have a bbox": sized_by_boxes(predictions),
        "the score rule": dataset.score_rule,
        "the predictions' category_id": ids[:1].item() if assumed and ids is not None else None,
    }
