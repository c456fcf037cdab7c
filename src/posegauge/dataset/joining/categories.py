"""Which category of the ground truth each record belongs to."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from posegauge._utils.text import listed, quoted
from posegauge.io.joining.images import Join
from posegauge.model.faults import Fault
from posegauge.model.ids import Ids, as_ids, find_ids
from posegauge.model.inputs import Category, GroundTruth, Predictions
from posegauge.model.names import fold
from posegauge.model.problems import Problem


def join_categories(
    instances: GroundTruth | Predictions,
    kinds: Sequence[Category],
    others: Sequence[Category],
    strict: bool,
) -> Join:
    """Find each record's category among ``kinds``. The ``others`` have no keypoints."""
    ids = instances.category_ids
    if len(kinds) == 1 and (ids is None or np.array_equiv(ids, as_ids([kinds[0].id]))):
        return Join(np.broadcast_to(np.int64(0), len(instances)), [])
    ids = np.full(len(instances), None) if ids is None else ids
    if isinstance(instances, Predictions) and not strict:
        ids = _renumbered(ids, instances.categories, kinds)
    indices = find_ids(ids, as_ids([kind.id for kind in kinds]))
    if strict or (indices >= 0).all():
        return Join(indices, [])
    absent = np.array([value is None for value in ids.tolist()], bool)
    if len(kinds) == 1:
        indices[absent] = 0
    excused = find_ids(ids, as_ids([other.id for other in others])) >= 0
    strangers = (indices < 0) & ~(excused & (instances.keypoints.counts == 0))
    unknown = list(dict.fromkeys(ids[indices < 0].tolist()))
    known = listed(kind.id for kind in kinds)
    if len(kinds) == len(unknown) == 1 and (indices < 0).all():
        message = (
            f"{instances.source}: all records have category_id {quoted(unknown[0])}, and the only "
            f"category with keypoints is {known}. They are taken as the same; use one id for both."
        )
        return Join(np.zeros_like(indices), [Problem("category-assumed", message)])
    refused = (indices < 0).all() or (absent & strangers).any()
    rows = np.flatnonzero(indices < 0 if refused else strangers)
    fault = Fault(
        "category-unknown",
        "error" if refused else "warning",
        f"a category_id ({listed(unknown)}) other than the ground truth's with keypoints ({known})",
        ("" if refused else "They are left out, as the reference does. ")
        + "Use the ground truth's ids; a model's classes often count from 0.",
    )
    return Join(indices, fault.at(instances, rows))


def _renumbered(ids: Ids, stated: Sequence[Category], kinds: Sequence[Category]) -> Ids:
    """Give predictions that name their categories the labels' ids for those names."""
    by_label = {fold(kind.name): kind.id for kind in kinds if kind.name != str(kind.id)}
    moved = {category.id: by_label.get(fold(category.name)) for category in stated}
    if None in moved.values() or all(old == new for old, new in moved.items()):
        return ids
    return as_ids([moved.get(value, value) for value in ids.tolist()])


def keypoint_categories(truth: GroundTruth) -> tuple[list[Category], list[Category]]:
    """Part the categories with keypoints from the others, such as Roboflow's placeholder."""
    kinds = [category for category in truth.categories if category.skeleton.keypoints]
    if len(kinds) < len(truth.categories) and (filled := truth.keypoints.counts > 0).any():
        used = set() if truth.category_ids is None else set(truth.category_ids[filled].tolist())
        kinds = [c for c in truth.categories if c.skeleton.keypoints or c.id in used]
        kinds = kinds or list(truth.categories[:1])
    ids = {kind.id for kind in kinds}
    return kinds, [category for category in truth.categories if category.id not in ids]
