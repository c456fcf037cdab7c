"""What can be wrong with the ground truth, or with the settings for it."""

from __future__ import annotations

from typing import Any

import numpy as np

from posegauge.core.inputs import describe
from posegauge.core.limits import MAX_INSTANCES_PER_IMAGE
from posegauge.core.protocol import CROWDPOSE, WHOLEBODY
from posegauge.core.skeleton import preset_for
from posegauge.core.text import listed, quoted
from posegauge.evaluation.checks.registry import Checks, in_overfull_image
from posegauge.evaluation.dataset import Dataset, Subject
from posegauge.evaluation.skeletons import SIGMA_REMEDY

_checks = Checks(lambda dataset: dataset.truth, lambda subject: subject.truths.rows)
run = _checks.run


def _annotated(dataset: Dataset) -> list[Subject]:
    return [subject for subject in dataset.subjects if len(subject.truths)]


def _looks_like_crowdpose(dataset: Dataset) -> bool:
    presets = [preset_for(subject.skeleton.keypoints) for subject in dataset.subjects[:1]]
    return any("crowdIndex" in record for record in dataset.images.records[:1]) or any(
        preset and preset[0] == CROWDPOSE.preset for preset in presets
    )


@_checks.file("no-annotations", "error")
def _nothing_labelled(dataset: Dataset) -> str | None:
    refused = sum(len(s.truths) for s in dataset.subjects) < len(dataset.truth)
    if any(s.truth_extents.counts.any() for s in dataset.subjects) or (
        refused and any(problem.severity == "error" for problem in dataset.problems)
    ):
        return None
    return (
        "no annotations with a labelled keypoint on a listed image, so nothing to score against. "
        "A withheld test split has none; else check that the visibility flags are 1 or 2."
    )


@_checks.file("sigmas-missing", "error")
def _sigmas_missing(dataset: Dataset) -> str | None:
    lacking = [
        s for s in _annotated(dataset) if not s.skeleton.sigmas and s.sigma_origin != "refused"
    ]
    if not lacking:
        return None
    return (
        f"no sigmas for the {len(lacking[0].skeleton.keypoints)} keypoints of category "
        f"{listed(s.name for s in lacking)}. {SIGMA_REMEDY}"
    )


@_checks.file("sigmas-large")
def _sigmas_large(dataset: Dataset) -> str | None:
    for subject in _annotated(dataset):
        if subject.skeleton.sigmas and (mean := np.mean(subject.skeleton.sigmas)) > 0.22:
            return (
                f"the sigmas of {quoted(subject.name)} average {mean:.2f}, and look ten times too "
                "large, which flatters AP. COCO's run from 0.025 to 0.107: divide yours by 10."
            )
    return None


@_checks.records(
    "label-not-finite",
    "error",
    "a labelled keypoint whose x, y or flag is missing or not a finite number",
    "Write x, y and a flag of 1 or 2 for a labelled point, and the flag 0 for any other.",
)
def _label_not_finite(subject: Subject, _: Dataset) -> Any:
    return ~np.isfinite(subject.truths.points.sum(axis=(1, 2)))


@_checks.records(
    "field-invalid",
    "error",
    "an area, bbox or iscrowd that is negative, infinite or not a number",
    "Write area in square pixels, bbox as [left, top, width, height], and iscrowd as 0 or 1.",
)
def _field_invalid(subject: Subject, dataset: Dataset) -> Any:
    truths, labelled = subject.truths, subject.truth_extents.counts > 0
    from_box = (subject.area_rule != "keypoints") & (
        (subject.area_rule == "box") | np.isnan(dataset.truth.areas[truths.rows])
    )
    bad_box = np.isinf(truths.boxes).any(axis=1) | (
        from_box & (truths.boxes[:, 2:] < 0).any(axis=1)
    )
    bad_area = ~(np.isfinite(truths.areas) & (truths.areas >= 0)) & np.isfinite(
        subject.truth_extents.areas
    )
    return (
        bad_area | (bad_box & (from_box | ~labelled)) | np.isinf(dataset.truth.crowd[truths.rows])
    )


