"""Images as trainers hand them over, each with its labels and its predictions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.text import quoted
from posegauge.model.columns import float_array, number_column
from posegauge.model.ids import Id, as_id
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import refusal

Columns = dict[str, Floats]


class Sample(NamedTuple):
    """Copies on the host, with boxes as left, top, width and height."""

    image_id: Id | None
    found: Columns
    labelled: Columns


def sample_of(prediction: Mapping[str, Any], target: Mapping[str, Any]) -> Sample:
    """Make a sample of torchvision's pair of dicts, whose boxes are two corners."""
    found = _columns(prediction, "prediction", ("scores", "labels"))
    labelled = _columns(target, "target", ("labels", "area", "iscrowd"))
    labelled.setdefault("iscrowd", np.zeros(len(labelled["keypoints"])))
    if labelled["keypoints"].shape[2] == 2:
        flags = 2.0 * ~np.isnan(labelled["keypoints"]).any(axis=2)
        labelled["keypoints"] = np.dstack([labelled["keypoints"], flags])
    return Sample(as_id(target.get("image_id")), found, labelled)


def sides_of(samples: Sequence[Sample]) -> tuple[GroundTruth, Predictions]:
    """Join the samples into labels and predictions.

    The first copy of each image counts. Images without ids are numbered as they came.
    """
    if len({sample.image_id is None for sample in samples}) > 1:
        raise refusal("image-id-missing", "Give every target an image_id, or none of them.")
    firsts: dict[Id, Sample] = {}
    for number, sample in enumerate(samples):
        first = firsts.setdefault(number if sample.image_id is None else sample.image_id, sample)
        if first is not sample and not _same_labels(first, sample):
            raise refusal(
                "image-repeated",
                f"The image_id {quoted(sample.image_id)} came twice with different targets, so it "
                "stands for two images. Give each image an id of its own in the whole data set, "
                "and validate without random augmentation.",
            )
    ids, labelled = _joined({image: sample.labelled for image, sample in firsts.items()})
    truth = GroundTruth.from_arrays(
        ids,
        labelled["keypoints"],
        areas=labelled.get("area"),
        boxes=labelled.get("boxes"),
        crowd=labelled.get("iscrowd"),
        category_ids=labelled.get("labels"),
        images=np.array(list(firsts), object),
    )
    ids, found = _joined({image: sample.found for image, sample in firsts.items()})
    return truth, Predictions.from_arrays(
        ids,
        found["keypoints"],
        found.get("scores"),
        category_ids=found.get("labels"),
        boxes=found.get("boxes"),
    )


def _same_labels(one: Sample, other: Sample) -> bool:
    points = one.labelled["keypoints"], other.labelled["keypoints"]
    return points[0].shape == points[1].shape and np.allclose(*points, 0, 0.5, equal_nan=True)


def has_labels(samples: Sequence[Sample]) -> bool:
    return any((sample.labelled["keypoints"][:, :, 2] > 0).any() for sample in samples)


def _columns(given: Mapping[str, Any], what: str, names: Sequence[str]) -> Columns:
    if not isinstance(given, Mapping) or "keypoints" not in given:
        raise refusal("keypoints-missing", f"Each {what} must be a dict with 'keypoints'.")
    points = float_array("keypoints", given["keypoints"])
    if not points.size:
        return {"keypoints": np.empty((0, 0, 3))}
    if points.ndim != 3 or points.shape[2] not in (2, 3):
        raise refusal(
            "array-shape",
            f"A {what}'s keypoints have the shape {points.shape}, but need (N, K, 2) or (N, K, 3): "
            "a row for each instance in the image.",
        )
    shapes = {**dict.fromkeys(names, (len(points),)), "boxes": (len(points), 4)}
    columns = {
        name: number_column(name, given[name], shape)
        for name, shape in shapes.items()
        if given.get(name) is not None
    }
    if np.isinf(columns.get("area", 0)).any():
        raise refusal(
            "field-invalid",
            "A target's area is infinite. Keep it in float32: float16 ends at 65,504.",
        )
    if "boxes" in columns:
        columns["boxes"][:, 2:] -= columns["boxes"][:, :2]
        if (columns["boxes"][:, 2:] < 0).any():
            raise refusal(
                "field-invalid",
                f"A {what}'s box ends before it starts. Give boxes as x1, y1, x2, y2.",
            )
    return {"keypoints": points, **columns}


def _joined(by_image: Mapping[Id, Columns]) -> tuple[Any, Columns]:
    filled = {image: side for image, side in by_image.items() if len(side["keypoints"])}
    layouts = {_layout(side): image for image, side in reversed(filled.items())}
    if len(layouts) > 1:
        (one, first), (other, second), *_ = layouts.items()
        raise refusal(
            "array-shape",
            f"Image {quoted(first)} comes with {one}, but image {quoted(second)} with {other}. "
            "Give all predictions the same keys and keypoints, and all targets.",
        )
    ids = [image for image, side in filled.items() for _ in side["keypoints"]]
    names = next(iter(filled.values()), {})
    columns = {name: np.concatenate([side[name] for side in filled.values()]) for name in names}
    return np.array(ids, object), columns or {"keypoints": np.empty((0, 0, 3))}


def _layout(side: Columns) -> str:
    _, count, width = side["keypoints"].shape
    return ", ".join([f"{count} keypoints of {width} values", *sorted(side.keys() - {"keypoints"})])
