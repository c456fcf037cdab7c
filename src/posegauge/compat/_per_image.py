"""The reference's per-image dictionaries, ``evalImgs``: from the engine's matches, and back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from posegauge._utils.arrays import Ints, Row
from posegauge.compat._sides import Sides
from posegauge.engine.accumulation import RankedOutcomes
from posegauge.engine.matching import IGNORED, Matches
from posegauge.engine.ordering import rank
from posegauge.engine.scenes import Scenes


def _spans(scenes: Scenes, images: int) -> Iterator[tuple[slice, slice]]:
    """Each image's truths and predictions."""
    truths, poses = (
        np.searchsorted(side.images, np.arange(images + 1)).tolist()
        for side in (scenes.truths, scenes.poses)
    )
    return ((slice(*truths[i : i + 2]), slice(*poses[i : i + 2])) for i in range(images))


def category_ids(params: Any) -> list[Any]:
    return list(params.catIds) if params.useCats else [-1]


def similarity_tables(sides: Sides, params: Any) -> dict[tuple[Any, Any], Any]:
    tables: dict[tuple[Any, Any], Any] = {}
    for kind, scenes in zip(category_ids(params), sides.scenes, strict=True):
        for image, (_, poses) in zip(
            params.imgIds, _spans(scenes, len(params.imgIds)), strict=True
        ):
            values = scenes.oks[scenes.offsets[poses.start] : scenes.offsets[poses.stop]]
            tables[image, kind] = (
                values.reshape(poses.stop - poses.start, -1).copy() if len(values) else []
            )
    return tables


def entries(
    sides: Sides, matches: Sequence[Matches], params: Any, unmatched: float
) -> list[Row | None]:
    """Make the entries of ``evalImgs``.

    In the order of category, area range and image; ``unmatched`` stands for no partner.
    """
    found: list[Row | None] = []
    for kind, scenes, matched_category in zip(
        category_ids(params), sides.scenes, matches, strict=True
    ):
        truth_ids = [sides.truth_ids[row] for row in scenes.truths.rows.tolist()]
        result_ids = [sides.result_ids[row] for row in scenes.poses.rows.tolist()]
        spans, scores = list(_spans(scenes, len(params.imgIds))), scenes.poses.scores.tolist()
        for variant, bounds in enumerate(params.areaRng):
            partners, ignored = (
                matched_category.partners[variant],
                ~matched_category.counted[variant],
            )
            of_results = np.array([*truth_ids, unmatched], type(unmatched))[partners]
            of_truths = np.full((len(partners), len(truth_ids)), unmatched)
            levels, matched = np.nonzero(partners >= 0)
            # A crowd keeps the last of its partners.
            of_truths[levels, partners[levels, matched]] = np.array(result_ids, type(unmatched))[
                matched
            ]
            skipped = matched_category.outcomes[variant] == IGNORED
            for image, (truths, poses) in zip(params.imgIds, spans, strict=True):
                if truths.start == truths.stop and poses.start == poses.stop:
                    found.append(None)
                    continue
                order = truths.start + np.argsort(ignored[truths], kind="stable")
                entry = {
                    "image_id": image,
                    "category_id": kind,
                    "aRng": bounds,
                    "maxDet": params.maxDets[-1],
                    "dtIds": result_ids[poses],
                    "gtIds": [truth_ids[truth] for truth in order.tolist()],
                    "dtMatches": of_results[:, poses].copy(),
                    "gtMatches": of_truths[:, order],
                    "dtScores": scores[poses],
                    "gtIgnore": ignored[order].astype(np.int64),
                    "dtIgnore": skipped[:, poses].copy(),
                }
                if unmatched in entry["gtIds"]:
                    # dtMatches cannot tell a match to this id from none.
                    entry["dtMatched"] = partners[:, poses] >= 0
                found.append(entry)
    return found


def records_of(
    found: Sequence[Row | None], thresholds: int, unmatched: float
) -> tuple[RankedOutcomes, Ints]:
    """One category and area range as records, and each prediction's place within its image."""
    filled = [entry for entry in found if entry is not None]
    nothing = np.zeros((thresholds, 0), bool)
    counts = [len(entry["dtScores"]) for entry in filled]
    scores = np.array([score for entry in filled for score in entry["dtScores"]], np.float64)
    hits = np.hstack([nothing, *(e.get("dtMatched", e["dtMatches"] != unmatched) for e in filled)])
    skipped = np.hstack([nothing, *(entry["dtIgnore"] for entry in filled)])
    counted = np.concatenate([[], *(entry["gtIgnore"] for entry in filled)]) == 0
    outcomes = np.where(skipped, IGNORED, hits).astype(np.uint8, order="C")
    images = np.repeat(np.arange(len(filled)), counts)
    records = RankedOutcomes(
        scores,
        images,
        rank(scores),
        outcomes[None],
        np.zeros(len(counted), np.int64),
        counted[None],
    )
    return records, places_in_image(images)


def places_in_image(images: Ints) -> Ints:
    return np.arange(len(images)) - np.searchsorted(images, images)