@_checks.records(
    "limit-instances",
    "error",
    f"more than the limit of {MAX_INSTANCES_PER_IMAGE:,} instances of a category in one image",
    "Check that the records have the right image_id.",
)
def _too_many(subject: Subject, _: Dataset) -> Any:
    return in_overfull_image(subject.truths.images, MAX_INSTANCES_PER_IMAGE)


@_checks.records(
    "area-missing",
    "warning",
    "no area",
    "0.53 of the box stands in, or without a box the extent of the labelled keypoints. Choose "
    "with --area box or --area keypoints.",
)
def _area_missing(subject: Subject, dataset: Dataset) -> Any:
    return not subject.area_chosen and np.isnan(dataset.truth.areas[subject.truths.rows])


@_checks.records(
    "area-rule-unmet",
    "error",
    "no area or bbox, which the area rule needs,",
    "Add the field, or choose another rule with --area box or --area keypoints.",
)
def _area_rule_unmet(subject: Subject, dataset: Dataset) -> Any:
    if not subject.area_chosen or subject.area_rule == "keypoints":
        return False
    truths = subject.truths
    needed = truths.boxes[:, 2] if subject.area_rule == "box" else dataset.truth.areas[truths.rows]
    return np.isnan(needed) & ~truths.ignored


@_checks.file("area-rule-differs")
def _area_rule_differs(dataset: Dataset) -> str | None:
    for subject in _annotated(dataset):
        if subject.skeleton.area not in (None, subject.area_rule):
            return (
                f"the sigmas of {quoted(subject.name)} were measured with the area rule "
                f"'{subject.skeleton.area}', and do not fit '{subject.area_rule}'. Leave out "
                "--area."
            )
    return None


@_checks.records(
    "area-zero",
    "warning",
    "an area of 0",
    "Only an exact hit can match them, which lowers AP. Store the area in square pixels, or "
    "choose another rule with --area.",
)
def _area_zero(subject: Subject, _: Dataset) -> Any:
    return (subject.truths.areas == 0) & ~subject.truths.ignored


@_checks.records(
    "area-small",
    "warning",
    "an area far too small for the pose",
    "That makes OKS too strict. Store the area in square pixels, or use --area box.",
)
def _area_small(subject: Subject, _: Dataset) -> Any:
    # A mostly hidden person's visible area can be a small part of the pose, but is not tiny too.
    areas = subject.truths.areas
    return (areas > 0) & (areas < 1000) & (areas < subject.truth_extents.areas / 50)


@_checks.records(
    "box-missing",
    "warning",
    "neither labelled keypoints nor a bbox",
    "Predictions on them count as false positives. Add the bbox to have those ignored.",
)
def _box_missing(subject: Subject, _: Dataset) -> Any:
    return (subject.truth_extents.counts == 0) & np.isnan(subject.truths.boxes[:, 2])


@_checks.records(
    "box-corners",
    "warning",
    "a bbox that looks like two corners",
    "The area then comes out too large, which flatters AP. Write [left, top, width, height].",
)
def _box_corners(subject: Subject, dataset: Dataset) -> Any:
    truths = subject.truths
    if subject.area_rule == "keypoints" or len(truths) < 5:
        return False
    used = (subject.area_rule == "box") | np.isnan(dataset.truth.areas[truths.rows])
    if not used.any() or not (truths.boxes[:, 2:] > truths.boxes[:, :2]).all():
        return False
    # Read as corners, the boxes fit their poses better than read as sizes.
    far = subject.truth_extents.bounds[:, 2:]
    as_corners = np.abs(truths.boxes[:, 2:] - far).sum(axis=1)
    as_sizes = np.abs(truths.boxes[:, :2] + truths.boxes[:, 2:] - far).sum(axis=1)
    return (as_corners < as_sizes / 2).mean() > 0.5 and used


