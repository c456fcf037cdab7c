"""Reading and matching one pair of files, where they lie."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Bytes, Flags, Floats, Ints
from posegauge.analyses.scoring.matching import gather_evidence
from posegauge.analyses.scoring.metrics import (
    Evidence,
    named_metrics,
    subset_weights,
    tally_evidence,
)
from posegauge.analyses.scoring.pair_errors import PairErrors, lenient_errors
from posegauge.analyses.scoring.sides import tie_places
from posegauge.analyses.scoring.tool_notes import scoring_settings, tool_warnings
from posegauge.analyses.scoring.tool_pairs import are_alone, lenient_sides, nearest_pairs
from posegauge.dataset.checks.causes import low_ap_cause
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.preparation import prepare
from posegauge.dataset.settings import Settings
from posegauge.dataset.shaping.poses import sized_by_boxes
from posegauge.io.formats.coco import by_id_alone
from posegauge.io.joining.images import images_by_id
from posegauge.model.ids import Ids, as_ids, find_ids
from posegauge.model.images import Images
from posegauge.model.problems import Problem, Scope

_SHIFTS = np.array([0, 2, 4, 6], np.uint8)[:, None]


class Packed(NamedTuple):
    """Records for travelling: four outcomes to a byte, and no ranking."""

    scores: Floats
    images: NDArray[np.int32]
    outcomes: Bytes
    truth_images: NDArray[np.int32]
    counted: Flags
    errors: PairErrors | None

    @staticmethod
    def of(evidence: Evidence) -> Packed:
        ranked = evidence.ranked
        variants, thresholds, count = ranked.outcomes.shape
        cells = variants * thresholds
        rows = np.pad(ranked.outcomes.reshape(cells, count), ((0, -cells % 4), (0, 0)))
        packed = np.bitwise_or.reduce(rows.reshape(len(rows) // 4, 4, count) << _SHIFTS, axis=1)
        images, truth_images = (
            ranked.images.astype(np.int32),
            ranked.truth_images.astype(np.int32),
        )
        return Packed(ranked.scores, images, packed, truth_images, ranked.counted, evidence.errors)

    def unpacked_outcomes(self, cells: int) -> Bytes:
        rows = (self.outcomes[:, None] >> _SHIFTS) & 3
        return np.asarray(rows.reshape(4 * len(self.outcomes), len(self.scores))[:cells], np.uint8)


@dataclass(frozen=True)
class Shard:
    """All that comes back from a worker. ``ranked`` is by part, then by category."""

    name: str
    image_ids: Ids
    # Of predictions that were left out for their image.
    unknown_ids: Ids
    annotated: Flags
    seen: Flags
    subsets: Mapping[str, Ints]
    ranked: Mapping[str, Mapping[str, Packed]]
    # DeepLabCut pairs directly only if instances are alone in the images of every shard. For each
    # category of which that holds here, the errors in case it does not hold elsewhere.
    errors_among_others: Mapping[str, PairErrors]
    tie_places: Ints | None
    settings: dict[str, Any]
    # How each side was read, where the shard has any of it: this too must be alike in all.
    readings: Mapping[str, Any]
    problems: tuple[Problem, ...]


def match_shard(name: str, gt: str, predictions: str, settings: Settings) -> Shard:
    dataset = prepare(gt, predictions, settings)
    problems = dataset.checked(Scope.SCORING | Scope.LABELS)
    if settings.only_predicted_images:
        dataset = dataset.within(dataset.seen)
    protocol, subsets = dataset.protocol, subset_weights(dataset.protocol, dataset.images)
    ranked = {
        part.name: gather_evidence(dataset, part) for part in (protocol.whole, *protocol.parts)
    }
    tallies = [tally_evidence(protocol, r, subsets) for r in ranked[protocol.whole.name].values()]
    problems += tool_warnings(dataset)
    problems += low_ap_cause(dataset, named_metrics(protocol, tallies)["AP"])
    return Shard(
        name=name,
        image_ids=dataset.images.ids,
        unknown_ids=_unknown_ids(dataset),
        annotated=dataset.annotated(),
        seen=dataset.seen,
        subsets=subsets,
        ranked={
            part: {c: Packed.of(r) for c, r in by_category.items()}
            for part, by_category in ranked.items()
        },
        errors_among_others=_errors_among_others(dataset),
        tie_places=tie_places(protocol, dataset.images),
        settings=scoring_settings(dataset),
        readings=_readings(dataset),
        problems=tuple(replace(problem, examples=()) for problem in problems),
    )


def _errors_among_others(dataset: Dataset) -> dict[str, PairErrors]:
    if dataset.protocol.pixel_pairs != "lenient":
        return {}
    return {
        category.name: lenient_errors(dataset, category, nearest_pairs(dataset, *sides))
        for category in dataset.categories
        if are_alone(*(sides := lenient_sides(dataset, category.truths, category.poses)))
    }


def _unknown_ids(dataset: Dataset) -> Ids:
    assert dataset.predictions is not None
    if not dataset.settings.ignore_unknown_images:
        return as_ids([])
    ids = Images.bare(by_id_alone(dataset.predictions).image_ids.tolist()).ids
    return ids[images_by_id(ids, dataset.images) < 0]


def _readings(dataset: Dataset) -> dict[str, Any]:
    predictions = dataset.predictions
    rules = {"the area rule": [s.area_rule for s in dataset.categories]} if dataset.truth else {}
    if not predictions:
        return rules
    ids, known = predictions.category_ids, as_ids([c.id for c in dataset.categories])
    # With one category on each side, their ids need not agree.
    assumed = ids is not None and len(known) == 1 and (find_ids(ids, known) < 0).all()
    return {
        **rules,
        "whether predictions have a bbox": sized_by_boxes(predictions),
        "the score rule": dataset.score_rule,
        "the predictions' category_id": ids[:1].item() if assumed and ids is not None else None,
    }
