"""The reference's steps for one image, for subclasses that call or override them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Row
from posegauge.compat._per_image import entries
from posegauge.compat._sides import Rules, Sides
from posegauge.dataset.shaping.truths import BOX_TO_AREA
from posegauge.engine.matching import match, outside
from posegauge.engine.scenes import Scenes, group
from posegauge.model.poses import Poses, Truths

# Records by image id and category id.
Grouped = defaultdict[tuple[Any, Any], list[Row]]


def grouped(side: Any, params: Any) -> Grouped:
    chosen = side.getAnnIds(imgIds=params.imgIds, catIds=params.catIds if params.useCats else [])
    groups: Grouped = defaultdict(list)
    for record in side.loadAnns(chosen):
        groups[record["image_id"], record["category_id"]].append(record)
    return groups


def mark_ignored(truths: Grouped, rules: Rules) -> None:
    for record in (record for records in truths.values() for record in records):
        count = (_points(record, rules)[:, 2] > 0).sum()
        if rules.protocol.ignores_by_stated_count:
            count = record.get("num_keypoints", count)
        record["ignore"] = bool(record.get("iscrowd") or count == 0)


def drop_unseen(results: Grouped, rules: Rules) -> None:
    for records in results.values() if rules.protocol.drops_unseen_predictions else ():
        records[:] = [record for record in records if (_points(record, rules)[:, 2] > 0).any()]


def similarity_table(truths: Sequence[Row], results: Sequence[Row], rules: Rules, cap: int) -> Any:
    """(results by score, truths); an empty list where a side has none."""
    if not truths or not results:
        return []
    return _scenes(truths, results, rules, cap).oks.reshape(-1, len(truths)).copy()


def entry_of(
    truths: Sequence[Row],
    results: Sequence[Row],
    table: Any,
    rules: Rules,
    cell: Row,
    unmatched: float,
) -> Row | None:
    """An entry of ``evalImgs``, matched by the given similarities.

    ``cell`` has the reference's parameters for one image, category, area range and cap.
    """
    params = SimpleNamespace(**cell, useCats=1)
    scenes = _scenes(truths, results, rules, params.maxDets[-1])
    scenes = replace(scenes, oks=np.array(table, np.float64)[: len(scenes.poses)].ravel())
    matches = match(scenes, list(params.iouThrs), [outside(scenes, *params.areaRng[0])])
    sides = Sides([scenes], [r["id"] for r in truths], [r["id"] for r in results])
    return entries(sides, [matches], params, unmatched)[0]


def _points(record: Row, rules: Rules) -> Floats:
    parts = (rules.part,) if rules.part else rules.protocol.parts
    fields = [part.field for part in parts if part.field in record] or ["keypoints"]
    return (
        np.concatenate([np.ravel(record[name]) for name in fields])
        .astype(np.float64)
        .reshape(-1, 3)
    )


def _scenes(truths: Sequence[Row], results: Sequence[Row], rules: Rules, cap: int) -> Scenes:
    sigmas, score = np.ravel(rules.sigmas), (rules.part or rules.protocol.whole).score

    def points(records: Sequence[Row]) -> Floats:
        return np.reshape([_points(r, rules) for r in records], (len(records), len(sigmas), 3))

    def column(records: Sequence[Row], name: str, absent: Any = np.nan) -> Floats:
        return np.array([record.get(name, absent) for record in records], np.float64)

    boxes = column(truths, "bbox", [np.nan] * 4).reshape(-1, 4)
    box_areas, areas = boxes[:, 2] * boxes[:, 3] * BOX_TO_AREA, column(truths, "area")
    rows, slots = np.arange(len(truths), dtype=np.int64), np.arange(len(results), dtype=np.int64)
    labels = Truths(
        rows=rows,
        images=0 * rows,
        points=points(truths),
        areas=np.where(np.isnan(areas) | (rules.area == "box"), box_areas, areas),
        boxes=boxes,
        crowd=column(truths, "iscrowd", 0) != 0,
        ignored=column(truths, "ignore", 0) != 0,
    )
    scores = np.array([record.get(score, record["score"]) for record in results], np.float64)
    poses = Poses(slots, 0 * slots, scores, column(results, "area"), slots, points(results))
    return group(labels, poses, sigmas, cap)