@_checks.records(
    "num-keypoints-stale",
    "warning",
    "a num_keypoints that disagrees with the visibility flags",
    "As in the reference, an annotation is ignored just when that field is 0. Count it again, "
    "or remove it.",
)
def _stale_count(subject: Subject, dataset: Dataset) -> Any:
    # CrowdPose leaves head and neck out of the count.
    if not dataset.protocol.ignores_by_stated_count or _looks_like_crowdpose(dataset):
        return False
    stated = dataset.truth.stated_counts[subject.truths.rows]
    return ~np.isnan(stated) & (stated != subject.truth_extents.counts)


@_checks.records(
    "ignore-field",
    "warning",
    "an 'ignore' field",
    "As in the reference, it has no effect. Set iscrowd to 1 to have an annotation ignored.",
)
def _ignore_field(subject: Subject, dataset: Dataset) -> Any:
    flags = dataset.truth.ignore_flags[subject.truths.rows]
    return (np.abs(flags) > 0) & ~subject.truths.ignored


@_checks.file("annotation-ids-repeat")
def _ids_repeat(dataset: Dataset) -> str | None:
    ids = dataset.truth.ids
    if ids is None or (ids.dtype != object and (np.diff(np.sort(ids)) > 0).all()):
        return None
    first: dict[Any, int] = {}
    rows = [
        r for r, own in enumerate(ids.tolist()) if own is not None and first.setdefault(own, r) != r
    ]
    if not rows:
        return None
    return (
        f"a duplicate id in {len(rows):,} of the annotations, first "
        f"{describe(dataset.truth, rows[0])}. Each is scored as its own instance, which "
        "pycocotools does not do. Make the ids unique."
    )


@_checks.file("coordinates-normalized")
def _normalized(dataset: Dataset) -> str | None:
    bounds = np.concatenate([s.truth_extents.bounds for s in dataset.subjects])
    if not 0 < np.nanmax(bounds, initial=0) <= 1.5:
        return None
    return (
        "all keypoints lie between 0 and 1, so they look normalized. Areas and size classes are "
        "in pixels: multiply by the image's width and height."
    )


@_checks.records(
    "cap-exceeded",
    "warning",
    "more instances in the image than the limit on predictions per image",
    "That caps recall, as in the reference. Raise it with --max-detections.",
)
def _over_cap(subject: Subject, dataset: Dataset) -> Any:
    truths, cap = subject.truths, dataset.protocol.max_detections
    counts = np.bincount(truths.images[~truths.ignored], minlength=len(dataset.images))
    return (counts[truths.images] > cap) & ~truths.ignored


@_checks.file("protocol-hint")
def _other_protocol(dataset: Dataset) -> str | None:
    wholebody = bool(dataset.truth.part_fields) or any(
        len(subject.skeleton.keypoints) == WHOLEBODY.whole.stop for subject in dataset.subjects
    )
    if dataset.protocol.name != "coco" or not (wholebody or _looks_like_crowdpose(dataset)):
        return None
    name, title = ("wholebody", "COCO-WholeBody") if wholebody else ("crowdpose", "CrowdPose")
    return f"this looks like {title}, whose published figures need --protocol {name}."


@_checks.file("protocol-field-missing")
def _protocol_field(dataset: Dataset) -> str | None:
    protocol, truth = dataset.protocol, dataset.truth
    for field in {subset.field for subset in protocol.subsets}:
        if lacking := int(np.isnan(dataset.images.numbers(field)).sum()):
            return (
                f"no {field} in {lacking:,} of {len(dataset.images):,} images, which therefore "
                "count as neither easy, medium nor hard. Add it, or use --protocol coco."
            )
    absent = [part.field for part in protocol.parts[1:] if part.field not in truth.part_fields]
    if absent and 0 < truth.keypoints.counts.max(initial=0) < 3 * (protocol.whole.stop or 0):
        return (
            f"no annotation has {listed(absent)}, so those parts are unlabelled. Use --protocol "
            "coco."
        )
    return None
