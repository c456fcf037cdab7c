"""Ground truth that arrives with the batches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.ragged import Ragged
from posegauge.analyses.streaming.batches import Batch
from posegauge.model.ids import Id, as_ids, id_order
from posegauge.model.images import Images
from posegauge.model.inputs import GroundTruth
from posegauge.model.problems import refusal

_KEYWORDS = {"area": "areas", "bbox": "boxes", "iscrowd": "crowd", "category_id": "category_ids"}
_NUMBERS = ("areas", "boxes", "crowd", "stated_counts", "ignore_flags", "head_sizes")


def truths_from(given: Any, images: Sequence[Id]) -> GroundTruth:
    """Read one call's labels. Its other ``images`` are known to hold nobody."""
    if isinstance(given, Mapping) and {"image_id", "keypoints"} <= given.keys():
        columns: dict[str, Any] = {keyword: given.get(key) for key, keyword in _KEYWORDS.items()}
        given = GroundTruth.from_arrays(given["image_id"], given["keypoints"], **columns)
    if not isinstance(given, GroundTruth):
        raise refusal(
            "array-shape",
            "This evaluator has no ground truth, so each update needs truths=: the result of "
            "GroundTruth.from_arrays, or a dict of arrays with image_id and keypoints.",
        )
    records = dict(zip(given.images.ids.tolist(), given.images.records, strict=True))
    return replace(given, images=Images.of({image: {} for image in images} | records))


def joined_truths(batches: Sequence[Batch]) -> GroundTruth:
    """Join the batches' labels. Those of crops add up, and a repeated one counts once."""
    parts = [batch.truths for batch in batches if batch.truths is not None]
    if not parts:
        raise refusal("no-annotations", "No truths have been added. Call update before compute.")
    complete: set[Id] = set()
    known: set[tuple[Id, bytes]] = set()
    kept = []
    for batch, part in zip(batches, parts, strict=True):
        ids = part.image_ids.tolist()
        points = np.split(part.keypoints.values, np.cumsum(part.keypoints.counts))
        keys = [
            (image, points[row].tobytes() + part.boxes[row].tobytes())
            for row, image in enumerate(ids)
        ]
        kept.append(np.array([key[0] not in complete and key not in known for key in keys], bool))
        known.update(keys)
        complete |= batch.completes
    pairs = list(zip(parts, kept, strict=True))

    def column(name: str) -> Any:
        return np.concatenate([getattr(part, name)[rows] for part, rows in pairs])

    categories = {c.id: c for part in parts[::-1] if len(part) for c in part.categories}
    return replace(
        parts[0],
        **{name: column(name) for name in _NUMBERS},
        image_ids=as_ids(column("image_ids").tolist()),
        category_ids=as_ids(column("category_ids").tolist()),
        ids=None,
        keypoints=Ragged(
            np.concatenate([part.keypoints.counts[rows] for part, rows in pairs]),
            np.concatenate(
                [p.keypoints.values[rows.repeat(p.keypoints.counts)] for p, rows in pairs]
            ),
        ),
        categories=tuple(categories[kind] for kind in sorted(categories, key=id_order)),
        images=Images.of(
            {
                i: r
                for p in parts[::-1]
                for i, r in zip(p.images.ids.tolist(), p.images.records, strict=True)
            }
        ),
    )
