"""Where records keep their keypoints, and how many they must be."""

from __future__ import annotations

from posegauge._utils.arrays import Ints
from posegauge._utils.ragged import Ragged
from posegauge.model.faults import Fault
from posegauge.model.inputs import Instances
from posegauge.model.protocol import Protocol

_HAND = 21


def keypoint_fields(
    instances: Instances, count: int, protocol: Protocol
) -> list[tuple[str, Ragged, int, int]]:
    """Which fields hold which keypoints. WholeBody's may also come as one list."""
    if not protocol.parts or instances.keypoints.counts.max(initial=0) >= 2 * count:
        return [("keypoints", instances.keypoints, 0, count)]
    columns = {"keypoints": instances.keypoints, **instances.part_fields}
    absent = Ragged.absent(len(instances))
    return [
        (p.field, columns.get(p.field, absent), p.start, p.stop or count) for p in protocol.parts
    ]


def count_fault(field: str, lengths: Ints, count: int) -> Fault:
    length = int(lengths[0]) if len(lengths) else 0
    if not length:
        remedy = f"Each needs x, y and a third value for {count} keypoints; boxes are not scored."
        return Fault("keypoints-missing", "error", f"no '{field}'", remedy)
    points = f" ({length // 3} points)" if length % 3 == 0 else ""
    remedy = "Write those keypoints in the ground truth's order, or choose the right --protocol."
    if length == 3 * _HAND and count in (17, 133):
        remedy = (
            "These look like a hand's 21 points. Score hands alone with "
            "--protocol coco --skeleton hand21; under wholebody they belong in "
            "lefthand_kpts and righthand_kpts."
        )
    elif length == 4 * count:
        remedy = (
            "Four values a point look like x, y, z and a confidence. Only 2D poses are "
            "scored: leave out z."
        )
    return Fault(
        "keypoint-count",
        "error",
        f"{length} values{points} under '{field}'",
        f"The skeleton has {count} keypoints, which take {3 * count} values. {remedy}",
    )
