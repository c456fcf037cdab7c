"""The batches of an evaluator, and which of their rows count."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints
from posegauge._utils.ragged import Ragged
from posegauge._utils.text import counted, quoted
from posegauge.model.faults import Fault
from posegauge.model.ids import Id, Ids, as_ids
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import Problem

# Pixels. A GPU gives slightly other numbers for one sample in another batch.
_SAME_WITHIN = 0.5
_AFTER_COMPLETE = Fault(
    "rows-after-complete",
    "warning",
    "for images that another call had completed",
    "If an image's instances are spread over calls, pass instance_ids= instead of images=.",
)
_UNLIKE = Fault(
    "repeats-differ",
    "warning",
    "taken for repeats, though unlike the first copy",
    "Call reset between epochs, and keep instance_ids unique in an image over all calls.",
)


@dataclass(frozen=True)
class Batch:
    """The rows of one call, under the ground truth's own image ids."""

    rows: Predictions
    instance_ids: Ids | None
    completes: frozenset[Id]
    truths: GroundTruth | None = None


def joined(batches: Sequence[Batch]) -> tuple[Predictions, list[Problem]]:
    """The rows that count, in the order in which they came."""
    kept, problems = _first_copies(batches)
    filled = [(batch.rows, keep) for batch, keep in zip(batches, kept, strict=True) if keep.any()]
    if not filled:
        return Predictions.from_arrays([], [], []), problems
    points = [rows.keypoints.values.reshape(len(rows), -1)[keep] for rows, keep in filled]
    kinds = [rows.category_ids[keep] for rows, keep in filled if rows.category_ids is not None]
    predictions = replace(
        filled[0][0],
        image_ids=_joined_ids([rows.image_ids[keep] for rows, keep in filled]),
        category_ids=_joined_ids(kinds),
        keypoints=Ragged(
            np.concatenate([np.full(len(block), block.shape[1]) for block in points]),
            np.concatenate([block.ravel() for block in points]),
        ),
        scores=np.concatenate([rows.scores[keep] for rows, keep in filled]),
        boxes=np.concatenate([rows.boxes[keep] for rows, keep in filled]),
        part_fields={
            name: scores_column(
                np.concatenate([_part_scores(rows, name)[keep] for rows, keep in filled])
            )
            for name in {name for rows, _ in filled for name in rows.part_fields}
        },
    )
    calls = np.repeat(np.arange(len(points)), [len(block) for block in points])
    return predictions, problems + _identical_rows(predictions, points, calls)


def scores_column(scores: Floats) -> Ragged:
    """Make a column of scores, in which a row with NaN has none."""
    return Ragged((~np.isnan(scores)).astype(np.int64), scores[~np.isnan(scores)])


def _part_scores(rows: Predictions, name: str) -> Floats:
    return rows.part_fields.get(name, Ragged.absent(len(rows))).scalars()


def _joined_ids(columns: list[Ids]) -> Ids:
    ids = np.concatenate(columns)
    return as_ids(ids) if ids.dtype == object else ids


def _first_copies(batches: Sequence[Batch]) -> tuple[list[Flags], list[Problem]]:
    complete: set[Id] = set()
    # The mean of a row's numbers stands for the row, to tell a repeat from something else.
    instances: dict[tuple[Id, Id], float] = {}
    counting: dict[Id, list[float]] = defaultdict(list)
    stray: list[Id] = []
    unlike: list[Id] = []
    kept: list[Flags] = []
    for batch in batches:
        images = batch.rows.image_ids.tolist()
        keep = np.zeros(len(images), bool)
        late: dict[Id, list[float]] = defaultdict(list)
        for row, (image, mean) in enumerate(zip(images, _means(batch.rows), strict=True)):
            key = None if batch.instance_ids is None else (image, batch.instance_ids[row])
            if key in instances:
                unlike += [image] if abs(instances[key] - mean) > _SAME_WITHIN else []
            elif image in complete:
                late[image].append(mean)
            else:
                keep[row] = True
                counting[image].append(mean)
                if key is not None:
                    instances[key] = mean
        for image, means in late.items():
            if image not in batch.completes:
                stray += [image] * len(means)
            elif not _alike(means, counting[image]):
                unlike += [image] * len(means)
        complete |= batch.completes
        kept.append(keep)
    return kept, _left_out(_AFTER_COMPLETE, stray) + _left_out(_UNLIKE, unlike)


def _means(rows: Predictions) -> list[float]:
    values = np.nan_to_num(rows.keypoints.values, posinf=0, neginf=0)
    return values.reshape(len(rows), -1).mean(axis=1).tolist() if len(values) else [0.0] * len(rows)


def _alike(one: list[float], other: list[float]) -> bool:
    return len(one) == len(other) and np.allclose(sorted(one), sorted(other), 0, _SAME_WITHIN)


def _left_out(fault: Fault, images: list[Id]) -> list[Problem]:
    if not images:
        return []
    message = (
        f"Left out: {counted(len(images), 'row')} {fault.what}, first in image "
        f"{quoted(images[0])}. {fault.remedy}"
    )
    return [Problem(fault.code, message, fault.severity, len(images))]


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
