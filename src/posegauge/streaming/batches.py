"""The batches of an evaluator, and which of their rows count."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from posegauge.core.arrays import Flags, Floats, Ints
from posegauge.core.ids import Id, Ids, as_ids
from posegauge.core.inputs import Predictions
from posegauge.core.problems import Problem
from posegauge.core.ragged import Ragged
from posegauge.core.text import counted, quoted


@dataclass(frozen=True)
class Batch:
    """The rows of one call, under the ground truth's own image ids."""

    rows: Predictions
    instance_ids: Ids | None
    completes: frozenset[Id]


def joined(batches: Sequence[Batch]) -> tuple[Predictions, list[Problem]]:
    """The rows that count, in the order in which they came."""
    kept, problems = _first_copies(batches)
    filled = [(batch.rows, own) for batch, own in zip(batches, kept, strict=True) if own.any()]
    if not filled:
        return Predictions.from_arrays([], [], []), problems
    points = [rows.keypoints.values.reshape(len(rows), -1)[own] for rows, own in filled]
    kinds = [rows.category_ids[own] for rows, own in filled if rows.category_ids is not None]
    predictions = replace(
        filled[0][0],
        image_ids=_joined_ids([rows.image_ids[own] for rows, own in filled]),
        category_ids=_joined_ids(kinds),
        keypoints=Ragged(
            np.concatenate([np.full(len(block), block.shape[1]) for block in points]),
            np.concatenate([block.ravel() for block in points]),
        ),
        scores=np.concatenate([rows.scores[own] for rows, own in filled]),
        boxes=np.concatenate([rows.boxes[own] for rows, own in filled]),
    )
    calls = np.repeat(np.arange(len(points)), [len(block) for block in points])
    return predictions, problems + _identical_rows(predictions, points, calls)


def _joined_ids(columns: list[Ids]) -> Ids:
    ids = np.concatenate(columns)
    return as_ids(ids) if ids.dtype == object else ids


def _first_copies(batches: Sequence[Batch]) -> tuple[list[Flags], list[Problem]]:
    complete: set[Id] = set()
    instances: set[tuple[Id, Id]] = set()
    # Rows that came after their image was complete, and are no whole second copy of it.
    stray: dict[Id, int] = {}
    kept: list[Flags] = []
    for batch in batches:
        images = batch.rows.image_ids.tolist()
        own = np.ones(len(images), bool)
        for row, image in enumerate(images):
            key = None if batch.instance_ids is None else (image, batch.instance_ids[row])
            if key in instances:
                own[row] = False
            elif image in complete:
                own[row], stray[image] = False, stray.get(image, 0) + 1
            elif key is not None:
                instances.add(key)
        for image in batch.completes:
            stray.pop(image, None)
        complete |= batch.completes
        kept.append(own)
    if not stray:
        return kept, []
    message = (
        f"Left out: {counted(sum(stray.values()), 'row')} for images that another call had "
        f"completed, first image {quoted(next(iter(stray)))}. If an image's instances are spread "
        "over calls, pass instance_ids= instead of images=."
    )
    return kept, [Problem("rows-after-complete", message, count=sum(stray.values()))]


def _identical_rows(predictions: Predictions, points: list[Floats], calls: Ints) -> list[Problem]:
    assert predictions.category_ids is not None
    first_call: dict[tuple[Id, Id, int], int] = {}
    contents = (hash(row.tobytes()) for block in points for row in block)
    keys = zip(
        predictions.image_ids.tolist(), predictions.category_ids.tolist(), contents, strict=True
    )
    repeats = [
        key[0]
        for key, call in zip(keys, calls.tolist(), strict=True)
        if first_call.setdefault(key, call) != call
    ]
    if not repeats:
        return []
    message = (
        f"Identical rows from different calls: {len(repeats):,}, first in image "
        f"{quoted(repeats[0])}. All are kept, and count as false positives. If a sampler repeats "
        "samples, pass images= or instance_ids= to update; between epochs, call reset."
    )
    return [Problem("rows-identical", message, count=len(repeats))]
